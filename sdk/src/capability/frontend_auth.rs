//! Deciding who may use the proxy.

use std::{collections::BTreeMap, fmt};

use cliproxy_abi::{feature, method};
use serde_json::json;

use super::{OnError, Options, Registry, reply, unchanged};
use crate::error::{Error, Result};
use crate::host::Context;
use crate::types::{Body, Headers, Query};
use crate::wire::{Decoded, Text, message};

/// Lets clients in, beside the proxy's `api-keys` or, with `exclusive`, in their place.
///
/// ```
/// use cliproxy_sdk::{FrontendAuth, FrontendRequest, Principal, frontend_auth};
/// use cliproxy_sdk::{prelude::*, testing::*};
///
/// #[frontend_auth]
/// struct Team {
///     #[config]
///     settings: Live<Settings>,
/// }
///
/// impl FrontendAuth for Team {
///     fn authenticate(&self, _: &Context, request: &FrontendRequest) -> Result<Option<Principal>> {
///         let settings = self.settings.get();
///         Ok(request.keys().any(|key| settings.key.matches(key)).then(|| Principal::new("team")))
///     }
/// }
///
/// #[derive(serde::Deserialize, Config)]
/// struct Settings {
///     key: Secret,
/// }
///
/// let (host, request) = (Harness::new::<Team>("key: sesame"), TestRequest::chat("hi"));
/// assert_eq!(host.authenticate(&request), Verdict::NotMine);
/// assert_eq!(host.authenticate(&request.bearer("sesame")).principal(), Some("team"));
/// ```
///
/// Goes with [`#[frontend_auth]`](macro@crate::frontend_auth).
#[diagnostic::on_unimplemented(
    message = "`#[frontend_auth]` needs `impl FrontendAuth for {Self}`",
    note = "write `impl FrontendAuth for {Self} {{ fn authenticate(&self, cx: &Context, request: &FrontendRequest) -> Result<Option<Principal>> {{ … }} }}`"
)]
pub trait FrontendAuth: Send + Sync + 'static {
    /// The caller, or `None` for one that this plugin does not know.
    ///
    /// An error or a panic never lets a caller in. With `exclusive` or `deny` it turns the caller
    /// away, with the error's status from host v8.1.8 and with a 401 before. Otherwise the host asks
    /// its next provider, as it does after `None`.
    fn authenticate(&self, cx: &Context, request: &FrontendRequest) -> Result<Option<Principal>>;
}

message! {
    /// A client's HTTP request.
    pub struct FrontendRequest<'a> {
        /// The method.
        "Method" method: Text<'a> => &str,
        /// The path.
        "Path" path: Text<'a> => &str,
        /// The headers.
        "Headers" headers: Headers<'a> => &Headers<'a>,
        /// The query.
        "Query" query: Query<'a> => &Query<'a>,
        /// The body as it was sent. Under `no_body`, reading it is an error on every host.
        "Body" body: Body<'a> => &Body<'a>,
        /// The body without its content encoding, if it had one and the host is v8.
        "DecodedBody" decoded_body: Option<Decoded<Body<'a>>> => Option<&Body<'a>>,
    }
}

impl FrontendRequest<'_> {
    /// Each key that the client sent, from the places where the host looks for its own: `Authorization`
    /// with or without `Bearer`, `X-Goog-Api-Key`, `X-Api-Key`, and the query's `key` and `auth_token`.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        let (headers, query) = (self.headers(), self.query());
        let places = [
            headers.bearer().or(headers.get("authorization")),
            headers.get("x-goog-api-key"),
            headers.get("x-api-key"),
            query.get("key"),
            query.get("auth_token"),
        ];
        places.into_iter().flatten().filter(|key| !key.is_empty())
    }
}

/// A caller that may use the proxy. Its name appears in usage records as the API key.
#[derive(Clone)]
pub struct Principal {
    name: String,
    metadata: BTreeMap<String, String>,
}

impl Principal {
    /// The caller with this name.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), metadata: BTreeMap::new() }
    }

    /// The [scope](crate::RequestMetadata::caller_scope) by which later hooks know this caller. An
    /// empty name has none.
    pub fn caller_scope(&self) -> Option<String> {
        crate::types::caller_scope(&self.name)
    }

    /// Notes something about the caller for the host. No hook gets it.
    #[must_use]
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.metadata.insert(key.into(), value.into());
        self
    }
}

impl fmt::Debug for Principal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The name is often the key itself.
        f.debug_struct("Principal").finish_non_exhaustive()
    }
}

#[doc(hidden)]
pub fn declare<P: FrontendAuth>(registry: &mut Registry<P>, options: Options<P>) {
    let Options { exclusive, deny, no_body, .. } = options;
    registry.flag("frontend_auth_provider");
    registry.guard(OnError::Refuse);
    // Every host asks `api-keys` first and stops at a success, so only a lone provider can deny.
    if deny && !exclusive {
        log::warn!("with `deny` only this plugin lets clients in, and `api-keys` do not");
    }
    if exclusive || deny {
        registry.flag("frontend_auth_provider_exclusive");
    }
    if no_body && registry.host_has(feature::OMIT_BODY) {
        registry.flag("frontend_auth_provider_omit_body");
    }
    registry.identify(method::FRONTEND_AUTH_IDENTIFIER);
    registry.on(method::FRONTEND_AUTH_AUTHENTICATE, move |call| {
        let principal = Error::catch(|| {
            let mut request: FrontendRequest = call.parse()?;
            if no_body {
                (request.body, request.decoded_body) = (Body::withheld(), None);
            }
            call.plugin()?.authenticate(&call.context(""), &request)
        });
        match principal {
            Ok(Some(Principal { name, metadata })) => {
                reply(&json!({ "Authenticated": true, "Principal": name, "Metadata": metadata }))
            }
            Ok(None) => unchanged(),
            Err(error) if exclusive || deny => {
                error.report(call.method);
                reply(&json!({ "DenyStatusCode": error.client_status().as_u16(), "DenyMessage": error.client_message() }))
            }
            Err(error) => Err(error),
        }
    });
}
