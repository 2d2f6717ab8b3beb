//! Which file the proxy takes for which plugin.

use std::{
    cmp::Ordering,
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use crate::platform::Platform;

/// The plugin files of one platform, in the order in which the proxy finds them.
pub struct Folder {
    pub files: Vec<PluginFile>,
}

pub struct PluginFile {
    pub id: String,
    pub version: Option<String>,
    pub path: PathBuf,
}

impl Folder {
    /// Where the store installs, and where the proxy looks first.
    pub fn for_platform(root: &Path, platform: &Platform) -> PathBuf {
        root.join(platform.goos).join(&platform.goarch)
    }

    pub fn read(root: &Path, platform: &Platform) -> Result<Self> {
        let mut files = Vec::new();
        for folder in [&Self::for_platform(root, platform), root] {
            let mut entries = match fs::read_dir(folder) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                entries => entries
                    .and_then(Iterator::collect::<io::Result<Vec<_>>>)
                    .with_context(|| format!("cannot read {}", folder.display()))?,
            };
            entries.retain(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
            entries.sort_by_cached_key(fs::DirEntry::file_name);
            files.extend(entries.iter().filter_map(|file| PluginFile::new(file.path(), platform)));
        }
        Ok(Self { files })
    }

    pub fn of<'a>(&'a self, id: &str) -> impl Iterator<Item = &'a PluginFile> {
        self.files.iter().filter(move |file| file.id == id)
    }

    /// The pinned version, or else the highest; among equals, the first found.
    pub fn selected(&self, id: &str, pinned: Option<&str>) -> Option<&PluginFile> {
        self.of(id)
            .filter(|file| pinned.is_none() || file.version.as_deref() == pinned)
            .reduce(|best, file| if file.compare(best).is_gt() { file } else { best })
    }
}

impl PluginFile {
    pub fn new(path: PathBuf, platform: &Platform) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let (stem, extension) = name.split_at(name.rfind('.')?);
        extension.eq_ignore_ascii_case(platform.extension()).then_some(())?;
        let (id, version) = cliproxy_abi::name::split(stem)?;
        Some(Self { id: id.to_owned(), version: version.map(str::to_owned), path })
    }

    /// By number as far as both versions are numbers, and otherwise as text.
    pub fn compare(&self, other: &Self) -> Ordering {
        let (Some(ours), Some(theirs)) = (&self.version, &other.version) else {
            return self.version.cmp(&other.version);
        };
        let (mut left, mut right) = (ours.split('.'), theirs.split('.'));
        loop {
            let (a, b) = (left.next(), right.next());
            match (a.unwrap_or("0").parse::<u64>(), b.unwrap_or("0").parse::<u64>()) {
                _ if a.is_none() && b.is_none() => return Ordering::Equal,
                (Ok(a), Ok(b)) if a == b => {}
                (Ok(a), Ok(b)) => return a.cmp(&b),
                _ => return ours.cmp(theirs),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selected(names: &[&str], pinned: Option<&str>) -> Option<String> {
        let linux = Platform::new("linux", "amd64");
        let files = names.iter().filter_map(|name| PluginFile::new(name.into(), &linux)).collect();
        Folder { files }.selected("a", pinned).map(|file| file.path.display().to_string())
    }

    #[test]
    fn the_pinned_or_highest_version_is_selected() {
        let names = ["a.so", "a-v1.10.SO", "a-v1.9.so", "a-v1.10.0.so", "a-v2.dll"];
        assert_eq!(selected(&names, None).unwrap(), "a-v1.10.SO");
        assert_eq!(selected(&names, Some("1.9")).unwrap(), "a-v1.9.so");
        assert_eq!(selected(&names, Some("2")), None);
        assert_eq!(selected(&["a-v1.10.so", "a-v1.9+x.so"], None).unwrap(), "a-v1.9+x.so");
    }
}
