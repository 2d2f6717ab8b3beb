//! The copy of a library that a v8 host loads in place of the installed file.

use std::env::consts::DLL_SUFFIX;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::since;

/// A host puts the start of the content's SHA-256 here.
const DIGEST: &str = "0123456789abcdef0123456789abcdef";

/// Copies `installed` into `folder`, and gives the path to load.
pub(super) fn copy(installed: &Path, folder: &Path, schema: u32) -> io::Result<PathBuf> {
    fs::create_dir_all(folder)?;
    let id = installed.file_stem().unwrap_or_default().display();
    let mut copy = folder.join(format!("cliproxy-plugin-{id}-{DIGEST}{DLL_SUFFIX}"));
    if copy.exists() {
        if schema < since::V8_1 {
            return Ok(copy);
        }
        // The newest hosts load a distinct copy each time. Its name is not known, so this one says nothing.
        copy = folder.join(format!("{}{DLL_SUFFIX}", fs::read_dir(folder)?.count()));
    }
    fs::copy(installed, &copy).map(|_| copy)
}
