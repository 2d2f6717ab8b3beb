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
/// ```
/// use cliproxy_sdk::{ResponsePayload, ResponseTranslator, response_translator};
/// use cliproxy_sdk::{prelude::*, testing::*};
///
/// #[response_translator]
/// struct FromPlain;
///
/// impl ResponseTranslator for FromPlain {
///     fn translate_response(&self, _: &Context, response: &ResponsePayload) -> Result<Edit> {
///         if response.upstream_format().name() != "plain" || response.is_stream() {
///             return Ok(Edit::new());
///         }
///         let write = |out: &mut Writer| out.text(response.body().text()?);
///         Writer::whole(&response.client_format(), response.model(), write).map(Edit::replace)
///     }
/// }
///
/// let request = TestRequest::chat("hi").upstream("plain");
/// let got = Harness::new::<FromPlain>("").translate_response(&request, "hello");
/// assert_eq!(got.content(), "hello");
/// ```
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
        "FromFormat" upstream_format: Text<'a> => Format,
        /// The client's format.
        "ToFormat" client_format: Text<'a> => Format,
        /// The model.
        "Model" model: Text<'a> => &str,
        /// Whether the body is a chunk of a stream, which may have SSE framing.
        "Stream" is_stream: Option<bool> => bool,
        /// The request in the client's format, after the request interceptors' edits.
        "OriginalRequest" original_request: Body<'a> => &Body<'a>,
        /// The request as the upstream got it.
        "TranslatedRequest" upstream_request: Body<'a> => &Body<'a>,
        /// The body.
        "Body" body: Body<'a> => &Body<'a>,
    }
}

impl ResponsePayload<'_> {
    /// Edits each JSON object in the body: a whole reply, a bare chunk, or the `data:` lines of a
    /// framed one. Everything else, such as `[DONE]`, stays as it is.
    pub fn edit_objects(&self, mut edit: impl FnMut(&Body) -> Result<Edit>) -> Result<Edit> {
        let text = self.body().text()?;
        if text.trim_start().starts_with('{') {
            return edit(self.body());
        }
        let mut edited = Vec::with_capacity(text.len());
        for line in text.split_inclusive('\n') {
            let data = line.strip_prefix("data:").map(str::trim_start).unwrap_or_default();
            if !data.starts_with('{') {
                edited.extend(line.as_bytes());
                continue;
            }
            let object = Body::from(data.trim_end().to_owned());
            edited.extend(&line.as_bytes()[..line.len() - data.len()]);
            edited.extend(edit(&object)?.apply(&object)?);
            edited.extend(&data.as_bytes()[object.len()..]);
        }
        Ok(if edited == text.as_bytes() { Edit::new() } else { Edit::replace(edited) })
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
