//! Builds plugins, each once per run.

use std::{
    collections::BTreeMap,
    env::{self, consts::DLL_SUFFIX},
    path::{Path, PathBuf},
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

    /// Builds the plugin whose tests are running. Its id is its package's name.
    pub fn current() -> Self {
        let variable = |name| env::var(name).expect("cargo runs this test");
        Self::build(&variable("CARGO_PKG_NAME"), variable("CARGO_MANIFEST_DIR"))
    }

    /// Builds the crate in this folder with the dev profile and its default features, once for all
    /// tests of a run.
    pub fn build(id: &str, folder: impl AsRef<Path>) -> Self {
        static BUILT: Mutex<BTreeMap<PathBuf, PathBuf>> = Mutex::new(BTreeMap::new());
        let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
        Self::new(id, &*built.entry(folder.as_ref().into()).or_insert_with_key(|it| build(it)))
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

fn build(path: &Path) -> PathBuf {
    let folder = path.display();
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // They describe the test's crate, and build scripts that watch them would run again.
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|it| name.to_string_lossy().starts_with(it))
        {
            cargo.env_remove(name);
        }
    }
    let output = cargo
        .args(["build", "--lib", "--message-format=json-render-diagnostics", "--manifest-path"])
        .arg(path.join("Cargo.toml"))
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
