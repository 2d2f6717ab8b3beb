//! The usual parts of a request, the same in every format.

pub(super) mod content;
mod message;
mod signature;
#[cfg(test)]
mod tests;

use std::fmt;

use crate::error::{Error, Result};
use crate::protocol::dialect::dialect;
use crate::types::{Body, Format};
pub use message::{Attachment, Message, Part, Role, Tool, ToolCall, ToolResult};
#[allow(unused_imports)]
pub(crate) use signature::{Carrier, seal_summary};
pub use signature::{Issuer, Signature};

/// What a format knows of requests.
pub(crate) trait RequestDialect {
    fn read_request<'a>(body: &'a Body) -> Result<Conversation<'a>>;
}

/// A request's messages and tools, the same in every format. Its text is borrowed from the body.
///
/// A system prompt is the first message, and each tool result is a message of its own. `Debug`
/// shows no message's text.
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
    pub(super) messages: Vec<Message<'a>>,
    pub(super) tools: Vec<Tool<'a>>,
    pub(super) max_output_tokens: Option<f64>,
    pub(super) temperature: Option<f64>,
}

impl<'a> Conversation<'a> {
    /// Reads a request in `format`, or gives a 400 that says what does not fit.
    pub fn parse(format: &Format, body: &'a Body) -> Result<Self> {
        dialect!(format, D => D::read_request(body), name => Err(Error::internal(format_args!(
            "`Conversation` cannot read the format `{name}`: parse the body yourself"
        ))))
    }

    /// The messages, oldest first.
    pub fn messages(&self) -> &[Message<'a>] {
        &self.messages
    }

    /// The text of the user's last message. It is empty if there is none.
    pub fn last_user_text(&self) -> String {
        let last = self.messages.iter().rfind(|message| message.role == Role::User);
        last.map(|message| message.text().into_owned()).unwrap_or_default()
    }

    /// The tools that the client offers to run. A provider's built-in tools are left out.
    pub fn tools(&self) -> &[Tool<'a>] {
        &self.tools
    }

    /// The limit on the reply's length, if the client set one.
    pub fn max_output_tokens(&self) -> Option<u64> {
        self.max_output_tokens.filter(|&limit| limit >= 0.0).map(|limit| limit as u64)
    }

    /// The sampling temperature, if the client set one.
    pub fn temperature(&self) -> Option<f64> {
        self.temperature
    }

    /// Adds one turn, with its tool results taken out ahead of it.
    pub(super) fn add(&mut self, role: Role, mut parts: Vec<Part<'a>>) {
        let before = self.messages.len();
        let results = parts.extract_if(.., |part| matches!(part, Part::ToolResult(_)));
        self.messages.extend(results.map(|part| Message { role: Role::Tool, parts: vec![part] }));
        if !parts.is_empty() || (self.messages.len() == before && role != Role::System) {
            self.messages.push(Message { role, parts });
        }
    }
}

impl fmt::Debug for Conversation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Conversation")
            .field("messages", &self.messages)
            .field("tools", &self.tools)
            .finish_non_exhaustive()
    }
}
