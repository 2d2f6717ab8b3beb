//! HTTP, through the host or the SDK's own client.

#[cfg(feature = "http-client")]
mod client;
mod keys;
mod request;
mod route;
mod routing;
mod stream;
#[cfg(all(test, feature = "http-client", feature = "testing"))]
mod tests;
mod through_host;

use std::sync::Mutex;

use bytes::Bytes;
use http::Method;

pub use request::{HttpRequest, WireProfile};
use routing::Global;
#[cfg(feature = "oauth")]
pub(crate) use routing::is_loopback;
pub(crate) use routing::{CredentialRules, proxy_setting};
pub use stream::HttpStream;

use super::Context;
use crate::sync::lock;
use crate::types::{Headers, HostSettings};

/// Starts HTTP requests. From [`Context::http`].
///
/// ```no_run
/// # use cliproxy_sdk::prelude::*;
/// # fn call(cx: &Context, key: &Secret) -> Result<()> {
/// let reply = cx.http().post("https://api.example.com/v1/items").bearer(key).json(&json!({"n": 1})).send()?;
/// let item: Value = reply.error_for_status()?.json()?;
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Http<'a>(pub(super) &'a Context<'a>);

impl<'a> Http<'a> {
    /// A GET request.
    pub fn get(self, url: impl Into<String>) -> HttpRequest<'a> {
        self.request(Method::GET, url)
    }

    /// A POST request.
    pub fn post(self, url: impl Into<String>) -> HttpRequest<'a> {
        self.request(Method::POST, url)
    }

    /// A request with any method.
    pub fn request(self, method: Method, url: impl Into<String>) -> HttpRequest<'a> {
        let (url, headers, body) = (url.into(), Headers::default(), Bytes::new());
        HttpRequest::new(self.0, Message { method, url, headers, body })
    }
}

/// What is sent.
#[derive(Clone)]
struct Message {
    method: Method,
    url: String,
    headers: Headers<'static>,
    body: Bytes,
}

/// What the requests of one instance share.
#[derive(Default)]
pub(crate) struct Network {
    /// `None` until the host has told its settings, which it does only in some calls.
    global: Mutex<Option<Global>>,
    #[cfg(feature = "http-client")]
    client: client::Client,
}

impl Network {
    pub fn learn(&self, host: &HostSettings) {
        let global = Global::new(&host.proxy_url.0);
        *lock(&self.global) = Some(global);
    }

    /// A reload may have changed the global proxy.
    pub fn expect_new_settings(&self) {
        lock(&self.global).iter_mut().for_each(|global| global.is_current = false);
    }

    /// Ends the own client's requests and closes its connections.
    pub fn close(&self) {
        #[cfg(feature = "http-client")]
        self.client.close();
    }
}

fn without_credentials(url: &str) -> &str {
    let url = url.split('?').next().unwrap_or(url);
    url.rsplit('@').next().unwrap_or(url)
}
