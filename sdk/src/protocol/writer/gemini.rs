//! Google Gemini.

use serde::Serialize;
use serde_json::{Value, json, value::RawValue};

use super::{Block, Encoder, FinishReason, Kind, Reply, Sink};
use crate::error::Result;

pub(super) struct Gemini;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Chunk<'a> {
    candidates: [Candidate<'a>; 1],
    #[serde(skip_serializing_if = "Option::is_none")]
    usage_metadata: Option<Value>,
    model_version: &'a str,
    response_id: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Candidate<'a> {
    content: Content<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    finish_reason: Option<&'static str>,
    index: u8,
}

#[derive(Serialize)]
#[serde(tag = "role", rename = "model")]
struct Content<'a> {
    parts: &'a [Part<'a>],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Part<'a> {
    Text(&'a str),
    FunctionCall {
        id: &'a str,
        name: &'a str,
        args: &'a RawValue,
    },
    #[serde(untagged)]
    Thought {
        text: &'a str,
        thought: bool,
    },
}

impl Encoder for Gemini {
    fn start(&self, _: &Reply, _: &mut Sink) -> Result<()> {
        Ok(())
    }

    fn open(&self, _: &Reply, _: &Block, _: &mut Sink) -> Result<()> {
        Ok(())
    }

    fn delta(&self, reply: &Reply, block: &Block, piece: &str, sink: &mut Sink) -> Result<()> {
        // The protocol has no partial arguments, so a call goes out when it closes.
        if block.is_call() { Ok(()) } else { send(reply, block, piece, sink) }
    }

    fn close(&self, reply: &Reply, block: &Block, sink: &mut Sink) -> Result<()> {
        if block.is_call() { send(reply, block, "", sink) } else { Ok(()) }
    }

    fn end(&self, reply: &Reply, sink: &mut Sink) -> Result<()> {
        // Translated for a Messages client, a reply with no part at all would never end.
        let parts: &[Part] = if sink.sent == 0 { &[Part::Text("")] } else { &[] };
        sink.send(&last_chunk(reply, parts))
    }

    fn whole(&self, reply: &Reply) -> Result<Vec<u8>> {
        let parts = reply.blocks.iter().map(|block| part(reply, block, &block.content).transpose());
        let parts = parts.flatten().collect::<Result<Vec<_>>>()?;
        Ok(serde_json::to_vec(&last_chunk(reply, &parts))?)
    }
}

fn send(reply: &Reply, block: &Block, text: &str, sink: &mut Sink) -> Result<()> {
    part(reply, block, text)?.map_or(Ok(()), |part| sink.send(&chunk(reply, &[part])))
}

fn part<'a>(reply: &Reply, block: &'a Block, text: &'a str) -> Result<Option<Part<'a>>> {
    Ok(match &block.kind {
        Kind::Text => Some(Part::Text(text)),
        Kind::Reasoning => Some(Part::Thought { text, thought: true }),
        Kind::Call { id, name, .. } => {
            reply.arguments(block)?.map(|args| Part::FunctionCall { id, name, args })
        }
    })
}

fn chunk<'a>(reply: &'a Reply, parts: &'a [Part<'a>]) -> Chunk<'a> {
    Chunk {
        candidates: [Candidate { content: Content { parts }, finish_reason: None, index: 0 }],
        usage_metadata: None,
        model_version: &reply.model,
        response_id: &reply.id,
    }
}

fn last_chunk<'a>(reply: &'a Reply, parts: &'a [Part<'a>]) -> Chunk<'a> {
    let mut chunk = chunk(reply, parts);
    chunk.candidates[0].finish_reason = Some(match reply.reason {
        FinishReason::Stop => "STOP",
        FinishReason::Length => "MAX_TOKENS",
        FinishReason::ContentFilter => "SAFETY",
    });
    chunk.usage_metadata = reply.usage.map(|usage| {
        json!({
            "promptTokenCount": usage.input,
            "cachedContentTokenCount": usage.cached,
            "candidatesTokenCount": usage.output - usage.reasoning,
            "thoughtsTokenCount": usage.reasoning,
            "totalTokenCount": usage.total(),
        })
    });
    chunk
}
