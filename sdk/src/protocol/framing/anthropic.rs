//! Anthropic Messages output.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value, json, value::RawValue};

use super::{Out, bad_gateway, edited, read, refuse_failure};
use crate::error::Result;
use crate::protocol::failure::reported_in;
use crate::types::{Edit, Format};
use crate::wire::Text;

#[derive(Default)]
pub(super) struct Progress {
    pub closed: bool,
    /// For a chat client: each tool block's index, and which call it is.
    calls: BTreeMap<u64, usize>,
    /// For a translated client: the usage in `message_start`.
    opening_usage: Map<String, Value>,
}

#[derive(Deserialize)]
struct Head<'a> {
    #[serde(borrow, default, rename = "type")]
    kind: Text<'a>,
    index: Option<u64>,
    #[serde(borrow)]
    content_block: Option<Block<'a>>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Block<'a> {
    #[serde(borrow, default, rename = "type")]
    kind: Text<'a>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
}

impl Progress {
    pub fn event(&mut self, name: Option<&str>, json: &str, out: &mut Out) -> Result<()> {
        let head: Head = read("anthropic", json)?;
        match &*head.kind {
            kind if kind == "error" || head.error.is_some() => return Err(reported_in(json)),
            "" => return Err(bad_gateway("the reply is not in the anthropic format: no `type`")),
            "message_stop" => self.closed = true,
            _ => {}
        }
        if *out.client == Format::Anthropic {
            return out.sse(Some(name.unwrap_or(&head.kind)), json);
        }
        // The translators drop a chunk that starts with `event:`.
        match self.edit_for_translator(&head, json, out.client)? {
            Some(edit) => out.sse(None, &edited(json, edit)?),
            None => out.sse(None, json),
        }
    }

    fn edit_for_translator(
        &mut self,
        head: &Head,
        json: &str,
        client: &Format,
    ) -> Result<Option<Edit>> {
        Ok(match (&*head.kind, head.index) {
            ("message_start", _) => {
                let event: Value = read("anthropic", json)?;
                let usage = event["message"]["usage"].as_object();
                self.opening_usage = usage.cloned().unwrap_or_default();
                None
            }
            // The Gemini translator reads usage nowhere else.
            ("message_delta", _) => {
                let event: Value = read("anthropic", json)?;
                let mut usage = self.opening_usage.clone();
                let latest = event["usage"].as_object().into_iter().flatten();
                let latest = latest.filter(|(_, count)| !count.is_null());
                usage.extend(latest.map(|(key, count)| (key.clone(), count.clone())));
                Some(Edit::new().set("usage", usage))
            }
            // The chat translator takes a block's index for the call's, which must count from 0.
            (_, Some(index)) if *client == Format::ChatCompletions => {
                if head.content_block.as_ref().is_some_and(|block| &*block.kind == "tool_use") {
                    self.calls.insert(index, self.calls.len());
                }
                self.calls.get(&index).map(|call| Edit::new().set("index", call))
            }
            _ => None,
        })
    }
}

/// The host translates a whole Messages reply only from the text of its stream.
pub(super) fn transcript(body: Bytes) -> Result<Bytes> {
    #[derive(Deserialize)]
    struct Content<'a> {
        #[serde(borrow)]
        content: Vec<&'a RawValue>,
    }
    if [&b"event:"[..], b"data:"].iter().any(|start| body.trim_ascii_start().starts_with(start)) {
        return Ok(body);
    }
    refuse_failure("anthropic", &body)?;
    let Content { content } = read("anthropic", &body)?;
    let mut message: Map<String, Value> = read("anthropic", &body)?;
    message.insert("content".into(), json!([]));
    let mut take = |key: &str| message.insert(key.into(), Value::Null);
    let stop = json!({"stop_reason": take("stop_reason"), "stop_sequence": take("stop_sequence")});

    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, json) in content.into_iter().enumerate() {
        let (block, deltas) = as_deltas(json.get())?;
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        for delta in deltas {
            events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        }
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.push(json!({"type": "message_delta", "delta": stop, "usage": message.get("usage")}));
    events.push(json!({"type": "message_stop"}));
    Ok(events.iter().map(|event| format!("data: {event}\n\n")).collect::<String>().into())
}

/// A block as it opens, and the deltas that fill it.
fn as_deltas(json: &str) -> Result<(Map<String, Value>, Vec<Value>)> {
    let Block { input, .. } = read("anthropic", json)?;
    let mut block: Map<String, Value> = read("anthropic", json)?;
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
    if let Some(input) = input {
        block.insert("input".into(), json!({}));
        deltas.push(json!({"type": "input_json_delta", "partial_json": input.get()}));
    }
    Ok((block, deltas))
}
