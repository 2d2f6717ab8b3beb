//! The `ok`/`result`/`error` wrapper around every reply, in both directions.

use std::{borrow::Cow, time::Duration};

use cliproxy_abi::method;
use http::StatusCode;
use serde::{Deserialize, Serialize};

use super::{Decode, Decoded, Text, View, parse_text, to_json};
use crate::error::{Error, ErrorCode, ErrorKind, Result};

/// "No change" and "not handled", for every method.
pub(crate) const EMPTY: &[u8] = br#"{"ok":true,"result":{}}"#;

pub(crate) fn success(result: &impl Serialize) -> Result<Vec<u8>> {
    #[derive(Serialize)]
    struct Success<T> {
        ok: bool,
        result: T,
    }
    to_json(&Success { ok: true, result })
}

pub(crate) fn failure(error: &Error) -> Vec<u8> {
    failure_with(&Failure::from(error))
}

/// The code that lets a newer host carry on without the method.
pub(crate) fn unknown_method(method: &str) -> Vec<u8> {
    let error = Error::not_implemented(method);
    failure_with(&Failure { code: "unknown_method", ..Failure::from(&error) })
}

pub(super) fn failure_with(error: &Failure) -> Vec<u8> {
    let json = serde_json::to_string(error).expect("strings and numbers always serialize");
    format!(r#"{{"ok":false,"error":{json}}}"#).into_bytes()
}

/// An error as the host reads it.
#[derive(Serialize)]
pub(crate) struct Failure<'a> {
    pub(super) code: &'static str,
    pub(super) message: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) http_status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after_seconds: Option<u32>,
}

impl<'a> From<&'a Error> for Failure<'a> {
    fn from(error: &'a Error) -> Self {
        Self {
            code: error.code().map_or("plugin_error", spell),
            message: error.client_message().into(),
            http_status: Some(error.client_status().as_u16()),
            retry_after_seconds: error.retry_after_seconds(),
        }
    }
}

pub(super) fn spell(code: ErrorCode) -> &'static str {
    match code {
        ErrorCode::CredentialQuota => "credential_quota",
        ErrorCode::TransientRateLimit => "transient_rate_limit",
        ErrorCode::RequestScoped => "request_scoped",
        ErrorCode::ForceCooldown => "force_cooldown",
        ErrorCode::StreamTruncated => "stream_truncated",
        ErrorCode::ConnectionLifecycle => "connection_lifecycle",
        ErrorCode::TransientTransport => "transient_transport",
        ErrorCode::ModelNotFound => "model_not_found",
        ErrorCode::NotImplemented => "not_implemented",
    }
}

/// Opens the host's reply to `method`.
pub(crate) fn open<'a, T: Decode<'a>>(method: &str, reply: &'a [u8]) -> Result<T> {
    #[derive(Deserialize)]
    struct Envelope<'a, T> {
        ok: bool,
        result: Option<T>,
        #[serde(borrow)]
        error: Option<HostFailure<'a>>,
    }

    match parse_text("reply from the host", reply)? {
        Envelope { ok: true, result: Some(Decoded(result)), .. } => Ok(result),
        Envelope { ok: true, .. } => parse_text("reply from the host", b"{}"),
        Envelope { error, .. } => Err(error.unwrap_or_default().into_error(method)),
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct HostFailure<'a> {
    #[serde(borrow)]
    message: Text<'a>,
    http_status: Option<i64>,
    retry_after_seconds: Option<u64>,
}

impl HostFailure<'_> {
    fn into_error(self, method: &str) -> Error {
        let status = View::<Option<StatusCode>>::view(&self.http_status);
        let mut error = match status {
            // v8 gives 499 for a client that left, and otherwise the upstream's status.
            Some(status) if status != 499 && is_model_call(method) => {
                Error::of(ErrorKind::Host, format!("{method}: {}", &*self.message))
            }
            _ => host_error(method, &self.message),
        };
        if let Some(status) = status {
            error = error.with_status(status);
        }
        match self.retry_after_seconds {
            Some(seconds @ 1..) => error.with_retry_after(Duration::from_secs(seconds)),
            _ => error,
        }
    }
}

/// Classifies a failure that the host gives only as text.
pub(crate) fn host_error(method: &str, message: &str) -> Error {
    let kind = if message.strip_prefix("unsupported host callback ") == Some(method) {
        ErrorKind::Unsupported
    } else if message == "host plugin callback instance is closed" {
        ErrorKind::ShuttingDown
    } else if says_that_the_client_left(method, message) {
        ErrorKind::Canceled
    } else {
        ErrorKind::Host
    };
    Error::of(kind, format!("{method}: {message}"))
}

fn says_that_the_client_left(method: &str, message: &str) -> bool {
    match method {
        // The host opens a model's stream apart from the client's request.
        method::HOST_MODEL_EXECUTE_STREAM => false,
        // Any other text here is the upstream's, which can have been canceled for its own reasons.
        _ if is_model_call(method) => message == "context canceled",
        _ => message.ends_with("context canceled") || message.ends_with("is not open"),
    }
}

fn is_model_call(method: &str) -> bool {
    method.starts_with("host.model.")
}
