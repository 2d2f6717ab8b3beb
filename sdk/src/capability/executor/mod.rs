//! Answering model requests.

mod failure;
mod formats;
mod pump;
mod reachable;
mod relay;
mod request;

use std::sync::Arc;

use bytes::Bytes;
use cliproxy_abi::{feature, method};
use serde::Serialize;
use serde_json::{Value, json};

use formats::Outputs;
use request::Slot;
pub use request::{Attribution, ExecuteRequest, ForwardedRequest};

use super::{Call, Need, Options, Registry, Reply, reply};
use crate::error::{Error, Result};
use crate::host::{Context, CredentialRules, CredentialSource};
use crate::protocol::{self, Audience, ClientTools, Framer, Purpose, Writer};
use crate::stream::{Outlet, Stream};
use crate::types::{Format, Headers, Response};
use crate::wire::Base64;

/// Answers model requests. Goes with [`#[executor]`](macro@crate::executor).
///
/// Write [`reply`](Self::reply) to answer every client, streamed or whole, at once: from your own
/// backend, or from an upstream with [`Writer::relay`]. Write [`execute`](Self::execute) and
/// [`execute_stream`](Self::execute_stream) to handle the bytes of a format yourself.
///
/// ```
/// use cliproxy_sdk::{prelude::*, testing::*};
///
/// #[executor(models = ["shout"])]
/// struct Shout;
///
/// impl Executor for Shout {
///     fn reply(&self, _: &Context, request: &ExecuteRequest, out: &mut Writer) -> Result<()> {
///         out.text(request.conversation()?.last_user_text().to_uppercase())
///     }
/// }
///
/// let request = TestRequest::prompt("anthropic", "hi").model("shout").stream();
/// assert_eq!(Harness::new::<Shout>("").serve(&request).content(), "HI");
/// ```
#[diagnostic::on_unimplemented(
    message = "`#[executor]` needs `impl Executor for {Self}`",
    note = "write `impl Executor for {Self} {{ fn reply(&self, cx: &Context, request: &ExecuteRequest, out: &mut Writer) -> Result<()> {{ … }} }}`"
)]
pub trait Executor: Send + Sync + 'static {
    /// Writes the reply's text, reasoning, tool calls and usage.
    fn reply(&self, cx: &Context, request: &ExecuteRequest, out: &mut Writer) -> Result<()> {
        let _ = (cx, out);
        Err(Error::not_implemented(if request.is_stream() {
            "a streamed reply"
        } else {
            "a reply that is not streamed"
        }))
    }

    /// Answers with a whole reply in the request's [output format](ExecuteRequest::output_format).
    fn execute(&self, cx: &Context, request: &ExecuteRequest) -> Result<Response> {
        let write = |out: &mut Writer| self.reply(cx, request, out);
        let body = for_audience(request, |audience| audience.write(None, write))?;
        Ok(Response { headers: request.relayed_headers.take(), ..Response::new(body) })
    }

    /// Sends the reply's events. It runs on its own thread, for as long as it likes.
    fn execute_stream(
        &self,
        cx: &Context,
        request: &ExecuteRequest,
        out: &mut Stream,
    ) -> Result<()> {
        for_audience(request, |audience| out.write(audience, |out| self.reply(cx, request, out)))
    }

    /// Counts the request's input tokens. By default it is an
    /// [estimate](crate::Conversation::estimate_tokens). A relay asks its upstream with
    /// [`ExecuteRequest::count_upstream`].
    fn count_tokens(&self, cx: &Context, request: &ExecuteRequest) -> Result<u64> {
        let _ = cx;
        request.estimate_tokens()
    }

    /// Sends an HTTP request with the credential. Only programs that embed the host call it.
    fn http_request(&self, cx: &Context, request: &ForwardedRequest) -> Result<Response> {
        let _ = (cx, request);
        Err(Error::not_implemented("sending an HTTP request"))
    }
}

#[derive(Serialize)]
struct Answer {
    #[serde(rename = "Payload")]
    body: Base64<Bytes>,
    #[serde(rename = "Headers", skip_serializing_if = "Headers::is_empty")]
    headers: Headers<'static>,
    #[serde(skip_serializing_if = "Option::is_none")]
    attribution: Option<Value>,
}

#[doc(hidden)]
pub fn declare<P: Executor>(registry: &mut Registry<P>, options: Options<P>) {
    registry.flag("executor");
    registry.link.execution_failure.get_or_init(|| failure::spell);
    registry.set("executor_model_scope", json!(options.scope));
    registry.set("executor_input_formats", formats::or_all(options.input));
    let outputs = Outputs::new(options.output);
    registry.set("executor_output_formats", outputs.declared());
    if !options.home_providers.is_empty() {
        registry.set("executor_auth_providers", options.home_providers);
        registry.need(Need::Feature, feature::HOME_PROVIDERS);
    }
    if let Some(models) = options.models {
        reachable::declare(registry, options.scope, models);
    }
    super::model_registrar::hear_settings_for_executor(registry);
    registry.identify(method::EXECUTOR_IDENTIFIER);
    for (method, handler) in [
        (method::EXECUTOR_EXECUTE, execute as fn(&Call<P>, Outputs) -> Reply),
        (method::EXECUTOR_EXECUTE_STREAM, execute_stream),
        (method::EXECUTOR_COUNT_TOKENS, count_tokens),
    ] {
        let refresher = registry.refresher.clone();
        registry.on(method, move |call| {
            handler(call, outputs).inspect_err(|error| {
                refresher.get().iter().for_each(|refresher| refresher.renew_ahead(call, error));
            })
        });
    }
    registry.on(method::EXECUTOR_HTTP_REQUEST, http_request);
}

/// The request as the author sees it, and the output format as the host knows it.
fn parse<'r, P>(call: &Call<'r, P>, outputs: Outputs) -> Result<(ExecuteRequest<'r>, Format)> {
    let mut request: ExecuteRequest = call.parse()?;
    let output = request.output_format();
    if outputs.hide_codex() && output == Format::Codex {
        request.output_format.0 = Format::Responses.wire_name().to_owned().into();
    }
    Ok((request, output))
}

fn for_audience<T>(
    request: &ExecuteRequest,
    write: impl FnOnce(Audience) -> Result<T>,
) -> Result<T> {
    let (input, format) = (request.input_format(), request.output_format());
    let tools = &|| ClientTools::of(&input, request.body());
    let is_responses = |format| protocol::is_same_dialect(format, &Format::Responses);
    let may_compact = || {
        let body = request.body().bytes();
        body.is_ok_and(|body| memchr::memmem::find(body, br#""compaction_trigger""#).is_some())
    };
    let purpose = match (is_responses(&input), is_responses(&format)) {
        // The host's translator maps a Responses client's tools itself.
        (true, false) => return write(Audience::plain(&format, request.model())),
        (true, true) if request.is_compact_route() => Purpose::CompactRoute,
        (true, true) if may_compact() && tools().is_ok_and(|it| it.wants_compaction()) => {
            Purpose::Compaction
        }
        _ => Purpose::Answer,
    };
    write(Audience { purpose, tools: Some(tools), ..Audience::plain(&format, request.model()) })
}

fn execute<P: Executor>(call: &Call<P>, outputs: Outputs) -> Reply {
    // The request is freed before the reply is encoded.
    let answer = {
        let (request, output) = parse(call, outputs)?;
        let response = call.plugin()?.execute(&context(call, &request), &request)?;
        let Response { mut headers, body, .. } = response.error_for_status()?;
        // They describe an upstream's bytes, which the host may translate.
        ["content-length", "content-encoding"].into_iter().for_each(|name| headers.remove(name));
        let body = protocol::frame_whole(
            &output,
            outputs.translated_for(request.client_format()).as_ref(),
            call.link.has(feature::WHOLE_MESSAGE_JSON),
            body,
        )?;
        Answer { body: Base64(body), headers, attribution: request.attribution.take() }
    };
    reply(&answer)
}

fn execute_stream<P: Executor>(call: &Call<P>, outputs: Outputs) -> Reply {
    // The host frees its buffer when this call returns, long before the handler does.
    let frame = call.checked_frame()?.to_vec();
    let (plugin, link) = (Arc::clone(call.plugin()?), Arc::clone(call.link));
    let (attribution, relayed_headers) = (Slot::default(), Slot::default());
    let slots = (attribution.clone(), relayed_headers.clone());
    let opening = Outlet::serve(call.link, move |outlet| {
        let (stream, outcome) = {
            // Freed with the request, so that the rest of a relay holds none of the prompt.
            let frame = frame;
            let call = Call {
                plugin: Some(&plugin),
                link: &link,
                method: method::EXECUTOR_EXECUTE_STREAM,
                frame: &frame,
            };
            let (request, output) = parse(&call, outputs)?;
            let ((attribution, relayed_headers), is_stream) = (slots, Some(true));
            let request = ExecuteRequest { attribution, relayed_headers, is_stream, ..request };
            outlet.bind(&request.stream_id)?;
            let cx = context(&call, &request);
            outlet.cancellation = cx.cancellation.clone();
            let mut stream = Stream::new(outlet, framer(&request, output, outputs, link.schema()));
            let outcome = Error::catch(|| plugin.execute_stream(&cx, &request, &mut stream));
            (stream, outcome)
        };
        stream.end(outcome)
    })?;
    // Only `reply` relays, and only `execute_stream` sets headers.
    let headers = if opening.headers.is_empty() { relayed_headers.take() } else { opening.headers };

    #[derive(Serialize)]
    struct Started {
        #[serde(skip_serializing_if = "Headers::is_empty")]
        headers: Headers<'static>,
        #[serde(skip_serializing_if = "Option::is_none")]
        attribution: Option<Value>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        chunks: Vec<Chunk>,
    }
    #[derive(Serialize)]
    #[serde(rename_all = "PascalCase")]
    struct Chunk {
        payload: Base64<Vec<u8>>,
    }
    let chunks = opening.chunks.into_iter().map(|chunk| Chunk { payload: Base64(chunk) }).collect();
    reply(&Started { headers, attribution: attribution.take(), chunks })
}

fn framer(request: &ExecuteRequest, output: Format, outputs: Outputs, schema: u32) -> Framer {
    /// From here on a host may be v8, which reassembles events in a way that is not known to suit.
    const FIRST_SCHEMA_OF_V8: u32 = 6;

    let client = request.client_format();
    let is_written_as_it_is =
        client.as_ref() == Some(&output) && !protocol::chunks_are_parsed(request.metadata());
    // A credential's `force-mapping` alias has the host parse each chunk, to rename the model.
    let may_join_bare =
        schema < FIRST_SCHEMA_OF_V8 && request.alt().is_none() && request.credential().is_none();
    let framer = Framer::new(output, outputs.translated_for(client));
    if is_written_as_it_is { framer.joining(may_join_bare) } else { framer }
}

fn count_tokens<P: Executor>(call: &Call<P>, outputs: Outputs) -> Reply {
    let (request, output) = parse(call, outputs)?;
    let request = ExecuteRequest { is_count: Some(true), ..request };
    // An older host would translate the count as if it were a reply, into an empty one.
    let translated =
        outputs.translated_for(request.client_format()).filter(|client| *client != output);
    if let Some(client) = translated.filter(|_| !call.link.has(feature::COUNT_TRANSLATION)) {
        let what = format!("counting tokens for this client, which needs the output `{client}`,");
        return Err(Error::not_implemented(&what));
    }
    let tokens = call.plugin()?.count_tokens(&context(call, &request), &request)?;
    let body = protocol::token_count(&output, tokens);
    reply(&Answer {
        body: Base64(body),
        headers: Headers::default(),
        attribution: request.attribution.take(),
    })
}

fn http_request<P: Executor>(call: &Call<P>) -> Reply {
    let request: ForwardedRequest = call.parse()?;
    let cx =
        call.context(&request.callback_id).acting_for(&request.auth_storage, request.headers());
    reply(&call.plugin()?.http_request(&cx, &request)?.to_wire())
}

fn context<'r, P>(call: &'r Call<P>, request: &'r ExecuteRequest) -> Context<'r> {
    call.context(&request.callback_id).acting_for_request(request)
}

impl CredentialSource for ExecuteRequest<'_> {
    fn rules(&self) -> CredentialRules {
        CredentialRules::read(&self.auth_storage, self.headers())
    }
}
