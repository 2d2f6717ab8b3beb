//! A plugin's lifecycle in the embedded host, and calls by method name.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cliproxy_abi::method::*;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::go::{self, Struct};
use super::state::Host;
use super::{Failure, Setup, TestRequest, since};
use crate::runtime::Instance;

/// One start of the real host sends at least this many after the register.
const RECONFIGURES: usize = 5;

/// Methods that never carry a `host_callback_id`. A pick has one on the newest hosts.
const UNSCOPED: &str = "plugin. model.register model.static auth.parse frontend_auth. scheduler. \
    request.translate request.normalize response.translate response.normalize usage. \
    command_line. management.register quota.describe";

/// An embedded host with one plugin. Dropping it shuts the plugin down.
pub struct Harness {
    pub(super) host: Arc<Host>,
    pub(super) plugin: Box<dyn Instance>,
    pub(super) registration: Mutex<Registration>,
    pub(super) setup: Setup,
    pub(super) folder: Arc<TempDir>,
}

#[derive(Default)]
pub(super) struct Registration {
    tried: bool,
    /// Null while the plugin is dropped.
    manifest: Value,
    config: Option<String>,
}

impl Harness {
    pub(super) fn start(&self) -> Result<(), Failure> {
        (0..=RECONFIGURES).try_for_each(|_| self.configure(&self.setup.config))
    }

    /// Sends these settings: as a register the first time, then as a reconfigure.
    ///
    /// After a failure the plugin is dropped and requests go past it, except that a host with
    /// schema 11 keeps the last registration. It is also a failure when the plugin rejects its first
    /// settings and registers only its form.
    pub fn configure(&self, yaml: &str) -> Result<(), Failure> {
        let tried = std::mem::replace(&mut self.registration().tried, true);
        let mut request = json!({"config_yaml": go::bytes(with_host_keys(yaml))});
        if self.host.schema > 0 {
            request["schema_version"] = self.host.schema.into();
        }
        if self.host.schema >= since::V8_1 {
            request["multi_auth_providers"] = true.into();
        }
        let reply = self.send(if tried { PLUGIN_RECONFIGURE } else { PLUGIN_REGISTER }, request);
        self.host.lock().serving = true;
        let mut registration = self.registration();
        if self.host.schema < since::V8_1 {
            registration.manifest = Value::Null;
        }
        registration.manifest = self.accept(reply?)?;
        registration.config = Some(yaml.to_owned());
        match registration.manifest["not_serving"].as_str() {
            Some(cause) => Err(Failure::new(cause)),
            None => Ok(()),
        }
    }

    fn accept(&self, manifest: Value) -> Result<Value, Failure> {
        let schema = manifest.number("schema_version");
        if schema > i64::from(self.host.schema.max(1)) {
            return Err(Failure::new(format!("plugin schema version {schema} is not supported")));
        }
        for key in ["Name", "Version", "Author", "GitHubRepository"] {
            if manifest.field("metadata").text(key).trim().is_empty() {
                return Err(Failure::new(format!("the manifest's {key} is empty")));
            }
        }
        let mut flags = manifest.field("capabilities").as_object().into_iter().flatten();
        match flags.any(|(name, value)| *value == true && self.knows(name)) {
            true => Ok(manifest),
            false => Err(Failure::new("the manifest has no capability that this host knows")),
        }
    }

    /// The plugin's registration, or null if the host has dropped it.
    pub fn manifest(&self) -> Value {
        self.registration().manifest.clone()
    }

    /// Whether the plugin is active with this key of `capabilities` set, and this host knows it.
    pub fn declares(&self, capability: &str) -> bool {
        self.knows(capability)
            && self.registration().manifest.field("capabilities").flag(capability)
    }

    fn knows(&self, capability: &str) -> bool {
        self.host.schema
            >= match capability {
                "request_lifecycle_plugin" => since::TERMINATE,
                "websocket_response_observer" => since::WEBSOCKET,
                "quota_provider" | "scheduler_across_priorities" => since::V8,
                "scheduler_continuity" | "scheduler_pick_cancel" => since::V8_1,
                name if name.contains("patch") => since::BODY_PATCH,
                name if name.starts_with("frontend") && name.ends_with("omit_body") => since::V8_1,
                name if name.contains("omit_body") => since::V8,
                _ => 0,
            }
    }

    /// The plugin's id.
    pub fn id(&self) -> &str {
        &self.setup.id
    }

    /// The temporary folder that holds the plugin's data. It goes when the harness does.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Announces a hot swap. [`configure`](Self::configure) then plays the rollback.
    pub fn quiesce(&self) -> Result<(), Failure> {
        if self.host.schema < since::QUIESCE {
            return Err(Failure::new("this host never sends plugin.quiesce"));
        }
        self.host.lock().quiesced = true;
        self.send(PLUGIN_QUIESCE, json!({})).map(drop)
    }

    /// Shuts the plugin down, once. Its log and requests can still be read.
    pub fn shutdown(&self) {
        if !self.host.update(|state| std::mem::replace(&mut state.stopping, true)) {
            self.plugin.shutdown();
            self.host.update(|state| state.stopped = true);
        }
    }

    /// Shuts down, then starts again with the same folder, settings, clock, credentials and HTTP replies.
    pub fn restart(self) -> Result<Self, Failure> {
        self.shutdown();
        let (mut setup, folder) = (self.setup.clone(), self.folder.clone());
        setup.config = self.registration().config.take().unwrap_or(setup.config);
        setup.time = Some(self.now());
        setup.credentials = self.credentials();
        setup.http = self.host.lock().http.clone();
        drop(self);
        let restarted = setup.load_in(folder)?;
        restarted.start()?;
        Ok(restarted)
    }

    /// Calls a method with exactly these bytes, and gives the envelope as it came.
    pub fn call_raw(&self, method: &str, request: &[u8]) -> Vec<u8> {
        self.plugin.call(method, request)
    }

    /// Calls any method. Bytes fields such as `Body` are text in both directions, and the host
    /// adds its callback and stream ids. A stream's chunks come back as `chunks`.
    pub fn call(&self, method: &str, request: Value) -> Result<Value, Failure> {
        let request = go::encode_bodies(request);
        match method {
            EXECUTOR_EXECUTE_STREAM => self.start_stream(request)?.into_json(),
            _ => self.send(method, request).map(go::decode_bodies),
        }
    }

    /// As [`call`](Self::call), for the exact bytes of a recorded request. The callback and
    /// stream ids in it are open during the call.
    pub fn replay(&self, method: &str, request: &[u8]) -> Result<Value, Failure> {
        let ids: Value = serde_json::from_slice(request).unwrap_or_default();
        let scope = self.host.open_scope(ids["host_callback_id"].as_str());
        match method {
            EXECUTOR_EXECUTE_STREAM => {
                self.start_raw_stream(scope, ids.text("stream_id"), request)?.into_json()
            }
            _ => go::open(&self.call_raw(method, request)).map(go::decode_bodies),
        }
    }

    /// The identifier of `auth`, `frontend_auth`, `executor`, `thinking` or `quota`.
    pub fn identifier(&self, of: &str) -> Result<String, Failure> {
        let reply = self.send(&format!("{of}.identifier"), json!({}))?;
        Ok(reply.text("identifier").trim().to_owned())
    }

    /// Calls a method, within a callback scope if the real host opens one.
    pub(super) fn send(&self, method: &str, mut request: Value) -> Result<Value, Failure> {
        let scope = self.host.open_scope(None);
        let unscoped = UNSCOPED.split(' ').any(|prefix| method.starts_with(prefix));
        let scoped = match method {
            SCHEDULER_PICK => self.host.schema >= since::V8_1,
            _ => !unscoped && !method.ends_with(".identifier"),
        };
        if scoped && request.is_object() {
            request["host_callback_id"] = scope.id.as_str().into();
        }
        go::open(&self.call_raw(method, &go::marshal(&request)))
    }

    /// Calls a method of a capability with `fields`, as overridden by `request`.
    pub(super) fn ask(
        &self,
        (capability, method): (&str, &str),
        request: &TestRequest,
        fields: Value,
    ) -> Result<Value, Failure> {
        self.require(capability)?;
        self.send(method, request.with_overrides(fields))
    }

    pub(super) fn require(&self, capability: &str) -> Result<(), Failure> {
        let reason = match () {
            () if self.declares(capability) => return Ok(()),
            () if self.registration().manifest.is_null() => "the plugin is not registered",
            () if self.knows(capability) => "the plugin does not declare it",
            () => "this host is too old",
        };
        Err(Failure::new(format!("{capability} is not called: {reason}")))
    }

    /// Whether the plugin answered with at least this schema.
    pub(super) fn speaks(&self, schema: u32) -> bool {
        self.registration().manifest.number("schema_version") >= i64::from(schema)
    }

    /// The `Plugin` field of a request.
    pub(super) fn metadata(&self) -> Value {
        self.registration().manifest.field("metadata").clone()
    }

    fn registration(&self) -> MutexGuard<'_, Registration> {
        self.registration.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Harness {
    fn drop(&mut self) {
        self.shutdown();
        if std::thread::panicking() {
            self.logs().iter().for_each(|line| eprintln!("plugin log: {line}"));
        }
    }
}

impl std::fmt::Debug for Harness {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Harness({}, schema {})", self.id(), self.host.schema)
    }
}

/// Appends the keys that the host always sends to a block of YAML that lacks them.
fn with_host_keys(yaml: &str) -> String {
    let first = yaml.lines().find(|line| !matches!(line.trim().chars().next(), None | Some('#')));
    let first = first.unwrap_or_default();
    if first.trim_start().starts_with('{') {
        return yaml.to_owned();
    }
    let indent = &first[..first.len() - first.trim_start().len()];
    let mut block = format!("{}\n", yaml.trim_end());
    for (key, value) in [("enabled", "true"), ("priority", "0")] {
        let start = format!("{indent}{key}:");
        if !yaml.lines().any(|line| line.starts_with(&start)) {
            block += &format!("{start} {value}\n");
        }
    }
    block
}
