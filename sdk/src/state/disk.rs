//! Files in the data folder: private to their owner, and never seen half written.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::{Error, Result};

/// Opens or creates a file that only its owner can read.
pub(crate) fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Creates a folder that only its owner can enter, unless it is there.
pub(crate) fn private_folder(folder: &Path) -> io::Result<()> {
    let mut folders = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(folder)
}

/// Creates the data folder, and fails with the remedy if no file can be made in it.
pub(crate) fn ensure_writable(folder: &Path) -> Result<()> {
    let trial = folder.join(".writable");
    let made = private_folder(folder).and_then(|()| private_file().open(&trial));
    made.map_err(|cause| unwritable(folder, &cause))?;
    // Another instance may have been first.
    let _ = fs::remove_file(trial);
    Ok(())
}

pub(crate) fn unwritable(folder: &Path, cause: &io::Error) -> Error {
    Error::internal(format_args!(
        "cannot write to the data folder {}: {cause}; make it writable for the proxy's user, or \
         set CLIPROXY_PLUGIN_DATA to a folder that is",
        folder.display()
    ))
}

/// Changes whenever anyone writes, replaces or deletes a file.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Stamp(Option<(u64, SystemTime)>);

impl Stamp {
    pub fn of(path: &Path) -> io::Result<Self> {
        match fs::metadata(path) {
            Ok(file) => Ok(Self(Some((file.len(), file.modified()?)))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self(None)),
            Err(error) => Err(error),
        }
    }
}

/// A file's next content, safe on disk beside it.
pub(crate) struct Replacement<'a> {
    target: &'a Path,
    unfinished: PathBuf,
}

impl<'a> Replacement<'a> {
    /// The caller holds the file's lock. That makes one fixed name safe, so a crash leaves no litter.
    pub fn write(target: &'a Path, content: &[u8]) -> io::Result<Self> {
        target.parent().map_or(Ok(()), private_folder)?;
        let unfinished = target.with_extension("unfinished");
        let mut file: File = private_file().truncate(true).open(&unfinished)?;
        file.write_all(content)?;
        // The system's own file times are too coarse to tell this write from the next. Some mounts
        // refuse to set them.
        let _ = file.set_modified(SystemTime::now());
        file.sync_all()?;
        Ok(Self { target, unfinished })
    }

    pub fn commit(self) -> io::Result<Stamp> {
        let stamp = Stamp::of(&self.unfinished)?;
        fs::rename(&self.unfinished, self.target)?;
        Ok(stamp)
    }
}
