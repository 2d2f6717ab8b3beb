//! Write CLIProxyAPI plugins in Rust.

#![warn(missing_docs)]

mod error;
mod protocol;
mod types;
mod wire;

pub use bytes::Bytes;
pub use error::{Error, ErrorCode, ErrorKind, Result};
pub use http::{Method, StatusCode};
pub use protocol::{
    Attachment, Conversation, FinishReason, Message, Part, Role, Tool, ToolCall, ToolResult, Usage,
    Writer,
};
pub use types::{Body, Edit, Event, Fields, Format, Headers, Query, Response, Secret};
