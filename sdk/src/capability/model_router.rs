//! Sending a request somewhere other than its model's provider.

use cliproxy_abi::method;
use serde::Serialize;

use super::{Options, Registry, Reply, reply, unchanged};
use crate::error::Result;
use crate::host::Context;
use crate::types::{Body, Format, Headers, Query, RequestMetadata};
use crate::wire::{List, Text, is_default, message};

/// Decides where a request goes, before the host looks its model up.
///
/// ```
/// use cliproxy_sdk::{ModelRouter, Route, RouteRequest, model_router, prelude::*, testing::*};
///
/// #[model_router]
/// struct Alias;
///
/// impl ModelRouter for Alias {
///     fn route(&self, _: &Context, request: &RouteRequest) -> Result<Route> {
///         Ok(match request.requested_model() {
///             "fast" => Route::provider("gemini").model("flash"),
///             _ => Route::pass(),
///         })
///     }
/// }
///
/// let request = TestRequest::chat("hi").model("fast").providers(["gemini"]);
/// let routed = Harness::new::<Alias>("").route(&request);
/// assert_eq!(routed, Routed::Provider { name: "gemini".into(), model: "flash".into() });
/// ```
///
/// Goes with [`#[model_router]`](macro@crate::model_router).
#[diagnostic::on_unimplemented(
    message = "`#[model_router]` needs `impl ModelRouter for {Self}`",
    note = "write `impl ModelRouter for {Self} {{ fn route(&self, cx: &Context, request: &RouteRequest) -> Result<Route> {{ … }} }}`"
)]
pub trait ModelRouter: Send + Sync + 'static {
    /// Routes. After an error the host routes the request as if there were no router.
    fn route(&self, cx: &Context, request: &RouteRequest) -> Result<Route>;
}

message! {
    /// A request that has not been routed yet.
    pub struct RouteRequest<'a> {
        /// The model as the client named it.
        "RequestedModel" requested_model: Text<'a> => &str,
        /// The format of the body.
        "SourceFormat" client_format: Text<'a> => Format,
        /// Whether the client wants a stream.
        "Stream" is_stream: Option<bool> => bool,
        /// The client's headers.
        "Headers" headers: Headers<'a> => &Headers<'a>,
        /// The client's query.
        "Query" query: Query<'a> => &Query<'a>,
        /// The client's body.
        "Body" body: Body<'a> => &Body<'a>,
        /// What the host knows about the request.
        "Metadata" metadata: RequestMetadata<'a> => &RequestMetadata<'a>,
        /// The providers that have a credential.
        "AvailableProviders" available_providers: List<Text<'a>> => Vec<&str>,
        "host_callback_id" callback_id: Text<'a>,
    }
}

/// A router's answer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Route(Answer);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Answer {
    #[serde(skip_serializing_if = "is_default")]
    handled: bool,
    #[serde(skip_serializing_if = "is_default")]
    target_kind: &'static str,
    #[serde(skip_serializing_if = "is_default")]
    target: String,
    #[serde(skip_serializing_if = "is_default")]
    target_model: String,
    #[serde(skip_serializing_if = "is_default")]
    reason: String,
}

impl Route {
    /// Leave it to the next router, or the host.
    pub fn pass() -> Self {
        Self::default()
    }

    /// To this plugin's executor, with no credential.
    pub fn own_executor() -> Self {
        Self::to("self", String::new())
    }

    /// To the executor of the plugin with this id, with no credential.
    pub fn executor(plugin_id: impl Into<String>) -> Self {
        Self::to("executor", plugin_id.into())
    }

    /// To one of the [available providers](RouteRequest::available_providers).
    pub fn provider(provider: impl Into<String>) -> Self {
        Self::to("provider", provider.into())
    }

    /// Asks the provider for this model instead.
    pub fn model(mut self, model: impl Into<String>) -> Self {
        self.0.target_model = model.into();
        self
    }

    /// Says why, for diagnostics.
    pub fn reason(mut self, reason: impl Into<String>) -> Self {
        self.0.reason = reason.into();
        self
    }

    pub(super) fn answer(self) -> Reply {
        if self.0.handled { reply(&self.0) } else { unchanged() }
    }

    fn to(target_kind: &'static str, target: String) -> Self {
        Self(Answer { handled: true, target_kind, target, ..Answer::default() })
    }
}

#[doc(hidden)]
pub fn declare<P: ModelRouter>(registry: &mut Registry<P>, _: Options<P>) {
    registry.flag("model_router");
    registry.on(method::MODEL_ROUTE, |call| {
        let request: RouteRequest = call.parse()?;
        call.plugin()?.route(&call.context(&request.callback_id), &request)?.answer()
    });
}
