//! Replies, errors and routes.

mod read;
mod write;

use serde_json::{Value, json};

use super::Gemini;
use crate::protocol::endpoint::{EndpointDialect, Operation};
use crate::protocol::failure::Failure;
use crate::protocol::reply::ReplyDialect;

impl ReplyDialect for Gemini {
    type Decoder = read::Reader;

    fn error_body(Failure { status, message, google_status, .. }: &Failure) -> Value {
        json!({"error": {"code": status, "message": message, "status": google_status}})
    }

    fn token_count(tokens: u64) -> Value {
        json!({"totalTokens": tokens})
    }
}

impl EndpointDialect for Gemini {
    const KEY_HEADER: (&str, &str) = ("x-goog-api-key", "");

    fn path(operation: Operation, model: &str) -> String {
        let escaped = model.strip_prefix("models/").unwrap_or(model).bytes().map(|byte| {
            match byte.is_ascii_alphanumeric() || b"-._~@:".contains(&byte) {
                true => char::from(byte).to_string(),
                false => format!("%{byte:02X}"),
            }
        });
        let method = match operation {
            Operation::Reply | Operation::Compact => "generateContent",
            Operation::Stream => "streamGenerateContent?alt=sse",
            Operation::Count => "countTokens",
        };
        format!("/models/{}:{method}", escaped.collect::<String>())
    }
}
