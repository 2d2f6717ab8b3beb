//! Write CLIProxyAPI plugins in Rust.

#![warn(missing_docs)]

// The macros name this crate by its path, also in its own tests.
#[cfg(test)]
extern crate self as cliproxy_sdk;

mod config;
mod error;
mod protocol;
mod types;
mod wire;

pub use bytes::Bytes;
pub use cliproxy_sdk_macros::Config;
#[doc(hidden)]
pub use config::derive as __config;
pub use config::{Config, Live};
pub use error::{Error, ErrorCode, ErrorKind, Result};
pub use http::{Method, StatusCode};
pub use protocol::{
    Attachment, Conversation, FinishReason, Message, Part, Role, Tool, ToolCall, ToolResult, Usage,
    Writer,
};
pub use types::{Body, Edit, Event, Fields, Format, Headers, Query, Response, Secret};
