//! The way back from the host's copy of a library to the installed file.
//!
//! v8, and every host on Windows, loads a copy: from `.shadow` beside the original, or from a
//! temporary folder. Its name differs between hosts and between loads, so its bytes decide.

use std::collections::BTreeMap;
use std::env::consts::DLL_EXTENSION;
use std::fs;
use std::path::{Path, PathBuf};

use super::Installed;

/// The original's folder, if this is a copy kept there.
pub(super) fn shadowed_folder(library: &Path) -> Option<&Path> {
    library.ancestors().find(|folder| folder.ends_with(".shadow"))?.parent()
}

pub(super) fn is_temporary(library: &Path) -> bool {
    library.iter().any(|part| part == "cliproxy-pluginhost")
}

/// The id in a name that starts `cliproxy-plugin-<id>-<digest>`.
pub(super) fn named_id(stem: &str) -> Option<&str> {
    let rest = stem.strip_prefix("cliproxy-plugin-")?;
    let is_digest = |text: &str| text.bytes().take_while(u8::is_ascii_hexdigit).count() >= 32;
    let (end, _) = rest.match_indices('-').find(|(at, _)| is_digest(&rest[at + 1..]))?;
    Some(&rest[..end])
}

/// The plugin in `folders` that has the bytes of `copy`. The copy's name decides only where several
/// do, or none, as when an update has just replaced the original.
pub(super) fn original(copy: &Path, folders: &[PathBuf]) -> Option<Installed> {
    let content = fs::read(copy).ok();
    let (mut same, mut others) = (BTreeMap::new(), BTreeMap::new());
    for entry in folders.iter().flat_map(fs::read_dir).flatten().flatten() {
        let path = entry.path();
        let is_library = path.extension().is_some_and(|it| it.eq_ignore_ascii_case(DLL_EXTENSION));
        let file = entry.metadata().ok().filter(|file| file.is_file() && is_library);
        let (Some(file), Some(installed)) = (file, Installed::at(&path)) else { continue };
        let is_same = content.as_ref().is_some_and(|content| {
            file.len() == content.len() as u64 && fs::read(&path).is_ok_and(|it| it == *content)
        });
        // The host skips a file such as `gate (1).so`.
        if cliproxy_abi::name::is_id(&installed.id) {
            if is_same { &mut same } else { &mut others }.insert(installed.id.clone(), installed);
        }
    }
    let named = copy.file_stem()?.to_str().and_then(named_id);
    match same.len() {
        0 => others.remove(named?),
        1 => same.into_values().next(),
        _ => same.remove(named?),
    }
}
