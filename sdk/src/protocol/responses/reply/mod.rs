//! Replies, errors and routes. Codex has the same.

mod items;
mod read;
mod shapes;
mod write;

use serde_json::{Value, json};

use super::Responses;
use crate::protocol::chat::Chat;
use crate::protocol::endpoint::{EndpointDialect, Operation};
use crate::protocol::failure::Failure;
use crate::protocol::reply::ReplyDialect;

impl ReplyDialect for Responses {
    type Decoder = read::Reader;

    fn error_body(failure: &Failure) -> Value {
        Chat::error_body(failure)
    }

    /// The protocol has these at the top, while the official client raises on `error`.
    fn error_event(failure: &Failure) -> (&'static str, Value) {
        let mut event = Self::error_body(failure);
        event["type"] = "error".into();
        event["code"] = failure.code.as_deref().unwrap_or(failure.openai_type).into();
        event["message"] = failure.message.as_str().into();
        event["status"] = failure.status.into();
        ("error", event)
    }

    fn token_count(tokens: u64) -> Value {
        json!({"object": "response.input_tokens", "input_tokens": tokens})
    }
}

impl EndpointDialect for Responses {
    fn path(operation: Operation, _: &str) -> String {
        match operation {
            Operation::Reply | Operation::Stream => "/responses",
            Operation::Count => "/responses/input_tokens",
            Operation::Compact => "/responses/compact",
        }
        .into()
    }
}
