//! Anthropic Messages requests.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::Anthropic;
use crate::error::Result;
use crate::protocol::conversation::content::{self, Content, Declaration};
use crate::protocol::conversation::{
    Attachment, Conversation, Part, RequestDialect, Role, ToolCall, ToolResult,
};
use crate::types::Body;
use crate::wire::{Prose, Text};

#[derive(Deserialize)]
struct Request<'a> {
    #[serde(borrow, default)]
    system: Content<'a>,
    messages: Vec<Turn<'a>>,
    tools: Option<Vec<Declaration<'a>>>,
    max_tokens: Option<f64>,
    temperature: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Turn<'a> {
    #[serde(borrow)]
    role: Text<'a>,
    content: Content<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Block<'a> {
    #[serde(borrow, rename = "type")]
    kind: Text<'a>,
    #[serde(deserialize_with = "Prose::read")]
    text: Text<'a>,
    #[serde(deserialize_with = "Prose::read")]
    thinking: Text<'a>,
    id: Text<'a>,
    name: Text<'a>,
    input: Option<&'a RawValue>,
    tool_use_id: Text<'a>,
    /// Raw, since the results of built-in tools have other shapes.
    content: Option<&'a RawValue>,
    is_error: Option<bool>,
}

impl RequestDialect for Anthropic {
    fn read_request<'a>(body: &'a Body) -> Result<Conversation<'a>> {
        read(body.json()?)
    }
}

fn read(request: Request<'_>) -> Result<Conversation<'_>> {
    let mut conversation = Conversation {
        messages: Vec::with_capacity(request.messages.len() + 1),
        tools: content::tools(request.tools.unwrap_or_default()),
        max_output_tokens: request.max_tokens,
        temperature: request.temperature,
    };
    conversation.add(Role::System, request.system.plain()?);
    for turn in request.messages {
        conversation.add(Role::named(&turn.role)?, turn.content.parts(part)?);
    }
    Ok(conversation)
}

fn part(json: &RawValue) -> Result<Part<'_>> {
    let block: Block = content::parse(json)?;
    Ok(match &*block.kind {
        "text" => Part::Text(block.text.0),
        "thinking" => Part::Reasoning(block.thinking.0),
        "tool_use" => {
            let arguments = block.input.map_or("", RawValue::get).into();
            Part::ToolCall(ToolCall { id: block.id, name: block.name, arguments })
        }
        "tool_result" => Part::ToolResult(ToolResult {
            call_id: block.tool_use_id,
            parts: content::parse::<Content>(block.content.unwrap_or(RawValue::NULL))?.plain()?,
            is_error: block.is_error == Some(true),
        }),
        _ => Part::Attachment(Attachment { kind: block.kind.0, json }),
    })
}
