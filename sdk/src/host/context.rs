//! What every handler gets beside its request.

use std::time::{Duration, SystemTime};
use std::{borrow::Cow, fmt, path::Path, sync::Arc};

use cliproxy_abi::{feature, method};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::http::CredentialRules;
use super::{Cancellation, CredentialFile, Credentials, Http, Link};
use crate::error::{Result, located};
use crate::types::{Body, Headers, HostSettings, Outline};
use crate::wire;

/// The way to the host during one call.
///
/// Host calls made through it belong to the client's request: they are logged with it, and are
/// canceled when the client leaves.
#[derive(Clone)]
pub struct Context<'a> {
    pub(crate) link: Cow<'a, Arc<Link>>,
    pub(crate) callback_id: &'a str,
    pub(super) frame: &'a [u8],
    pub(crate) cancellation: Cancellation,
    credential: Option<Acting<'a>>,
    /// Replaces the default timeouts, which suit a model's reply.
    pub(super) default_timeout: Option<Duration>,
}

#[derive(Clone)]
enum Acting<'a> {
    Read(Arc<CredentialRules>),
    /// Its file is parsed only if the handler makes an HTTP request.
    Unread(&'a dyn CredentialSource),
}

/// A request that names the credential to act for.
pub(crate) trait CredentialSource: Sync {
    fn rules(&self) -> CredentialRules;
}

impl<'a> Context<'a> {
    pub(crate) fn new(link: &'a Arc<Link>, callback_id: &'a str, frame: &'a [u8]) -> Self {
        super::logger::serve(callback_id);
        Self {
            link: Cow::Borrowed(link),
            callback_id,
            frame,
            cancellation: Cancellation::default(),
            credential: None,
            default_timeout: None,
        }
    }

    /// Takes note of the global proxy, which only some of the host's calls name.
    pub(crate) fn knowing(self, host: &HostSettings) -> Self {
        self.link.http.learn(host);
        self
    }

    /// For the credential with this file: its route, and its `headers`, which can quote `client`'s.
    pub(crate) fn acting_for(self, file: &Body, client: &Headers) -> Self {
        Self { credential: Some(Acting::Read(CredentialRules::read(file, client).into())), ..self }
    }

    pub(crate) fn acting_for_request(self, request: &'a dyn CredentialSource) -> Self {
        Self { credential: Some(Acting::Unread(request)), ..self }
    }

    pub(super) fn credential_rules(&self) -> Option<Arc<CredentialRules>> {
        self.credential.as_ref().map(|acting| match acting {
            Acting::Read(rules) => rules.clone(),
            Acting::Unread(request) => request.rules().into(),
        })
    }

    /// The credential's `headers` are meant for its API, and not for its login server.
    pub(crate) fn without_credential_headers(self) -> Self {
        let rules = self.credential_rules().map(|it| Arc::unwrap_or_clone(it).without_headers());
        Self { credential: rules.map(|rules| Acting::Read(rules.into())), ..self }
    }

    pub(crate) fn with_default_timeout(self, limit: Duration) -> Self {
        Self { default_timeout: Some(limit), ..self }
    }

    pub(crate) fn background(link: &'a Arc<Link>) -> Self {
        Self::new(link, "", b"{}")
    }

    /// A context for work that outlives this call, and so belongs to no request. Its HTTP requests
    /// keep to the same credential's route.
    pub fn detach(&self) -> Context<'static> {
        Context {
            link: Cow::Owned(Arc::clone(&self.link)),
            callback_id: "",
            frame: b"{}",
            cancellation: Cancellation::default(),
            credential: self.credential_rules().map(Acting::Read),
            default_timeout: None,
        }
    }

    /// A context whose HTTP requests take this credential's route and carry its `headers`, for
    /// timers and management routes. A handler that is given a credential already has one.
    pub fn for_credential(&self, file: &CredentialFile) -> Self {
        self.clone().acting_for(&file.json.get().to_owned().into(), &Headers::default())
    }

    /// HTTP, through the proxy of the credential at hand, or else the global one.
    pub fn http(&self) -> Http<'_> {
        Http(self)
    }

    /// The models that the proxy serves.
    #[cfg(feature = "protocols")]
    pub fn models(&self) -> super::Models<'_> {
        super::Models(self)
    }

    /// The proxy's credentials.
    pub fn credentials(&self) -> Credentials<'_> {
        Credentials(self)
    }

    /// The version of the contract that the plugin and the host agreed on.
    pub fn schema(&self) -> u32 {
        self.link.schema()
    }

    /// The time. Unlike `SystemTime::now()`, it follows a test that moves the clock.
    pub fn now(&self) -> SystemTime {
        self.link.clock.now()
    }

    /// The plugin's id: its file name, and its key under `plugins.configs`.
    pub fn plugin_id(&self) -> &str {
        self.link.home.installed_id()
    }

    /// The folder for this plugin's files, `<plugins>/data/<id>`. It may not exist yet.
    pub fn data_dir(&self) -> Result<&Path> {
        self.link.home.data_dir()
    }

    /// Whether the client has left, or the plugin is shutting down. Before v8.1.8 the host cannot
    /// be asked, and this turns true only once a host call has failed for that reason.
    pub fn is_canceled(&self) -> bool {
        let host_says_so = || {
            !self.callback_id.is_empty() && self.wait_for_cancel(Duration::ZERO).unwrap_or(false)
        };
        self.cancellation.was_reported() || self.link.is_closing() || host_says_so()
    }

    /// Waits up to `limit` for the client to leave, and says whether it has. Needs host v8.1.8.
    pub fn wait_for_cancel(&self, limit: Duration) -> Result<bool> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Status {
            done: bool,
        }

        self.link.ensure_has(feature::WAIT_FOR_CANCEL)?;
        let status: Status = match u32::try_from(limit.as_millis()).unwrap_or(u32::MAX) {
            // The host reads a limit of 0 as none.
            0 => self.call(method::HOST_CONTEXT_DONE, &json!({}))?,
            limit => self.call(method::HOST_CONTEXT_WAIT, &json!({ "timeout_ms": limit }))?,
        };
        Ok(status.done)
    }

    /// Reads a field of the host's message that has no accessor, by its [path](crate::Edit#paths).
    pub fn field<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        let json = Outline::default().find(self.frame, path)?;
        json.map_or(Ok(None), |json| wire::parse(path, json.as_bytes()))
    }

    /// Makes any host call, for those that have no typed form. The callback id is added.
    ///
    /// A host that lacks it gives [`ErrorKind::Unsupported`](crate::ErrorKind::Unsupported).
    #[track_caller]
    pub fn call<T: DeserializeOwned>(&self, method: &str, request: &impl Serialize) -> Result<T> {
        let mut request = serde_json::to_value(request)?;
        if let (Value::Object(fields), false) = (&mut request, self.callback_id.is_empty()) {
            fields.insert("host_callback_id".into(), self.callback_id.into());
        }
        located(self.cancellation.note(self.link.call(method, &request)))
    }
}

impl fmt::Debug for Context<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("plugin_id", &self.link.home.id)
            .field("schema", &self.schema())
            .finish()
    }
}
