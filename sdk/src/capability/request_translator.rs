//! Translating requests between formats that the host cannot.

use cliproxy_abi::method;

use super::{Options, Registry, change};
use crate::error::Result;
use crate::host::Context;
use crate::types::{Body, Edit, Format};
use crate::wire::{Text, message};

/// Translates a request. The host asks only for pairs that it has no translator for.
///
/// ```
/// use cliproxy_sdk::{Conversation, RequestPayload, RequestTranslator, request_translator};
/// use cliproxy_sdk::{prelude::*, testing::*};
///
/// #[request_translator]
/// struct ToPlain;
///
/// impl RequestTranslator for ToPlain {
///     fn translate_request(&self, _: &Context, request: &RequestPayload) -> Result<Edit> {
///         if request.upstream_format().name() != "plain" {
///             return Ok(Edit::new());
///         }
///         let conversation = Conversation::parse(&request.client_format(), request.body())?;
///         Ok(Edit::replace(conversation.last_user_text()))
///     }
/// }
///
/// let request = TestRequest::chat("hi").upstream("plain");
/// assert_eq!(Harness::new::<ToPlain>("").translate_request(&request).text(), "hi");
/// ```
///
/// Goes with [`#[request_translator]`](macro@crate::request_translator).
#[diagnostic::on_unimplemented(
    message = "`#[request_translator]` needs `impl RequestTranslator for {Self}`",
    note = "write `impl RequestTranslator for {Self} {{ fn translate_request(&self, cx: &Context, request: &RequestPayload) -> Result<Edit> {{ … }} }}`"
)]
pub trait RequestTranslator: Send + Sync + 'static {
    /// Translates. No change, or an error, leaves the request to the next translator.
    fn translate_request(&self, cx: &Context, request: &RequestPayload) -> Result<Edit>;
}

message! {
    /// A request on its way from one format to another.
    pub struct RequestPayload<'a> {
        /// The client's format.
        "FromFormat" client_format: Text<'a> => Format,
        /// The upstream's format.
        "ToFormat" upstream_format: Text<'a> => Format,
        /// The model.
        "Model" model: Text<'a> => &str,
        /// Whether the client wants a stream.
        "Stream" is_stream: Option<bool> => bool,
        /// The body.
        "Body" body: Body<'a> => &Body<'a>,
    }
}

#[doc(hidden)]
pub fn declare<P: RequestTranslator>(registry: &mut Registry<P>, _: Options<P>) {
    registry.flag("request_translator");
    registry.on(method::REQUEST_TRANSLATE, |call| {
        let request: RequestPayload = call.parse()?;
        change::edited(call.plugin()?.translate_request(&call.context(""), &request)?, request.body)
    });
}
