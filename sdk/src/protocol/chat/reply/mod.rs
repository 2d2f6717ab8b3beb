//! Replies, errors and routes.

mod calls;
mod read;
mod shapes;
mod write;

use serde_json::{Value, json};

use super::Chat;
use crate::protocol::endpoint::{EndpointDialect, Operation};
use crate::protocol::failure::Failure;
use crate::protocol::reply::{FinishReason, ReplyDialect};

impl ReplyDialect for Chat {
    type Decoder = read::Reader;

    fn error_body(failure: &Failure) -> Value {
        let Failure { message, code, openai_type, .. } = failure;
        json!({"error": {"message": message, "type": openai_type, "param": null, "code": code}})
    }

    fn token_count(tokens: u64) -> Value {
        json!({"input_tokens": tokens})
    }
}

impl EndpointDialect for Chat {
    const COUNTS: bool = false;

    fn path(_: Operation, _: &str) -> String {
        "/chat/completions".into()
    }
}

fn finish_reason(reason: FinishReason, has_calls: bool) -> &'static str {
    match reason {
        FinishReason::Stop if has_calls => "tool_calls",
        FinishReason::Stop => "stop",
        FinishReason::Length => "length",
        FinishReason::ContentFilter => "content_filter",
    }
}
