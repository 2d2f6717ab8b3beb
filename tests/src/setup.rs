//! What a host starts with: its config, plugins and files.

use std::{collections::BTreeMap, fs, path::Path};

use serde_json::{Value, json};

use crate::{Library, Upstream};

/// The key that the proxy accepts from clients.
pub const CLIENT_KEY: &str = "client-key-fake";
/// The key of the management API. Five wrong ones ban the address.
pub const MANAGEMENT_KEY: &str = "mgmt-key-fake";
/// The model that [`Setup::upstream`] serves.
pub const MOCK_MODEL: &str = "mock-model";
/// The credentials that [`Setup::upstream`] configures.
pub const UPSTREAM_KEYS: [&str; 2] = ["sk-fake-1", "sk-fake-2"];

/// [`MANAGEMENT_KEY`] at bcrypt's lowest cost. Given the key in clear, the host rewrites its
/// config file, and then spends 50 ms on each management call.
const MANAGEMENT_KEY_HASH: &str = "$2b$04$HZbKOMp8/3CkQM2Ccttm2.ZBiJ1QeG4JcML4gexZMT2MEXIa2V5GG";

/// A host's config and files. [`Host::builder`](crate::Host::builder) gives the default one.
#[derive(Clone, Debug)]
pub struct Setup {
    config: BTreeMap<String, String>,
    settings: BTreeMap<String, String>,
    libraries: Vec<Library>,
    files: Vec<(String, Vec<u8>)>,
    pub(crate) env: Vec<(String, String)>,
}

impl Setup {
    pub(crate) fn new() -> Self {
        let (config, settings, libraries, files, env) = Default::default();
        Self { config, settings, libraries, files, env }
            .set("api-keys", &format!("[{CLIENT_KEY}]"))
            .set("request-retry", "0")
    }

    /// Switches the host's cooling off, for a test that fails a credential on purpose and is about
    /// something else. Elsewhere it would hide a reply that takes a credential out of service.
    pub fn without_cooling(self) -> Self {
        self.set("disable-cooling", "true")
    }

    /// Sets a top-level key of the config to this YAML.
    pub fn set(mut self, key: &str, yaml: &str) -> Self {
        let fixed = ["host", "port", "auth-dir", "remote-management", "plugins"];
        assert!(!fixed.contains(&key), "`{key}` is fixed: it keeps the host off the network");
        self.config.insert(key.into(), yaml.into());
        self
    }

    /// Serves [`MOCK_MODEL`] from this upstream, with the credentials [`UPSTREAM_KEYS`].
    pub fn upstream(self, upstream: &Upstream) -> Self {
        let provider = json!([{
            "name": "mock",
            "base-url": format!("{}/v1", upstream.url()),
            "api-key-entries": UPSTREAM_KEYS.map(|key| json!({"api-key": key})),
            "models": [{"name": "mock-upstream-model", "alias": MOCK_MODEL}],
        }]);
        self.set("openai-compatibility", &provider.to_string())
    }

    /// Installs and enables a plugin, with these [`settings`](Self::settings).
    pub fn plugin(self, library: Library, settings: &str) -> Self {
        self.settings(&library.id, settings).install(library)
    }

    /// Puts a library in the plugins folder and leaves the config alone.
    pub fn install(mut self, library: Library) -> Self {
        self.libraries.push(library);
        self
    }

    /// Replaces a plugin's settings with these unindented lines of YAML, exactly as typed.
    /// `enabled: true` is added unless they set it.
    pub fn settings(mut self, id: &str, yaml: &str) -> Self {
        let decided = yaml.lines().any(|line| line.starts_with("enabled:"));
        let enabled = if decided { "" } else { "enabled: true\n" };
        self.settings.insert(id.into(), format!("{enabled}{yaml}"));
        self
    }

    /// Writes a credential to the auth folder.
    pub fn auth_file(self, name: &str, content: Value) -> Self {
        self.file(&format!("auths/{name}"), content.to_string())
    }

    /// Writes any file, relative to the host's folder.
    pub fn file(mut self, path: &str, content: impl Into<Vec<u8>>) -> Self {
        self.files.push((path.into(), content.into()));
        self
    }

    /// Sets a variable in the host's environment, which is otherwise all but empty.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Writes the libraries and files that were added since the last call.
    pub(crate) fn write_files(&mut self, dir: &Path) {
        for folder in ["auths", "plugins"] {
            fs::create_dir_all(dir.join(folder)).unwrap();
        }
        for library in self.libraries.drain(..) {
            // Renamed into place, since writing over a loaded library would corrupt it.
            fs::copy(&library.path, dir.join("incoming")).unwrap();
            fs::rename(dir.join("incoming"), dir.join("plugins").join(library.file_name()))
                .unwrap();
        }
        for (path, content) in self.files.drain(..) {
            let path = dir.join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
    }

    pub(crate) fn yaml(&self, port: u16) -> String {
        let mut yaml = format!(
            "host: 127.0.0.1\nport: {port}\nauth-dir: auths\nremote-management:\n  \
             secret-key: \"{MANAGEMENT_KEY_HASH}\"\n  disable-control-panel: true\n"
        );
        for (key, value) in &self.config {
            yaml += &block(0, key, value);
        }
        yaml += "plugins:\n  enabled: true\n  dir: plugins\n  configs:\n";
        for (id, settings) in &self.settings {
            yaml += &block(4, id, settings);
        }
        yaml
    }
}

fn block(indent: usize, key: &str, value: &str) -> String {
    let margin = " ".repeat(indent);
    value
        .lines()
        .fold(format!("{margin}{key}:\n"), |block, line| block + &margin + "  " + line + "\n")
}
