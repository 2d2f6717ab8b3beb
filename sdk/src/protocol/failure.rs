//! Failures, apart from how a format spells them.
//!
//! Reading is shared by all formats, since gateways answer in one format and fail in another.

use http::StatusCode;
use serde_json::{Value, json};

use super::dialect::dialect;
use super::reply::ReplyDialect;
use super::{chat::Chat, is_same_dialect, responses::Responses, sse};
use crate::error::{Error, ErrorCode, ErrorKind, Result, without_values};
use crate::types::{Format, document};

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
        let general = if status < 500 { BAD_REQUEST } else { SERVER_ERROR };
        let (_, openai_type, anthropic_type, google_status) =
            NAMES.into_iter().find(|names| names.0 == status).unwrap_or(general);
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

/// The most that a reader would quote from `json` in an error.
pub(crate) fn quoted_from(json: &str) -> Option<Error> {
    let keys = [r#""error""#, r#""message""#, r#""msg""#, r#""detail""#];
    let event = keys.iter().any(|key| json.contains(key)).then(|| parse(json))?;
    let detail = detail_of(&event).or(message_of(&event).map(|_| &event))?;
    Some(to_error(&event, detail))
}

pub(super) fn not_in_format(format: &str, error: &serde_json::Error) -> Error {
    bad_gateway(format!("the reply is not in the {format} format: {}", without_values(error)))
}

/// A reply that the SDK cannot use. That is no reason to cool the credential down.
pub(super) fn bad_gateway(message: impl Into<String>) -> Error {
    Error::new(StatusCode::BAD_GATEWAY, message).with_code(ErrorCode::RequestScoped)
}

/// Only the members that can tell of a failure, since the rest can be a whole reply. A list stands
/// for its first item: Google puts a stream's error in one.
fn parse(json: &str) -> Value {
    fn within(json: &str, depth: u8) -> Option<Value> {
        let (members, depth) = (document::members(json).ok()?, depth.checked_sub(1)?);
        if json.trim_start().starts_with('[') {
            return within(members.first()?.1, depth);
        }
        let telling = members.iter().filter_map(|(key, value)| {
            let value = match (&**key, *value) {
                ("response" | "choices", json) => within(json, depth)?,
                ("message", json) if !json.starts_with('"') => return None,
                ("error" | "type" | "object" | "status" | "code", json)
                | ("message" | "msg" | "detail", json) => json.parse().ok()?,
                _ => return None,
            };
            Some((key.to_string(), value))
        });
        Some(Value::Object(telling.collect()))
    }
    within(json, 3).unwrap_or_default()
}

/// The part of `event` that describes a failure, if it reports one.
fn detail_of(event: &Value) -> Option<&Value> {
    let nested = [&event["error"], &event["response"]["error"], &event["choices"]["error"]];
    let says_something = |detail: &&Value| match detail {
        Value::Object(fields) => !fields.is_empty(),
        other => other.as_str().is_some_and(|text| !text.is_empty()),
    };
    let has_failed = ["type", "object", "status"]
        .iter()
        .filter_map(|key| event[key].as_str())
        .any(|word| matches!(word, "error" | "failed" | "response.error" | "response.failed"));
    let has_status = status_of(&event["code"]).is_some() && message_of(event).is_some();
    nested.into_iter().find(says_something).or((has_failed || has_status).then_some(event))
}

fn message_of(detail: &Value) -> Option<&str> {
    [detail, &detail["message"], &detail["msg"], &detail["detail"]]
        .into_iter()
        .find_map(|message| message.as_str().filter(|text| !text.is_empty()))
}

fn to_error(event: &Value, detail: &Value) -> Error {
    let hints = [&detail["code"], &detail["status"], &event["status"], &detail["type"]];
    let status = hints.into_iter().find_map(status_of).unwrap_or(StatusCode::BAD_GATEWAY);
    let detail = match detail {
        Value::Object(_) if !std::ptr::eq(detail, event) => detail.clone(),
        _ => {
            let message = message_of(detail).unwrap_or("the upstream's reply failed");
            json!({"code": event["code"], "message": message})
        }
    };
    // The host takes this shape apart for every client, and keeps the upstream's code.
    Error::new(status, json!({"error": detail}).to_string())
}

fn status_of(hint: &Value) -> Option<StatusCode> {
    let status = match hint.as_str() {
        Some("rate_limit_exceeded" | "insufficient_quota" | "usage_limit_reached") => 429,
        Some("invalid_api_key") => 401,
        Some("context_length_exceeded" | "invalid_prompt" | "content_filter") => 400,
        Some(name) => {
            match NAMES.iter().find(|names| [names.1, names.2, names.3].contains(&name)) {
                Some(names) => names.0,
                None => name.parse().ok()?,
            }
        }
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
