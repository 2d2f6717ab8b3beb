//! Requests and replies in the clients' four protocols. Nothing here calls the host.

mod anthropic;
mod chat;
mod client;
mod conversation;
mod dialect;
mod failure;
mod finished;
mod framing;
mod gemini;
mod responses;
mod rewrite;
mod splitter;
mod writer;

pub(crate) use client::{REPLY_FORMAT, chunks_are_parsed, client_format};
pub use conversation::{Attachment, Conversation, Message, Part, Role, Tool, ToolCall, ToolResult};
#[allow(unused_imports)]
pub(crate) use conversation::{Carrier, seal_summary};
pub use conversation::{Issuer, Signature};
pub(crate) use failure::{error_body, error_chunk};
pub(crate) use finished::finished_reply;
pub(crate) use framing::{Framer, frame_whole};
pub use rewrite::{EventChange, Passage, TextKind, Texts};
pub(crate) use rewrite::{Hooks, Rewriter};
pub(crate) use splitter::Splitter;
pub(crate) use writer::token_count;
pub use writer::{FinishReason, Usage, Writer};
