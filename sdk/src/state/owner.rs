//! Which instances still run. Each locks a file of its own, and the system unlocks it however the
//! process ends. A process id would not do: in a container every run has the same.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::PathBuf;

use super::disk::{private_file, private_folder};
use crate::error::Result;
use crate::types::random_id;

/// Use it under a lock, so that nobody finds a file before its owner has locked it.
pub(super) struct Owners {
    folder: PathBuf,
    own: Option<(String, File)>,
}

impl Owners {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, own: None }
    }

    pub fn own_name(&mut self) -> Result<&str> {
        let own = match self.own.take() {
            Some(own) => own,
            None => self.join()?,
        };
        Ok(&self.own.insert(own).0)
    }

    pub fn is_running(&self, name: &str) -> bool {
        if self.own.as_ref().is_some_and(|(own, _)| own == name) {
            return true;
        }
        match File::open(self.folder.join(name)) {
            Ok(file) => matches!(file.try_lock(), Err(TryLockError::WouldBlock)),
            Err(error) => error.kind() != io::ErrorKind::NotFound,
        }
    }

    fn join(&self) -> Result<(String, File)> {
        let name = random_id();
        let file = private_folder(&self.folder)
            .and_then(|()| private_file().open(self.folder.join(&name)))?;
        file.try_lock()?;
        for other in fs::read_dir(&self.folder)?.flatten() {
            if !self.is_running(&other.file_name().to_string_lossy()) {
                // It only takes up room.
                let _ = fs::remove_file(other.path());
            }
        }
        Ok((name, file))
    }
}
