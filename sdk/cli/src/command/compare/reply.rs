//! What a model's reply says, however it is cut into events and chunks.

use cliproxy_sdk::{
    Format,
    protocol::{ReplyEvent, ReplyReader},
};
use serde_json::{Value, json};

use super::meaning;

/// Keys that only hold what is read, and keys whose values are read or are ids and times. Any
/// other, such as `model` or a vendor's own, is compared as it is.
const CONTAINERS: &str = "choices message delta tool_calls function response output item part \
    content content_block summary candidates parts";
const READ: &str = "id call_id item_id responseId object type role created created_at createTime \
    status index sequence_number output_index content_index summary_index text name arguments \
    partial_json input functionCall refusal thinking thought signature thoughtSignature \
    encrypted_content reasoning_content usage usageMetadata finish_reason stop_reason finishReason";

pub fn streamed(format: &Format, chunks: &[String]) -> Value {
    read(format, chunks, false)
}

/// For some clients the host wants even a whole reply as the text of a stream.
pub fn whole(format: &Format, body: String) -> Value {
    let is_json = meaning::body(&body).is_object();
    read(format, &[body], is_json)
}

/// What is not a model's reply is given as a body.
fn read(format: &Format, chunks: &[String], is_whole: bool) -> Value {
    let whole = chunks.concat();
    let events = cliproxy_sdk::__private::events(chunks);

    let mut said = Said::default();
    let mut hear = |event: ReplyEvent| {
        said.hear(event);
        Ok(())
    };
    let read = ReplyReader::new(format).and_then(|mut reader| {
        match is_whole {
            true => reader.bytes(whole.as_bytes(), &mut hear)?,
            false => events.iter().try_for_each(|event| reader.event(event, &mut hear))?,
        }
        reader.finish(hear)
    });
    let data: Vec<_> = match is_whole {
        true => vec![meaning::body(&whole)],
        false => {
            events.iter().filter(|it| !it.is_done()).map(|it| meaning::body(it.data())).collect()
        }
    };
    if said.parts.is_empty() {
        return match &data[..] {
            [] => json!({"body": whole}),
            [one] => json!({"body": one}),
            _ => json!({"events": data}),
        };
    }
    let mut other = json!({});
    data.iter().for_each(|event| collect_unread(event, &mut other));
    json!({
        "parts": said.parts, "usage": said.usage, "finish": said.finish, "other": other,
        "broken": read.err().map(|error| error.to_string()),
    })
}

#[derive(Default)]
struct Said {
    parts: Vec<Value>,
    /// Each tool call's id and its place in `parts`.
    calls: Vec<(String, usize)>,
    usage: Value,
    finish: Value,
}

impl Said {
    fn hear(&mut self, event: ReplyEvent) {
        match event {
            ReplyEvent::Text(piece) => self.continue_last("text", piece),
            ReplyEvent::Reasoning(piece) => self.continue_last("reasoning", piece),
            ReplyEvent::Refusal(piece) => self.continue_last("refusal", piece),
            ReplyEvent::Signature(it) => self.parts.push(json!({"signature": it.value()})),
            ReplyEvent::ToolCall { id, name } => {
                self.calls.push((id.to_owned(), self.parts.len()));
                self.parts.push(json!({"tool": name}));
            }
            ReplyEvent::Arguments { id, json } => {
                if let Some((_, at)) = self.calls.iter().find(|(call, _)| call == id) {
                    append(&mut self.parts[*at]["arguments"], json);
                }
            }
            ReplyEvent::Image { media_type, base64 } => {
                self.parts.push(json!({"image": media_type, "base64": base64}));
            }
            ReplyEvent::Usage(usage) => {
                self.usage = meaning::wire(json!({
                    "input": usage.input(), "output": usage.output(), "cached": usage.cached(),
                    "cache_writes": usage.cache_writes(), "reasoning": usage.reasoning(),
                }));
            }
            ReplyEvent::Finish(reason) => self.finish = format!("{reason:?}").into(),
            _ => {}
        }
    }

    fn continue_last(&mut self, kind: &str, piece: &str) {
        match self.parts.last_mut().and_then(|part| part.get_mut(kind)) {
            Some(so_far) => append(so_far, piece),
            None if piece.is_empty() => {}
            None => self.parts.push(json!({kind: piece})),
        }
    }
}

fn append(so_far: &mut Value, piece: &str) {
    match so_far {
        Value::String(text) => text.push_str(piece),
        absent => *absent = piece.into(),
    }
}

/// Keeps the last value of each key that the reader passes over.
fn collect_unread(value: &Value, unread: &mut Value) {
    let among = |keys: &str, key: &str| keys.split_whitespace().any(|it| it == key);
    crate::manifest::list(value).for_each(|item| collect_unread(item, unread));
    for (key, value) in value.as_object().into_iter().flatten() {
        if among(CONTAINERS, key) {
            collect_unread(value, unread);
        } else if !among(READ, key) && !value.is_null() {
            unread[key] = value.clone();
        }
    }
}
