//! A reply that is not streamed, in the shape that the host translates.

use bytes::Bytes;
use serde_json::{Map, Value, json};

use crate::error::Result;
use crate::protocol::failure::{foreign, refuse_reported};
use crate::protocol::reply::decoder::parse;
use crate::protocol::reply::literal::{Literal, shapes};
use crate::protocol::sse;
use crate::types::Format;

shapes! {
    /// A reply, or a block of one.
    struct Head<'a> {
        #[serde(rename = "type")]
        kind: Literal<'a>,
        status: Literal<'a>,
        content: Literal<'a>,
        input: Literal<'a>,
    }
}

/// `takes_messages` says that the host translates a whole Messages reply as it is, for all but a
/// Gemini client. Only in that form does it record the usage.
pub(crate) fn frame_whole(
    output: &Format,
    client: Option<&Format>,
    takes_messages: bool,
    body: Bytes,
) -> Result<Bytes> {
    let is_translated = client.is_some_and(|client| client != output);
    let is_transcript =
        [&b"event:"[..], b"data:"].iter().any(|start| body.trim_ascii_start().starts_with(start));
    match output {
        Format::Custom(_) => return Ok(body),
        Format::Anthropic if is_transcript => return Ok(body),
        Format::Codex => {}
        _ if !is_translated => return Ok(body),
        _ => {}
    }
    // Some upstreams answer 200 with an error, which a translator turns into an empty reply.
    let json = &*String::from_utf8_lossy(&body);
    refuse_reported(json)?;
    let head: Head = parse(output.name(), json)?;
    match output {
        Format::Codex => Ok(closing_event(&head, &body)),
        Format::Anthropic if !head.content.is_present() => {
            Err(foreign("anthropic", "content", json))
        }
        Format::Anthropic if !takes_messages || client == Some(&Format::Gemini) => {
            transcript(&head, json)
        }
        _ => Ok(body.clone()),
    }
}

/// The host reads a whole Codex reply only from the event that would close its stream.
fn closing_event(head: &Head, body: &Bytes) -> Bytes {
    let start: &[u8] = match (&*head.kind.text(), &*head.status.text()) {
        ("response.completed" | "response.incomplete", _) => return body.clone(),
        (_, "incomplete") => br#"{"type":"response.incomplete","response":"#,
        _ => br#"{"type":"response.completed","response":"#,
    };
    [start, body, b"}"].concat().into()
}

/// The text of the stream that would have carried a Messages reply, with blocks of every type.
fn transcript(head: &Head, json: &str) -> Result<Bytes> {
    let mut message: Map<String, Value> = parse("anthropic", json)?;
    message.insert("content".into(), json!([]));
    let mut take = |key: &str| message.insert(key.into(), Value::Null);
    let stop = json!({"stop_reason": take("stop_reason"), "stop_sequence": take("stop_sequence")});

    let mut text = Vec::new();
    let mut send = |event: Value| sse::write(&mut text, "", &event.to_string());
    send(json!({"type": "message_start", "message": message}));
    for (index, block) in head.content.parse::<Vec<Literal>>().into_iter().enumerate() {
        let (block, deltas) = as_deltas(block.json())?;
        send(json!({"type": "content_block_start", "index": index, "content_block": block}));
        for delta in deltas {
            send(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        }
        send(json!({"type": "content_block_stop", "index": index}));
    }
    send(json!({"type": "message_delta", "delta": stop, "usage": message.get("usage")}));
    send(json!({"type": "message_stop"}));
    Ok(text.into())
}

/// A block as it opens, and the deltas that fill it.
fn as_deltas(json: &str) -> Result<(Map<String, Value>, Vec<Value>)> {
    let Head { input, .. } = parse("anthropic", json)?;
    let mut block: Map<String, Value> = parse("anthropic", json)?;
    let mut deltas = Vec::new();
    for key in ["text", "thinking", "signature"] {
        if let Some(text) = block.get_mut(key).map(|text| std::mem::replace(text, "".into())) {
            deltas.push(json!({"type": format!("{key}_delta"), key: text}));
        }
    }
    if let Some(Value::Array(citations)) = block.remove("citations") {
        let delta = |citation| json!({"type": "citations_delta", "citation": citation});
        deltas.extend(citations.into_iter().map(delta));
    }
    if input.is_present() {
        block.insert("input".into(), json!({}));
        deltas.push(json!({"type": "input_json_delta", "partial_json": input.json()}));
    }
    Ok((block, deltas))
}
