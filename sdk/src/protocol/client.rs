//! Which protocol the client speaks. The host tells an executor only its own formats.

use serde::{Deserialize, de::IgnoredAny};

use crate::types::{Body, Format, Query, RequestMetadata};
use crate::wire::Text;

/// A query parameter by which a calling plugin names the format that it wants the reply in. The
/// host keeps that from executors, and shows the query to nobody else.
pub(crate) const REPLY_FORMAT: &str = "cliproxy_sdk_reply_format";

/// The client's protocol, or `None` if nothing in the request tells.
pub(crate) fn client_format(
    metadata: &RequestMetadata,
    query: &Query,
    source: &Format,
    payload: &Body,
    original: &Body,
) -> Option<Format> {
    let named = match metadata.is_nested() {
        // The path is then that of the outer request.
        true => query.get(REPLY_FORMAT).map(Format::from),
        false => metadata.path().and_then(of_path),
    };
    named.or_else(|| of_body(source, payload.bytes().ok()?, original.bytes().ok()?))
}

/// Whether each chat or Gemini chunk is read as JSON, rather than written out as an event's data.
pub(crate) fn chunks_are_parsed(metadata: &RequestMetadata) -> bool {
    metadata.is_nested() || metadata.path() == Some("/v1/completions")
}

fn of_path(path: &str) -> Option<Format> {
    Some(
        match ["/count_tokens", "/compact"]
            .iter()
            .find_map(|end| path.strip_suffix(end))
            .unwrap_or(path)
        {
            path if path.starts_with("/v1beta/models") => Format::Gemini,
            path if path.ends_with("/completions") => Format::ChatCompletions,
            path if path.ends_with("/messages") => Format::Anthropic,
            path if path.ends_with("/responses") => Format::Responses,
            path if path.ends_with("/interactions") => Format::from("interactions"),
            _ => return None,
        },
    )
}

#[derive(Deserialize)]
struct Shape<'a> {
    contents: Option<IgnoredAny>,
    input: Option<IgnoredAny>,
    #[serde(borrow)]
    messages: Option<Vec<Turn<'a>>>,
    system: Option<IgnoredAny>,
    max_tokens: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Turn<'a> {
    #[serde(borrow, default)]
    role: Text<'a>,
}

fn of_body(source: &Format, payload: &[u8], original: &[u8]) -> Option<Format> {
    if original.is_empty() || payload == original {
        return Some(source.clone());
    }
    let shape: Shape = serde_json::from_slice(original).ok()?;
    let Some(messages) = shape.messages else {
        return shape.contents.map(|_| Format::Gemini).or(shape.input.map(|_| Format::Responses));
    };
    let only_in_chat = |turn: &Turn| matches!(&*turn.role, "system" | "developer" | "tool");
    let is_anthropic = shape.system.is_some()
        || !messages.iter().any(only_in_chat)
            && match source {
                // The body was translated, so it came in the other one.
                Format::ChatCompletions => true,
                Format::Anthropic => false,
                _ => shape.max_tokens.is_some(),
            };
    Some(if is_anthropic { Format::Anthropic } else { Format::ChatCompletions })
}

#[cfg(test)]
mod tests {
    use super::*;
    use Format::*;

    fn client(metadata: &str, source: Format, original: &'static str) -> Option<Format> {
        let metadata = crate::wire::parse("metadata", metadata.as_bytes()).unwrap();
        client_format(
            &metadata,
            &Query::default(),
            &source,
            &Body::from("{}"),
            &Body::from(original),
        )
    }

    #[test]
    fn the_path_names_a_direct_client() {
        for (path, format) in [
            ("/v1/chat/completions", ChatCompletions),
            ("/v1/completions", ChatCompletions),
            ("/v1/messages/count_tokens", Anthropic),
            ("/backend-api/codex/responses/compact", Responses),
            ("/v1beta/models/*action", Gemini),
        ] {
            let metadata = format!(r#"{{"request_path":"{path}"}}"#);
            assert_eq!(client(&metadata, Codex, "{}"), Some(format));
        }
    }

    #[test]
    fn the_body_names_a_calling_plugin() {
        let nested = r#"{"request_path":"/v1/responses","source":"plugin_host_model_callback"}"#;
        let user = r#"{"messages":[{"role":"user"}]}"#;
        for (source, original, format) in [
            (Gemini, "{}", Some(Gemini)),
            (ChatCompletions, r#"{"contents":[]}"#, Some(Gemini)),
            (ChatCompletions, r#"{"input":"hi"}"#, Some(Responses)),
            (ChatCompletions, user, Some(Anthropic)),
            (Anthropic, user, Some(ChatCompletions)),
            (ChatCompletions, r#"{"messages":[{"role":"system"}]}"#, Some(ChatCompletions)),
            (Anthropic, r#"{"system":"s","messages":[]}"#, Some(Anthropic)),
            (Gemini, r#"{"max_tokens":1,"messages":[]}"#, Some(Anthropic)),
            (Gemini, "not JSON", None),
        ] {
            assert_eq!(client(nested, source, original), format, "{original}");
        }
    }
}
