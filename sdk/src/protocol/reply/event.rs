//! What happens in a reply, whatever its format.

use std::fmt;

use super::Usage;
use crate::protocol::Signature;

/// One step of a reply. A [`ReplyReader`](super::ReplyReader) gives the same ones for a stream and
/// for a whole reply, and [`Writer::event`](super::Writer::event) takes them. `Debug` shows no text.
///
/// ```
/// use cliproxy_sdk::{Result, Writer, protocol::ReplyEvent};
///
/// fn without_reasoning(event: ReplyEvent, out: &mut Writer) -> Result<()> {
///     match event {
///         ReplyEvent::Reasoning(_) | ReplyEvent::Signature(_) => Ok(()),
///         other => out.event(other),
///     }
/// }
/// ```
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub enum ReplyEvent<'a> {
    /// More of the answer.
    Text(&'a str),
    /// More of the reasoning.
    Reasoning(&'a str),
    /// More of the model's explanation of why it will not answer.
    Refusal(&'a str),
    /// The vendor's signature on the reasoning so far.
    Signature(Signature),
    /// A tool call begins.
    ToolCall {
        /// Unique in the reply. The reader makes one up if the upstream's is missing or repeated.
        id: &'a str,
        /// The tool.
        name: &'a str,
    },
    /// More of a call's arguments. Several calls can take turns.
    Arguments {
        /// The call.
        id: &'a str,
        /// A piece of a JSON object.
        json: &'a str,
    },
    /// An image that the model made.
    Image {
        /// Such as `image/png`.
        media_type: &'a str,
        /// Its bytes, in base64.
        base64: &'a str,
    },
    /// The counts so far, which replace any earlier ones. They can come before or after `Finish`.
    Usage(Usage),
    /// The model has stopped.
    Finish(FinishReason),
    /// The upstream is still there.
    KeepAlive,
}

impl fmt::Debug for ReplyEvent<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => write!(f, "Text({} bytes)", text.len()),
            Self::Reasoning(text) => write!(f, "Reasoning({} bytes)", text.len()),
            Self::Refusal(text) => write!(f, "Refusal({} bytes)", text.len()),
            Self::Signature(signature) => signature.fmt(f),
            Self::ToolCall { id, name } => write!(f, "ToolCall({id}, {name})"),
            Self::Arguments { id, json } => write!(f, "Arguments({id}, {} bytes)", json.len()),
            Self::Image { media_type, .. } => write!(f, "Image({media_type})"),
            Self::Usage(usage) => usage.fmt(f),
            Self::Finish(reason) => write!(f, "Finish({reason:?})"),
            Self::KeepAlive => f.write_str("KeepAlive"),
        }
    }
}

/// Why a reply ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FinishReason {
    /// The reply is complete. If it has tool calls, the client is told to run them.
    #[default]
    Stop,
    /// The token limit was reached.
    Length,
    /// A filter withheld the rest.
    ContentFilter,
}
