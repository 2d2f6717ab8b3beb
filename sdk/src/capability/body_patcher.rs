//! Editing request bodies at the least cost to the host.

use bytes::Bytes;
use cliproxy_abi::{feature, method};
use http::StatusCode;
use serde_json::json;

use super::change::{GO_MAX_DEPTH, Patch, is_too_deep};
use super::{Call, OnError, Options, Phase, Registry, reply, request_interceptor, unchanged};
use crate::error::{Error, Result};
use crate::host::Context;
use crate::types::{Body, Edit};

/// Edits request bodies, and sees nothing else of a request.
///
/// From v8.0.47 the host passes the body with no JSON or base64 around it and takes back only the
/// changed ranges. On older hosts this runs as a request interceptor.
///
/// ```
/// use cliproxy_sdk::{BodyPatcher, body_patcher, prelude::*, testing::*};
///
/// #[body_patcher]
/// struct Anonymous;
///
/// impl BodyPatcher for Anonymous {
///     fn patch_body(&self, _: &Context, _: &Body) -> Result<Edit> {
///         Ok(Edit::new().remove("user"))
///     }
/// }
///
/// let request = TestRequest::new("openai", json!({"model": "m", "user": "ann"}));
/// let sent = Harness::new::<Anonymous>("").intercept_before(&request);
/// assert_eq!(sent.json(), json!({"model": "m"}));
/// ```
///
/// Goes with [`#[body_patcher]`](macro@crate::body_patcher).
#[diagnostic::on_unimplemented(
    message = "`#[body_patcher]` needs `impl BodyPatcher for {Self}`",
    note = "write `impl BodyPatcher for {Self} {{ fn patch_body(&self, cx: &Context, body: &Body) -> Result<Edit> {{ … }} }}`"
)]
pub trait BodyPatcher: Send + Sync + 'static {
    /// Edits. An error or a panic keeps the body from the upstream, unless the attribute says
    /// `on_error = "pass"`.
    fn patch_body(&self, cx: &Context, body: &Body) -> Result<Edit>;
}

#[doc(hidden)]
pub fn declare<P: BodyPatcher>(registry: &mut Registry<P>, options: Options<P>) {
    // The host does not show a patcher's interceptor the body, which a meter needs.
    if !registry.host_has(feature::BODY_PATCH) || registry.meter.is_some() {
        return request_interceptor::declare_with(registry, options, |plugin, cx, request| {
            plugin.patch_body(cx, request.body()).map(Into::into)
        });
    }
    let on_error = options.on_error;
    registry.guard(on_error);
    for (phase, method, flag) in [
        (Phase::Before, method::REQUEST_PATCH_BODY_BEFORE, "request_body_patcher_before"),
        (Phase::After, method::REQUEST_PATCH_BODY_AFTER, "request_body_patcher_after"),
    ] {
        if !options.phase.includes(phase) {
            continue;
        }
        registry.flag(flag);
        registry.on(method, move |call| {
            let patches = match Error::catch(|| patches(call)) {
                // This method cannot refuse, and after an error the host sends the body as it is.
                Err(error) if on_error == OnError::Refuse => {
                    log::error!("{method}: the body is emptied: {error:#}");
                    whole(call, "{}")
                }
                patches => patches?,
            };
            if patches.is_empty() { unchanged() } else { reply(&json!({ "edits": patches })) }
        });
    }
}

fn patches<P: BodyPatcher>(call: &Call<P>) -> Result<Vec<Patch>> {
    let body = Body::from(Bytes::copy_from_slice(call.checked_frame()?));
    let edit = call.plugin()?.patch_body(&Context::background(call.link), &body)?;
    if let Some(patches) = Patch::all_of(&edit, &body)? {
        return Ok(patches);
    }
    // The host would discard a result that is not JSON, and send the old body.
    let replaced = Body::from(edit.apply(&body)?);
    replaced.json::<serde::de::IgnoredAny>()?;
    if is_too_deep(replaced.bytes()?) {
        let message = format!("the body is nested more than {GO_MAX_DEPTH} levels deep");
        return Err(Error::new(StatusCode::BAD_REQUEST, message));
    }
    Ok(whole(call, replaced.text()?))
}

fn whole<P>(call: &Call<P>, replacement: &str) -> Vec<Patch> {
    vec![Patch { start: 0, end: call.frame.len(), replacement: replacement.into() }]
}
