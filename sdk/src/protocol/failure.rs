//! Errors as each protocol spells them.

use http::StatusCode;
use serde_json::{Value, json};

use crate::error::Error;
use crate::types::Format;

/// A status, and its name in OpenAI's, Anthropic's and Google's errors.
type Names = (u16, &'static str, &'static str, &'static str);

const BAD_REQUEST: Names =
    (400, "invalid_request_error", "invalid_request_error", "INVALID_ARGUMENT");
const SERVER_ERROR: Names = (500, "server_error", "api_error", "INTERNAL");
const NAMES: [Names; 11] = [
    BAD_REQUEST,
    SERVER_ERROR,
    (401, "authentication_error", "authentication_error", "UNAUTHENTICATED"),
    (403, "permission_error", "permission_error", "PERMISSION_DENIED"),
    (404, "invalid_request_error", "not_found_error", "NOT_FOUND"),
    (413, "invalid_request_error", "request_too_large", "INVALID_ARGUMENT"),
    (429, "rate_limit_error", "rate_limit_error", "RESOURCE_EXHAUSTED"),
    (501, "server_error", "api_error", "UNIMPLEMENTED"),
    (503, "server_error", "api_error", "UNAVAILABLE"),
    (504, "server_error", "timeout_error", "DEADLINE_EXCEEDED"),
    (529, "server_error", "overloaded_error", "UNAVAILABLE"),
];

/// A refusal's body in the client's protocol.
pub(crate) fn error_body(client: &Format, error: &Error) -> Vec<u8> {
    describe(client, error).to_string().into_bytes()
}

/// An error event, framed as a chunk interceptor sees the client's chunks.
pub(crate) fn error_chunk(client: &Format, error: &Error) -> Vec<u8> {
    let mut event = describe(client, error);
    match client {
        Format::ChatCompletions | Format::Gemini => return event.to_string().into_bytes(),
        Format::Anthropic => {}
        _ => {
            // The protocol has these at the top, while the official client raises on `error`.
            event["type"] = "error".into();
            event["code"] = event["error"]["type"].clone();
            event["message"] = event["error"]["message"].clone();
            event["status"] = error.client_status().as_u16().into();
        }
    }
    format!("event: error\ndata: {event}\n\n").into_bytes()
}

fn describe(client: &Format, error: &Error) -> Value {
    let status = error.client_status().as_u16();
    let general = if status < 500 { BAD_REQUEST } else { SERVER_ERROR };
    let (_, openai, anthropic, google) =
        NAMES.into_iter().find(|names| names.0 == status).unwrap_or(general);
    // An upstream's error is a body in the upstream's protocol.
    let body: Value = serde_json::from_str(error.client_message()).unwrap_or_default();
    let message = body["error"]["message"].as_str().unwrap_or(error.client_message());
    match client {
        Format::Anthropic => {
            json!({"type": "error", "error": {"type": anthropic, "message": message}})
        }
        Format::Gemini => json!({"error": {"code": status, "message": message, "status": google}}),
        _ => json!({"error": {"message": message, "type": openai, "param": null, "code": null}}),
    }
}

/// The failure that an upstream reported in the middle of a stream, in any protocol.
pub(super) fn reported_in(event: &str) -> Error {
    let event: Value = serde_json::from_str(event).unwrap_or_default();
    let nested = [&event["error"], &event["response"]["error"]];
    let detail = match nested.into_iter().find(|detail| !detail.is_null()) {
        Some(Value::String(message)) => json!({"message": message}),
        Some(detail) => detail.clone(),
        None => json!({
            "code": event["code"],
            "message": event["message"].as_str().unwrap_or("the upstream's reply failed"),
        }),
    };
    let hints = [&detail["code"], &detail["status"], &event["status"], &detail["type"]];
    let status = hints.into_iter().find_map(status_of).unwrap_or(StatusCode::BAD_GATEWAY);
    // The host takes this shape apart for every client, and keeps the upstream's code.
    Error::new(status, json!({"error": detail}).to_string())
}

fn status_of(hint: &Value) -> Option<StatusCode> {
    let status = match hint.as_str() {
        Some("rate_limit_exceeded" | "insufficient_quota") => 429,
        Some("invalid_api_key") => 401,
        Some("context_length_exceeded") => 400,
        Some(name) => NAMES.iter().find(|names| [names.1, names.2, names.3].contains(&name))?.0,
        None => hint.as_u64()?.try_into().ok()?,
    };
    StatusCode::from_u16(status).ok().filter(|_| (400..600).contains(&status))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn body(client: Format, error: &Error) -> Value {
        serde_json::from_slice(&error_body(&client, error)).unwrap()
    }

    #[test]
    fn each_client_gets_its_own_shape() {
        let error = Error::new(StatusCode::TOO_MANY_REQUESTS, r#"{"error":{"message":"slow"}}"#);
        assert_eq!(
            body(Format::Anthropic, &error),
            json!({"type": "error", "error": {"type": "rate_limit_error", "message": "slow"}})
        );
        assert_eq!(
            body(Format::Gemini, &error),
            json!({"error": {"code": 429, "message": "slow", "status": "RESOURCE_EXHAUSTED"}})
        );
        assert_eq!(body(Format::Responses, &error)["error"]["message"], "slow");
    }

    #[test]
    fn an_internal_message_stays_out() {
        let error = Error::internal("key sk-1 is bad");
        for client in ["openai", "responses", "anthropic", "gemini"].map(Format::from) {
            let chunk = String::from_utf8(error_chunk(&client, &error)).unwrap();
            assert!(chunk.contains("the proxy's log") && !chunk.contains("sk-1"), "{chunk}");
        }
    }

    #[test]
    fn a_reported_failure_keeps_its_status_and_message() {
        for (event, status) in [
            (r#"{"error":{"message":"why","code":"rate_limit_exceeded"}}"#, 429),
            (r#"{"type":"error","error":{"type":"overloaded_error","message":"why"}}"#, 529),
            (r#"{"error":{"code":403,"message":"why"}}"#, 403),
            (r#"{"error":{"code":200,"message":"why"}}"#, 502),
            (r#"{"type":"error","code":"server_error","message":"why"}"#, 500),
            (r#"{"type":"response.failed","response":{"error":{"message":"why"}}}"#, 502),
            (r#"{"error":"why"}"#, 502),
        ] {
            let error = reported_in(event);
            assert_eq!(error.client_status(), status, "{event}");
            assert_eq!(body(Format::Anthropic, &error)["error"]["message"], "why");
        }
    }
}
