//! Writes events and whole responses.

use serde::Serialize;
use serde_json::{Value, json};

use super::Responses;
use super::items::{finished, in_progress, item, item_id, part, status};
use crate::error::Result;
use crate::protocol::reply::draft::{Block, Call, Draft, Kind};
use crate::protocol::reply::encoder::{Encoder, Signed, Sink};
use crate::protocol::{ClientTools, Issuer, ToolKind};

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
    fn start(&self, reply: &Draft, sink: &mut Sink) -> Result<()> {
        send("created", json!({"response": in_progress(reply)}), sink)?;
        self.keep_alive(reply, sink)
    }

    fn open(&self, reply: &Draft, block: &Block, sink: &mut Sink) -> Result<()> {
        let item = item(reply, block, false);
        send("output_item.added", json!({"output_index": block.index, "item": item}), sink)?;
        let kind = match block.kind {
            Kind::Text | Kind::Refusal => "content_part.added",
            // A block that is signed as it opens has no text, or has waited and has all of it.
            Kind::Reasoning if block.signature.is_none() || !block.content.is_empty() => {
                "reasoning_summary_part.added"
            }
            _ => return Ok(()),
        };
        send(kind, about(reply, block, json!({"part": part(block, "")})), sink)
    }

    fn delta(&self, reply: &Draft, block: &Block, piece: &str, sink: &mut Sink) -> Result<()> {
        let kind = match block.kind {
            Kind::Text => "response.output_text.delta",
            Kind::Refusal => "response.refusal.delta",
            Kind::Reasoning => "response.reasoning_summary_text.delta",
            Kind::Call(Call { tool: ToolKind::Function, .. }) => {
                "response.function_call_arguments.delta"
            }
            _ => return Ok(()),
        };
        send_delta(kind, reply, block, piece, sink)
    }

    fn close(&self, reply: &Draft, block: &Block, sink: &mut Sink) -> Result<()> {
        let content = block.content.as_str();
        let done = |kind, fields, sink: &mut Sink| send(kind, about(reply, block, fields), sink);
        let part = || json!({"part": part(block, content)});
        match &block.kind {
            Kind::Text => {
                done("output_text.done", json!({"text": content, "logprobs": []}), sink)?;
                done("content_part.done", part(), sink)?;
            }
            Kind::Refusal => {
                done("refusal.done", json!({"refusal": content}), sink)?;
                done("content_part.done", part(), sink)?;
            }
            Kind::Reasoning if !content.is_empty() => {
                done("reasoning_summary_text.done", json!({"text": content}), sink)?;
                done("reasoning_summary_part.done", part(), sink)?;
            }
            Kind::Call(Call { name, tool: ToolKind::Function, .. }) => {
                let fields = json!({"name": name, "arguments": content});
                done("function_call_arguments.done", fields, sink)?;
            }
            Kind::Call(Call { tool: ToolKind::Custom, .. }) => {
                let input = ClientTools::custom_input(content);
                send_delta("response.custom_tool_call_input.delta", reply, block, &input, sink)?;
                done("custom_tool_call_input.done", json!({"input": input}), sink)?;
            }
            _ => {}
        }
        let item = item(reply, block, true);
        send("output_item.done", json!({"output_index": block.index, "item": item}), sink)
    }

    fn keep_alive(&self, reply: &Draft, sink: &mut Sink) -> Result<()> {
        send("in_progress", json!({"response": in_progress(reply)}), sink)
    }

    fn end(&self, reply: &Draft, sink: &mut Sink) -> Result<()> {
        send(status(reply), json!({"response": finished(reply)}), sink)
    }

    fn whole(&self, reply: &Draft) -> Result<Vec<u8>> {
        Ok(serde_json::to_vec(&finished(reply))?)
    }

    fn signatures(&self) -> (Issuer, Signed) {
        (Issuer::Responses, Signed::Reasoning)
    }

    fn repeats_text(&self) -> bool {
        true
    }
}

fn send(kind: &str, mut event: Value, sink: &mut Sink) -> Result<()> {
    let kind = format!("response.{kind}");
    event["type"] = kind.as_str().into();
    event["sequence_number"] = sink.sent.into();
    sink.send(&kind, &event)
}

fn send_delta(
    kind: &'static str,
    reply: &Draft,
    block: &Block,
    delta: &str,
    sink: &mut Sink,
) -> Result<()> {
    sink.send(
        kind,
        &Delta {
            kind,
            sequence_number: sink.sent,
            item_id: &item_id(reply, block),
            output_index: block.index,
            content_index: matches!(block.kind, Kind::Text | Kind::Refusal).then_some(0),
            summary_index: (block.kind == Kind::Reasoning).then_some(0),
            delta,
            logprobs: (block.kind == Kind::Text).then_some([]),
        },
    )
}

/// Adds which item and part an event is about.
fn about(reply: &Draft, block: &Block, mut event: Value) -> Value {
    event["item_id"] = item_id(reply, block).into();
    event["output_index"] = block.index.into();
    match block.kind {
        Kind::Text | Kind::Refusal => event["content_index"] = 0.into(),
        Kind::Reasoning => event["summary_index"] = 0.into(),
        _ => {}
    }
    event
}
