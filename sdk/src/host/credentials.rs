//! The proxy's credentials, as the host manages them.

use std::{fmt, time::SystemTime};

use cliproxy_abi::method;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{json, value::RawValue};

use super::Context;
use crate::credential::CredentialIndex;
use crate::error::Result;
use crate::types::Secret;
use crate::wire::{self, List, nullable, time};

/// Lists, reads and saves credentials. From [`Context::credentials`].
///
/// These calls take a credential's [index](CredentialIndex). [`find`](Self::find) gives that of an id.
#[derive(Clone, Copy, Debug)]
pub struct Credentials<'a>(pub(super) &'a Context<'a>);

impl Credentials<'_> {
    /// Every credential. During registration the host knows only their files, and no indexes.
    pub fn list(self) -> Result<Vec<CredentialInfo>> {
        self.part::<List<_>>("files", method::HOST_AUTH_LIST, &json!({})).map(|list| list.0)
    }

    /// The credential with this id, from the whole [list](Self::list). A key in the proxy's config
    /// is not in it.
    pub fn find(self, id: impl AsRef<str>) -> Result<Option<CredentialInfo>> {
        Ok(self.list()?.into_iter().find(|credential| credential.id == id.as_ref()))
    }

    /// The live state of one credential.
    pub fn info(self, index: &CredentialIndex) -> Result<CredentialInfo> {
        self.part("auth", method::HOST_AUTH_GET_RUNTIME, &json!({ "auth_index": index }))
    }

    /// One credential's file, tokens included.
    pub fn file(self, index: &CredentialIndex) -> Result<CredentialFile> {
        #[derive(Deserialize)]
        struct File {
            #[serde(default)]
            name: String,
            #[serde(default)]
            path: String,
            json: Box<RawValue>,
        }

        let File { name, path, json } =
            self.0.call(method::HOST_AUTH_GET, &json!({ "auth_index": index }))?;
        Ok(CredentialFile { name, path, json })
    }

    /// Writes a credential file, whose name must end in `.json`, and returns its path.
    pub fn save(self, file_name: &str, content: &impl Serialize) -> Result<String> {
        let content = serde_json::to_value(content)?;
        self.part("path", method::HOST_AUTH_SAVE, &json!({ "name": file_name, "json": content }))
    }

    /// The models of one credential, or of all. Needs host v8.0.47.
    pub fn models(self, index: Option<&CredentialIndex>) -> Result<Vec<CredentialModels>> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Entry {
            id: String,
            auth_index: CredentialIndex,
            provider: String,
            models: List<String>,
        }

        let request = json!({ "auth_index": index.unwrap_or_default() });
        let List(entries) = self.part("credentials", method::HOST_AUTH_MODELS, &request)?;
        let models = |Entry { id, auth_index: index, provider, models: List(models) }| {
            CredentialModels { id, index, provider, models }
        };
        Ok(entries.into_iter().map(models).collect())
    }

    /// Ends a credential's cooldown, and returns the models that it affected. Needs host v8.0.35.
    pub fn reset_cooldown(self, index: &CredentialIndex) -> Result<Vec<String>> {
        let request = json!({ "auth_index": index });
        self.part::<List<_>>("models", method::HOST_ROUTING_RESET_COOLDOWN, &request)
            .map(|list| list.0)
    }

    /// The credential that a session is bound to. Needs host v8.0.10.
    pub fn affinity(self, provider: &str, model: &str, session_id: &str) -> Result<Affinity> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Lookup {
            status: String,
            auth_index: Option<CredentialIndex>,
            #[serde(with = "time::optional")]
            observed_at: Option<SystemTime>,
            disabled: bool,
            unavailable: bool,
        }

        let request = json!({ "provider": provider, "model": model, "session_id": session_id });
        let Lookup { status, auth_index: index, observed_at, disabled, unavailable } =
            self.0.call(method::HOST_AFFINITY_LOOKUP, &request)?;
        let status = match &*status {
            "bound" => AffinityStatus::Bound,
            "unbound" => AffinityStatus::Unbound,
            "ambiguous" => AffinityStatus::Ambiguous,
            _ => AffinityStatus::Unsupported,
        };
        Ok(Affinity { status, index, observed_at, disabled, unavailable })
    }

    fn part<T: DeserializeOwned>(
        self,
        key: &str,
        method: &str,
        request: &impl Serialize,
    ) -> Result<T> {
        let mut reply: serde_json::Map<_, _> = self.0.call(method, request)?;
        Ok(serde_json::from_value(reply.remove(key).unwrap_or_default())?)
    }
}

/// What the host knows about a credential. It serializes under the host's keys, without `account`.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
#[non_exhaustive]
pub struct CredentialInfo {
    /// The id that schedulers and executors see.
    pub id: String,
    /// The handle for the other calls of [`Credentials`].
    #[serde(rename = "auth_index")]
    pub index: CredentialIndex,
    /// The file's name.
    pub name: String,
    /// The provider, which is the file's `type`.
    pub provider: String,
    /// The name shown to people.
    pub label: String,
    /// Such as `active`, `error` or `disabled`.
    pub status: String,
    /// Why it has that status.
    pub status_message: String,
    /// Whether it is switched off.
    pub disabled: bool,
    /// Whether it is cooling down after a failure.
    pub unavailable: bool,
    /// Whether it exists only in memory.
    pub runtime_only: bool,
    /// `file` or `memory`.
    pub source: String,
    /// The file's path.
    pub path: String,
    /// The file's size in bytes.
    pub size: u64,
    /// When the file was written.
    #[serde(rename = "modtime", with = "time::optional")]
    pub modified_at: Option<SystemTime>,
    /// When the host last changed it.
    #[serde(with = "time::optional")]
    pub updated_at: Option<SystemTime>,
    /// When the host first saw it.
    #[serde(with = "time::optional")]
    pub created_at: Option<SystemTime>,
    /// When its token was last refreshed.
    #[serde(with = "time::optional")]
    pub last_refresh: Option<SystemTime>,
    /// When it may be used again.
    #[serde(with = "time::optional")]
    pub next_retry_after: Option<SystemTime>,
    /// The account's address.
    pub email: String,
    /// The account's project.
    pub project_id: String,
    /// `oauth` or `api_key`.
    pub account_type: String,
    /// The account's address, or the API key itself.
    #[serde(skip_serializing)]
    pub account: Secret,
    /// The upstream's address, on v8 hosts.
    pub base_url: String,
    /// Higher is preferred.
    pub priority: i64,
    /// The operator's note.
    pub note: String,
    /// Whether it uses WebSockets upstream.
    pub websockets: bool,
    /// Requests that succeeded.
    pub success: u64,
    /// Requests that failed.
    pub failed: u64,
    /// Counts for recent periods.
    #[serde(deserialize_with = "nullable")]
    pub recent_requests: Vec<RecentRequests>,
}

/// A credential's requests in one period.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RecentRequests {
    /// The period, as the host labels it.
    pub time: String,
    /// Requests that succeeded.
    pub success: u64,
    /// Requests that failed.
    pub failed: u64,
}

/// A credential's file. `Debug` hides its content.
#[derive(Clone)]
pub struct CredentialFile {
    name: String,
    path: String,
    pub(super) json: Box<RawValue>,
}

impl CredentialFile {
    /// The file's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file's path.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Parses the content.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        wire::parse("credential file", self.json.get().as_bytes())
    }
}

impl fmt::Debug for CredentialFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CredentialFile").field("path", &self.path).finish_non_exhaustive()
    }
}

/// The models that one credential serves.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CredentialModels {
    /// The credential's id.
    pub id: String,
    /// The credential's index.
    pub index: CredentialIndex,
    /// Its provider.
    pub provider: String,
    /// Its models' ids.
    pub models: Vec<String>,
}

/// The credential that a session is bound to.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Affinity {
    /// Whether there is one.
    pub status: AffinityStatus,
    /// Its index.
    pub index: Option<CredentialIndex>,
    /// When the host looked.
    pub observed_at: Option<SystemTime>,
    /// Whether it is switched off.
    pub disabled: bool,
    /// Whether it is cooling down after a failure.
    pub unavailable: bool,
}

/// Whether a session is bound to a credential.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum AffinityStatus {
    /// To exactly one.
    Bound,
    /// To none.
    Unbound,
    /// To several.
    Ambiguous,
    /// The host cannot tell.
    #[default]
    Unsupported,
}
