//! Changing the events and the text of streamed replies, whatever their framing.

use std::sync::Arc;

use cliproxy_abi::feature;

use super::chunk_interceptor::{self, Chunk, ChunkChange};
use super::request_completion::{self, RequestOutcome};
use super::response_interceptor::{InterceptResponse, ResponseChange};
use super::{OnError, Options, Registry};
use crate::error::{Error, Result};
use crate::host::Context;
use crate::protocol::{self, EventChange, Hooks, Passage, Rewriter};
use crate::state::PerRequest;
use crate::types::{Edit, Event};

/// Changes streamed replies for chat, Responses, Messages and Gemini clients. It sees whole events,
/// and can hold text back until it has seen what follows. Needs host v7.2.103.
///
/// After an error, a panic or an event that cannot be read, the client gets an error event and no
/// more content. Replies that are not streamed go to a
/// [`ResponseInterceptor`](crate::ResponseInterceptor), where [`Texts`](crate::Texts) gives the
/// same passages.
///
/// ```
/// use cliproxy_sdk::{Chunk, Passage, StreamRewriter, prelude::*, stream_rewriter, testing::*};
///
/// #[stream_rewriter]
/// struct Dashes;
///
/// impl StreamRewriter for Dashes {
///     fn rewrite_text(&self, _: &Context, _: &Chunk, passage: &mut Passage) -> Result<()> {
///         let text = passage.text();
///         for (start, _) in text.match_indices("--") {
///             passage.replace(start..start + 2, "—");
///         }
///         if text.ends_with('-') {
///             passage.hold_from(text.len() - 1);
///         }
///         Ok(())
///     }
/// }
///
/// let chunk = |text| json!({"choices": [{"index": 0, "delta": {"content": text}}]});
/// let request = TestRequest::chat("hi").stream();
/// let got = Harness::new::<Dashes>("").intercept_chunks(&request, ["a-", "-b"].map(chunk));
/// assert_eq!(got.content(), "a—b");
/// ```
///
/// Goes with [`#[stream_rewriter]`](macro@crate::stream_rewriter).
#[diagnostic::on_unimplemented(
    message = "`#[stream_rewriter]` needs `impl StreamRewriter for {Self}`",
    note = "write `impl StreamRewriter for {Self} {{ fn rewrite_text(&self, cx: &Context, chunk: &Chunk, passage: &mut Passage) -> Result<()> {{ … }} }}`"
)]
pub trait StreamRewriter: Send + Sync + 'static {
    /// Whether [`rewrite_text`](Self::rewrite_text) also gets the strings in tool calls' arguments.
    /// The client then gets a call's arguments only once they are complete.
    const TOOL_ARGUMENTS: bool = false;

    /// Whether to rewrite this stream. One in a custom format fails unless this is `false`.
    fn applies_to(&self, cx: &Context, response: &InterceptResponse) -> Result<bool> {
        let _ = (cx, response);
        Ok(true)
    }

    /// Decides on one event, before its text is rewritten. `chunk` is the one that completed it.
    fn rewrite_event(&self, cx: &Context, chunk: &Chunk, event: &Event) -> Result<EventChange> {
        let _ = (cx, chunk, event);
        Ok(EventChange::Keep)
    }

    /// Rewrites text as it arrives. Responses streams repeat each text whole in their closing
    /// events, and it then comes again as one passage, so the same text must give the same result.
    fn rewrite_text(&self, cx: &Context, chunk: &Chunk, passage: &mut Passage) -> Result<()> {
        let _ = (cx, chunk, passage);
        Ok(())
    }
}

#[derive(Default)]
enum Progress {
    /// This instance did not see the stream start.
    #[default]
    Unknown,
    Skipped,
    Rewriting(Box<Rewriter>),
    Failed,
}

#[doc(hidden)]
pub fn declare<P: StreamRewriter>(registry: &mut Registry<P>, _: Options<P>) {
    let streams = Arc::new(PerRequest::<Progress>::new(registry.link.in_flight()));
    let (at_start, at_chunk) = (streams.clone(), streams.clone());
    chunk_interceptor::declare_with(
        registry,
        OnError::Refuse,
        move |plugin, cx, response| {
            // A retry starts again under the same id.
            let progress = start(plugin, cx, response)?;
            at_start.with(response.request_id(), |current| *current = progress);
            Ok(ResponseChange::new())
        },
        move |plugin, cx, chunk| {
            at_chunk.with(chunk.request_id(), |current| {
                let mut progress = std::mem::replace(current, Progress::Failed);
                let change = rewrite(plugin, cx, chunk, &mut progress)?;
                *current = progress;
                Ok(change)
            })
        },
    );
    request_completion::finally(registry, feature::STREAM_REWRITER, move |_, request| {
        if let Some(Progress::Rewriting(rewriter)) = streams.take(request.request_id())
            && let held @ 1.. = rewriter.held()
            && request.outcome() == RequestOutcome::Succeeded
        {
            log::warn!("a stream ended with no closing event, so {held} held bytes were not sent");
        }
    });
}

fn start(
    plugin: &impl StreamRewriter,
    cx: &Context,
    response: &InterceptResponse,
) -> Result<Progress> {
    if !plugin.applies_to(cx, response)? {
        return Ok(Progress::Skipped);
    }
    let is_parsed = protocol::chunks_are_parsed(response.metadata());
    Ok(Progress::Rewriting(Rewriter::new(response.client_format(), is_parsed)?.into()))
}

fn rewrite<P: StreamRewriter>(
    plugin: &P,
    cx: &Context,
    chunk: &Chunk,
    progress: &mut Progress,
) -> Result<ChunkChange> {
    let rewriter = match progress {
        Progress::Rewriting(rewriter) => rewriter,
        Progress::Skipped => return Ok(ChunkChange::Keep),
        // Whoever saw the start may be holding text back, which would go missing unnoticed.
        Progress::Unknown | Progress::Failed => {
            return Err(Error::internal("the stream began before this plugin was loaded"));
        }
    };
    let hooks = &mut Hooks {
        event: &mut |event| plugin.rewrite_event(cx, chunk, event),
        text: &mut |passage| plugin.rewrite_text(cx, chunk, passage),
        arguments: P::TOOL_ARGUMENTS,
    };
    let old = chunk.body().bytes()?;
    Ok(match rewriter.chunk(old, hooks)? {
        new if new == *old => ChunkChange::Keep,
        new if new.is_empty() => ChunkChange::Drop,
        new => Edit::replace(new).into(),
    })
}
