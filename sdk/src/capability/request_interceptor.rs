//! Changing or refusing requests.

use cliproxy_abi::{feature, method};
use http::StatusCode;
use serde::Serialize;

use super::change::{HeaderChanges, NewBody, Patch};
use super::{Call, Need, OnError, Options, Phase, Registry, Reply, reply, unchanged};
use crate::error::{Error, Result};
use crate::host::{Context, Link};
use crate::protocol::{self, Writer};
use crate::types::{Body, Edit, Format, Headers, RequestMetadata, Response};
use crate::wire::{Base64, Text, message};

/// Changes or refuses a request, before or after the host chooses its credential.
///
/// ```
/// use cliproxy_sdk::{prelude::*, testing::*};
///
/// #[request_interceptor]
/// struct Teams;
///
/// impl RequestInterceptor for Teams {
///     fn intercept_request(&self, _: &Context, request: &InterceptRequest) -> Result<RequestChange> {
///         Ok(match request.headers().get("x-team") {
///             Some(team) => Edit::new().set("user", team).into(),
///             None => RequestChange::refuse(StatusCode::FORBIDDEN, "name your team"),
///         })
///     }
/// }
///
/// let (host, request) = (Harness::new::<Teams>(""), TestRequest::chat("hi"));
/// assert_eq!(host.intercept_before(&request).status(), 403);
/// assert_eq!(host.intercept_before(&request.header("x-team", "a")).json()["user"], "a");
/// ```
///
/// Goes with [`#[request_interceptor]`](macro@crate::request_interceptor).
#[diagnostic::on_unimplemented(
    message = "`#[request_interceptor]` needs `impl RequestInterceptor for {Self}`",
    note = "write `impl RequestInterceptor for {Self} {{ fn intercept_request(&self, cx: &Context, request: &InterceptRequest) -> Result<RequestChange> {{ … }} }}`"
)]
pub trait RequestInterceptor: Send + Sync + 'static {
    /// Decides. An error or a panic refuses the request, unless the attribute says
    /// `on_error = "pass"`.
    fn intercept_request(&self, cx: &Context, request: &InterceptRequest) -> Result<RequestChange>;
}

message! {
    /// A client's request, as earlier interceptors left it.
    pub struct InterceptRequest<'a> {
        /// The same in every hook of this request. Empty before host v7.2.103.
        "RequestID" request_id: Text<'a> => &str,
        /// The id in the host's log.
        "TraceID" trace_id: Text<'a> => &str,
        /// The format of the body.
        "SourceFormat" client_format: Text<'a> => Format,
        /// The upstream's format, once a credential is chosen.
        "ToFormat" upstream_format: Text<'a> => Option<Format>,
        /// The model; the upstream's name for it once a credential is chosen.
        "Model" model: Text<'a> => &str,
        /// The model as the client named it.
        "RequestedModel" requested_model: Text<'a> => &str,
        /// Whether the client wants a stream.
        "Stream" is_stream: Option<bool> => bool,
        /// The headers, the client's key among them.
        "Headers" headers: Headers<'a> => &Headers<'a>,
        /// The body. Under `no_body`, reading it is an error on every host.
        "Body" body: Body<'a> => &Body<'a>,
        /// What the host knows about the request.
        "Metadata" metadata: RequestMetadata<'a> => &RequestMetadata<'a>,
        /// Whether this is the `after` phase, which comes once for each credential that is tried.
        "cliproxy_sdk_after" is_after_auth: Option<bool> => bool,
        "host_callback_id" callback_id: Text<'a>,
    }
}

impl InterceptRequest<'_> {
    /// The id of the credential that the host chose, in the `after` phase.
    pub fn credential_id(&self) -> Option<&str> {
        self.metadata().text("selected_auth_id")
    }
}

/// What happens to a request. The default changes nothing.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RequestChange {
    headers: HeaderChanges,
    edit: Edit,
    path: Option<String>,
    end: Option<End>,
}

#[derive(Clone, Debug)]
enum End {
    Refuse(Error),
    SkipCredential(Error),
    Respond(Response),
}

impl RequestChange {
    /// No change.
    pub fn new() -> Self {
        Self::default()
    }

    /// Refuses the request, with an error in the client's own protocol.
    ///
    /// Hosts before v7.2.103 cannot refuse. There the upstream gets `{}` in place of the body.
    pub fn refuse(status: StatusCode, message: impl Into<String>) -> Self {
        Self::ending(End::Refuse(Error::new(status, message)))
    }

    /// In the `after` phase: tries the next credential, and refuses once none is left. Hosts before
    /// v8.1.8 may refuse at once.
    pub fn skip_credential(status: StatusCode, message: impl Into<String>) -> Self {
        Self::ending(End::SkipCredential(Error::new(status, message)))
    }

    /// Answers the client with a model's reply, in its own protocol and streamed if it asked for
    /// that, and sends nothing upstream.
    pub fn reply(
        request: &InterceptRequest,
        write: impl FnOnce(&mut Writer) -> Result<()>,
    ) -> Result<Self> {
        let (format, model) = (request.client_format(), request.requested_model());
        protocol::finished_reply(&format, model, request.is_stream(), write).map(Self::respond)
    }

    /// Answers the client with exactly this, and sends nothing upstream.
    pub fn respond(response: Response) -> Self {
        Self::ending(End::Respond(response))
    }

    /// Sets a header of the request, or of the refusal that ends it.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.set(name, value);
        self
    }

    /// Adds a value to a header, after those that the request, or the reply that ends it, has.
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

    /// Treats the request as one to this client path. It is an error before host v8.0.44.
    pub fn path(mut self, path: impl Into<String>) -> Self {
        self.path = Some(path.into());
        self
    }

    fn ending(end: End) -> Self {
        Self { end: Some(end), ..Self::default() }
    }
}

impl From<Edit> for RequestChange {
    fn from(edit: Edit) -> Self {
        Self::new().edit(edit)
    }
}

#[doc(hidden)]
pub fn declare<P: RequestInterceptor>(registry: &mut Registry<P>, options: Options<P>) {
    declare_with(registry, options, P::intercept_request);
}

type Intercept<P> = fn(&P, &Context, &InterceptRequest) -> Result<RequestChange>;

pub(super) fn declare_with<P: 'static>(
    registry: &mut Registry<P>,
    options: Options<P>,
    intercept: Intercept<P>,
) {
    let Options { on_error, no_body, .. } = options;
    registry.flag("request_interceptor");
    registry.guard(on_error);
    let name = "refusing a request (until then its body is emptied instead)";
    registry.need(Need::Optional, feature::Feature { name, ..feature::REFUSAL });
    for (phase, method, omit_body) in [
        (Phase::Before, method::REQUEST_INTERCEPT_BEFORE, "request_interceptor_omit_body_before"),
        (Phase::After, method::REQUEST_INTERCEPT_AFTER, "request_interceptor_omit_body_after"),
    ] {
        let wanted = options.phase.includes(phase);
        if (wanted && !no_body) || (phase == Phase::Before && registry.meter.is_some()) {
            registry.flags.remove(omit_body);
        } else if registry.host_has(feature::OMIT_BODY) {
            registry.flag(omit_body);
        }
        if !wanted {
            registry.on(method, |_| unchanged());
            continue;
        }
        registry.on(method, move |call| {
            let mut client = Format::ChatCompletions;
            let answer = Error::catch(|| {
                let mut request: InterceptRequest = call.parse()?;
                client = request.client_format();
                request.is_after_auth = Some(phase == Phase::After);
                if no_body {
                    request.body = Body::withheld();
                }
                let change =
                    intercept(call.plugin()?, &call.context(&request.callback_id), &request)?;
                answer(call, change, request)
            });
            match answer {
                // The host lets a request through when its interceptor fails.
                Err(error) if on_error == OnError::Refuse => {
                    error.report(method);
                    terminate(call.link, End::Refuse(error), &client, &HeaderChanges::default())
                }
                answer => answer,
            }
        });
    }
}

fn answer<P>(call: &Call<P>, change: RequestChange, request: InterceptRequest) -> Reply {
    #[derive(Serialize)]
    struct Answer {
        #[serde(flatten)]
        headers: HeaderChanges,
        #[serde(flatten)]
        body: NewBody,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        body_edits: Vec<Patch>,
        #[serde(skip_serializing_if = "Option::is_none")]
        path: Option<String>,
    }

    let RequestChange { headers, edit, path, end } = change;
    if let Some(end) = end {
        return terminate(call.link, end, &request.client_format(), &headers);
    }
    if path.is_some() {
        call.link.ensure_has(feature::REQUEST_PATH)?;
    }
    let takes_patches = call.link.has(feature::BODY_EDITS);
    let patches = if takes_patches { Patch::all_of(&edit, request.body())? } else { None };
    let (body, body_edits) = match patches {
        Some(patches) => (NewBody::default(), patches),
        None => (NewBody::of(&edit, request.body())?, Vec::new()),
    };
    let headers = headers.against(request.headers());
    drop((edit, request));
    reply(&Answer { headers, body, body_edits, path })
}

fn terminate(link: &Link, end: End, client: &Format, headers: &HeaderChanges) -> Reply {
    #[derive(Serialize)]
    #[serde(rename_all = "PascalCase")]
    struct Termination<'a> {
        terminate: bool,
        terminate_scope: &'a str,
        status_code: u16,
        response_headers: &'a Headers<'static>,
        response_body: Base64<&'a [u8]>,
    }

    if !link.has(feature::REFUSAL) {
        return reply(&NewBody::new("{}"));
    }
    let terminate_scope =
        if matches!(end, End::SkipCredential(_)) { "credential" } else { "request" };
    let mut response = match end {
        End::Respond(response) => response,
        End::Refuse(error) | End::SkipCredential(error) => {
            Response::from_error(&error, protocol::error_body(client, &error))
        }
    };
    headers.add_to(&mut response.headers);
    reply(&Termination {
        terminate: true,
        terminate_scope,
        status_code: response.status.as_u16(),
        response_headers: &response.headers,
        response_body: Base64(&response.body),
    })
}
