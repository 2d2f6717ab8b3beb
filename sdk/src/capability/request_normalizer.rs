//! Adjusting requests once they are in the upstream's format.

use cliproxy_abi::method;

use super::request_translator::RequestPayload;
use super::{Options, Registry, change};
use crate::error::Result;
use crate::host::Context;
use crate::types::Edit;

/// Adjusts a request after the host has translated it.
///
/// ```
/// use cliproxy_sdk::{RequestNormalizer, RequestPayload, request_normalizer};
/// use cliproxy_sdk::{prelude::*, testing::*};
///
/// #[request_normalizer]
/// struct Priority;
///
/// impl RequestNormalizer for Priority {
///     fn normalize_request(&self, _: &Context, request: &RequestPayload) -> Result<Edit> {
///         Ok(match request.upstream_format() {
///             Format::Codex => Edit::new().set("service_tier", "priority"),
///             _ => Edit::new(),
///         })
///     }
/// }
///
/// let request = TestRequest::chat("hi").upstream("codex");
/// let sent = Harness::new::<Priority>("").normalize_request(&request);
/// assert_eq!(sent.json()["service_tier"], "priority");
/// ```
///
/// Goes with [`#[request_normalizer]`](macro@crate::request_normalizer).
#[diagnostic::on_unimplemented(
    message = "`#[request_normalizer]` needs `impl RequestNormalizer for {Self}`",
    note = "write `impl RequestNormalizer for {Self} {{ fn normalize_request(&self, cx: &Context, request: &RequestPayload) -> Result<Edit> {{ … }} }}`"
)]
pub trait RequestNormalizer: Send + Sync + 'static {
    /// Adjusts. After an error the request goes on unchanged, so guard with an interceptor instead.
    fn normalize_request(&self, cx: &Context, request: &RequestPayload) -> Result<Edit>;
}

#[doc(hidden)]
pub fn declare<P: RequestNormalizer>(registry: &mut Registry<P>, _: Options<P>) {
    registry.flag("request_normalizer");
    registry.on(method::REQUEST_NORMALIZE, |call| {
        let request: RequestPayload = call.parse()?;
        change::edited(call.plugin()?.normalize_request(&call.context(""), &request)?, request.body)
    });
}
