//! What a conversation is made of.

use std::{borrow::Cow, fmt};

use http::StatusCode;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::content;
use crate::error::{Error, Result};
use crate::wire::Text;

/// Who a message is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// A system or developer prompt.
    System,
    /// The user.
    User,
    /// The model.
    Assistant,
    /// A tool, answering a call.
    Tool,
}

impl Role {
    pub(crate) fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "system" | "developer" => Self::System,
            "user" | "" => Self::User,
            "assistant" | "model" => Self::Assistant,
            "tool" | "function" => Self::Tool,
            _ => return Err(Error::new(StatusCode::BAD_REQUEST, "a message has an unknown role")),
        })
    }
}

/// One turn of a conversation.
#[derive(Clone, Debug)]
pub struct Message<'a> {
    pub(crate) role: Role,
    pub(crate) parts: Vec<Part<'a>>,
}

impl<'a> Message<'a> {
    /// Who it is from.
    pub fn role(&self) -> Role {
        self.role
    }

    /// Everything in it, in order.
    pub fn parts(&self) -> &[Part<'a>] {
        &self.parts
    }

    /// Its text parts joined by newlines, or a tool's output. Reasoning is left out.
    pub fn text(&self) -> Cow<'_, str> {
        match self.tool_result() {
            Some(result) => result.text(),
            None => text_of(&self.parts),
        }
    }

    /// The calls that the model made in it.
    pub fn tool_calls(&self) -> impl Iterator<Item = &ToolCall<'a>> {
        self.parts.iter().filter_map(|part| match part {
            Part::ToolCall(call) => Some(call),
            _ => None,
        })
    }

    /// The result, if this is a tool's message.
    pub fn tool_result(&self) -> Option<&ToolResult<'a>> {
        match self.parts.first() {
            Some(Part::ToolResult(result)) => Some(result),
            _ => None,
        }
    }
}

fn text_of<'p>(parts: &'p [Part]) -> Cow<'p, str> {
    let texts = parts.iter().filter_map(|part| match part {
        Part::Text(text) => Some(Cow::Borrowed(&**text)),
        _ => None,
    });
    texts.reduce(|joined, text| joined + "\n" + text).unwrap_or_default()
}

/// A piece of a message.
#[derive(Clone)]
#[non_exhaustive]
pub enum Part<'a> {
    /// Text.
    Text(Cow<'a, str>),
    /// The model's earlier reasoning.
    Reasoning(Cow<'a, str>),
    /// A call that the model made.
    ToolCall(ToolCall<'a>),
    /// What a tool answered.
    ToolResult(ToolResult<'a>),
    /// An image, a file or anything else.
    Attachment(Attachment<'a>),
}

impl fmt::Debug for Part<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => write!(f, "Text({} bytes)", text.len()),
            Self::Reasoning(text) => write!(f, "Reasoning({} bytes)", text.len()),
            Self::ToolCall(call) => call.fmt(f),
            Self::ToolResult(result) => result.fmt(f),
            Self::Attachment(attachment) => attachment.fmt(f),
        }
    }
}

/// A call that the model made earlier.
#[derive(Clone)]
pub struct ToolCall<'a> {
    pub(crate) id: Text<'a>,
    pub(crate) name: Text<'a>,
    pub(crate) arguments: Cow<'a, str>,
}

impl ToolCall<'_> {
    /// What its result refers to. Gemini clients may send none; it is then the tool's name.
    pub fn id(&self) -> &str {
        if self.id.is_empty() { &self.name } else { &self.id }
    }

    /// The tool's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The arguments as JSON text.
    pub fn arguments(&self) -> &str {
        if self.arguments.is_empty() { "{}" } else { &self.arguments }
    }
}

impl fmt::Debug for ToolCall<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolCall").field("name", &self.name).finish_non_exhaustive()
    }
}

/// What a tool answered.
#[derive(Clone, Debug)]
pub struct ToolResult<'a> {
    pub(crate) call_id: Text<'a>,
    pub(crate) parts: Vec<Part<'a>>,
    pub(crate) is_error: bool,
}

impl<'a> ToolResult<'a> {
    /// The [id](ToolCall::id) of the call that it answers.
    pub fn call_id(&self) -> &str {
        &self.call_id
    }

    /// The output's text. From a Gemini client it is a JSON object.
    pub fn text(&self) -> Cow<'_, str> {
        text_of(&self.parts)
    }

    /// The output's text and attachments.
    pub fn parts(&self) -> &[Part<'a>] {
        &self.parts
    }

    /// Whether the tool failed. Only Messages clients say so.
    pub fn is_error(&self) -> bool {
        self.is_error
    }
}

/// A part that is not text, as the request's format has it.
#[derive(Clone)]
pub struct Attachment<'a> {
    pub(crate) kind: Cow<'a, str>,
    pub(crate) json: &'a RawValue,
}

impl<'a> Attachment<'a> {
    /// The format's name for it, such as `image_url`, `input_file`, `image` or `inlineData`.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// Parses the whole part.
    pub fn json<T: Deserialize<'a>>(&self) -> Result<T> {
        content::parse(self.json)
    }
}

impl fmt::Debug for Attachment<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Attachment").field("kind", &self.kind).finish_non_exhaustive()
    }
}

/// A function that the client offers to run.
#[derive(Clone, Debug)]
pub struct Tool<'a> {
    pub(crate) name: Text<'a>,
    pub(crate) description: Text<'a>,
    pub(crate) parameters: Option<&'a RawValue>,
}

impl Tool<'_> {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it does, for the model to read.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The JSON Schema of its arguments, as text.
    pub fn parameters(&self) -> Option<&str> {
        self.parameters.map(RawValue::get)
    }
}
