//! The options that choose a library, its settings and the host that it meets.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cliproxy_abi::schema;

use crate::{
    cargo, files,
    platform::Release,
    yaml::{self, Value},
};

#[derive(clap::Args)]
pub struct Subject {
    /// A plugin library in any language [default: build the current package]
    #[arg(conflicts_with_all = ["package", "manifest_path", "release"])]
    library: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    pub host: HostVersion,
    /// Build with the release profile
    #[arg(short, long)]
    release: bool,
    #[command(flatten)]
    cargo: cargo::Options,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Settings {
    /// A setting, such as `deny=true` or `models=[a, b]`; repeat it for several
    #[arg(long, value_name = "KEY=VALUE", value_parser = setting)]
    set: Vec<String>,
    /// A YAML file with the plugin's settings
    #[arg(long, value_name = "FILE", conflicts_with = "set")]
    settings: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct HostVersion {
    /// The proxy's version, such as v7.2.140 [default: the newest]
    #[arg(long = "host-version", value_name = "VERSION", value_parser = schema_of)]
    schema: Option<u32>,
}

impl Subject {
    /// The library and the plugin's id.
    pub fn library(&self) -> Result<(PathBuf, String)> {
        if let Some(path) = &self.library {
            return Ok((path.clone(), id_of(path)));
        }
        let plugin = self.cargo.plugin()?;
        Ok((plugin.build(self.release, None)?, plugin.id))
    }

    pub fn settings(&self) -> Result<String> {
        self.settings.yaml()
    }
}

impl Settings {
    /// The file that holds them, unless that is standard input.
    pub fn file(&self) -> Option<&Path> {
        self.settings.as_deref().filter(|path| *path != Path::new("-"))
    }

    pub fn yaml(&self) -> Result<String> {
        self.settings.as_deref().map_or_else(|| Ok(self.set.concat()), files::read_text)
    }
}

impl HostVersion {
    pub fn given(&self) -> Option<u32> {
        self.schema
    }

    pub fn schema(&self) -> u32 {
        self.schema.unwrap_or(schema::NEWEST)
    }
}

pub fn id_of(library: &Path) -> String {
    let stem = library.file_stem().unwrap_or_default().to_string_lossy();
    cliproxy_abi::name::split(&stem).map_or("plugin", |(id, _)| id).to_owned()
}

fn schema_of(version: &str) -> Result<u32> {
    let version: Release = version.parse()?;
    let first = |schema| schema::first_host(schema)?.parse::<Release>().ok();
    (1..=schema::NEWEST)
        .rfind(|schema| first(*schema).is_some_and(|first| first <= version))
        .context("the proxy has plugins from v7.1.48")
}

/// One line of YAML. A list, a map or a bare word stays as typed, and any other text is quoted.
fn setting(pair: &str) -> Result<String> {
    let (key, value) = pair.split_once('=').context("expected KEY=VALUE")?;
    ensure!(!key.is_empty(), "the key is empty");
    let spell = |text: &str| {
        let node = yaml::parse(text).ok().flatten().filter(|_| !text.contains('\n'));
        let as_typed = node.is_some_and(|node| match &node.value {
            Value::Scalar { text: read, plain } => *plain && read == text,
            _ => text.starts_with(['[', '{']) && text.ends_with([']', '}']),
        });
        if as_typed { text.to_owned() } else { serde_json::Value::from(text).to_string() }
    };
    Ok(format!("{}: {}\n", spell(key), spell(value)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_keeps_its_text() {
        assert_eq!(setting("a=007").unwrap(), "a: 007\n");
        assert_eq!(setting("a=[b, c]").unwrap(), "a: [b, c]\n");
        for text in ["b: c", "b #c", "*b", "b\nc: d", " b", "", "- b", "[b] c", "'b'"] {
            let root = yaml::parse(&setting(&format!("a={text}")).unwrap()).unwrap().unwrap();
            assert_eq!(root.own("a").unwrap().text(), Some(text));
        }
    }

    #[test]
    fn a_version_gives_its_schema() {
        for (version, schema) in [("v7.2.102", 1), ("7.2.103", 2), ("v7.2.140", 3), ("v9.0", 11)] {
            assert_eq!(schema_of(version).unwrap(), schema);
        }
        assert!(schema_of("v7.1.47").is_err());
    }
}
