//! Gemini requests. Google takes each key in camel case and in snake case.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use super::Gemini;
use crate::error::Result;
use crate::protocol::conversation::content::{self, Content, Declaration};
use crate::protocol::conversation::{
    Attachment, Conversation, Part, RequestDialect, Role, ToolCall, ToolResult,
};
use crate::types::Body;
use crate::wire::{Prose, Text};

#[derive(Deserialize)]
struct Request<'a> {
    #[serde(borrow, alias = "systemInstruction")]
    system_instruction: Option<Turn<'a>>,
    contents: Vec<Turn<'a>>,
    tools: Option<Vec<Toolbox<'a>>>,
    #[serde(alias = "generationConfig")]
    generation_config: Option<Generation>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Turn<'a> {
    #[serde(borrow)]
    role: Text<'a>,
    parts: Content<'a>,
}

#[derive(Deserialize)]
struct Toolbox<'a> {
    #[serde(borrow, default, alias = "functionDeclarations")]
    function_declarations: Vec<Declaration<'a>>,
}

#[derive(Default, Deserialize)]
struct Generation {
    #[serde(alias = "maxOutputTokens")]
    max_output_tokens: Option<f64>,
    temperature: Option<f64>,
}

#[derive(Deserialize)]
struct Piece<'a> {
    #[serde(borrow, default, deserialize_with = "some_prose")]
    text: Option<Text<'a>>,
    thought: Option<bool>,
    #[serde(alias = "functionCall")]
    function_call: Option<Function<'a>>,
    #[serde(alias = "functionResponse")]
    function_response: Option<Function<'a>>,
    #[serde(alias = "inlineData")]
    inline_data: Option<IgnoredAny>,
    #[serde(alias = "fileData")]
    file_data: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Function<'a> {
    #[serde(borrow)]
    id: Text<'a>,
    name: Text<'a>,
    #[serde(alias = "response")]
    args: Option<&'a RawValue>,
}

impl RequestDialect for Gemini {
    fn read_request<'a>(body: &'a Body) -> Result<Conversation<'a>> {
        read(body.json()?)
    }
}

fn read(request: Request<'_>) -> Result<Conversation<'_>> {
    let generation = request.generation_config.unwrap_or_default();
    let toolboxes = request.tools.into_iter().flatten();
    let mut conversation = Conversation {
        messages: Vec::with_capacity(request.contents.len() + 1),
        tools: content::tools(toolboxes.flat_map(|toolbox| toolbox.function_declarations)),
        max_output_tokens: generation.max_output_tokens,
        temperature: generation.temperature,
    };
    conversation
        .add(Role::System, request.system_instruction.unwrap_or_default().parts.parts(part)?);
    for turn in request.contents {
        conversation.add(Role::named(&turn.role)?, turn.parts.parts(part)?);
    }
    Ok(conversation)
}

fn part(json: &RawValue) -> Result<Part<'_>> {
    let attachment = |kind: &'static str| Part::Attachment(Attachment { kind: kind.into(), json });
    Ok(match content::parse(json)? {
        Piece { function_call: Some(Function { id, name, args }), .. } => {
            Part::ToolCall(ToolCall { id, name, arguments: args.map_or("", RawValue::get).into() })
        }
        Piece { function_response: Some(Function { id, name, args }), .. } => {
            Part::ToolResult(ToolResult {
                call_id: if id.is_empty() { name } else { id },
                parts: args.into_iter().map(|output| Part::Text(output.get().into())).collect(),
                is_error: false,
            })
        }
        Piece { text: Some(text), thought: Some(true), .. } => Part::Reasoning(text.0),
        Piece { text: Some(text), .. } => Part::Text(text.0),
        Piece { inline_data: Some(_), .. } => attachment("inlineData"),
        Piece { file_data: Some(_), .. } => attachment("fileData"),
        _ => attachment("part"),
    })
}

fn some_prose<'de, D: serde::Deserializer<'de>>(text: D) -> Result<Option<Text<'de>>, D::Error> {
    Prose::read(text).map(Some)
}
