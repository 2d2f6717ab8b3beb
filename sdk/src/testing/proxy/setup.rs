//! What a host starts with: its config, plugins and files.

use std::{
    collections::BTreeMap,
    env, fs, io,
    net::TcpListener,
    path::{self, Path, PathBuf},
    process::{Command, Stdio},
    sync::LazyLock,
    thread,
};

use serde_json::{Value, json};

use super::{Library, Upstream, find_program, host::unwritable};
use crate::{protocol::Protocol, testing::Failure};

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

const NO_PROGRAM: &str = "no proxy to run: set CLIPROXY_HOST to a CLIProxyAPI program, such as \
    the one that `cargo cliproxy host` downloads";

/// A web proxy that hangs up on everyone. No config turns the host's version check off.
static DEAD_END: LazyLock<String> = LazyLock::new(|| {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || listener.incoming().for_each(drop));
    url
});

/// A host's config and files. [`Host::builder`](super::Host::builder) gives the default one.
#[derive(Clone)]
#[must_use]
pub struct Setup {
    config: BTreeMap<String, String>,
    settings: BTreeMap<String, String>,
    libraries: Vec<Library>,
    files: Vec<(String, Vec<u8>)>,
    env: Vec<(String, String)>,
    program: Option<PathBuf>,
    is_online: bool,
    pub(super) folder: Option<PathBuf>,
    pub(super) port: Option<u16>,
    pub(super) key: String,
    pub(super) management_key: String,
}

impl Setup {
    pub(super) fn new() -> Self {
        let (config, settings, libraries, files, env) = Default::default();
        let (program, is_online, folder, port, key, management_key) = Default::default();
        Self {
            config,
            settings,
            libraries,
            files,
            env,
            program,
            is_online,
            folder,
            port,
            key,
            management_key,
        }
        .keys(CLIENT_KEY, MANAGEMENT_KEY)
        .set("request-retry", "0")
    }

    /// Runs this program, rather than the one that [`find_program`] gives.
    pub fn program(self, path: impl Into<PathBuf>) -> Self {
        Self { program: Some(path.into()), ..self }
    }

    /// Starts in this folder, which stays, rather than in a temporary one.
    pub fn folder(self, path: impl Into<PathBuf>) -> Self {
        Self { folder: Some(path.into()), ..self }
    }

    /// Listens on this loopback port, rather than on a free one.
    pub fn port(self, port: u16) -> Self {
        Self { port: Some(port), ..self }
    }

    /// Starts with these keys, rather than [`CLIENT_KEY`] and [`MANAGEMENT_KEY`].
    pub fn keys(self, client: &str, management: &str) -> Self {
        Self { key: client.into(), management_key: management.into(), ..self }
            .set("api-keys", &json!([client]).to_string())
    }

    /// Lets the proxy and its plugins reach other machines. By default `HTTP_PROXY` and
    /// `HTTPS_PROXY` lead to a dead end.
    pub fn online(self) -> Self {
        Self { is_online: true, ..self }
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

    /// Serves [`MOCK_MODEL`] from this chat-completions upstream, with the credentials
    /// [`UPSTREAM_KEYS`].
    pub fn upstream(self, upstream: &Upstream) -> Self {
        let models = [("mock-upstream-model", MOCK_MODEL)];
        self.serving(Protocol::ChatCompletions, &upstream.url(), &UPSTREAM_KEYS, &models)
    }

    /// Has the proxy's own provider for this protocol serve models from the server at `url`, with
    /// a credential for each key. A model is its upstream name and the name that clients use.
    pub fn serving(
        self,
        protocol: Protocol,
        url: &str,
        keys: &[&str],
        models: &[(&str, &str)],
    ) -> Self {
        let (section, path) = match protocol {
            Protocol::ChatCompletions => ("openai-compatibility", "/v1"),
            Protocol::Responses => ("codex-api-key", "/v1"),
            Protocol::Anthropic => ("claude-api-key", ""),
            Protocol::Gemini => ("gemini-api-key", ""),
        };
        let mut providers: Vec<_> = keys.iter().map(|key| json!({"api-key": key})).collect();
        if protocol == Protocol::ChatCompletions {
            providers = vec![json!({"name": "mock", "api-key-entries": providers})];
        }
        for provider in &mut providers {
            provider["base-url"] = format!("{url}{path}").into();
            provider["models"] =
                models.iter().map(|(name, alias)| json!({"name": name, "alias": alias})).collect();
        }
        self.set(section, &json!(providers).to_string())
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

    /// Replaces a plugin's settings with this YAML, exactly as typed. `enabled: true` is added
    /// unless it sets that key.
    pub fn settings(mut self, id: &str, yaml: &str) -> Self {
        self.settings.insert(id.into(), enabled(yaml));
        self
    }

    /// Writes a credential to the auth folder.
    pub fn credential(self, name: &str, content: Value) -> Self {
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
    pub(super) fn write_files(&mut self, dir: &Path) -> io::Result<()> {
        for folder in ["auths", "plugins"] {
            fs::create_dir_all(dir.join(folder))?;
        }
        for library in self.libraries.drain(..) {
            // Renamed into place, since writing over a loaded library would corrupt it.
            fs::copy(&library.path, dir.join("incoming")).map_err(|error| {
                io::Error::new(error.kind(), format!("{}: {error}", library.path.display()))
            })?;
            fs::rename(dir.join("incoming"), dir.join("plugins").join(library.file_name()))?;
        }
        for (path, content) in self.files.drain(..) {
            let path = dir.join(path);
            fs::create_dir_all(path.parent().unwrap_or(dir))?;
            fs::write(path, content)?;
        }
        Ok(())
    }

    /// Writes the config, and gives the command that runs the proxy on it.
    pub(super) fn command(&self, dir: &Path, port: u16) -> Result<Command, Failure> {
        let program = self.program.clone().map_or_else(find_program, |it| Ok(Some(it)))?;
        let program = program.ok_or_else(|| Failure::new(NO_PROGRAM))?;
        fs::write(dir.join("config.yaml"), self.yaml(port)).map_err(unwritable)?;
        let mut command = Command::new(path::absolute(&program).unwrap_or(program));
        command
            .args(["-local-model", "-config"])
            .arg(dir.join("config.yaml"))
            .current_dir(dir)
            .stdin(Stdio::null())
            // The environment can point the host at a remote store of credentials.
            .env_clear()
            // Windows opens no socket without it.
            .envs(env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT", root)))
            .envs(self.env.iter().cloned())
            .envs(["HOME", "USERPROFILE", "TMPDIR", "TMP"].map(|name| (name, dir)));
        if !self.is_online {
            command.envs([("HTTPS_PROXY", &*DEAD_END), ("HTTP_PROXY", &*DEAD_END)]);
        }
        if self.management_key != MANAGEMENT_KEY {
            command.env("MANAGEMENT_PASSWORD", &self.management_key);
        }
        Ok(command)
    }

    pub(super) fn yaml(&self, port: u16) -> String {
        let hash = if self.management_key == MANAGEMENT_KEY { MANAGEMENT_KEY_HASH } else { "" };
        let mut yaml = format!(
            "host: 127.0.0.1\nport: {port}\nauth-dir: auths\nremote-management:\n  \
             secret-key: \"{hash}\"\n  disable-control-panel: true\n"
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

/// A document of settings as the inside of a block, with `enabled` among its keys.
fn enabled(yaml: &str) -> String {
    let lines = yaml.trim_start_matches('\u{feff}').lines();
    let lines = lines.filter(|line| !matches!(line.trim_end(), "---" | "..."));
    let mut lines: Vec<_> = lines.map(String::from).collect();
    let is_content = |line: &String| !matches!(line.trim().chars().next(), None | Some('#'));
    let at = lines.iter().position(is_content);
    let first = at.map_or_else(String::new, |at| lines[at].clone());
    let key = format!("{}enabled:", &first[..first.len() - first.trim_start().len()]);
    match at.filter(|_| first.trim_start().starts_with('{')) {
        Some(_) if yaml.contains("enabled:") || yaml.contains("\"enabled\"") => {}
        Some(at) => lines[at] = first.replacen('{', "{enabled: true, ", 1),
        None if lines.iter().any(|line| line.starts_with(&key)) => {}
        None => lines.insert(0, format!("{key} true")),
    }
    lines.join("\n")
}

fn block(indent: usize, key: &str, value: &str) -> String {
    let margin = " ".repeat(indent);
    value
        .lines()
        .fold(format!("{margin}{key}:\n"), |block, line| block + &margin + "  " + line + "\n")
}
