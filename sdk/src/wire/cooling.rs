//! Spells an executor's error so that the host does not cool a healthy credential down for it.
//!
//! v8 reads the error's code. v7 cools down for any 5xx, and has two exceptions that a plugin can
//! reach, both found in the message. The hints for them go beside `error` in a JSON body, where no
//! client library looks.

use http::StatusCode;
use serde_json::{Value, json};

use super::envelope::{self, Failure, failure_with};
use crate::error::{Error, ErrorCode};

/// With no status, v7 takes this for a dropped connection, and tries the next credential.
const NO_FAULT: (&str, &str) = ("host_hint", "keep the credential, as after an unexpected EOF");
/// v7 takes this for the request's fault, and tries no other credential.
const REQUEST_FAULT: (&str, &str) = ("type", "invalid_request_error");

/// The reply to an executor's call that came with a credential.
pub(crate) fn failure(error: &Error, host_reads_codes: bool) -> Vec<u8> {
    let mut failure = coded(error);
    if error.spares_credential() && error.client_status().is_server_error() {
        if error.client_status() == StatusCode::NOT_IMPLEMENTED {
            failure.message = hinted(error, REQUEST_FAULT).into();
        } else if !host_reads_codes {
            (failure.message, failure.http_status) = (hinted(error, NO_FAULT).into(), None);
        }
    }
    failure_with(&failure)
}

/// The error with a code that v8 does not cool down for, if it is no fault of the credential.
pub(crate) fn coded(error: &Error) -> Failure<'_> {
    let mut failure = Failure::from(error);
    if error.spares_credential() && error.code().is_none() {
        failure.code = envelope::spell(ErrorCode::ConnectionLifecycle);
    }
    failure
}

/// The text that closes a stream. It is all that v7 gets, so even a 400 would cool down there.
pub(crate) fn closing_text(error: &Error) -> String {
    let is_request_fault = matches!(error.client_status().as_u16(), 400 | 409 | 413 | 422);
    match error.client_message().trim() {
        _ if error.spares_credential() || is_request_fault => hinted(error, NO_FAULT),
        // v7 takes a blank message for a clean end.
        "" => "the stream failed".into(),
        text => text.into(),
    }
}

fn hinted(error: &Error, (key, hint): (&str, &str)) -> String {
    let message = error.client_message();
    let given = serde_json::from_str(message).ok().filter(Value::is_object);
    let mut body = given.unwrap_or_else(|| {
        let is_ours = error.client_status().is_server_error();
        let kind = if is_ours { "server_error" } else { "invalid_request_error" };
        json!({"error": {"message": message, "type": kind}})
    });
    body[key] = hint.into();
    body.to_string()
}
