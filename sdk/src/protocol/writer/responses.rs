//! OpenAI Responses. Codex has the same events.

use serde::Serialize;
use serde_json::{Value, json};

use super::{Block, Encoder, FinishReason, Kind, Reply, Sink};
use crate::error::Result;

pub(super) struct Responses;

#[derive(Serialize)]
struct Delta<'a> {
    #[serde(rename = "type")]
    kind: &'static str,
    sequence_number: u64,
    item_id: &'a str,
    output_index: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    content_index: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    summary_index: Option<u8>,
    delta: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    logprobs: Option<[u8; 0]>,
}

impl Encoder for Responses {
    fn start(&self, reply: &Reply, sink: &mut Sink) -> Result<()> {
        let event = json!({"response": response(reply)});
        send("created", event.clone(), sink)?;
        send("in_progress", event, sink)
    }

    fn open(&self, reply: &Reply, block: &Block, sink: &mut Sink) -> Result<()> {
        let item = item(reply, block, None);
        send("output_item.added", json!({"output_index": block.index, "item": item}), sink)?;
        let kind = match block.kind {
            Kind::Text => "content_part.added",
            Kind::Reasoning => "reasoning_summary_part.added",
            Kind::Call { .. } => return Ok(()),
        };
        send(kind, about(reply, block, json!({"part": part(block)})), sink)
    }

    fn delta(&self, reply: &Reply, block: &Block, piece: &str, sink: &mut Sink) -> Result<()> {
        let is_text = block.kind == Kind::Text;
        sink.send(&Delta {
            kind: match block.kind {
                Kind::Text => "response.output_text.delta",
                Kind::Reasoning => "response.reasoning_summary_text.delta",
                Kind::Call { .. } => "response.function_call_arguments.delta",
            },
            sequence_number: sink.sent,
            item_id: &item_id(reply, block),
            output_index: block.index,
            content_index: is_text.then_some(0),
            summary_index: (block.kind == Kind::Reasoning).then_some(0),
            delta: piece,
            logprobs: is_text.then_some([]),
        })
    }

    fn close(&self, reply: &Reply, block: &Block, sink: &mut Sink) -> Result<()> {
        let mut done = |kind, fields| send(kind, about(reply, block, fields), sink);
        let content = &block.content;
        match &block.kind {
            Kind::Text => {
                done("output_text.done", json!({"text": content, "logprobs": []}))?;
                done("content_part.done", json!({"part": part(block)}))?;
            }
            Kind::Reasoning => {
                done("reasoning_summary_text.done", json!({"text": content}))?;
                done("reasoning_summary_part.done", json!({"part": part(block)}))?;
            }
            Kind::Call { name, .. } => {
                done("function_call_arguments.done", json!({"name": name, "arguments": content}))?;
            }
        }
        let item = item(reply, block, Some(part(block)));
        send("output_item.done", json!({"output_index": block.index, "item": item}), sink)
    }

    fn end(&self, reply: &Reply, sink: &mut Sink) -> Result<()> {
        send(status(reply), json!({"response": finished(reply)}), sink)
    }

    fn whole(&self, reply: &Reply) -> Result<Vec<u8>> {
        Ok(serde_json::to_vec(&finished(reply))?)
    }

    fn repeats_text(&self) -> bool {
        true
    }
}

fn send(kind: &str, mut event: Value, sink: &mut Sink) -> Result<()> {
    event["type"] = format!("response.{kind}").into();
    event["sequence_number"] = sink.sent.into();
    sink.send(&event)
}

/// Adds which item and part an event is about.
fn about(reply: &Reply, block: &Block, mut event: Value) -> Value {
    event["item_id"] = item_id(reply, block).into();
    event["output_index"] = block.index.into();
    match block.kind {
        Kind::Text => event["content_index"] = 0.into(),
        Kind::Reasoning => event["summary_index"] = 0.into(),
        Kind::Call { .. } => {}
    }
    event
}

fn item_id(reply: &Reply, block: &Block) -> String {
    let prefix = match block.kind {
        Kind::Text => "msg",
        Kind::Reasoning => "rs",
        Kind::Call { .. } => "fc",
    };
    format!("{prefix}_{}_{}", reply.id, block.index)
}

fn part(block: &Block) -> Value {
    match block.kind {
        Kind::Text => json!({"type": "output_text", "text": block.content, "annotations": []}),
        Kind::Reasoning => json!({"type": "summary_text", "text": block.content}),
        Kind::Call { .. } => Value::Null,
    }
}

/// An item has its part once it is done.
fn item(reply: &Reply, block: &Block, part: Option<Value>) -> Value {
    let status = match part {
        None => "in_progress",
        Some(_) if block.index + 1 == reply.blocks.len() => status(reply),
        Some(_) => "completed",
    };
    let parts = part.as_slice();
    let mut item = match &block.kind {
        Kind::Text => json!({"type": "message", "role": "assistant", "content": parts}),
        Kind::Reasoning => json!({"type": "reasoning", "summary": parts}),
        Kind::Call { id, name, .. } => {
            json!({"type": "function_call", "call_id": id, "name": name, "arguments": block.content})
        }
    };
    item["id"] = item_id(reply, block).into();
    item["status"] = status.into();
    item
}

fn status(reply: &Reply) -> &'static str {
    if reply.reason == FinishReason::Stop { "completed" } else { "incomplete" }
}

fn response(reply: &Reply) -> Value {
    json!({
        "id": format!("resp_{}", reply.id),
        "object": "response",
        "created_at": reply.created,
        "model": reply.model,
        "status": "in_progress",
        "error": null,
        "incomplete_details": null,
        "output": [],
        "parallel_tool_calls": true,
        "tool_choice": "auto",
        "tools": [],
    })
}

fn finished(reply: &Reply) -> Value {
    let mut response = response(reply);
    response["status"] = status(reply).into();
    response["incomplete_details"] = match reply.reason {
        FinishReason::Stop => Value::Null,
        FinishReason::Length => json!({"reason": "max_output_tokens"}),
        FinishReason::ContentFilter => json!({"reason": "content_filter"}),
    };
    response["output"] =
        reply.blocks.iter().map(|block| item(reply, block, Some(part(block)))).collect();
    if let Some(usage) = reply.usage {
        response["usage"] = json!({
            "input_tokens": usage.input,
            "input_tokens_details": {"cached_tokens": usage.cached},
            "output_tokens": usage.output,
            "output_tokens_details": {"reasoning_tokens": usage.reasoning},
            "total_tokens": usage.total(),
        });
    }
    response
}
