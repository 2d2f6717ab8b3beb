//! A credential's file, which the host watches.
//!
//! Not through `host.auth.save`: that writes in place, and swaps in a record with no prefix that is
//! enabled whatever the file says.

use std::path::{Path, PathBuf};
use std::{fs, sync::Mutex};

use serde_json::{Map, Value};

use crate::error::{ErrorContext, Result};
use crate::state::disk::Replacement;
use crate::sync::lock;
use crate::types::Credential;
use crate::wire;

pub(crate) type Content = Map<String, Value>;

pub(crate) struct AccountFile(pub(super) PathBuf);

impl AccountFile {
    pub fn of(credential: Credential) -> Option<Self> {
        credential.attributes().text("path").map(|path| Self(Path::new(path).into()))
    }

    pub fn read(&self) -> Result<Content> {
        let json = fs::read(&self.0).with_context(|| format!("reading {}", self.0.display()))?;
        wire::parse("credential file", &json)
    }

    /// Sets these fields in the file as it is now. A deleted file stays deleted.
    pub fn update(&self, fields: Content) -> Result<()> {
        static WRITING: Mutex<()> = Mutex::new(());
        let _writing = lock(&WRITING);
        let mut content = self.read()?;
        if fields.iter().all(|(key, value)| content.get(key) == Some(value)) {
            return Ok(());
        }
        content.extend(fields);
        let json = serde_json::to_vec(&content)?;
        let written = Replacement::write(&self.0, &json).and_then(Replacement::commit);
        written.map(drop).with_context(|| format!("writing {}", self.0.display()))
    }
}
