//! Writes chunks and whole completions.

use serde::Serialize;
use serde_json::{Value, json};

use super::{Chat, finish_reason};
use crate::error::Result;
use crate::protocol::reply::draft::{Block, Call, Draft, Kind};
use crate::protocol::reply::encoder::{Encoder, Signed, Sink};
use crate::protocol::{ClientTools, Issuer, ToolKind, Usage};

#[derive(Serialize)]
struct Chunk<'a> {
    id: std::fmt::Arguments<'a>,
    object: &'static str,
    created: u64,
    model: &'a str,
    choices: [Choice<'a>; 1],
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<Value>,
}

#[derive(Serialize)]
struct Choice<'a> {
    index: u8,
    delta: Delta<'a>,
    finish_reason: Option<&'static str>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Delta<'a> {
    Role(&'static str),
    Content(&'a str),
    ReasoningContent(&'a str),
    Refusal(&'a str),
    Images([Value; 1]),
    ToolCalls([CallPiece<'a>; 1]),
    #[serde(untagged)]
    End {},
}

#[derive(Serialize)]
#[serde(untagged)]
enum CallPiece<'a> {
    Start(Value),
    More { index: usize, function: Function<'a> },
}

#[derive(Serialize)]
struct Function<'a> {
    arguments: &'a str,
}

impl Encoder for Chat {
    fn start(&self, reply: &Draft, sink: &mut Sink) -> Result<()> {
        send(reply, Delta::Role("assistant"), sink)
    }

    fn open(&self, reply: &Draft, block: &Block, sink: &mut Sink) -> Result<()> {
        match block.call().filter(|call| call.tool != ToolKind::Custom) {
            Some(call) => send_call(reply, block, call, "", sink),
            None => Ok(()),
        }
    }

    fn delta(&self, reply: &Draft, block: &Block, piece: &str, sink: &mut Sink) -> Result<()> {
        let delta = match &block.kind {
            Kind::Text | Kind::Summary => Delta::Content(piece),
            Kind::Reasoning | Kind::Redacted => Delta::ReasoningContent(piece),
            Kind::Refusal => Delta::Refusal(piece),
            Kind::Image { media_type, number } => {
                let mut image = image(block, media_type);
                // The official client merges the entries of a list by their index.
                image["index"] = (*number).into();
                Delta::Images([image])
            }
            Kind::Call(Call { tool: ToolKind::Custom, .. }) => return Ok(()),
            Kind::Call(call) => {
                let function = Function { arguments: piece };
                Delta::ToolCalls([CallPiece::More { index: call.number, function }])
            }
        };
        send(reply, delta, sink)
    }

    fn close(&self, reply: &Draft, block: &Block, sink: &mut Sink) -> Result<()> {
        match block.call().filter(|call| call.tool == ToolKind::Custom) {
            Some(call) => send_call(reply, block, call, &block.content, sink),
            None => Ok(()),
        }
    }

    fn keep_alive(&self, reply: &Draft, sink: &mut Sink) -> Result<()> {
        send(reply, Delta::Content(""), sink)
    }

    fn end(&self, reply: &Draft, sink: &mut Sink) -> Result<()> {
        send(reply, Delta::End {}, sink)
    }

    fn whole(&self, reply: &Draft) -> Result<Vec<u8>> {
        let [mut text, mut reasoning, mut refusal] = [const { String::new() }; 3];
        let (mut calls, mut images) = (Vec::new(), Vec::new());
        for block in &reply.blocks {
            match &block.kind {
                Kind::Text | Kind::Summary => text.push_str(&block.content),
                Kind::Reasoning | Kind::Redacted => reasoning.push_str(&block.content),
                Kind::Refusal => refusal.push_str(&block.content),
                Kind::Image { media_type, .. } => images.push(image(block, media_type)),
                Kind::Call(call) => calls.push(tool_call(block, call, &block.content)),
            }
        }
        let mut completion = json!({
            "id": format!("chatcmpl-{}", reply.id),
            "object": "chat.completion",
            "created": reply.created,
            "model": reply.model,
            "choices": [{"index": 0, "finish_reason": finish_reason(reply.reason, reply.calls > 0)}],
        });
        let message = &mut completion["choices"][0]["message"];
        message["role"] = "assistant".into();
        let has_content = !text.is_empty() || calls.is_empty() && refusal.is_empty();
        message["content"] = has_content.then_some(text).into();
        for (key, text) in [("reasoning_content", reasoning), ("refusal", refusal)] {
            if !text.is_empty() {
                message[key] = text.into();
            }
        }
        for (key, list) in [("tool_calls", calls), ("images", images)] {
            if !list.is_empty() {
                message[key] = Value::Array(list);
            }
        }
        if let Some(counts) = reply.usage {
            completion["usage"] = usage(counts);
        }
        Ok(serde_json::to_vec(&completion)?)
    }

    fn signatures(&self) -> (Issuer, Signed) {
        (Issuer::Chat, Signed::NextCall)
    }
}

fn send(reply: &Draft, delta: Delta, sink: &mut Sink) -> Result<()> {
    let is_last = matches!(delta, Delta::End {});
    let finish_reason = is_last.then(|| finish_reason(reply.reason, reply.calls > 0));
    sink.send(
        "",
        &Chunk {
            id: format_args!("chatcmpl-{}", reply.id),
            object: "chat.completion.chunk",
            created: reply.created,
            model: &reply.model,
            choices: [Choice { index: 0, delta, finish_reason }],
            // In a chunk of its own it would have no choice, which breaks clients that did not ask.
            usage: reply.usage.filter(|_| is_last).map(usage),
        },
    )
}

fn send_call(reply: &Draft, block: &Block, call: &Call, json: &str, sink: &mut Sink) -> Result<()> {
    let mut piece = tool_call(block, call, json);
    piece["index"] = call.number.into();
    send(reply, Delta::ToolCalls([CallPiece::Start(piece)]), sink)
}

fn tool_call(block: &Block, Call { id, name, tool, .. }: &Call, arguments: &str) -> Value {
    let (kind, key, input) = match tool {
        ToolKind::Custom => ("custom", "input", ClientTools::custom_input(arguments)),
        _ => ("function", "arguments", arguments.into()),
    };
    let mut call = json!({"id": id, "type": kind, kind: {"name": name, key: input}});
    if let Some(signature) = &block.signature {
        call["extra_content"]["google"]["thought_signature"] = signature.as_str().into();
    }
    call
}

fn image(block: &Block, media_type: &str) -> Value {
    json!({"type": "image_url", "image_url": {"url": block.data_url(media_type)}})
}

fn usage(usage: Usage) -> Value {
    json!({
        "prompt_tokens": usage.input(),
        "completion_tokens": usage.output(),
        "total_tokens": usage.total(),
        "prompt_tokens_details":
            {"cached_tokens": usage.cached(), "cache_write_tokens": usage.cache_writes()},
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning()},
    })
}
