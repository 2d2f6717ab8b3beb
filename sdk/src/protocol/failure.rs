//! Failures as replies report them and clients are told them, apart from how a format spells them.

use http::StatusCode;
use serde_json::Value;

use super::dialect::dialect;
use super::reply::ReplyDialect;
use super::{chat::Chat, is_same_dialect, responses::Responses, sse};
use crate::error::{Error, ErrorCode, ErrorKind, Result, without_values};
use crate::types::Format;
use crate::types::failure::{detail_of, message_of, names_of, parse, quoted_from, to_error};

/// What a client is told.
pub(crate) struct Failure {
    pub status: u16,
    pub message: String,
    /// The upstream's own, such as `context_length_exceeded`, which Codex acts on.
    pub code: Option<String>,
    pub openai_type: &'static str,
    pub anthropic_type: &'static str,
    pub google_status: &'static str,
}

impl Failure {
    fn of(error: &Error) -> Self {
        let status = error.client_status().as_u16();
        let (_, openai_type, anthropic_type, google_status) = names_of(status);
        // An upstream's error is a body in the upstream's protocol.
        let body = parse(error.client_message());
        let detail = detail_of(&body).unwrap_or(&body);
        let message = message_of(detail).unwrap_or(error.client_message()).into();
        let code = detail["code"].as_str().map(Into::into);
        Self { status, message, code, openai_type, anthropic_type, google_status }
    }
}

/// A refusal's body in the client's protocol.
pub(crate) fn error_body(client: &Format, error: &Error) -> Vec<u8> {
    describe(client, error).into_bytes()
}

fn describe(client: &Format, error: &Error) -> String {
    let failure = &Failure::of(error);
    dialect!(client, D => D::error_body(failure), _ => Chat::error_body(failure)).to_string()
}

/// An error event, framed as a chunk interceptor sees the client's chunks.
pub(crate) fn error_chunk(client: &Format, error: &Error) -> Vec<u8> {
    let failure = &Failure::of(error);
    let (name, event) =
        dialect!(client, D => D::error_event(failure), _ => Responses::error_event(failure));
    if name.is_empty() {
        return event.to_string().into_bytes();
    }
    let mut chunk = Vec::new();
    sse::write(&mut chunk, name, &event.to_string());
    chunk
}

/// An upstream's error in the client's protocol. The host passes a JSON message on as it is.
pub(crate) fn error_for_client(error: Error, upstream: &Format, client: &Format) -> Error {
    let is_native = || parse(error.client_message())["error"]["message"].is_string();
    if error.kind() != ErrorKind::Public || is_same_dialect(client, upstream) && is_native() {
        return error;
    }
    let body = describe(client, &error);
    error.map_message(|_| body)
}

/// The failure that an event, or a reply with status 200, reports.
pub(super) fn reported(json: &str) -> Option<Error> {
    let event = parse(json);
    detail_of(&event).map(|detail| to_error(&event, detail))
}

pub(super) fn refuse_reported(json: &str) -> Result<()> {
    reported(json).map_or(Ok(()), Err)
}

/// The same for what is known to be a failure, whatever its shape.
pub(super) fn error_in(text: &str) -> Error {
    let event = match parse(text) {
        Value::Null => text.into(),
        event => event,
    };
    to_error(&event, detail_of(&event).unwrap_or(&event))
}

/// For JSON that lacks what the format requires. It often says why.
pub(super) fn foreign(format: &str, required: &str, json: &str) -> Error {
    quoted_from(json).unwrap_or_else(|| {
        bad_gateway(format!("the reply is not in the {format} format: no `{required}`"))
    })
}

pub(super) fn not_in_format(format: &str, error: &serde_json::Error) -> Error {
    bad_gateway(format!("the reply is not in the {format} format: {}", without_values(error)))
}

/// A reply that the SDK cannot use. That is no reason to cool the credential down.
pub(super) fn bad_gateway(message: impl Into<String>) -> Error {
    Error::new(StatusCode::BAD_GATEWAY, message).with_code(ErrorCode::RequestScoped)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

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
            (r#"{"object":"error","message":"why","code":400}"#, 400),
            (r#"{"code":"429","msg":"why"}"#, 429),
            (r#"{"choices":[{"error":{"message":"why","code":503}}]}"#, 503),
            (r#"[{"error":{"message":"why","status":"RESOURCE_EXHAUSTED"}}]"#, 429),
        ] {
            let error = reported(event).unwrap();
            assert_eq!(error.client_status(), status, "{event}");
            assert_eq!(body(Format::Anthropic, &error)["error"]["message"], "why");
        }
    }

    #[test]
    fn an_empty_error_field_is_no_failure() {
        for json in [
            r#"{"error":null,"status":"completed"}"#,
            r#"{"error":"","choices":[]}"#,
            r#"{"error":{},"choices":[]}"#,
            r#"{"code":0,"message":"ok","data":{}}"#,
        ] {
            assert!(reported(json).is_none(), "{json}");
        }
    }

    #[test]
    fn an_upstreams_error_is_respelled_for_another_formats_client() {
        let original = r#"{"error":{"message":"long","code":"context_length_exceeded","x":1}}"#;
        let error = || Error::new(StatusCode::BAD_REQUEST, original);
        let sent = |upstream, client| error_for_client(error(), &upstream, &client).to_string();
        assert_eq!(sent(Format::ChatCompletions, Format::ChatCompletions), original);
        assert!(
            sent(Format::ChatCompletions, Format::Responses).contains("context_length_exceeded")
        );
        assert_eq!(
            sent(Format::ChatCompletions, Format::Gemini).parse::<Value>().unwrap(),
            json!({"error": {"code": 400, "message": "long", "status": "INVALID_ARGUMENT"}})
        );
    }
}
