//! Answering model requests.

mod reachable;
mod request;

use std::sync::Arc;

use bytes::Bytes;
use cliproxy_abi::{feature, method};
use serde::Serialize;
use serde_json::json;

pub use request::{Attribution, ExecuteRequest, ForwardedRequest};

use super::{Call, Need, Options, Registry, Reply, reply};
use crate::error::{Error, Result};
use crate::host::Context;
use crate::protocol::{self, Framer, Writer};
use crate::stream::{Outlet, Stream};
use crate::types::{Headers, Response};
use crate::wire::Base64;

/// Answers model requests. Goes with [`#[executor]`](macro@crate::executor).
///
/// Write [`reply`](Self::reply) to answer in every declared format, streamed or whole, at once.
/// Write [`execute`](Self::execute) and [`execute_stream`](Self::execute_stream) when you already
/// have a reply in the right format, as a relay does. What is left out answers 501.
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
        Writer::whole(&request.output_format(), request.model(), |out| self.reply(cx, request, out))
            .map(Response::new)
    }

    /// Sends the reply's events. It runs on its own thread, for as long as it likes.
    fn execute_stream(
        &self,
        cx: &Context,
        request: &ExecuteRequest,
        out: &mut Stream,
    ) -> Result<()> {
        let send = &mut |event| out.send(event);
        Writer::stream(&request.output_format(), request.model(), send, |out| {
            self.reply(cx, request, out)
        })
    }

    /// Counts the request's input tokens. A count reaches a Messages or Gemini client only if its
    /// format is among the attribute's `output`; otherwise it gets a 501.
    fn count_tokens(&self, cx: &Context, request: &ExecuteRequest) -> Result<u64> {
        let _ = (cx, request);
        Err(Error::not_implemented("counting tokens"))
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
    attribution: Option<Attribution>,
}

#[doc(hidden)]
pub fn declare<P: Executor>(registry: &mut Registry<P>, options: Options<P>) {
    registry.flag("executor");
    registry.set("executor_model_scope", json!(options.scope));
    registry.set("executor_input_formats", options.input);
    registry.set("executor_output_formats", options.output);
    if !options.home_providers.is_empty() {
        registry.set("executor_auth_providers", options.home_providers);
        registry.need(Need::Feature, feature::HOME_PROVIDERS);
    }
    if let Some(models) = options.models {
        reachable::declare(registry, options.scope, models);
    }
    super::model_registrar::hear_settings_for_executor(registry);
    registry.identify(method::EXECUTOR_IDENTIFIER);
    registry.on(method::EXECUTOR_EXECUTE, execute);
    registry.on(method::EXECUTOR_EXECUTE_STREAM, execute_stream);
    registry.on(method::EXECUTOR_COUNT_TOKENS, count_tokens);
    registry.on(method::EXECUTOR_HTTP_REQUEST, http_request);
}

fn execute<P: Executor>(call: &Call<P>) -> Reply {
    // The request is freed before the reply is encoded.
    let answer = {
        let request: ExecuteRequest = call.parse()?;
        let response = call.plugin()?.execute(&context(call, &request), &request)?;
        let Response { mut headers, body, .. } = response.error_for_status()?;
        // They describe an upstream's bytes, which the host may translate.
        ["content-length", "content-encoding"].into_iter().for_each(|name| headers.remove(name));
        let body = protocol::frame_whole(
            &request.output_format(),
            request.client_format().as_ref(),
            body,
        )?;
        Answer { body: Base64(body), headers, attribution: request.attribution.get() }
    };
    reply(&answer)
}

fn execute_stream<P: Executor>(call: &Call<P>) -> Reply {
    // The host frees its buffer when this call returns, long before the handler does.
    let frame = call.checked_frame()?.to_vec();
    let (plugin, link) = (Arc::clone(call.plugin()?), Arc::clone(call.link));
    let attribution = request::AttributionSlot::default();
    let handlers_attribution = attribution.clone();
    let headers = Outlet::serve(call.link, move |outlet| {
        let call = Call {
            plugin: Some(&plugin),
            link: &link,
            method: method::EXECUTOR_EXECUTE_STREAM,
            frame: &frame,
        };
        let request = ExecuteRequest {
            attribution: handlers_attribution,
            is_stream: Some(true),
            ..call.parse()?
        };
        outlet.bind(&request.stream_id)?;
        let framer = Framer::new(request.output_format(), request.client_format());
        Stream::run(outlet, framer, |out| {
            plugin.execute_stream(&context(&call, &request), &request, out)
        })
    })?;

    #[derive(Serialize)]
    struct Started {
        #[serde(skip_serializing_if = "Headers::is_empty")]
        headers: Headers<'static>,
        #[serde(skip_serializing_if = "Option::is_none")]
        attribution: Option<Attribution>,
    }
    reply(&Started { headers, attribution: attribution.get() })
}

fn count_tokens<P: Executor>(call: &Call<P>) -> Reply {
    let request: ExecuteRequest = call.parse()?;
    let tokens = call.plugin()?.count_tokens(&context(call, &request), &request)?;
    // The host would translate the count as if it were a reply, into an empty one.
    if let Some(client) =
        request.client_format().filter(|client| *client != request.output_format())
    {
        let what = format!("counting tokens for this client, which needs the output `{client}`,");
        return Err(Error::not_implemented(&what));
    }
    let body = protocol::token_count(&request.output_format(), tokens);
    reply(&Answer {
        body: Base64(body),
        headers: Headers::default(),
        attribution: request.attribution.get(),
    })
}

fn http_request<P: Executor>(call: &Call<P>) -> Reply {
    let request: ForwardedRequest = call.parse()?;
    let cx =
        call.context(&request.callback_id).acting_for(&request.auth_storage, request.headers());
    reply(&call.plugin()?.http_request(&cx, &request)?.to_wire())
}

fn context<'r, P>(call: &'r Call<P>, request: &'r ExecuteRequest) -> Context<'r> {
    call.context(&request.callback_id).acting_for(&request.auth_storage, request.headers())
}
