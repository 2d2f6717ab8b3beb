//! Responses and Codex requests.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::Responses;
use crate::error::Result;
use crate::protocol::conversation::content::{self, Content, Declaration};
use crate::protocol::conversation::{
    Attachment, Conversation, Part, RequestDialect, Role, ToolCall, ToolResult,
};
use crate::types::Body;
use crate::wire::Text;

#[derive(Deserialize)]
struct Request<'a> {
    #[serde(borrow, default)]
    instructions: Content<'a>,
    input: Content<'a>,
    tools: Option<Vec<Declaration<'a>>>,
    max_output_tokens: Option<f64>,
    temperature: Option<f64>,
}

/// The raw fields have other shapes in the items of built-in tools.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Item<'a> {
    #[serde(borrow, rename = "type")]
    kind: Text<'a>,
    role: Text<'a>,
    content: Content<'a>,
    summary: Content<'a>,
    call_id: Text<'a>,
    name: Text<'a>,
    #[serde(alias = "input")]
    arguments: Option<&'a RawValue>,
    output: Option<&'a RawValue>,
}

impl RequestDialect for Responses {
    fn read_request<'a>(body: &'a Body) -> Result<Conversation<'a>> {
        read(body.json()?)
    }
}

fn read(request: Request<'_>) -> Result<Conversation<'_>> {
    let mut conversation = Conversation {
        messages: Vec::new(),
        tools: content::tools(request.tools.unwrap_or_default()),
        max_output_tokens: request.max_output_tokens,
        temperature: request.temperature,
    };
    conversation.add(Role::System, request.instructions.plain()?);
    let Content::List(items) = request.input else {
        conversation.add(Role::User, request.input.plain()?);
        return Ok(conversation);
    };
    for json in items {
        let (role, parts) = item(json)?;
        // The model's turn is spread over items: reasoning, a message and each call.
        match conversation.messages.last_mut() {
            Some(last) if (last.role, role) == (Role::Assistant, Role::Assistant) => {
                last.parts.extend(parts);
            }
            _ => conversation.add(role, parts),
        }
    }
    Ok(conversation)
}

fn item(json: &RawValue) -> Result<(Role, Vec<Part<'_>>)> {
    let item: Item = content::parse(json)?;
    Ok(match &*item.kind {
        "message" | "" => (Role::named(&item.role)?, item.content.plain()?),
        "reasoning" => {
            let parts = item.summary.plain()?.into_iter().chain(item.content.plain()?);
            let parts = parts.map(|part| match part {
                Part::Text(text) => Part::Reasoning(text),
                other => other,
            });
            (Role::Assistant, parts.collect())
        }
        "function_call" | "custom_tool_call" => {
            let Text(arguments) = content::parse(item.arguments.unwrap_or(RawValue::NULL))?;
            let call = ToolCall { id: item.call_id, name: item.name, arguments };
            (Role::Assistant, vec![Part::ToolCall(call)])
        }
        "function_call_output" | "custom_tool_call_output" => {
            let parts =
                content::parse::<Content>(item.output.unwrap_or(RawValue::NULL))?.plain()?;
            let result = ToolResult { call_id: item.call_id, parts, is_error: false };
            (Role::Tool, vec![Part::ToolResult(result)])
        }
        kind => {
            let role = if kind.ends_with("_output") { Role::Tool } else { Role::Assistant };
            (role, vec![Part::Attachment(Attachment { kind: item.kind.0, json })])
        }
    })
}
