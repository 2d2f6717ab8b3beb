//! Changing streamed replies, chunk by chunk.

use cliproxy_abi::method;
use serde_json::json;

use super::change::{self, NewBody};
use super::response_interceptor::{InterceptResponse, ResponseChange};
use super::{Call, OnError, Options, Registry, Reply, reply, unchanged};
use crate::error::{Error, Result};
use crate::host::{Context, InFlight};
use crate::protocol::{self, BETWEEN_BARE};
use crate::state::PerRequest;
use crate::types::{Body, Edit, Format, Headers, RequestMetadata};
use crate::wire::{Blank, List, Text, base64::Skipped, message};

/// Changes the chunks of a streamed reply as the host framed them: a chunk can hold several events,
/// or part of one. Chat and Gemini events that share a chunk come one by one, with the same index.
///
/// After an error or a panic the client gets an error event and no more content, unless the
/// attribute says `on_error = "pass"`.
///
/// ```
/// use cliproxy_sdk::{Chunk, ChunkChange, ChunkInterceptor, chunk_interceptor};
/// use cliproxy_sdk::{prelude::*, testing::*};
///
/// #[chunk_interceptor]
/// struct NoComments;
///
/// impl ChunkInterceptor for NoComments {
///     fn intercept_chunk(&self, _: &Context, chunk: &Chunk) -> Result<ChunkChange> {
///         let is_comment = chunk.body().text()?.trim() == ": ping";
///         Ok(if is_comment { ChunkChange::Drop } else { ChunkChange::Keep })
///     }
/// }
///
/// let request = TestRequest::prompt("anthropic", "hi").stream();
/// let got = Harness::new::<NoComments>("").intercept_chunks(&request, [": ping\n\n", "data: {}\n\n"]);
/// assert_eq!(got.chunks(), ["data: {}\n\n"]);
/// ```
///
/// Goes with [`#[chunk_interceptor]`](macro@crate::chunk_interceptor).
#[diagnostic::on_unimplemented(
    message = "`#[chunk_interceptor]` needs `impl ChunkInterceptor for {Self}`",
    note = "write `impl ChunkInterceptor for {Self} {{ fn intercept_chunk(&self, cx: &Context, chunk: &Chunk) -> Result<ChunkChange> {{ … }} }}`"
)]
pub trait ChunkInterceptor: Send + Sync + 'static {
    /// Called before the first chunk, with the request's bodies. It can change headers.
    fn start_stream(&self, cx: &Context, response: &InterceptResponse) -> Result<ResponseChange> {
        let _ = (cx, response);
        Ok(ResponseChange::new())
    }

    /// Decides on one chunk.
    fn intercept_chunk(&self, cx: &Context, chunk: &Chunk) -> Result<ChunkChange>;
}

message! {
    /// A chunk of a streamed reply: bare JSON for chat and Gemini clients, SSE for the others.
    pub struct Chunk<'a> {
        /// The same in every hook of this request. Empty before host v7.2.103.
        "RequestID" request_id: Text<'a> => &str,
        /// Counts from 0.
        "ChunkIndex" index: Option<i64> => u64,
        /// The client's format.
        "SourceFormat" client_format: Text<'a> => Format,
        /// The model.
        "Model" model: Text<'a> => &str,
        /// The model as the client named it.
        "RequestedModel" requested_model: Text<'a> => &str,
        /// The chunk's bytes.
        "Body" body: Body<'a> => &Body<'a>,
        /// The reply's headers.
        "ResponseHeaders" headers: Headers<'a> => &Headers<'a>,
        /// The request's headers.
        "RequestHeaders" request_headers: Headers<'a> => &Headers<'a>,
        /// What the host knows about the request.
        "Metadata" metadata: RequestMetadata<'a> => &RequestMetadata<'a>,
        // Only old hosts send these three, so they have no accessors.
        "HistoryChunks" _history: List<Skipped>,
        "OriginalRequest" _original_request: Skipped,
        "RequestBody" _request_body: Skipped,
        "host_callback_id" callback_id: Text<'a>,
    }
}

/// What happens to a chunk.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum ChunkChange {
    /// Send it as it is.
    #[default]
    Keep,
    /// Send it changed.
    Edit(Edit),
    /// Do not send it.
    Drop,
}

impl From<Edit> for ChunkChange {
    fn from(edit: Edit) -> Self {
        Self::Edit(edit)
    }
}

#[doc(hidden)]
pub fn declare<P: ChunkInterceptor>(registry: &mut Registry<P>, options: Options<P>) {
    declare_with(registry, options.on_error, P::start_stream, one_by_one);
}

/// An executor or a rewriter may have joined bare events, and such a chunk is not JSON.
fn one_by_one(plugin: &impl ChunkInterceptor, cx: &Context, chunk: &Chunk) -> Result<ChunkChange> {
    let is_bare = matches!(chunk.client_format(), Format::ChatCompletions | Format::Gemini);
    let is_joined = |text: &&str| text.starts_with('{') && text.contains(BETWEEN_BARE);
    let Some(joined) = is_bare.then(|| chunk.body.text().ok()).flatten().filter(is_joined) else {
        return plugin.intercept_chunk(cx, chunk);
    };
    let (mut part, mut kept) = (chunk.without_body(), Vec::new());
    for event in joined.split(BETWEEN_BARE) {
        let event = chunk.body.bytes()?.slice_ref(event.as_bytes());
        part.body = event.clone().into();
        match plugin.intercept_chunk(cx, &part)? {
            ChunkChange::Keep => kept.push(event),
            ChunkChange::Edit(edit) => kept.push(edit.apply(&part.body)?),
            ChunkChange::Drop => {}
        }
    }
    Ok(match kept.join(BETWEEN_BARE.as_bytes()) {
        new if new.is_empty() => ChunkChange::Drop,
        new if new == joined.as_bytes() => ChunkChange::Keep,
        new => Edit::replace(new).into(),
    })
}

pub(super) fn declare_with<P>(
    registry: &mut Registry<P>,
    on_error: OnError,
    start: impl Fn(&P, &Context, &InterceptResponse) -> Result<ResponseChange> + Send + Sync + 'static,
    intercept: impl Fn(&P, &Context, &Chunk) -> Result<ChunkChange> + Send + Sync + 'static,
) {
    registry.flag("response_stream_interceptor");
    registry.guard(on_error);
    let failed = FailedStreams(PerRequest::new(&InFlight::new()));
    let handle = move |call: &Call<P>, chunk: &mut Chunk| {
        let cx = call.context(&chunk.callback_id);
        if chunk.is_start() {
            return start(call.plugin()?, &cx, &call.parse()?)?
                .answer(&chunk.headers, Body::default());
        }
        match intercept(call.plugin()?, &cx, chunk)? {
            ChunkChange::Keep => unchanged(),
            ChunkChange::Edit(edit) => change::edited(edit, std::mem::take(&mut chunk.body)),
            ChunkChange::Drop => dropped(),
        }
    };
    registry.on(method::RESPONSE_INTERCEPT_STREAM_CHUNK, move |call| {
        let mut chunk = Chunk::blank();
        let answer = Error::catch(|| {
            chunk = call.parse()?;
            failed.answer(&chunk).unwrap_or_else(|| handle(call, &mut chunk))
        });
        match answer {
            Err(error) if on_error == OnError::Refuse => {
                error.report(call.method);
                failed.add(&chunk, error)
            }
            answer => answer,
        }
    });
}

impl Chunk<'_> {
    pub(super) fn is_start(&self) -> bool {
        self.index.is_some_and(|index| index < 0)
    }

    fn without_body(&self) -> Self {
        Self {
            request_id: self.request_id.clone(),
            index: self.index,
            client_format: self.client_format.clone(),
            model: self.model.clone(),
            requested_model: self.requested_model.clone(),
            headers: self.headers.clone(),
            request_headers: self.request_headers.clone(),
            metadata: self.metadata.clone(),
            ..Self::blank()
        }
    }

    fn replace_with(&self, error: &Error) -> Reply {
        reply(&NewBody::new(protocol::error_chunk(&self.client_format(), error)))
    }
}

fn dropped() -> Reply {
    reply(&json!({ "DropChunk": true }))
}

/// Streams whose remaining content is withheld, each with its error until the client has had it.
/// Failures are rare and the table is bounded, which is cheaper than hearing of every request's end.
struct FailedStreams(PerRequest<Option<Error>>);

/// Schema 1 has no request ids, but shows each chunk the headers that earlier ones set.
const WITHHELD: &str = "X-Cliproxy-Withheld";
const UNSENT: &str = "from the start";

impl FailedStreams {
    fn add(&self, chunk: &Chunk, error: Error) -> Reply {
        if chunk.request_id.is_empty() {
            return Self::mark(chunk, &error);
        }
        self.0.with(chunk.request_id(), |unsent| *unsent = chunk.is_start().then(|| error.clone()));
        if chunk.is_start() { unchanged() } else { chunk.replace_with(&error) }
    }

    fn answer(&self, chunk: &Chunk) -> Option<Reply> {
        if chunk.request_id.is_empty() {
            return chunk.headers().get(WITHHELD).map(|mark| match mark {
                UNSENT => Self::mark(chunk, &Error::internal("the stream's start failed")),
                _ => dropped(),
            });
        }
        if chunk.is_start() {
            // A retry starts afresh under the same id.
            self.0.take(chunk.request_id());
        }
        self.0.contains(chunk.request_id()).then(|| {
            match self.0.with(chunk.request_id(), Option::take) {
                Some(error) => chunk.replace_with(&error),
                None => dropped(),
            }
        })
    }

    fn mark(chunk: &Chunk, error: &Error) -> Reply {
        let change = match chunk.is_start() {
            true => ResponseChange::new().header(WITHHELD, UNSENT),
            false => ResponseChange::new()
                .header(WITHHELD, "after an error")
                .edit(Edit::replace(protocol::error_chunk(&chunk.client_format(), error))),
        };
        change.answer(&chunk.headers, Body::default())
    }
}
