//! Where this proxy looks for libraries, by its own command line and config file.

use std::ffi::OsString;
use std::path::{self, PathBuf};
use std::{env, fs};

use granit_parser::{Event, Parser};

/// `<plugins.dir>/<goos>/<goarch>` and `<plugins.dir>`.
pub(super) fn library_folders() -> Option<[PathBuf; 2]> {
    let config = fs::read_to_string(file()).unwrap_or_default();
    let dir = plugins_dir(config.trim_start_matches('\u{feff}')).unwrap_or_default();
    let plugins = match dir.trim() {
        "" => "plugins".into(),
        dir => expand_home(dir)?,
    };
    let plugins = path::absolute(plugins).ok()?;
    let (goos, goarch) = cliproxy_abi::name::go_platform(env::consts::OS, env::consts::ARCH);
    Some([plugins.join(goos).join(goarch), plugins])
}

/// A folder from the config, where `~` is the home folder.
pub(crate) fn expand_home(dir: &str) -> Option<PathBuf> {
    match dir.strip_prefix('~') {
        Some(rest) => Some(env::home_dir()?.join(rest.trim_start_matches(['/', '\\']))),
        None => Some(dir.into()),
    }
}

pub(super) fn file() -> PathBuf {
    config_path(env::args_os().skip(1))
}

fn config_path(mut args: impl Iterator<Item = OsString>) -> PathBuf {
    while let Some(arg) = args.next() {
        let flag = arg.to_str().and_then(|arg| arg.strip_prefix("--").or(arg.strip_prefix('-')));
        match flag.and_then(|flag| flag.strip_prefix("config")) {
            Some("") => return args.next().unwrap_or_default().into(),
            Some(rest) if rest.starts_with('=') => return rest[1..].into(),
            _ => {}
        }
    }
    "config.yaml".into()
}

fn plugins_dir(config: &str) -> Option<String> {
    // For each open map or list, its last key while that key's value is being read.
    let mut keys: Vec<Option<String>> = Vec::new();
    for event in Parser::new_from_str(config) {
        let text = match event.ok()?.0 {
            Event::MappingStart { .. } | Event::SequenceStart { .. } => {
                keys.push(None);
                continue;
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                keys.pop();
                String::new()
            }
            Event::Scalar { value, .. } => value.into_owned(),
            Event::Alias { .. } => String::new(),
            _ => continue,
        };
        if keys.iter().map(Option::as_deref).eq([Some("plugins"), Some("dir")]) {
            return Some(text).filter(|text| !["~", "null"].contains(&&**text));
        }
        let key = keys.last_mut()?;
        *key = if key.is_some() { None } else { Some(text) };
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_config_is_found_however_the_flag_is_spelled() {
        for (args, path) in [
            ("-local-model -config a.yaml", "a.yaml"),
            ("--config=a.yaml", "a.yaml"),
            ("-configure x", "config.yaml"),
        ] {
            assert_eq!(config_path(args.split(' ').map(OsString::from)), PathBuf::from(path));
        }
    }

    #[test]
    fn only_the_plugins_own_dir_counts() {
        let decoys =
            "dir: a\nx: [plugins, {dir: b}]\nplugins:\n  configs: {p: {dir: c}}\n  e: dir\n";
        assert_eq!(plugins_dir(decoys), None);
        assert_eq!(plugins_dir(&format!("{decoys}  dir: 'd' # e")).as_deref(), Some("d"));
    }
}
