//! A lock between instances, which may live in different libraries and so share only files.

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

/// A lock whose holder can see that someone is waiting for it, and cannot overtake them.
#[derive(Debug)]
pub(crate) struct Baton {
    held: PathBuf,
    /// Locked by whoever is waiting for `held`.
    wanted: PathBuf,
}

impl Baton {
    /// Uses `path` with two other extensions.
    pub fn new(path: &Path) -> Self {
        Self { held: path.with_extension("lock"), wanted: path.with_extension("queue") }
    }

    /// Waits for the baton, which is held until the file is dropped.
    pub fn take(&self) -> io::Result<File> {
        let mut folders = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        self.held.parent().map_or(Ok(()), |folder| folders.recursive(true).create(folder))?;

        let (wanted, held) = (private_file().open(&self.wanted)?, private_file().open(&self.held)?);
        lock(&wanted)?;
        lock(&held)?;
        Ok(held)
    }

    pub fn is_wanted(&self) -> io::Result<bool> {
        match private_file().open(&self.wanted)?.try_lock() {
            Ok(()) => Ok(false),
            Err(TryLockError::WouldBlock) => Ok(true),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Removes the files, once nobody will use them again.
    pub fn discard(&self) {
        for path in [&self.held, &self.wanted] {
            // Another instance may have been first.
            let _ = std::fs::remove_file(path);
        }
    }
}

/// Go's runtime signals its threads all the time.
fn lock(file: &File) -> io::Result<()> {
    loop {
        match file.lock() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

/// Opens or creates a file that only its owner can read.
pub(crate) fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}
