//! What only the proxy's own files tell: the upstream keys in its config, and their cooldowns.
//!
//! The host offers such a key to a scheduler by an id that is a hash, and leaves it out of
//! [`Credentials::list`](crate::Credentials::list).

mod cooldowns;
mod keys;
#[cfg(test)]
mod tests;

use std::fs;
use std::path::{Path, PathBuf};

pub use cooldowns::Cooldown;
pub use keys::UpstreamKey;

use crate::config::tree::{self, Node};
use crate::error::{Error, Result};
use crate::host::{Context, expand_home};

/// The proxy's config file, as it was when it was read. Read it again in
/// [`Lifecycle::proxy_reloaded`](crate::Lifecycle::proxy_reloaded).
///
/// ```
/// use cliproxy_sdk::{prelude::*, proxy_config::ProxyConfig, testing::*};
///
/// #[management]
/// struct Upstreams;
///
/// impl Management for Upstreams {
///     fn routes(routes: &mut Routes<Self>) {
///         routes.get("/providers", |_, cx, ()| {
///             let config = ProxyConfig::read(cx)?;
///             Ok(Vec::from_iter(config.keys().iter().map(|key| key.provider().to_owned())))
///         });
///     }
/// }
///
/// let setup = Harness::plugin::<Upstreams>().proxy_config("claude-api-key: [{api-key: sk-1}]");
/// assert_eq!(setup.start().unwrap().manage(&TestRequest::get("/providers")).json(), json!(["claude"]));
/// ```
#[derive(Clone, Debug)]
pub struct ProxyConfig {
    auth_dir: PathBuf,
    keys: Vec<UpstreamKey>,
}

impl ProxyConfig {
    /// Reads the file that the proxy's `-config` names, or else `config.yaml`.
    pub fn read(cx: &Context) -> Result<Self> {
        Self::read_from(cx.link.home.proxy_config())
    }

    /// Reads this file.
    pub fn read_from(file: impl AsRef<Path>) -> Result<Self> {
        let file = file.as_ref();
        let config = fs::read_to_string(file).map_err(|error| error.to_string());
        config.and_then(|yaml| Self::parse(&yaml)).map_err(|cause| {
            Error::internal(format_args!("cannot read the proxy's {}: {cause}", file.display()))
        })
    }

    fn parse(yaml: &str) -> Result<Self, String> {
        let root = tree::document(yaml.trim_start_matches('\u{feff}').as_bytes())
            .map_err(|problem| problem.to_string().replace(" of the block", ""))?;
        let v8 = field(&root, "oauth").and_then(|oauth| field(oauth, "auth-dir"));
        let auth_dir = v8.or(field(&root, "auth-dir")).and_then(Node::text);
        let auth_dir = auth_dir.filter(|dir| !dir.is_empty()).unwrap_or("~/.cli-proxy-api");
        let auth_dir = expand_home(auth_dir).ok_or("`auth-dir` needs a home folder")?;
        Ok(Self { auth_dir, keys: keys::all(&root) })
    }

    /// The folder of credential files.
    pub fn auth_dir(&self) -> &Path {
        &self.auth_dir
    }

    /// The upstream keys, each provider's in the order of the file.
    pub fn keys(&self) -> &[UpstreamKey] {
        &self.keys
    }

    /// The key of the credential with this id.
    pub fn key(&self, credential_id: &str) -> Option<&UpstreamKey> {
        self.keys.iter().find(|key| key.ids().iter().any(|id| id == credential_id))
    }

    /// The cooldowns that have not ended, of keys and of credential files alike. The host saves them
    /// only with `save-cooldown-status: true`. Each call reads the auth folder, so use a timer.
    pub fn cooldowns(&self, cx: &Context) -> Result<Vec<Cooldown>> {
        cooldowns::under(&self.auth_dir, cx.now())
    }
}

fn field<'a>(node: &'a Node, name: &str) -> Option<&'a Node> {
    let Node::Map(entries) = node else { return None };
    let value = entries.iter().find(|entry| *entry.key == *name).map(|entry| &entry.value);
    value.filter(|value| !matches!(value, Node::Null))
}
