//! Adjusting replies around the host's translation.

use cliproxy_abi::method;

use super::response_translator::ResponsePayload;
use super::{Options, Phase, Registry, change};
use crate::error::{Error, Result};
use crate::host::Context;
use crate::types::Edit;

/// Adjusts a reply, or each chunk of one. The attribute's `phase` says which methods are called.
/// After an error the reply goes on unchanged.
///
/// Goes with [`#[response_normalizer]`](macro@crate::response_normalizer).
#[diagnostic::on_unimplemented(
    message = "`#[response_normalizer]` needs `impl ResponseNormalizer for {Self}`",
    note = "write `impl ResponseNormalizer for {Self} {{ fn before_translation(&self, cx: &Context, response: &ResponsePayload) -> Result<Edit> {{ … }} }}`"
)]
pub trait ResponseNormalizer: Send + Sync + 'static {
    /// Adjusts the reply in the upstream's format.
    fn before_translation(&self, cx: &Context, response: &ResponsePayload) -> Result<Edit> {
        let _ = (cx, response);
        Err(Error::not_implemented("`ResponseNormalizer::before_translation`"))
    }

    /// Adjusts the reply in the client's format.
    fn after_translation(&self, cx: &Context, response: &ResponsePayload) -> Result<Edit> {
        let _ = (cx, response);
        Err(Error::not_implemented("`ResponseNormalizer::after_translation`"))
    }
}

#[doc(hidden)]
pub fn declare<P: ResponseNormalizer>(registry: &mut Registry<P>, options: Options<P>) {
    let mut add =
        |phase, flag, method, normalize: fn(&P, &Context, &ResponsePayload) -> Result<Edit>| {
            if options.phase.includes(phase) {
                registry.flag(flag);
                registry.on(method, move |call| {
                    let response: ResponsePayload = call.parse()?;
                    change::edited(
                        normalize(call.plugin()?, &call.context(""), &response)?,
                        response.body,
                    )
                });
            }
        };
    add(
        Phase::Before,
        "response_before_translator",
        method::RESPONSE_NORMALIZE_BEFORE,
        P::before_translation,
    );
    add(
        Phase::After,
        "response_after_translator",
        method::RESPONSE_NORMALIZE_AFTER,
        P::after_translation,
    );
}
