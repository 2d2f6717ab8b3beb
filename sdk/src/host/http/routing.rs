//! Which route a request must take, and which client can take it.
//!
//! The host's callback knows no credential. It uses a credential's proxy only in an execute call,
//! only with no global proxy, and only until the client leaves.

use std::net::IpAddr;

use serde_json::{Map, Value};

use super::route::{Route, unusable};
use crate::error::{Error, Result};
use crate::types::{Body, Headers};
use crate::wire;

const CREDENTIAL_PROXY: &str = "the credential's `proxy_url`";

/// What a credential's file says about the requests that are made for it.
#[derive(Clone)]
pub(crate) struct CredentialRules {
    route: Result<Option<Route>>,
    pub(super) headers: Headers<'static>,
}

impl CredentialRules {
    /// A header whose value is `$Name` takes that of `client`'s header `Name`, as in the host.
    pub fn read(file: &Body, client: &Headers) -> Self {
        let file = file.bytes().and_then(|file| match &file[..] {
            [] => Ok(Map::new()),
            json => wire::parse("credential file", json),
        });
        let mut headers = Headers::default();
        let listed = file.as_ref().ok().and_then(|file| file.get("headers")?.as_object());
        for (name, value) in listed.into_iter().flatten() {
            let value = value.as_str().unwrap_or_default().trim();
            let value = value.strip_prefix('$').map_or(Some(value), |name| client.get(name.trim()));
            if let Some(value) = value.filter(|value| !value.is_empty() && !name.trim().is_empty())
            {
                headers.set(name.trim(), value);
            }
        }
        let route = file.and_then(|file| match proxy_setting(&file) {
            Some(Value::String(setting)) => Route::parse(CREDENTIAL_PROXY, setting),
            Some(_) => Err(unusable(CREDENTIAL_PROXY, "it must be a string")),
            None => Ok(None),
        });
        Self { route, headers }
    }

    pub fn without_headers(self) -> Self {
        Self { headers: Headers::default(), ..self }
    }
}

/// A credential file's proxy, under either spelling.
pub(crate) fn proxy_setting(file: &Map<String, Value>) -> Option<&Value> {
    let is_blank = |value: &Value| {
        value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
    };
    ["proxy_url", "proxy-url"]
        .iter()
        .filter_map(|key| file.get(*key))
        .find(|value| !is_blank(value))
}

/// The route of the host's own client.
#[derive(Clone)]
pub(super) struct Global {
    route: Result<Option<Route>>,
    /// Without a `proxy-url` the host goes by `HTTPS_PROXY` and its kin.
    has_proxy_variables: bool,
    /// False from a reload until the host next tells its settings.
    pub is_current: bool,
}

impl Global {
    pub fn new(setting: &str) -> Self {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        Self {
            route: Route::parse("the `proxy-url` in the proxy's config", setting).map_err(for_all),
            has_proxy_variables: ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"]
                .into_iter()
                .any(is_set),
            is_current: true,
        }
    }

    /// `None` where only the host can tell.
    fn route_to(&self, url: &str) -> Result<Option<Route>> {
        let is_direct = || !self.has_proxy_variables || is_loopback(url);
        Ok(self.route.clone()?.or_else(|| is_direct().then_some(Route::Direct)))
    }
}

pub(super) enum Carrier {
    Host,
    OwnClient(Route),
}

pub(super) fn choose(
    credential: Option<&CredentialRules>,
    global: Option<Global>,
    url: &str,
    wants_own_client: bool,
) -> Result<Carrier> {
    const HAS_OWN_CLIENT: bool = cfg!(feature = "http-client");
    const NO_OWN_CLIENT: &str =
        "this plugin was built without the `http-client` feature of cliproxy-sdk";

    if wants_own_client && !HAS_OWN_CLIENT {
        return Err(for_all(unusable("the SDK's own HTTP client", NO_OWN_CLIENT)));
    }
    let hosts_route = || global.as_ref().map_or(Ok(None), |global| global.route_to(url));
    match credential.map_or(Ok(None), |credential| credential.route.clone())? {
        Some(route) if HAS_OWN_CLIENT => Ok(Carrier::OwnClient(route)),
        Some(route) if hosts_route().is_ok_and(|hosts| hosts == Some(route.clone())) => {
            Ok(Carrier::Host)
        }
        Some(_) => Err(unusable(CREDENTIAL_PROXY, NO_OWN_CLIENT)),
        None => {
            let is_sure = global.as_ref().is_some_and(|global| global.is_current);
            let route = hosts_route()?.filter(|_| wants_own_client && is_sure);
            Ok(route.map_or(Carrier::Host, Carrier::OwnClient))
        }
    }
}

/// A fault that is no credential's, and so must not cool one down.
fn for_all(error: Error) -> Error {
    Error::unavailable(error.to_string())
}

/// Go never applies the proxy variables to these.
pub(crate) fn is_loopback(url: &str) -> bool {
    let url = url.parse::<http::Uri>().unwrap_or_default();
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
