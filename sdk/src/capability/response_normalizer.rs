//! Adjusting replies around the host's translation.

use cliproxy_abi::method;

use super::response_translator::ResponsePayload;
use super::{Call, Options, Registry, Reply, change};
use crate::error::Result;
use crate::host::Context;
use crate::types::Edit;

/// Adjusts a reply, or each chunk of one. The attribute's `phase` says which methods are called,
/// and a plugin that lacks one of those does not build. After an error the reply goes on unchanged.
///
/// ```
/// use cliproxy_sdk::{ResponseNormalizer, ResponsePayload, response_normalizer};
/// use cliproxy_sdk::{prelude::*, testing::*};
///
/// #[response_normalizer(phase = "after")]
/// struct Tidy;
///
/// impl ResponseNormalizer for Tidy {
///     fn after_translation(&self, _: &Context, response: &ResponsePayload) -> Result<Edit> {
///         response.edit_objects(|_| Ok(Edit::new().remove("system_fingerprint")))
///     }
/// }
///
/// let reply = json!({"id": "r", "system_fingerprint": "fp"});
/// let got = Harness::new::<Tidy>("").normalize_after(&TestRequest::chat("hi"), reply);
/// assert_eq!(got.json(), json!({"id": "r"}));
/// ```
///
/// Goes with [`#[response_normalizer]`](macro@crate::response_normalizer).
#[diagnostic::on_unimplemented(
    message = "`#[response_normalizer]` needs `impl ResponseNormalizer for {Self}`",
    note = "write `impl ResponseNormalizer for {Self} {{ fn after_translation(&self, cx: &Context, response: &ResponsePayload) -> Result<Edit> {{ … }} }}`, or `before_translation` for the phase \"before\""
)]
pub trait ResponseNormalizer: Send + Sync + 'static {
    /// Adjusts the reply in the upstream's format.
    fn before_translation(&self, cx: &Context, response: &ResponsePayload) -> Result<Edit>
    where
        Self: Sized,
    {
        let _ = (cx, response);
        super::options::required!(
            "the `phase` of `#[response_normalizer]` needs `fn before_translation`; write it, or change the phase"
        )
    }

    /// Adjusts the reply in the client's format.
    fn after_translation(&self, cx: &Context, response: &ResponsePayload) -> Result<Edit>
    where
        Self: Sized,
    {
        let _ = (cx, response);
        super::options::required!(
            "the `phase` of `#[response_normalizer]` needs `fn after_translation`; write it, or change the phase"
        )
    }
}

/// The phase's function, below, declares the rest.
#[doc(hidden)]
pub fn declare<P: ResponseNormalizer>(_: &mut Registry<P>, _: Options<P>) {}

#[doc(hidden)]
pub fn before<P: ResponseNormalizer>(registry: &mut Registry<P>) {
    registry.flag("response_before_translator");
    registry.on(method::RESPONSE_NORMALIZE_BEFORE, |call| normalize(call, P::before_translation));
}

#[doc(hidden)]
pub fn after<P: ResponseNormalizer>(registry: &mut Registry<P>) {
    registry.flag("response_after_translator");
    registry.on(method::RESPONSE_NORMALIZE_AFTER, |call| normalize(call, P::after_translation));
}

#[doc(hidden)]
pub fn both<P: ResponseNormalizer>(registry: &mut Registry<P>) {
    before(registry);
    after(registry);
}

fn normalize<P>(call: &Call<P>, hook: fn(&P, &Context, &ResponsePayload) -> Result<Edit>) -> Reply {
    let response: ResponsePayload = call.parse()?;
    change::edited(hook(call.plugin()?, &call.context(""), &response)?, response.body)
}
