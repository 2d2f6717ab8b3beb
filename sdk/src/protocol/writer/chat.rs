//! Chat Completions.

use serde::Serialize;
use serde_json::{Value, json};

use super::{Block, Encoder, FinishReason, Kind, Reply, Sink, Usage};
use crate::error::Result;

pub(super) struct Chat;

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
    ToolCalls([Call<'a>; 1]),
    #[serde(untagged)]
    End {},
}

#[derive(Serialize)]
#[serde(untagged)]
enum Call<'a> {
    Start(Value),
    More { index: usize, function: Function<'a> },
}

#[derive(Serialize)]
struct Function<'a> {
    arguments: &'a str,
}

impl Encoder for Chat {
    fn start(&self, reply: &Reply, sink: &mut Sink) -> Result<()> {
        send(reply, Delta::Role("assistant"), sink)
    }

    fn open(&self, reply: &Reply, block: &Block, sink: &mut Sink) -> Result<()> {
        let Kind::Call { id, name, number } = &block.kind else { return Ok(()) };
        let mut call = call(id, name, "");
        call["index"] = (*number).into();
        send(reply, Delta::ToolCalls([Call::Start(call)]), sink)
    }

    fn delta(&self, reply: &Reply, block: &Block, piece: &str, sink: &mut Sink) -> Result<()> {
        let delta = match block.kind {
            Kind::Text => Delta::Content(piece),
            Kind::Reasoning => Delta::ReasoningContent(piece),
            Kind::Call { number: index, .. } => {
                Delta::ToolCalls([Call::More { index, function: Function { arguments: piece } }])
            }
        };
        send(reply, delta, sink)
    }

    fn close(&self, _: &Reply, _: &Block, _: &mut Sink) -> Result<()> {
        Ok(())
    }

    fn end(&self, reply: &Reply, sink: &mut Sink) -> Result<()> {
        send(reply, Delta::End {}, sink)
    }

    fn whole(&self, reply: &Reply) -> Result<Vec<u8>> {
        let (mut text, mut reasoning, mut calls) = (String::new(), String::new(), Vec::new());
        for block in &reply.blocks {
            match &block.kind {
                Kind::Text => text.push_str(&block.content),
                Kind::Reasoning => reasoning.push_str(&block.content),
                Kind::Call { id, name, .. } => calls.push(call(id, name, &block.content)),
            }
        }
        let mut completion = json!({
            "id": format!("chatcmpl-{}", reply.id),
            "object": "chat.completion",
            "created": reply.created,
            "model": reply.model,
            "choices": [{"index": 0, "finish_reason": finish_reason(reply)}],
        });
        let message = &mut completion["choices"][0]["message"];
        message["role"] = "assistant".into();
        message["content"] = (!text.is_empty() || calls.is_empty()).then_some(text).into();
        if !reasoning.is_empty() {
            message["reasoning_content"] = reasoning.into();
        }
        if !calls.is_empty() {
            message["tool_calls"] = calls.into();
        }
        if let Some(counts) = reply.usage {
            completion["usage"] = usage(counts);
        }
        Ok(serde_json::to_vec(&completion)?)
    }
}

fn send(reply: &Reply, delta: Delta, sink: &mut Sink) -> Result<()> {
    let is_last = matches!(delta, Delta::End {});
    sink.send(&Chunk {
        id: format_args!("chatcmpl-{}", reply.id),
        object: "chat.completion.chunk",
        created: reply.created,
        model: &reply.model,
        choices: [Choice { index: 0, delta, finish_reason: is_last.then(|| finish_reason(reply)) }],
        // In a chunk of its own it would have no choice, which breaks clients that did not ask.
        usage: reply.usage.filter(|_| is_last).map(usage),
    })
}

fn call(id: &str, name: &str, arguments: &str) -> Value {
    json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
}

fn finish_reason(reply: &Reply) -> &'static str {
    match reply.reason {
        FinishReason::Stop if reply.calls > 0 => "tool_calls",
        FinishReason::Stop => "stop",
        FinishReason::Length => "length",
        FinishReason::ContentFilter => "content_filter",
    }
}

fn usage(usage: Usage) -> Value {
    json!({
        "prompt_tokens": usage.input,
        "completion_tokens": usage.output,
        "total_tokens": usage.total(),
        "prompt_tokens_details": {"cached_tokens": usage.cached},
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
    })
}
