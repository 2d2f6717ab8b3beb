//! Replies in the host's other formats, which have no reader: Interactions and images.

use bytes::Bytes;
use serde_json::Value;

use crate::error::Result;
use crate::protocol::{FinishReason, ReplyEvent, Usage};
use crate::types::{Body, Format};

/// Reads what the meter needs of one event, or of a whole reply.
pub(super) fn read(
    json: &[u8],
    upstream: &Format,
    on: &mut dyn FnMut(ReplyEvent) -> Result<()>,
) -> Result<()> {
    let reply = Body::from(Bytes::copy_from_slice(json));
    let text = |path| reply.get::<String>(path).ok().flatten();
    if let Some(text) =
        ["delta.text", "delta.content.text", "delta.arguments"].into_iter().find_map(text)
    {
        on(ReplyEvent::Text(&text))?;
    }
    if text("event_type").is_some_and(|kind| kind == "interaction.completed") {
        on(ReplyEvent::Finish(FinishReason::Stop))?;
    }
    let counts =
        ["usage", "interaction.usage"].into_iter().find_map(|path| reply.get(path).ok()?);
    counts.map_or(Ok(()), |counts| on(ReplyEvent::Usage(usage(&counts, upstream))))
}

/// The host passes each upstream's counts on as that upstream means them.
fn usage(counts: &Value, upstream: &Format) -> Usage {
    let count = |names: [&str; 2]| names.iter().find_map(|name| counts[name].as_u64()).unwrap_or(0);
    let input = count(["total_input_tokens", "input_tokens"]);
    let cached = count(["total_cached_tokens", "cached_tokens"]);
    // Google leaves thoughts out of the output, and has them in the total.
    let rest = counts["total_tokens"].as_u64().unwrap_or(0).saturating_sub(input);
    let output = count(["total_output_tokens", "output_tokens"]).max(rest);
    let input = if *upstream == Format::Anthropic { input.saturating_add(cached) } else { input };
    Usage::new(input, output)
        .with_cached(cached)
        .with_reasoning(count(["total_thought_tokens", "reasoning_tokens"]))
}
