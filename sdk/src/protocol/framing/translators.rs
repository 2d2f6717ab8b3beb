//! The host's stream translators. Each wants its own framing, and some lose parts of a valid stream.
//! Every workaround here is harmless on a host that no longer needs it.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{Emit, edited};
use crate::error::Result;
use crate::protocol::reply::literal::{Literal, shapes};
use crate::protocol::sse;
use crate::types::{Edit, Format};

/// Named after the format that it reads.
pub(super) enum Translator {
    /// One that needs no more than `data:` lines. They drop a chunk that starts with `event:`.
    Plain,
    /// A plugin's translator, which gets the events as they are.
    Responses,
    ChatToGemini,
    CodexToGemini {
        /// The `response.created` event.
        created: String,
        has_called: bool,
    },
    Anthropic {
        /// For a chat client: each tool block's index, and which call it is.
        calls: Option<BTreeMap<u64, usize>>,
        /// The usage in `message_start`.
        opening_usage: Map<String, Value>,
    },
    Gemini {
        to_anthropic: bool,
    },
}

shapes! {
    struct Head<'a> {
        index: Literal<'a>,
        content_block: Option<Typed<'a>>,
    }

    struct Typed<'a> {
        #[serde(rename = "type")]
        kind: Literal<'a>,
    }
}

impl Translator {
    pub fn between(output: &Format, client: Format) -> Option<Self> {
        Some(match (output, client) {
            (output, client) if *output == client => return None,
            (Format::Custom(_), _) => return None,
            (Format::Responses, _) => Self::Responses,
            (Format::ChatCompletions, Format::Gemini) => Self::ChatToGemini,
            (Format::Codex, Format::Gemini) => {
                Self::CodexToGemini { created: String::new(), has_called: false }
            }
            (Format::ChatCompletions | Format::Codex, _) => Self::Plain,
            (Format::Anthropic, client) => Self::Anthropic {
                calls: (client == Format::ChatCompletions).then(BTreeMap::new),
                opening_usage: Map::new(),
            },
            (Format::Gemini, client) => Self::Gemini { to_anthropic: client == Format::Anthropic },
        })
    }

    pub fn event(&mut self, name: &str, json: &str, emit: Emit) -> Result<()> {
        match self {
            Self::Plain => line("", json, emit),
            Self::Responses => line(name, json, emit),
            Self::ChatToGemini => one_thing_a_chunk(&json.parse()?, emit),
            Self::CodexToGemini { created, has_called } => {
                if name == "response.created" {
                    json.clone_into(created);
                } else if name == "response.output_item.done"
                    && json.parse::<Value>()?["item"]["type"] == "function_call"
                    && std::mem::replace(has_called, true)
                    && !created.is_empty()
                {
                    // It holds a call back until its next output, and a second call overwrites it.
                    // Repeating the opening event makes an output that says nothing.
                    line("", created, emit)?;
                }
                line("", json, emit)
            }
            Self::Anthropic { calls, opening_usage } => {
                match messages_edit(name, json, calls, opening_usage)? {
                    Some(edit) => line("", &edited(json, edit)?, emit),
                    None => line("", json, emit),
                }
            }
            Self::Gemini { .. } if json.contains(r#"Reason""#) => {
                emit(edited(json, gemini_ending(&json.parse()?))?.as_bytes())
            }
            Self::Gemini { .. } => emit(json.as_bytes()),
        }
    }

    pub fn finish(&self, emit: Emit) -> Result<()> {
        match self {
            // It sends `message_stop` on nothing else.
            Self::Gemini { to_anthropic: true } => emit(b"[DONE]"),
            _ => Ok(()),
        }
    }
}

fn line(name: &str, json: &str, emit: Emit) -> Result<()> {
    let mut chunk = Vec::with_capacity(name.len() + json.len() + 16);
    sse::write(&mut chunk, name, json);
    emit(&chunk)
}

/// The Gemini translator reads only the first of text, tool calls, finish reason and usage in a
/// chunk, and takes a `null` finish reason for the end.
fn one_thing_a_chunk(chunk: &Value, emit: Emit) -> Result<()> {
    let mut send = |choices: Value, usage: Option<&Value>| {
        let mut part = json!({"model": chunk["model"], "choices": choices});
        if let Some(usage) = usage {
            part["usage"] = usage.clone();
        }
        line("", &part.to_string(), emit)
    };
    for choice in chunk["choices"].as_array().into_iter().flatten() {
        for key in ["reasoning_content", "content", "tool_calls"] {
            let value = &choice["delta"][key];
            if !value.is_null() && value != "" {
                send(json!([{"index": choice["index"], "delta": {key: value}}]), None)?;
            }
        }
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            send(json!([{"index": choice["index"], "delta": {}, "finish_reason": reason}]), None)?;
        }
    }
    match &chunk["usage"] {
        Value::Null => Ok(()),
        usage => send(json!([]), Some(usage)),
    }
}

fn messages_edit(
    name: &str,
    json: &str,
    calls: &mut Option<BTreeMap<u64, usize>>,
    opening_usage: &mut Map<String, Value>,
) -> Result<Option<Edit>> {
    Ok(match (name, calls) {
        ("message_start", _) => {
            let event: Value = json.parse()?;
            *opening_usage = event["message"]["usage"].as_object().cloned().unwrap_or_default();
            None
        }
        // The Gemini translator reads usage nowhere else.
        ("message_delta", _) => {
            let event: Value = json.parse()?;
            let mut usage = opening_usage.clone();
            let latest = event["usage"].as_object().into_iter().flatten();
            let latest = latest.filter(|(_, count)| !count.is_null());
            usage.extend(latest.map(|(key, count)| (key.clone(), count.clone())));
            Some(Edit::new().set("usage", usage))
        }
        // The chat translator takes a block's index for the call's, which must count from 0.
        (_, Some(calls)) => {
            let Head { index, content_block } = serde_json::from_str(json)?;
            let Some(index) = index.number() else { return Ok(None) };
            if content_block.is_some_and(|block| block.kind.text() == "tool_use") {
                calls.insert(index, calls.len());
            }
            calls.get(&index).map(|call| Edit::new().set("index", call))
        }
        _ => None,
    })
}

/// The translators end a reply only on a finish reason that comes with usage.
fn gemini_ending(chunk: &Value) -> Edit {
    let mut candidates = chunk["candidates"].as_array().into_iter().flatten();
    let finishes =
        candidates.any(|one| one["finishReason"].as_str().is_some_and(|it| !it.is_empty()));
    let is_blocked = !chunk["promptFeedback"]["blockReason"].is_null();
    let mut edit = Edit::new();
    if is_blocked && !finishes {
        let content = json!({"role": "model", "parts": [{"text": ""}]});
        edit = edit.set("candidates", json!([{"content": content, "finishReason": "SAFETY"}]));
    }
    if (is_blocked || finishes) && chunk["usageMetadata"].is_null() {
        edit = edit.set("usageMetadata", json!({}));
    }
    edit
}
