//! What the meter needs to know of the formats, beyond reading their replies.

use bytes::Bytes;
use serde::{Deserialize, de::IgnoredAny};

use crate::error::Result;
use crate::protocol::{BETWEEN_BARE, Usage, estimate_tokens, tokens_by_size};
use crate::types::{Body, Edit, Format};

#[derive(Default)]
pub(crate) struct Asking {
    /// The request with usage asked for, if it had not been.
    pub body: Option<Bytes>,
    /// Then a finish and counts can come before the stream's end.
    pub has_several_choices: bool,
}

/// Only a chat stream has no usage unless the request says so.
pub(crate) fn ask_for_usage(format: &Format, is_stream: bool, body: &Body) -> Asking {
    if *format != Format::ChatCompletions || !is_stream {
        return Asking::default();
    }
    let has_several_choices = !matches!(body.get::<f64>("n"), Ok(None | Some(..=1.0)));
    let ask = || {
        let edit = match body.get("stream_options.include_usage") {
            Ok(Some(true)) => return None,
            _ => Edit::new().set("stream_options.include_usage", true),
        };
        let replace =
            || Edit::new().set("stream_options", serde_json::json!({"include_usage": true}));
        // A body that is no JSON object is the upstream's to refuse.
        edit.apply(body).or_else(|_| replace().apply(body)).ok()
    };
    Asking { body: ask(), has_several_choices }
}

/// A chat chunk without its usage, which may leave nothing. `None` if it has none.
pub(crate) fn without_usage(chunk: &[u8]) -> Result<Option<Bytes>> {
    #[derive(Deserialize)]
    struct Shape {
        usage: Option<IgnoredAny>,
        choices: Option<Vec<IgnoredAny>>,
    }

    if memchr::memmem::find(chunk, b"_tokens\"").is_none() {
        return Ok(None);
    }
    let mut kept: Vec<Bytes> = Vec::new();
    for json in str::from_utf8(chunk)?.split(BETWEEN_BARE) {
        let event = Bytes::copy_from_slice(json.as_bytes());
        match serde_json::from_str(json) {
            Ok(Shape { usage: Some(_), choices }) if choices.as_ref().is_none_or(Vec::is_empty) => {
            }
            Ok(Shape { usage: Some(_), .. }) => {
                kept.push(Edit::new().remove("usage").apply(&event.into())?)
            }
            _ => kept.push(event),
        }
    }
    let kept = kept.join(BETWEEN_BARE.as_bytes());
    Ok((kept != chunk).then(|| kept.into()))
}

/// Gemini's token counts come by the same route as its requests, so only the reply tells.
pub(crate) fn is_token_count(format: &Format, reply: &Body) -> bool {
    *format == Format::Gemini && matches!(reply.get::<IgnoredAny>("totalTokens"), Ok(Some(_)))
}

/// What is no conversation that the SDK can read counts by its size.
pub(crate) fn estimate_input(format: &Format, body: &Body) -> u64 {
    estimate_tokens(format, body)
        .unwrap_or_else(|_| body.bytes().map_or(0, |bytes| tokens_by_size(bytes)))
}

/// Undoes what the host's translation did to the `usage` in `json`: from Messages to Gemini, it
/// leaves the cache out of the prompt, and gives reads and writes as one count.
pub(crate) fn as_upstream_counted(
    usage: Usage,
    upstream: &Format,
    client: &Format,
    json: &[u8],
) -> Usage {
    if (upstream, client) != (&Format::Anthropic, &Format::Gemini) {
        return usage;
    }
    let reply = Body::from(Bytes::copy_from_slice(json));
    let cached = reply.get("usageMetadata.cachedContentTokenCount").ok().flatten().unwrap_or(0);
    match usage.input() {
        // It reads only the closing counts, which may lack the input.
        0 => usage,
        input => Usage::new(input.saturating_add(cached), usage.output())
            .with_cached(cached)
            .with_reasoning(usage.reasoning()),
    }
}
