//! What a conversation is made of, decoded for an author to read.

use std::{borrow::Cow, fmt};

use http::StatusCode;

use super::request::{Arguments, Block, Call, Declaration, Outcome, Turn};
use super::{Attachment, CacheMark, Signature, ToolKind};
use crate::error::{Error, Result};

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
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::Tool => "tool",
        }
    }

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
    role: Role,
    parts: Vec<Part<'a>>,
    signatures: Vec<Signature>,
    cache_mark: Option<CacheMark>,
}

impl<'a> Message<'a> {
    pub(super) fn of(turn: &Turn<'a>) -> Self {
        let (mut signatures, mut cache_mark) = (Vec::new(), None);
        for block in &turn.blocks {
            match block {
                Block::Signature(signature) => signatures.push((**signature).clone()),
                Block::CacheMark(mark) => cache_mark = Some(*mark),
                _ => {}
            }
        }
        let parts = turn.blocks.iter().filter_map(Part::of).collect();
        Self { role: turn.role, parts, signatures, cache_mark }
    }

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

    /// The vendors' signatures that came back with it, whichever client carried them.
    pub fn signatures(&self) -> &[Signature] {
        &self.signatures
    }

    /// The last cache mark in it.
    pub fn cache_mark(&self) -> Option<CacheMark> {
        self.cache_mark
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

impl<'a> Part<'a> {
    fn of(block: &Block<'a>) -> Option<Self> {
        Some(match block {
            Block::Text(text) => Self::Text(text.decode()),
            Block::Reasoning(text) => Self::Reasoning(text.decode()),
            Block::Call(call) => Self::ToolCall(ToolCall::of(call)),
            Block::Outcome(outcome) => Self::ToolResult(ToolResult::of(outcome)),
            Block::Attachment(attachment) => Self::Attachment((**attachment).clone()),
            Block::Signature(_) | Block::CacheMark(_) => return None,
        })
    }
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
    id: Cow<'a, str>,
    name: Cow<'a, str>,
    namespace: Cow<'a, str>,
    arguments: Cow<'a, str>,
}

impl<'a> ToolCall<'a> {
    fn of(call: &Call<'a>) -> Self {
        let Call { id, name, namespace, arguments } = call.clone();
        let arguments = match arguments {
            Arguments::Json(json) => json.into(),
            Arguments::Quoted(text) | Arguments::FreeForm(text) => text.decode(),
        };
        Self { id, name, namespace, arguments }
    }

    /// What its result refers to. Gemini clients may send none; it is then the tool's name.
    pub fn id(&self) -> &str {
        if self.id.is_empty() { &self.name } else { &self.id }
    }

    /// The tool's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The group that a Responses client has put the tool in.
    pub fn namespace(&self) -> Option<&str> {
        Some(&*self.namespace).filter(|name| !name.is_empty())
    }

    /// The arguments as JSON text, or a custom tool's free-form input.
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
    call_id: Cow<'a, str>,
    parts: Vec<Part<'a>>,
    is_error: bool,
}

impl<'a> ToolResult<'a> {
    fn of(outcome: &Outcome<'a>) -> Self {
        let object = outcome.object.map(|object| Part::Text(object.into()));
        let others = outcome.blocks.iter().skip(object.iter().len()).filter_map(Part::of);
        let call_id = if outcome.call_id.is_empty() { &outcome.name } else { &outcome.call_id };
        let parts = object.into_iter().chain(others).collect();
        Self { call_id: call_id.clone(), parts, is_error: outcome.is_error }
    }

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

    /// Whether the tool failed. Only Messages and Gemini clients say so.
    pub fn is_error(&self) -> bool {
        self.is_error
    }
}

/// A function that the client offers to run.
#[derive(Clone, Debug)]
pub struct Tool<'a> {
    name: Cow<'a, str>,
    description: Cow<'a, str>,
    parameters: Option<Cow<'a, str>>,
    namespace: Cow<'a, str>,
    kind: ToolKind,
    cache_mark: Option<CacheMark>,
}

impl<'a> Tool<'a> {
    pub(super) fn of(tool: &Declaration<'a>) -> Self {
        Self {
            name: tool.name.clone(),
            description: tool.description.decode(),
            parameters: tool.schema.as_ref().map(|schema| schema.json.clone()),
            namespace: tool.namespace.clone(),
            kind: tool.kind,
            cache_mark: tool.cache_mark,
        }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The group that a Responses client has put the tool in.
    pub fn namespace(&self) -> Option<&str> {
        Some(&*self.namespace).filter(|name| !name.is_empty())
    }

    /// How it takes its input.
    pub fn kind(&self) -> ToolKind {
        self.kind
    }

    /// Its cache mark.
    pub fn cache_mark(&self) -> Option<CacheMark> {
        self.cache_mark
    }

    /// What it does, for the model to read.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The JSON Schema of its arguments, as text.
    pub fn parameters(&self) -> Option<&str> {
        self.parameters.as_deref()
    }
}
