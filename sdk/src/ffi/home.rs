//! The plugin's id and data folder. The host tells neither, but both follow from the library's path.

use std::path::{Path, PathBuf};

use crate::host::Home;

/// The plugins folder is a volume in upstream's container setup, and the host reads no credentials
/// from it.
pub(super) fn locate(library: &Path) -> Home {
    let id = id(&library.file_stem().unwrap_or_default().to_string_lossy());
    let chosen = std::env::var_os("CLIPROXY_PLUGIN_DATA")
        .filter(|folder| !folder.is_empty())
        .map(PathBuf::from);
    let data = chosen.or_else(|| Some(plugins_folder(library)?.join("data")));
    Home { data_dir: data.and_then(|data| std::path::absolute(data.join(&id)).ok()), id }
}

/// Files are named `<id>`, `<id>-v<version>`, or `cliproxy-plugin-<id>-<hash>` when the host loads a copy.
fn id(stem: &str) -> String {
    let is_hash =
        |text: &str| text.len() >= 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_version = |text: &str| {
        text.starts_with(|first: char| first.is_ascii_digit())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".+-".contains(&byte))
    };
    let copy = stem
        .strip_prefix("cliproxy-plugin-")
        .and_then(|rest| rest.rsplit_once('-'))
        .filter(|(_, hash)| is_hash(hash));
    let versioned = || stem.rsplit_once("-v").filter(|(_, version)| is_version(version));
    copy.or_else(versioned).map_or(stem, |(id, _)| id).to_owned()
}

fn plugins_folder(library: &Path) -> Option<&Path> {
    if library.iter().any(|part| part == "cliproxy-pluginhost") {
        // A temporary copy, as always on Windows, says nothing. The host's default is all there is.
        return Some(Path::new("plugins")).filter(|default| default.is_dir());
    }
    let folder = library.parent()?;
    let folder = if folder.ends_with(".shadow") { folder.parent()? } else { folder };
    let is_platform = |parent: &&Path| {
        ["linux", "darwin", "windows", "freebsd"].iter().any(|os| parent.ends_with(os))
    };
    folder.parent().filter(is_platform).map_or(Some(folder), Path::parent)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_and_place_of_a_library_gives_the_same_home() {
        for library in [
            "/srv/plugins/my-vault.so",
            "/srv/plugins/my-vault-v1.2.0.so",
            "/srv/plugins/linux/amd64/my-vault-v1.2.0-rc.1.so",
            "/srv/plugins/linux/amd64/.shadow/cliproxy-plugin-my-vault-0123456789abcdef0123456789abcdef.so",
        ] {
            let library = Path::new(library);
            assert_eq!(id(library.file_stem().unwrap().to_str().unwrap()), "my-vault");
            assert_eq!(plugins_folder(library), Some(Path::new("/srv/plugins")));
        }
    }

    #[test]
    fn a_temporary_copy_is_no_place_for_data() {
        assert_eq!(
            plugins_folder(Path::new("/tmp/cliproxy-pluginhost/cache/0a/cliproxy-plugin-x-0a.so")),
            None
        );
    }
}
