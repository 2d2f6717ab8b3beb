//! Chat-completions output.

use std::collections::BTreeMap;

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::{Out, edited, read};
use crate::error::Result;
use crate::protocol::failure::reported_in;
use crate::types::{Edit, Format};
use crate::wire::Text;

#[derive(Default)]
pub(super) struct Progress {
    /// Whether each choice has had its finish reason.
    finished: BTreeMap<u64, bool>,
    /// The first chunk, whose id and model a closing chunk repeats.
    first: Option<String>,
}

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<IgnoredAny>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    index: Option<u64>,
    #[serde(borrow, default)]
    finish_reason: Text<'a>,
}

impl Progress {
    pub fn is_closed(&self) -> bool {
        !self.finished.is_empty() && self.finished.values().all(|&finished| finished)
    }

    pub fn event(&mut self, json: &str, out: &mut Out) -> Result<()> {
        let chunk: Chunk = read("chat-completions", json)?;
        if chunk.error.is_some() {
            return Err(reported_in(json));
        }
        self.first.get_or_insert_with(|| json.into());
        let mut finishes = false;
        for choice in chunk.choices.iter().flatten() {
            let finished = !choice.finish_reason.is_empty();
            *self.finished.entry(choice.index.unwrap_or(0)).or_default() |= finished;
            finishes |= finished;
        }
        match out.client {
            Format::ChatCompletions => out.bare(json),
            Format::Gemini if finishes || chunk.usage.is_some() || !is_plain_text(json) => {
                one_thing_a_chunk(read("chat-completions", json)?, out)
            }
            _ => out.sse(None, json),
        }
    }

    /// Some upstreams end with `[DONE]` alone, but translators and rewriters wait for a finish reason.
    pub fn done(&mut self, out: &mut Out) -> Result<()> {
        for (index, finished) in &mut self.finished {
            if let (false, Some(first)) = (std::mem::replace(finished, true), &self.first) {
                let choice = json!({"index": index, "delta": {}, "finish_reason": "stop"});
                let closing = edited(first, Edit::new().set("choices", [choice]).remove("usage"))?;
                match out.client {
                    Format::ChatCompletions => out.bare(&closing)?,
                    _ => out.sse(None, &closing)?,
                }
            }
        }
        Ok(())
    }
}

/// Whether the chunk has text and no tool call, as nearly all have.
fn is_plain_text(json: &str) -> bool {
    #[derive(Deserialize)]
    struct Chunk<'a> {
        #[serde(borrow)]
        choices: [Choice<'a>; 1],
    }
    #[derive(Deserialize)]
    struct Choice<'a> {
        #[serde(borrow)]
        delta: Delta<'a>,
    }
    #[derive(Deserialize)]
    struct Delta<'a> {
        #[serde(borrow)]
        content: Text<'a>,
        tool_calls: Option<IgnoredAny>,
    }
    serde_json::from_str(json).is_ok_and(|Chunk { choices: [Choice { delta }] }| {
        !delta.content.is_empty() && delta.tool_calls.is_none()
    })
}

/// The Gemini translator reads only the first of text, tool calls, finish reason and usage in a
/// chunk, and takes a `null` finish reason for the end.
fn one_thing_a_chunk(chunk: Value, out: &mut Out) -> Result<()> {
    let mut send = |choices: Value, usage: Option<&Value>| {
        let mut part = json!({"model": chunk["model"], "choices": choices});
        if let Some(usage) = usage {
            part["usage"] = usage.clone();
        }
        out.sse(None, &part.to_string())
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
