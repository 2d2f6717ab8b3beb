//! Writes events and whole messages.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json, value::RawValue};

use super::Anthropic;
use crate::error::Result;
use crate::protocol::reply::draft::{Block, Call, Draft, Kind};
use crate::protocol::reply::encoder::{Encoder, Signed, Sink};
use crate::protocol::{FinishReason, Issuer};

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event<'a> {
    MessageStart { message: Message<'a> },
    ContentBlockStart { index: usize, content_block: Content<'a> },
    ContentBlockDelta { index: usize, delta: Delta<'a> },
    ContentBlockStop { index: usize },
    MessageDelta { delta: Value, usage: Value },
    MessageStop,
    Ping,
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
    Text { text: Cow<'a, str> },
    Thinking { thinking: Cow<'a, str>, signature: &'a str },
    RedactedThinking { data: &'a str },
    ToolUse { id: &'a str, name: &'a str, input: &'a RawValue },
}

#[derive(Serialize)]
#[serde(tag = "type")]
enum Delta<'a> {
    #[serde(rename = "text_delta")]
    Text { text: Cow<'a, str> },
    #[serde(rename = "thinking_delta")]
    Thinking { thinking: &'a str },
    #[serde(rename = "signature_delta")]
    Signature { signature: &'a str },
    #[serde(rename = "input_json_delta")]
    Input { partial_json: &'a str },
}

impl Encoder for Anthropic {
    fn start(&self, reply: &Draft, sink: &mut Sink) -> Result<()> {
        let message = message(reply, Vec::new(), None);
        sink.send("message_start", &Event::MessageStart { message })
    }

    fn open(&self, _: &Draft, block: &Block, sink: &mut Sink) -> Result<()> {
        let content_block = content(block, "".into(), "", serde_json::from_str("{}")?);
        let event = Event::ContentBlockStart { index: block.index, content_block };
        sink.send("content_block_start", &event)
    }

    fn delta(&self, _: &Draft, block: &Block, piece: &str, sink: &mut Sink) -> Result<()> {
        let delta = match block.kind {
            Kind::Reasoning => Delta::Thinking { thinking: piece },
            Kind::Call(_) => Delta::Input { partial_json: piece },
            _ => Delta::Text { text: as_text(block, piece) },
        };
        send_delta(block, delta, sink)
    }

    fn close(&self, _: &Draft, block: &Block, sink: &mut Sink) -> Result<()> {
        if let (Kind::Reasoning, Some(signature)) = (&block.kind, &block.signature) {
            send_delta(block, Delta::Signature { signature }, sink)?;
        }
        sink.send("content_block_stop", &Event::ContentBlockStop { index: block.index })
    }

    fn keep_alive(&self, _: &Draft, sink: &mut Sink) -> Result<()> {
        sink.send("ping", &Event::Ping)
    }

    fn end(&self, reply: &Draft, sink: &mut Sink) -> Result<()> {
        let delta = json!({"stop_reason": stop_reason(reply), "stop_sequence": null});
        sink.send("message_delta", &Event::MessageDelta { delta, usage: usage(reply) })?;
        sink.send("message_stop", &Event::MessageStop)
    }

    fn whole(&self, reply: &Draft) -> Result<Vec<u8>> {
        let mut blocks = Vec::new();
        for block in &reply.blocks {
            let input =
                block.call().map_or(Ok(Some(RawValue::NULL)), |_| reply.arguments(block))?;
            let signature = block.signature.as_deref().unwrap_or("");
            let text = as_text(block, &block.content);
            blocks.extend(input.map(|input| content(block, text, signature, input)));
        }
        Ok(serde_json::to_vec(&message(reply, blocks, Some(stop_reason(reply))))?)
    }

    fn signatures(&self) -> (Issuer, Signed) {
        (Issuer::Anthropic, Signed::Reasoning)
    }
}

fn send_delta(block: &Block, delta: Delta, sink: &mut Sink) -> Result<()> {
    sink.send("content_block_delta", &Event::ContentBlockDelta { index: block.index, delta })
}

fn message<'a>(
    reply: &'a Draft,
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

/// A reply has no block for an image, so it becomes Markdown.
fn as_text<'a>(block: &Block, text: &'a str) -> Cow<'a, str> {
    match &block.kind {
        Kind::Image { media_type, .. } => {
            format!("![image]({})", block.data_url(media_type)).into()
        }
        _ => text.into(),
    }
}

fn content<'a>(
    block: &'a Block,
    text: Cow<'a, str>,
    signature: &'a str,
    input: &'a RawValue,
) -> Content<'a> {
    match &block.kind {
        Kind::Text | Kind::Refusal | Kind::Summary | Kind::Image { .. } => Content::Text { text },
        Kind::Reasoning => Content::Thinking { thinking: text, signature },
        Kind::Redacted => {
            Content::RedactedThinking { data: block.signature.as_deref().unwrap_or("") }
        }
        Kind::Call(Call { id, name, .. }) => Content::ToolUse { id, name, input },
    }
}

fn stop_reason(reply: &Draft) -> &'static str {
    match reply.reason_with_refusal() {
        FinishReason::Stop if reply.calls > 0 => "tool_use",
        FinishReason::Stop => "end_turn",
        FinishReason::Length => "max_tokens",
        FinishReason::ContentFilter => "refusal",
    }
}

/// The protocol requires counts, and keeps the cache apart from the input.
fn usage(reply: &Draft) -> Value {
    let usage = reply.usage.unwrap_or_default();
    let mut counts = json!({
        "input_tokens": usage.input() - usage.cached() - usage.cache_writes(),
        "cache_read_input_tokens": usage.cached(),
        "cache_creation_input_tokens": usage.cache_writes(),
        "output_tokens": usage.output(),
    });
    if usage.reasoning() > 0 {
        counts["output_tokens_details"]["thinking_tokens"] = usage.reasoning().into();
    }
    counts
}
