//! The files behind a saved value. None ends in `.json`, which the host takes for a credential.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::State;
use crate::error::{Error, Result};
use crate::state::baton::{self, Baton};
use crate::wire;

/// The stored format.
#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    value: T,
}

pub(super) fn encode<T: State>(value: &T) -> Result<Vec<u8>> {
    Ok(serde_json::to_vec(&Stored { version: T::VERSION, value })?)
}

#[derive(Debug)]
pub(super) struct StateFile {
    path: PathBuf,
    baton: Baton,
}

impl StateFile {
    pub fn new(folder: &Path, name: &str) -> Self {
        let path = folder.join(format!("{name}.state"));
        Self { baton: Baton::new(&path), path }
    }

    pub fn lock(&self) -> Result<Locked> {
        self.baton.take().map(Locked).map_err(|error| self.failure("lock", error.into()))
    }

    pub fn is_wanted(&self) -> Result<bool> {
        Ok(self.baton.is_wanted()?)
    }

    pub fn load<T: State>(&self) -> Result<T> {
        let loaded = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(T::default()),
            read => read.map_err(Error::from).and_then(|json| decode(&json)),
        };
        loaded.map_err(|error| {
            self.failure("read", error)
                .map_message(|cause| format!("{cause}; it is left as it is: mend or remove it"))
        })
    }

    pub fn store<T: State>(&self, json: &[u8]) -> Result<()> {
        // A NaN, for one, is written as `null`, and the next start could not read it.
        decode::<T>(json)
            .map_err(|error| self.failure("write a value that could not be read back to", error))?;
        // The lock makes one fixed name safe, and so a crash leaves no litter.
        let unfinished = self.path.with_extension("unfinished");
        let write = || {
            let mut file = baton::private_file().truncate(true).open(&unfinished)?;
            file.write_all(json)?;
            file.sync_all()?;
            fs::rename(&unfinished, &self.path)
        };
        write().map_err(|error| self.failure("write", error.into()))
    }

    fn failure(&self, action: &str, cause: Error) -> Error {
        Error::internal(format_args!("cannot {action} {}: {cause}", self.path.display()))
    }
}

fn decode<T: State>(json: &[u8]) -> Result<T> {
    let Stored { version, value } = wire::parse::<Stored<&RawValue>>("state", json)?;
    let value = value.get().as_bytes();
    match version.cmp(&T::VERSION) {
        std::cmp::Ordering::Equal => wire::parse("state", value),
        std::cmp::Ordering::Less => T::migrate(version, wire::parse("state", value)?),
        std::cmp::Ordering::Greater => Err(Error::internal(format_args!(
            "it has version {version}, and this plugin knows only {}",
            T::VERSION
        ))),
    }
}

/// The lock. Its file counts the writes, so that a holder can tell whether its copy is current.
pub(super) struct Locked(File);

impl Locked {
    pub fn revision(&mut self) -> Result<u64> {
        let mut count = Vec::new();
        self.0.rewind()?;
        self.0.read_to_end(&mut count)?;
        Ok(count.first_chunk().map_or(0, |count| u64::from_le_bytes(*count)))
    }

    pub fn advance(&mut self) -> Result<u64> {
        let next = self.revision()?.wrapping_add(1);
        self.0.rewind()?;
        self.0.write_all(&next.to_le_bytes())?;
        Ok(next)
    }
}
