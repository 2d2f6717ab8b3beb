//! One record of each request, with its tokens.

mod answer;
mod hooks;

use cliproxy_abi::{feature, method};

use super::{Need, Options, Registry, unchanged};
use crate::error::Result;
use crate::host::Context;
use crate::meter::MeteredRequest;

/// Gets exactly one record of each client's request, whoever served it and however it ended, also
/// across an update of the plugin. Needs host v7.2.103.
///
/// Token counts, model lists and other plugins' nested calls get none.
///
/// ```
/// use cliproxy_sdk::limits::{Limits, Window};
/// use cliproxy_sdk::{Meter, meter, meter::MeteredRequest, prelude::*, testing::*};
///
/// #[meter]
/// #[management]
/// struct Tokens {
///     limits: Limits,
/// }
///
/// impl Meter for Tokens {
///     fn record(&self, _: &Context, request: &MeteredRequest) -> Result<()> {
///         self.limits.add(Window::Month, "everyone", request.usage().total())
///     }
/// }
///
/// impl Management for Tokens {
///     fn routes(routes: &mut Routes<Self>) {
///         routes.get("used", |plugin, _, ()| plugin.limits.used(Window::Month, "everyone"));
///     }
/// }
///
/// # fn main() {
/// let host = Harness::plugin::<Tokens>().id("tokens").start().unwrap();
/// let usage = json!({"prompt_tokens": 9, "completion_tokens": 2});
/// let reply = json!({"choices": [{"message": {"content": "Hi"}}], "usage": usage});
/// host.intercept_response(&TestRequest::chat("hi"), reply);
/// assert_eq!(host.manage(&TestRequest::get("/plugins/tokens/used")).json(), 11);
/// # }
/// ```
///
/// Goes with [`#[meter]`](macro@crate::meter).
#[diagnostic::on_unimplemented(
    message = "`#[meter]` needs `impl Meter for {Self}`",
    note = "write `impl Meter for {Self} {{ fn record(&self, cx: &Context, request: &MeteredRequest) -> Result<()> {{ … }} }}`"
)]
pub trait Meter: Send + Sync + 'static {
    /// Takes a record. For a reply that has its counts, this runs before the client gets the last
    /// byte, so the client's next request sees what it did. An error is logged, and changes no reply.
    fn record(&self, cx: &Context, request: &MeteredRequest) -> Result<()>;
}

/// Runs before the other capabilities' `declare`, which ask the registry whether it is metered.
#[doc(hidden)]
pub fn declare<P: Meter>(registry: &mut Registry<P>, _: Options<P>) {
    let purpose = feature::Feature { name: "`#[meter]`", ..feature::REQUEST_COMPLETION };
    registry.follow_requests(Need::Essential, purpose);
    for flag in ["request_interceptor", "response_interceptor", "response_stream_interceptor"] {
        registry.flag(flag);
    }
    if registry.host_has(feature::OMIT_BODY) {
        registry.flag("request_interceptor_omit_body_after");
    }
    for method in [
        method::REQUEST_INTERCEPT_BEFORE,
        method::REQUEST_INTERCEPT_AFTER,
        method::RESPONSE_INTERCEPT_AFTER,
        method::RESPONSE_INTERCEPT_STREAM_CHUNK,
        method::REQUEST_COMPLETE,
    ] {
        registry.fallback(method, |_| unchanged());
    }
    let hooks = hooks::Hooks::new(&Context::background(&registry.link));
    registry.meter = Some(Box::new(move |registry, call| hooks.around(registry, call)));
}
