//! The `ok`/`result`/`error` wrapper around every reply, in both directions.

use std::time::Duration;

use http::StatusCode;
use serde::{Deserialize, Serialize};

use super::{Text, View, parse, to_json};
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
    failure_with(&Failure { code: Code::Other("unknown_method"), ..Failure::from(&error) })
}

fn failure_with(error: &Failure) -> Vec<u8> {
    let json = serde_json::to_string(error).expect("strings and numbers always serialize");
    format!(r#"{{"ok":false,"error":{json}}}"#).into_bytes()
}

/// An error as the host reads it.
#[derive(Serialize)]
pub(crate) struct Failure<'a> {
    code: Code,
    message: &'a str,
    http_status: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after_seconds: Option<u32>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Code {
    Routing(ErrorCode),
    Other(&'static str),
}

impl<'a> From<&'a Error> for Failure<'a> {
    fn from(error: &'a Error) -> Self {
        Self {
            code: error.code().map_or(Code::Other("plugin_error"), Code::Routing),
            message: error.client_message(),
            http_status: error.client_status().as_u16(),
            retry_after_seconds: error.retry_after_seconds(),
        }
    }
}

/// Opens the host's reply to `method`.
pub(crate) fn open<'a, T: Deserialize<'a>>(method: &str, reply: &'a [u8]) -> Result<T> {
    #[derive(Deserialize)]
    struct Envelope<'a, T> {
        ok: bool,
        result: Option<T>,
        #[serde(borrow)]
        error: Option<HostFailure<'a>>,
    }

    match parse("reply from the host", reply)? {
        Envelope { ok: true, result: Some(result), .. } => Ok(result),
        Envelope { ok: true, .. } => parse("reply from the host", b"{}"),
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
        let mut error = host_error(method, &self.message);
        if let Some(status) = View::<Option<StatusCode>>::view(&self.http_status) {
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
    let kind = if message.starts_with("unsupported host callback") {
        ErrorKind::Unsupported
    } else if message.ends_with("context canceled") || message.ends_with("is not open") {
        ErrorKind::Canceled
    } else {
        ErrorKind::Host
    };
    Error::of(kind, format!("{method}: {message}"))
}
