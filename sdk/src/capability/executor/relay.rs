//! Sends a client's request to an upstream of any format, and its reply back.

use bytes::Bytes;

use super::ExecuteRequest;
use super::pump::Pump;
use crate::error::{Error, ErrorKind, Result};
use crate::host::{HttpRequest, HttpStream};
use crate::protocol::{self, Converted, Effort, Endpoint, Operation, Target, Writer};
use crate::types::{Format, Secret};

impl Writer<'_> {
    /// Converts the request to `format`, sends it as the body of `post`, and converts the reply and
    /// its errors. Where the client speaks `format`, both pass through, unknown fields included.
    ///
    /// Make it the handler's last step. In a stream it returns once the reply has begun, and the
    /// rest follows when the handler has returned, so that an open stream holds none of the prompt.
    ///
    /// ```
    /// use cliproxy_sdk::prelude::*;
    ///
    /// fn ask(cx: &Context, request: &ExecuteRequest, key: &Secret, out: &mut Writer) -> Result<()> {
    ///     let post = cx.http().post("https://api.example.com/v1/messages");
    ///     out.relay(request, Format::Anthropic, post.api_key(&Format::Anthropic, key))
    /// }
    /// ```
    pub fn relay(
        &mut self,
        request: &ExecuteRequest,
        format: Format,
        post: HttpRequest,
    ) -> Result<()> {
        self.relay_as(request, request.target(format), post)
    }

    /// The same for another [`Target`]: another model, or a stream from an upstream that has no whole
    /// replies. Whichever the upstream sends, the client gets what it asked for.
    pub fn relay_as(
        &mut self,
        request: &ExecuteRequest,
        target: Target,
        post: HttpRequest,
    ) -> Result<()> {
        let converted = request.write(&target)?;
        let format = &target.format;
        if !protocol::is_same_dialect(&request.input_format(), format) {
            self.use_tools(converted.tools);
        }
        let client = request.client_format().unwrap_or_else(|| request.output_format());
        let post = with_body(post, request, format, converted.body);
        let upstream = post.stream().and_then(HttpStream::error_for_status);
        let upstream =
            upstream.map_err(|error| protocol::error_for_client(error, format, &client))?;
        *request.relayed_headers.lock() = upstream.headers_to_pass_on();
        // After a failure the handler may answer in another way.
        let started = Pump::new(upstream, target.format, client).start(self);
        started.inspect_err(|_| drop(request.relayed_headers.take()))
    }
}

impl ExecuteRequest<'_> {
    /// The URL for this request at an upstream that speaks `format`: `base_url`, and then such as
    /// `/messages`, `/messages/count_tokens` or `/models/{model}:generateContent`.
    pub fn upstream_url(&self, format: &Format, base_url: &str) -> String {
        let operation = match () {
            () if self.is_count == Some(true) => Operation::Count,
            () if self.is_compact_route() => Operation::Compact,
            () if self.is_stream() => Operation::Stream,
            () => Operation::Reply,
        };
        Endpoint::of(format).url(base_url, operation, self.model())
    }

    /// How [`Writer::relay`] writes this request for an upstream that speaks `format`: with its
    /// model, streamed if the client wants that, and with the effort of its thinking suffix.
    pub fn target(&self, format: Format) -> Target {
        let effort = self.thinking_suffix().and_then(Effort::parse);
        let target = Target::new(format, self.model()).streamed(self.is_stream()).effort(effort);
        let has_chat_client =
            self.is_stream() && self.client_format() == Some(Format::ChatCompletions);
        let target = Target { has_chat_client, ..target };
        if self.is_compact_route() { target.compacting() } else { target }
    }

    fn write(&self, target: &Target) -> Result<Converted> {
        match self.client_format().is_some_and(|client| client != self.input_format()) {
            // This restores what the host's translation has lost.
            true => self.conversation()?.write(target),
            false => protocol::convert(&self.input_format(), self.body(), target),
        }
    }

    pub(super) fn is_compact_route(&self) -> bool {
        self.alt() == Some("responses/compact")
    }

    pub(super) fn estimate_tokens(&self) -> Result<u64> {
        match self.input_format() {
            Format::Custom(_) => Err(Error::not_implemented("counting tokens")),
            _ => Ok(self.conversation()?.estimate_tokens()),
        }
    }

    /// For [`count_tokens`](super::Executor::count_tokens): the upstream's count, which `post` asks
    /// for. Where the format has no such route, or the upstream gives no count, it is the estimate.
    pub fn count_upstream(&self, format: Format, post: HttpRequest) -> Result<u64> {
        if Endpoint::of(&format).counts {
            match self.ask_for_count(format, post) {
                Err(error) if error.kind() != ErrorKind::Canceled => {
                    log::debug!("estimating tokens, since the upstream gave no count: {error}");
                }
                counted => return counted,
            }
        }
        self.estimate_tokens()
    }

    fn ask_for_count(&self, format: Format, post: HttpRequest) -> Result<u64> {
        #[derive(serde::Deserialize)]
        struct Count {
            #[serde(alias = "totalTokens")]
            input_tokens: u64,
        }

        let target = self.target(format).streamed(false).counting();
        let body = self.write(&target)?.body;
        let reply = with_body(post, self, &target.format, body).send()?.error_for_status()?;
        Ok(reply.json::<Count>()?.input_tokens)
    }
}

impl HttpRequest<'_> {
    /// Sets the key where an upstream that speaks `format` looks for it: `x-api-key`,
    /// `x-goog-api-key`, or `Authorization: Bearer`.
    pub fn api_key(self, format: &Format, key: &Secret) -> Self {
        let (name, scheme) = Endpoint::of(format).key_header;
        self.header(name, &format!("{scheme}{}", key.expose().trim()))
    }
}

/// Headers that the author has set stay.
fn with_body<'a>(
    mut post: HttpRequest<'a>,
    request: &ExecuteRequest,
    format: &Format,
    body: Bytes,
) -> HttpRequest<'a> {
    // A body that passes through may use what the client's own headers switch on.
    let passes = protocol::is_same_dialect(&request.input_format(), format);
    let json = ("content-type", Some("application/json"));
    for &(name, default) in Endpoint::of(format).protocol_headers.iter().chain([&json]) {
        if !post.has_header(name) {
            let mut of_client =
                request.headers().get_all(name).filter(|_| passes && name != json.0);
            let values = of_client.next().or(default).into_iter().chain(of_client);
            post = values.fold(post, |post, value| post.append_header(name, value));
        }
    }
    post.body(body)
}
