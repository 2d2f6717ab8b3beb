//! Choosing the plugin, the host's version and what the host has at the start.

use std::path::{Path, PathBuf};
use std::{env::consts::DLL_SUFFIX, fs, sync::Arc, time::SystemTime};

use cliproxy_abi::{name, schema};
use tempfile::TempDir;

use super::state::{Host, Script};
use super::{Failure, Harness, TestCredential, TestReply, shadow, since};
use crate::ffi::loader::Library;
use crate::host::{Home, Transport};
use crate::runtime::{Instance, Plugin, instantiate};

/// A [`Harness`] that has not started yet.
#[derive(Clone)]
#[must_use]
pub struct Setup {
    source: Source,
    loading: Loading,
    pub(super) id: String,
    pub(super) schema: u32,
    pub(super) config: String,
    proxy_config: String,
    pub(super) time: Option<SystemTime>,
    pub(super) api_keys: Vec<String>,
    pub(super) credentials: Vec<TestCredential>,
    pub(super) http: Vec<Script>,
}

#[derive(Clone)]
enum Source {
    InProcess(fn(Box<dyn Transport>, Home) -> Box<dyn Instance>),
    Library(PathBuf),
}

#[derive(Clone, Copy, PartialEq)]
enum Loading {
    AsTheHostDoes,
    InPlace,
    TemporaryCopy,
}

impl Harness {
    /// Starts `P` with these settings on the [default host](Setup::schema). Panics if the host would
    /// drop it.
    #[track_caller]
    pub fn new<P: Plugin>(config: &str) -> Self {
        match Self::plugin::<P>().config(config).start() {
            Ok(harness) => harness,
            Err(failure) => panic!("the plugin did not register: {failure}"),
        }
    }

    /// Sets up `P`, to run in this process. Its id is the name of its crate.
    pub fn plugin<P: Plugin>() -> Setup {
        let krate = std::any::type_name::<P>().split("::").next().unwrap_or_default();
        Setup::new(Source::InProcess(instantiate::<P>), krate.replace('_', "-"))
    }

    /// Sets up a plugin library in any language. Loading it runs its code in this process.
    ///
    /// Its id is its file name without the version; Cargo's `libmy_plugin.so` is `my-plugin`.
    pub fn library(path: impl AsRef<Path>) -> Setup {
        let path = path.as_ref();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let versioned = name::split(&stem).filter(|(_, version)| version.is_some());
        let id = match (versioned, stem.strip_prefix("lib")) {
            (Some((id, _)), _) => id.to_owned(),
            (None, Some(krate)) => krate.replace('_', "-"),
            (None, None) => stem.to_string(),
        };
        Setup::new(Source::Library(path.to_owned()), id)
    }
}

impl Setup {
    fn new(source: Source, id: String) -> Self {
        let (config, proxy_config, time, api_keys, credentials, http) = Default::default();
        Self {
            source,
            loading: Loading::AsTheHostDoes,
            id,
            schema: default_schema(),
            config,
            proxy_config,
            time,
            api_keys,
            credentials,
            http,
        }
    }

    pub(super) fn is_in_process(&self) -> bool {
        matches!(self.source, Source::InProcess(_))
    }

    /// Plays a host with this schema: 1 is v7.2.102, 3 is v7.2.140 and 11 is v8.1.8. With 0 the
    /// host sends no number, as v7.1.48 does.
    ///
    /// The default is the variable `CLIPROXY_TEST_SCHEMA`, or else the newest.
    pub fn schema(self, schema: u32) -> Self {
        Self { schema, ..self }
    }

    /// Sets the plugin's id.
    pub fn id(self, id: &str) -> Self {
        Self { id: id.to_owned(), ..self }
    }

    /// Sets the plugin's block of the proxy's YAML. The host adds `enabled` and `priority`.
    pub fn config(self, yaml: &str) -> Self {
        Self { config: yaml.to_owned(), ..self }
    }

    /// Adds these lines to what [`ProxyConfig::read`](crate::proxy_config::ProxyConfig::read) finds.
    /// That is `config.yaml` in [`Harness::folder`], whose `auth-dir` is `auths` beside it.
    #[track_caller]
    pub fn proxy_config(self, yaml: &str) -> Self {
        assert!(self.is_in_process(), "a library reads the config that its process names");
        Self { proxy_config: yaml.to_owned(), ..self }
    }

    /// Starts the plugin's clock at this time, such as `2030-01-31T23:59:00Z`. It runs on from there.
    #[track_caller]
    pub fn time(self, time: &str) -> Self {
        let time: jiff::Timestamp = time.parse().expect("a time in RFC 3339");
        assert!(self.is_in_process(), "a library's clock cannot be set");
        Self { time: Some(time.try_into().expect("a time that the system can hold")), ..self }
    }

    /// Adds a key to the proxy's `api-keys`, for [`Harness::authenticate`].
    pub fn api_key(mut self, key: &str) -> Self {
        self.api_keys.push(key.to_owned());
        self
    }

    /// As [`Harness::add_credential`], before the plugin starts.
    pub fn credential(mut self, credential: impl Into<TestCredential>) -> Self {
        self.credentials.push(credential.into());
        self
    }

    /// As [`Harness::on_http`], before the plugin starts.
    pub fn on_http(mut self, url: &str, reply: TestReply) -> Self {
        self.http.push(Script::new(url, reply));
        self
    }

    /// Loads the library file itself, and so shares its statics and its data folder. The default
    /// is a copy in the harness's folder.
    pub fn in_place(self) -> Self {
        Self { loading: Loading::InPlace, ..self }
    }

    /// Loads the library from a temporary copy, as v8 does when its plugins folder is read-only.
    /// No proxy config leads back from it, so the data folder is unknown.
    pub fn temporary_copy(self) -> Self {
        Self { loading: Loading::TemporaryCopy, ..self }
    }

    /// Loads and registers the plugin. Fails where the real host would drop it.
    pub fn start(self) -> Result<Harness, Failure> {
        let harness = self.load()?;
        harness.start()?;
        Ok(harness)
    }

    /// Loads the plugin and sends it nothing. [`Harness::configure`] registers it.
    pub fn load(mut self) -> Result<Harness, Failure> {
        let folder = TempDir::with_prefix("cliproxy-")
            .map_err(|error| Failure::new(format!("cannot make a temporary folder: {error}")))?;
        if self.is_in_process() {
            // A test must not read the auth folder of whoever runs it.
            let auths = serde_json::json!(folder.path().join("auths"));
            let config = format!("auth-dir: {auths}\n{}", self.proxy_config);
            fs::write(folder.path().join("config.yaml"), config)
                .map_err(|error| Failure::new(format!("cannot write config.yaml: {error}")))?;
        }
        if let (Source::Library(path), false) = (&mut self.source, self.loading == Loading::InPlace)
        {
            let plugins = folder.path().join("plugins");
            let copy = plugins.join(format!("{}{DLL_SUFFIX}", self.id.replace(['/', '\\'], "-")));
            fs::create_dir(&plugins).and_then(|()| fs::copy(&*path, &copy)).map_err(|error| {
                Failure::new(format!("cannot read {}: {error}", path.display()))
            })?;
            *path = copy;
        }
        self.load_in(Arc::new(folder))
    }

    pub(super) fn load_in(self, folder: Arc<TempDir>) -> Result<Harness, Failure> {
        let host = Arc::new(Host::new(self.schema, self.time.unwrap_or_else(SystemTime::now)));
        host.update(|state| {
            state.http = self.http.clone();
            state.credentials = self.credentials.clone();
        });
        let plugin = match &self.source {
            Source::InProcess(instantiate) => {
                let home = Home::given(&self.id, folder.path().join("data"));
                instantiate(Box::new(host.clone()), home)
            }
            Source::Library(path) => {
                let copies = match self.loading {
                    Loading::TemporaryCopy => Some("cliproxy-pluginhost/cache"),
                    Loading::AsTheHostDoes if self.schema >= since::V8 => Some("plugins/.shadow"),
                    _ => None,
                };
                let path = copies.map_or(Ok(path.clone()), |copies| {
                    shadow::copy(path, &folder.path().join(copies), self.schema)
                });
                let path = path.map_err(|error| Failure::new(format!("cannot copy: {error}")))?;
                Box::new(Library::open(&path, Arc::new(host.clone())).map_err(Failure::new)?)
            }
        };
        Ok(Harness { host, plugin, registration: Default::default(), setup: self, folder })
    }
}

fn default_schema() -> u32 {
    std::env::var("CLIPROXY_TEST_SCHEMA").map_or(schema::NEWEST, |number| {
        number.trim().parse().expect("CLIPROXY_TEST_SCHEMA is a number, such as 3")
    })
}
