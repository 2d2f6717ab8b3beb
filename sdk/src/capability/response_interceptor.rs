//! Changing whole replies.

use cliproxy_abi::method;
use http::StatusCode;
use serde::Serialize;

use super::change::{HeaderChanges, NewBody};
use super::{OnError, Options, Registry, Reply, reply, unchanged};
use crate::error::{Error, Result};
use crate::host::Context;
use crate::protocol;
use crate::types::{Body, Edit, Format, Headers, RequestMetadata};
use crate::wire::{Text, message};

/// Changes a successful reply that is not streamed. With `model_lists` on the attribute, v8 hosts
/// also give it their answers to `GET /v1/models`.
///
/// ```
/// use cliproxy_sdk::{InterceptResponse, ResponseChange, ResponseInterceptor, response_interceptor};
/// use cliproxy_sdk::{prelude::*, testing::*};
///
/// #[response_interceptor]
/// struct AsAsked;
///
/// impl ResponseInterceptor for AsAsked {
///     fn intercept_response(&self, _: &Context, response: &InterceptResponse) -> Result<ResponseChange> {
///         Ok(Edit::new().set("model", response.requested_model()).into())
///     }
/// }
///
/// let request = TestRequest::chat("hi").model("fast");
/// let got = Harness::new::<AsAsked>("").intercept_response(&request, json!({"model": "flash"}));
/// assert_eq!(got.json()["model"], "fast");
/// ```
///
/// Goes with [`#[response_interceptor]`](macro@crate::response_interceptor).
#[diagnostic::on_unimplemented(
    message = "`#[response_interceptor]` needs `impl ResponseInterceptor for {Self}`",
    note = "write `impl ResponseInterceptor for {Self} {{ fn intercept_response(&self, cx: &Context, response: &InterceptResponse) -> Result<ResponseChange> {{ … }} }}`"
)]
pub trait ResponseInterceptor: Send + Sync + 'static {
    /// Decides. After an error or a panic the client gets an error body in place of the content,
    /// unless the attribute says `on_error = "pass"`. The host keeps the status either way.
    fn intercept_response(
        &self,
        cx: &Context,
        response: &InterceptResponse,
    ) -> Result<ResponseChange>;
}

message! {
    /// A reply, as earlier interceptors left it.
    pub struct InterceptResponse<'a> {
        /// The same in every hook of this request. Empty before host v7.2.103.
        "RequestID" request_id: Text<'a> => &str,
        /// `model_list`; on the later v8 hosts also `execution` or `count_tokens`.
        "Kind" kind: Text<'a> => Option<&str>,
        /// The format of the body.
        "SourceFormat" client_format: Text<'a> => Format,
        /// The model.
        "Model" model: Text<'a> => &str,
        /// The model as the client named it.
        "RequestedModel" requested_model: Text<'a> => &str,
        /// The status.
        "StatusCode" status: Option<i64> => Option<StatusCode>,
        /// The reply's headers.
        "ResponseHeaders" headers: Headers<'a> => &Headers<'a>,
        /// The reply's body. Empty at the start of a stream.
        "Body" body: Body<'a> => &Body<'a>,
        /// The request's headers.
        "RequestHeaders" request_headers: Headers<'a> => &Headers<'a>,
        /// The request in the client's format, after the request interceptors' edits.
        "OriginalRequest" original_request: Body<'a> => &Body<'a>,
        /// The request as the interceptors left it.
        "RequestBody" intercepted_request: Body<'a> => &Body<'a>,
        /// What the host knows about the request.
        "Metadata" metadata: RequestMetadata<'a> => &RequestMetadata<'a>,
        "host_callback_id" callback_id: Text<'a>,
    }
}

const MODEL_LIST: &str = "model_list";

impl InterceptResponse<'_> {
    /// The first hosts to send lists give them no `Kind`.
    pub(super) fn is_model_list(&self) -> bool {
        let has_no_request = self.model.is_empty()
            && self.requested_model.is_empty()
            && self.original_request.is_empty();
        self.kind().map_or(has_no_request && self.status().is_some(), |kind| kind == MODEL_LIST)
    }
}

/// What happens to a reply. The default changes nothing.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ResponseChange {
    headers: HeaderChanges,
    edit: Edit,
}

impl ResponseChange {
    /// No change.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.set(name, value);
        self
    }

    /// Adds a value to a header, after those that the reply has. The client then gets the
    /// upstream's values too, even without the proxy's `passthrough-headers`.
    pub fn append_header(mut self, name: &str, value: &str) -> Self {
        self.headers.append(name, value);
        self
    }

    /// Removes a header.
    pub fn remove_header(mut self, name: &str) -> Self {
        self.headers.remove(name);
        self
    }

    /// Changes the body, after any earlier edit.
    pub fn edit(mut self, edit: Edit) -> Self {
        self.edit = self.edit.then(edit);
        self
    }

    pub(super) fn answer(self, headers: &Headers, body: Body) -> Reply {
        #[derive(Serialize)]
        struct Answer {
            #[serde(flatten)]
            headers: HeaderChanges,
            #[serde(flatten)]
            body: NewBody,
        }

        let new = NewBody::of(&self.edit, &body)?;
        drop((self.edit, body));
        reply(&Answer { headers: self.headers.against(headers), body: new })
    }
}

impl From<Edit> for ResponseChange {
    fn from(edit: Edit) -> Self {
        Self::new().edit(edit)
    }
}

#[doc(hidden)]
pub fn declare<P: ResponseInterceptor>(
    registry: &mut Registry<P>,
    Options { on_error, model_lists, .. }: Options<P>,
) {
    registry.flag("response_interceptor");
    registry.guard(on_error);
    registry.takes_model_lists = model_lists;
    registry.on(method::RESPONSE_INTERCEPT_AFTER, move |call| {
        let mut client = Format::ChatCompletions;
        let answer = Error::catch(|| {
            let mut response: InterceptResponse = call.parse()?;
            if response.is_model_list() {
                if !model_lists {
                    return unchanged();
                }
                response.kind = Text(MODEL_LIST.into());
            }
            client = response.client_format();
            call.plugin()?
                .intercept_response(&call.context(&response.callback_id), &response)?
                .answer(&response.headers, response.body)
        });
        match answer {
            Err(error) if on_error == OnError::Refuse => {
                error.report(call.method);
                reply(&NewBody::new(protocol::error_body(&client, &error)))
            }
            answer => answer,
        }
    });
}
