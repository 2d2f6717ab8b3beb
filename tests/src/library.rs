//! Builds plugins, each once per run.

use std::{
    collections::BTreeMap,
    env::consts::DLL_SUFFIX,
    path::PathBuf,
    process::Command,
    sync::{Mutex, PoisonError},
};

use serde_json::Value;

/// A built plugin, and the name that it is installed under.
#[derive(Clone, Debug)]
pub struct Library {
    /// The plugin's id.
    pub id: String,
    /// The version in its file name, if any.
    pub version: Option<String>,
    /// The built file.
    pub path: PathBuf,
}

impl Library {
    /// Any built file, such as a plugin in another language.
    pub fn new(id: &str, path: impl Into<PathBuf>) -> Self {
        Self { id: id.into(), version: None, path: path.into() }
    }

    /// The same library under another id.
    pub fn named(self, id: &str) -> Self {
        Self { id: id.into(), ..self }
    }

    /// The same library as `<id>-v<version>`, which is how the store installs an update.
    pub fn versioned(self, version: &str) -> Self {
        Self { version: Some(version.into()), ..self }
    }

    /// The name from which the host reads the id and the version.
    pub fn file_name(&self) -> String {
        match &self.version {
            Some(version) => format!("{}-v{version}{DLL_SUFFIX}", self.id),
            None => format!("{}{DLL_SUFFIX}", self.id),
        }
    }
}

/// Builds `examples/<name>`.
pub fn example(name: &str) -> Library {
    Library::new(name, built(format!("examples/{name}")))
}

/// Builds `tests/fixtures/<name>`.
pub fn fixture(name: &str) -> Library {
    Library::new(name, built(format!("tests/fixtures/{name}")))
}

fn built(folder: String) -> PathBuf {
    static BUILT: Mutex<BTreeMap<String, PathBuf>> = Mutex::new(BTreeMap::new());
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    built.entry(folder).or_insert_with_key(|folder| build(folder)).clone()
}

fn build(folder: &str) -> PathBuf {
    let output = Command::new(env!("CARGO"))
        .args(["build", "--lib", "--message-format=json-render-diagnostics", "--manifest-path"])
        .arg(crate::root().join(folder).join("Cargo.toml"))
        .output()
        .expect("cargo runs");
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{folder} does not build:\n{errors}");
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<Value>()
        .map(|message| message.expect("cargo prints JSON"))
        .filter(|message| message["target"]["crate_types"][0] == "cdylib")
        .filter_map(|message| message["filenames"][0].as_str().map(PathBuf::from))
        .last()
        .unwrap_or_else(|| panic!("{folder} is not a cdylib"))
}
