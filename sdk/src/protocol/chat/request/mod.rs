//! Chat Completions requests.

use serde::Deserialize;

use super::Chat;
use crate::error::Result;
use crate::protocol::conversation::content::{self, Content, Declaration};
use crate::protocol::conversation::{
    Conversation, Part, RequestDialect, Role, ToolCall, ToolResult,
};
use crate::types::Body;
use crate::wire::{Prose, Text};

#[derive(Deserialize)]
struct Request<'a> {
    #[serde(borrow)]
    messages: Vec<Turn<'a>>,
    tools: Option<Vec<Declaration<'a>>>,
    max_completion_tokens: Option<f64>,
    max_tokens: Option<f64>,
    temperature: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Turn<'a> {
    #[serde(borrow)]
    role: Text<'a>,
    content: Content<'a>,
    #[serde(deserialize_with = "Prose::read")]
    reasoning_content: Text<'a>,
    tool_calls: Option<Vec<Call<'a>>>,
    tool_call_id: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Call<'a> {
    #[serde(borrow)]
    id: Text<'a>,
    #[serde(alias = "custom")]
    function: Function<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Function<'a> {
    #[serde(borrow)]
    name: Text<'a>,
    #[serde(alias = "input")]
    #[serde(deserialize_with = "Prose::read")]
    arguments: Text<'a>,
}

impl RequestDialect for Chat {
    fn read_request<'a>(body: &'a Body) -> Result<Conversation<'a>> {
        read(body.json()?)
    }
}

fn read(request: Request<'_>) -> Result<Conversation<'_>> {
    let mut conversation = Conversation {
        messages: Vec::with_capacity(request.messages.len()),
        tools: content::tools(request.tools.unwrap_or_default()),
        max_output_tokens: request.max_completion_tokens.or(request.max_tokens),
        temperature: request.temperature,
    };
    for turn in request.messages {
        let role = Role::named(&turn.role)?;
        let mut parts = turn.content.plain()?;
        if role == Role::Tool {
            let result = ToolResult { call_id: turn.tool_call_id, parts, is_error: false };
            parts = vec![Part::ToolResult(result)];
        }
        if !turn.reasoning_content.is_empty() {
            parts.insert(0, Part::Reasoning(turn.reasoning_content.0));
        }
        parts.extend(turn.tool_calls.into_iter().flatten().map(|Call { id, function }| {
            Part::ToolCall(ToolCall { id, name: function.name, arguments: function.arguments.0 })
        }));
        conversation.add(role, parts);
    }
    Ok(conversation)
}
