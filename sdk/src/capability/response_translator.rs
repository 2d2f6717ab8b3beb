//! Translating replies between formats that the host cannot.

use cliproxy_abi::method;

use super::{Options, Registry, change};
use crate::error::Result;
use crate::host::Context;
use crate::types::{Body, Edit, Format};
use crate::wire::{Text, message};

/// Translates a reply, or each chunk of one. The host asks only for pairs that it has no
/// translator for.
///
/// Goes with [`#[response_translator]`](macro@crate::response_translator).
#[diagnostic::on_unimplemented(
    message = "`#[response_translator]` needs `impl ResponseTranslator for {Self}`",
    note = "write `impl ResponseTranslator for {Self} {{ fn translate_response(&self, cx: &Context, response: &ResponsePayload) -> Result<Edit> {{ … }} }}`"
)]
pub trait ResponseTranslator: Send + Sync + 'static {
    /// Translates. No change, or an error, leaves the reply to the next translator.
    fn translate_response(&self, cx: &Context, response: &ResponsePayload) -> Result<Edit>;
}

message! {
    /// A reply, or one chunk of a stream, on its way from one format to another.
    pub struct ResponsePayload<'a> {
        /// The upstream's format.
        "FromFormat" source_format: Text<'a> => Format,
        /// The client's format.
        "ToFormat" target_format: Text<'a> => Format,
        /// The model.
        "Model" model: Text<'a> => &str,
        /// Whether the body is a chunk of a stream, which may have SSE framing.
        "Stream" is_stream: Option<bool> => bool,
        /// The request as the client sent it.
        "OriginalRequest" original_request: Body<'a> => &Body<'a>,
        /// The request as the upstream got it.
        "TranslatedRequest" upstream_request: Body<'a> => &Body<'a>,
        /// The body.
        "Body" body: Body<'a> => &Body<'a>,
    }
}

#[doc(hidden)]
pub fn declare<P: ResponseTranslator>(registry: &mut Registry<P>, _: Options<P>) {
    registry.flag("response_translator");
    registry.on(method::RESPONSE_TRANSLATE, |call| {
        let response: ResponsePayload = call.parse()?;
        change::edited(
            call.plugin()?.translate_response(&call.context(""), &response)?,
            response.body,
        )
    });
}
