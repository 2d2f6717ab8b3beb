//! Replies, errors and routes.

mod read;
mod write;

use serde_json::{Value, json};

use super::Anthropic;
use crate::protocol::endpoint::{EndpointDialect, Operation};
use crate::protocol::failure::Failure;
use crate::protocol::reply::ReplyDialect;

impl ReplyDialect for Anthropic {
    type Decoder = read::Reader;

    fn error_body(Failure { anthropic_type, message, .. }: &Failure) -> Value {
        json!({"type": "error", "error": {"type": anthropic_type, "message": message}})
    }

    fn error_event(failure: &Failure) -> (&'static str, Value) {
        ("error", Self::error_body(failure))
    }

    fn token_count(tokens: u64) -> Value {
        json!({"input_tokens": tokens})
    }
}

impl EndpointDialect for Anthropic {
    const KEY_HEADER: (&str, &str) = ("x-api-key", "");
    const PROTOCOL_HEADERS: &[(&str, Option<&str>)] =
        &[("anthropic-version", Some("2023-06-01")), ("anthropic-beta", None)];

    fn path(operation: Operation, _: &str) -> String {
        if operation == Operation::Count { "/messages/count_tokens" } else { "/messages" }.into()
    }
}
