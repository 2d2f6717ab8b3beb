//! Anthropic Messages.

use serde::Serialize;
use serde_json::{Value, json, value::RawValue};

use super::{Block, Encoder, FinishReason, Kind, Reply, Sink};
use crate::error::Result;

pub(super) struct Anthropic;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event<'a> {
    MessageStart { message: Message<'a> },
    ContentBlockStart { index: usize, content_block: Content<'a> },
    ContentBlockDelta { index: usize, delta: Delta<'a> },
    ContentBlockStop { index: usize },
    MessageDelta { delta: Value, usage: Value },
    MessageStop,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "message")]
struct Message<'a> {
    id: String,
    role: &'static str,
    model: &'a str,
    content: Vec<Content<'a>>,
    stop_reason: Option<&'static str>,
    stop_sequence: (),
    usage: Value,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Content<'a> {
    Text { text: &'a str },
    Thinking { thinking: &'a str, signature: &'static str },
    ToolUse { id: &'a str, name: &'a str, input: &'a RawValue },
}

#[derive(Serialize)]
#[serde(tag = "type")]
enum Delta<'a> {
    #[serde(rename = "text_delta")]
    Text { text: &'a str },
    #[serde(rename = "thinking_delta")]
    Thinking { thinking: &'a str },
    #[serde(rename = "input_json_delta")]
    Input { partial_json: &'a str },
}

impl Encoder for Anthropic {
    fn start(&self, reply: &Reply, sink: &mut Sink) -> Result<()> {
        sink.send(&Event::MessageStart { message: message(reply, Vec::new(), None) })
    }

    fn open(&self, _: &Reply, block: &Block, sink: &mut Sink) -> Result<()> {
        let content_block = content(block, serde_json::from_str("{}")?);
        sink.send(&Event::ContentBlockStart { index: block.index, content_block })
    }

    fn delta(&self, _: &Reply, block: &Block, piece: &str, sink: &mut Sink) -> Result<()> {
        let delta = match block.kind {
            Kind::Text => Delta::Text { text: piece },
            Kind::Reasoning => Delta::Thinking { thinking: piece },
            Kind::Call { .. } => Delta::Input { partial_json: piece },
        };
        sink.send(&Event::ContentBlockDelta { index: block.index, delta })
    }

    fn close(&self, _: &Reply, block: &Block, sink: &mut Sink) -> Result<()> {
        sink.send(&Event::ContentBlockStop { index: block.index })
    }

    fn end(&self, reply: &Reply, sink: &mut Sink) -> Result<()> {
        let delta = json!({"stop_reason": stop_reason(reply), "stop_sequence": null});
        sink.send(&Event::MessageDelta { delta, usage: usage(reply) })?;
        sink.send(&Event::MessageStop)
    }

    fn whole(&self, reply: &Reply) -> Result<Vec<u8>> {
        let mut blocks = Vec::new();
        for block in &reply.blocks {
            let input =
                if block.is_call() { reply.arguments(block)? } else { Some(RawValue::NULL) };
            blocks.extend(input.map(|input| content(block, input)));
        }
        Ok(serde_json::to_vec(&message(reply, blocks, Some(stop_reason(reply))))?)
    }
}

fn message<'a>(
    reply: &'a Reply,
    content: Vec<Content<'a>>,
    stop_reason: Option<&'static str>,
) -> Message<'a> {
    Message {
        id: format!("msg_{}", reply.id),
        role: "assistant",
        model: &reply.model,
        content,
        stop_reason,
        stop_sequence: (),
        usage: usage(reply),
    }
}

fn content<'a>(block: &'a Block, input: &'a RawValue) -> Content<'a> {
    match &block.kind {
        Kind::Text => Content::Text { text: &block.content },
        Kind::Reasoning => Content::Thinking { thinking: &block.content, signature: "" },
        Kind::Call { id, name, .. } => Content::ToolUse { id, name, input },
    }
}

fn stop_reason(reply: &Reply) -> &'static str {
    match reply.reason {
        FinishReason::Stop if reply.calls > 0 => "tool_use",
        FinishReason::Stop => "end_turn",
        FinishReason::Length => "max_tokens",
        FinishReason::ContentFilter => "refusal",
    }
}

/// The protocol requires counts, and keeps cached tokens apart from the input.
fn usage(reply: &Reply) -> Value {
    let usage = reply.usage.unwrap_or_default();
    json!({
        "input_tokens": usage.input - usage.cached,
        "cache_read_input_tokens": usage.cached,
        "output_tokens": usage.output,
    })
}
