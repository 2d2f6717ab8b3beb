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
mod json;
mod openai;
mod responses;
mod rewrite;
mod splitter;
mod writer;

pub(crate) use client::{REPLY_FORMAT, chunks_are_parsed, client_format};
pub use conversation::{Attachment, Conversation, Message, Part, Role, Tool, ToolCall, ToolResult};
pub use conversation::{
    CacheMark, Converted, Effort, Issuer, Media, MediaKind, Sampling, Signature, Target,
    ToolChoice, ToolKind, convert, estimate_tokens,
};
#[allow(unused_imports)]
pub(crate) use conversation::{
    Carrier, ClientTool, ClientTools, is_same_dialect, seal_summary, text_tokens,
};
pub(crate) use failure::{error_body, error_chunk};
pub(crate) use finished::finished_reply;
pub(crate) use framing::{Framer, frame_whole};
pub use rewrite::{EventChange, Passage, TextKind, Texts};
pub(crate) use rewrite::{Hooks, Rewriter};
pub(crate) use splitter::Splitter;
pub(crate) use writer::token_count;
pub use writer::{FinishReason, Usage, Writer};
