//! Requests and replies in the clients' four protocols. Nothing here calls the host.

mod anthropic;
mod chat;
mod client;
mod conversation;
mod dialect;
mod endpoint;
mod failure;
mod framing;
mod gemini;
mod json;
mod openai;
mod reply;
mod responses;
mod rewrite;
pub(crate) mod sse;

pub(crate) use client::{REPLY_FORMAT, chunks_are_parsed, client_format};
pub use conversation::{Attachment, Conversation, Message, Part, Role, Tool, ToolCall, ToolResult};
pub use conversation::{
    CacheMark, Converted, Effort, Issuer, Media, MediaKind, Sampling, Signature, Target,
    ToolChoice, ToolKind, convert, estimate_tokens,
};
pub(crate) use conversation::{
    Carrier, ClientTools, flat_tool_name, is_same_dialect, seal_summary, text_tokens,
    tokens_by_size,
};
pub use endpoint::Protocol;
pub(crate) use endpoint::{Endpoint, Operation};
pub(crate) use failure::{error_body, error_chunk, error_for_client};
pub(crate) use framing::splitter::{BETWEEN_BARE, Splitter};
pub(crate) use framing::{Framer, finished_reply, frame_whole};
pub(crate) use reply::{
    Audience, BodyReader, EventSink, Passthrough, Purpose, Rest, Unfinished, decoder::cut_off,
    token_count,
};
pub use reply::{FinishReason, ReplyEvent, ReplyReader, Usage, Writer};
#[cfg(feature = "matcher")]
pub use rewrite::Matcher;
pub use rewrite::{EventChange, Passage, TextKind, Texts};
pub(crate) use rewrite::{Hooks, Rewriter};
