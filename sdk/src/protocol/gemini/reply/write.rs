//! Writes chunks and whole replies.

use serde::Serialize;
use serde_json::{Value, json, value::RawValue};

use super::Gemini;
use crate::error::Result;
use crate::protocol::reply::draft::{Block, Call, Draft, Kind};
use crate::protocol::reply::encoder::{Encoder, Signed, Sink};
use crate::protocol::{FinishReason, Issuer};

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

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Part<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    thought: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    function_call: Option<FunctionCall<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    inline_data: Option<Blob<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thought_signature: Option<&'a str>,
}

#[derive(Serialize)]
struct FunctionCall<'a> {
    id: &'a str,
    name: &'a str,
    args: &'a RawValue,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Blob<'a> {
    mime_type: &'a str,
    data: &'a str,
}

impl Encoder for Gemini {
    fn start(&self, _: &Draft, _: &mut Sink) -> Result<()> {
        Ok(())
    }

    fn open(&self, _: &Draft, _: &Block, _: &mut Sink) -> Result<()> {
        Ok(())
    }

    fn delta(&self, reply: &Draft, block: &Block, piece: &str, sink: &mut Sink) -> Result<()> {
        // The protocol has no partial arguments, so a call goes out when it closes.
        if block.call().is_some() { Ok(()) } else { send(reply, block, piece, sink) }
    }

    fn close(&self, reply: &Draft, block: &Block, sink: &mut Sink) -> Result<()> {
        if block.call().is_some() || !block.has_begun {
            send(reply, block, "", sink)
        } else {
            Ok(())
        }
    }

    fn keep_alive(&self, reply: &Draft, sink: &mut Sink) -> Result<()> {
        sink.send("", &chunk(reply, &[Part { text: Some(""), ..Part::default() }]))
    }

    fn end(&self, reply: &Draft, sink: &mut Sink) -> Result<()> {
        // Translated for a Messages client, a reply with no part at all would never end.
        let empty = (sink.sent == 0).then(|| Part { text: Some(""), ..Part::default() });
        sink.send("", &last_chunk(reply, empty.as_slice()))
    }

    fn whole(&self, reply: &Draft) -> Result<Vec<u8>> {
        let parts = reply.blocks.iter().map(|block| part(reply, block, &block.content).transpose());
        let parts = parts.flatten().collect::<Result<Vec<_>>>()?;
        Ok(serde_json::to_vec(&last_chunk(reply, &parts))?)
    }

    fn signatures(&self) -> (Issuer, Signed) {
        (Issuer::Gemini, Signed::NextTextOrCall)
    }
}

fn send(reply: &Draft, block: &Block, text: &str, sink: &mut Sink) -> Result<()> {
    part(reply, block, text)?.map_or(Ok(()), |part| sink.send("", &chunk(reply, &[part])))
}

fn part<'a>(reply: &Draft, block: &'a Block, text: &'a str) -> Result<Option<Part<'a>>> {
    let is_first = !block.has_begun || block.call().is_some();
    let thought_signature = block.signature.as_deref().filter(|_| is_first);
    let part = Part { thought_signature, ..Part::default() };
    Ok(match &block.kind {
        Kind::Text | Kind::Refusal | Kind::Summary => Some(Part { text: Some(text), ..part }),
        Kind::Reasoning | Kind::Redacted => Some(Part { text: Some(text), thought: true, ..part }),
        Kind::Image { media_type, .. } => {
            Some(Part { inline_data: Some(Blob { mime_type: media_type, data: text }), ..part })
        }
        Kind::Call(Call { id, name, .. }) => reply
            .arguments(block)?
            .map(|args| Part { function_call: Some(FunctionCall { id, name, args }), ..part }),
    })
}

fn chunk<'a>(reply: &'a Draft, parts: &'a [Part<'a>]) -> Chunk<'a> {
    Chunk {
        candidates: [Candidate { content: Content { parts }, finish_reason: None, index: 0 }],
        usage_metadata: None,
        model_version: &reply.model,
        response_id: &reply.id,
    }
}

fn last_chunk<'a>(reply: &'a Draft, parts: &'a [Part<'a>]) -> Chunk<'a> {
    let mut chunk = chunk(reply, parts);
    chunk.candidates[0].finish_reason = Some(match reply.reason_with_refusal() {
        FinishReason::Stop => "STOP",
        FinishReason::Length => "MAX_TOKENS",
        FinishReason::ContentFilter => "SAFETY",
    });
    chunk.usage_metadata = reply.usage.map(|usage| {
        json!({
            "promptTokenCount": usage.input(),
            "cachedContentTokenCount": usage.cached(),
            "candidatesTokenCount": usage.output() - usage.reasoning(),
            "thoughtsTokenCount": usage.reasoning(),
            "totalTokenCount": usage.total(),
        })
    });
    chunk
}
