//! A request, the same in every format. Nothing here knows a format.

mod calls;
pub(super) mod content;
mod convert;
mod edit;
mod estimate;
pub(super) mod media;
mod message;
pub(super) mod options;
mod prepare;
pub(super) mod request;
mod restore;
pub(super) mod schema;
pub(super) mod signature;
#[cfg(test)]
mod tests;
mod tools;

use std::{fmt, sync::OnceLock};

use crate::error::{Error, Result};
use crate::protocol::dialect::dialect;
use crate::protocol::json::{Json, Output, Tree};
use crate::types::{Body, Edit, Format};
pub(crate) use convert::is_same_dialect;
pub use convert::{Converted, Target, convert};
pub(super) use edit::Additions;
pub use estimate::estimate_tokens;
pub(crate) use estimate::{text_tokens, tokens_by_size};
pub use media::{Attachment, Media, MediaKind};
pub use message::{Message, Part, Role, Tool, ToolCall, ToolResult};
use options::Options;
pub use options::{CacheMark, Effort, Sampling, ToolChoice};
use request::{Declaration, Request, Turn};
pub(crate) use signature::{Carrier, seal_summary};
pub use signature::{Issuer, Signature};
pub use tools::ToolKind;
pub(crate) use tools::{ClientTools, flat_tool_name};

/// What a format knows of requests.
pub(crate) trait RequestDialect {
    /// The keys of objects that are copied whole, and so need not be opened.
    const SHALLOW: &[&str];

    fn read_request<'a>(body: Json<'_, 'a>) -> Result<Request<'a>>;

    fn is_valid_call_id(id: &str) -> bool;

    /// Writes a request that came in another format, and has been [prepared](Request::prepare).
    fn write_request(request: Request, to: &Target, out: &mut Output) -> Result<()>;

    fn write_tool(tool: &Declaration, out: &mut Output) -> Result<()>;

    /// Points a request that is already in this format at an upstream.
    fn retarget(edit: Edit, body: &Body, to: &Target) -> Result<Edit>;

    fn add(edit: Edit, body: Json, additions: Additions) -> Result<Edit>;
}

/// A request's messages, tools and settings, the same in every format. Its text is borrowed from
/// the body, and decoded when first read.
///
/// A system prompt is the first message, and each tool result is a message of its own. `Debug`
/// shows no message's text. After a change, [`edit`](Self::edit) gives the same change to the body,
/// and [`write`](Self::write) a body in any format.
///
/// ```
/// use cliproxy_sdk::{Body, Conversation, Format, Role};
///
/// let body = Body::from(r#"{"system":"Be brief.","messages":[{"role":"user","content":"Hi"}]}"#);
/// let conversation = Conversation::parse(&Format::Anthropic, &body)?;
/// assert_eq!(conversation.messages()[0].role(), Role::System);
/// assert_eq!(conversation.last_user_text(), "Hi");
/// # Ok::<(), cliproxy_sdk::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Conversation<'a> {
    request: Request<'a>,
    source: Option<(Format, &'a Body<'a>)>,
    is_changed: bool,
    messages: OnceLock<Vec<Message<'a>>>,
    tools: OnceLock<Vec<Tool<'a>>>,
}

impl<'a> Conversation<'a> {
    /// Reads a request in `format`, or gives a 400 that says what does not fit.
    pub fn parse(format: &Format, body: &'a Body) -> Result<Self> {
        let request = dialect!(
            format,
            D => D::read_request(Tree::parse(body.text()?, D::SHALLOW)?.root())?,
            name => return Err(unknown_format(name)),
        );
        Ok(Self { request, source: Some((format.clone(), body)), ..Self::default() })
    }

    /// The messages, oldest first.
    pub fn messages(&self) -> &[Message<'a>] {
        self.messages.get_or_init(|| self.request.turns.iter().map(Message::of).collect())
    }

    /// The text of the user's last message. It is empty if there is none.
    pub fn last_user_text(&self) -> String {
        let last = self.request.turns.iter().rfind(|turn| turn.role == Role::User);
        let texts = last.into_iter().flat_map(Turn::texts).map(|text| text.decode());
        texts.reduce(|joined, text| joined + "\n" + text).unwrap_or_default().into()
    }

    /// The tools that the client offers to run. A provider's built-in tools are left out.
    pub fn tools(&self) -> &[Tool<'a>] {
        self.tools.get_or_init(|| self.request.tools.iter().map(Tool::of).collect())
    }

    /// Whether the model has to call a tool.
    pub fn tool_choice(&self) -> &ToolChoice {
        &self.request.options.tool_choice
    }

    /// Whether the model may make several calls in one turn.
    pub fn allows_parallel_calls(&self) -> bool {
        !self.request.options.one_call_at_most
    }

    /// The limit on the reply's length, if the client set one.
    pub fn max_output_tokens(&self) -> Option<u64> {
        self.request.options.max_output_tokens
    }

    /// The sampling temperature, if the client set one.
    pub fn temperature(&self) -> Option<f64> {
        self.sampling().temperature
    }

    /// The temperature and the other sampling settings.
    pub fn sampling(&self) -> Sampling {
        self.request.options.sampling
    }

    /// The texts at which the reply is to end.
    pub fn stop_sequences(&self) -> &[String] {
        &self.request.options.stop
    }

    /// Whether the reply has to be JSON, with or without a [schema](Self::response_schema).
    pub fn wants_json(&self) -> bool {
        self.request.options.wants_json || self.response_schema().is_some()
    }

    /// The schema that the reply has to follow, as the client wrote it.
    pub fn response_schema(&self) -> Option<&str> {
        self.request.options.response_schema.as_ref().map(|wanted| &*wanted.schema.json)
    }

    /// The reasoning effort or budget, if the client set one.
    pub fn effort(&self) -> Option<Effort> {
        self.request.options.effort
    }
}

fn unknown_format(name: &str) -> Error {
    Error::internal(format_args!(
        "`Conversation` does not know the format `{name}`: handle the body yourself"
    ))
}

impl fmt::Debug for Conversation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Conversation")
            .field("messages", &self.messages())
            .field("tools", &self.tools())
            .finish_non_exhaustive()
    }
}
