//! What an upstream says of a failure, in any vendor's shape.
//!
//! All formats share this, since gateways answer in one format and fail in another.

use http::StatusCode;
use serde_json::{Value, json};

use super::document;
use crate::error::Error;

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

/// The names of `status`, or else those of its class.
pub(crate) fn names_of(status: u16) -> Names {
    let general = if status < 500 { BAD_REQUEST } else { SERVER_ERROR };
    NAMES.into_iter().find(|names| names.0 == status).unwrap_or(general)
}

/// The most that a reader would quote from `json` in an error.
pub(crate) fn quoted_from(json: &str) -> Option<Error> {
    let keys = [r#""error""#, r#""message""#, r#""msg""#, r#""detail""#];
    let event = keys.iter().any(|key| json.contains(key)).then(|| parse(json))?;
    let detail = detail_of(&event).or(message_of(&event).map(|_| &event))?;
    Some(to_error(&event, detail))
}

/// Only the members that can tell of a failure, since the rest can be a whole reply. A list stands
/// for its first item: Google puts a stream's error in one.
pub(crate) fn parse(json: &str) -> Value {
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
pub(crate) fn detail_of(event: &Value) -> Option<&Value> {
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

pub(crate) fn message_of(detail: &Value) -> Option<&str> {
    [detail, &detail["message"], &detail["msg"], &detail["detail"]]
        .into_iter()
        .find_map(|message| message.as_str().filter(|text| !text.is_empty()))
}

pub(crate) fn to_error(event: &Value, detail: &Value) -> Error {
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
