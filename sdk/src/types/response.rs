//! A whole HTTP reply, whether it came from an upstream or goes to a client.

use std::{fmt, time::Duration, time::SystemTime};

use bytes::Bytes;
use http::StatusCode;
use serde::{Deserialize, Serialize};

use super::Headers;
use crate::error::{Error, Result};
use crate::wire::Base64;

/// A whole HTTP reply: what a host call returns, and what a handler answers with.
#[derive(Clone)]
pub struct Response {
    pub(crate) status: StatusCode,
    pub(crate) headers: Headers<'static>,
    pub(crate) body: Bytes,
}

impl Response {
    /// A 200 with this body.
    pub fn new(body: impl Into<Bytes>) -> Self {
        Self { status: StatusCode::OK, headers: Headers::default(), body: body.into() }
    }

    /// A 200 with this value as JSON.
    pub fn from_json(value: &impl Serialize) -> Result<Self> {
        Ok(Self::new(serde_json::to_vec(value)?).with_header("content-type", "application/json"))
    }

    /// The error's status and `Retry-After`, with `json` as the body.
    pub(crate) fn from_error(error: &Error, json: impl Into<Bytes>) -> Self {
        let response = Self::new(json)
            .with_status(error.client_status())
            .with_header("content-type", "application/json");
        match error.retry_after_seconds() {
            Some(seconds) => response.with_header("retry-after", &seconds.to_string()),
            None => response,
        }
    }

    /// Sets the status.
    #[must_use]
    pub fn with_status(mut self, status: StatusCode) -> Self {
        self.status = status;
        self
    }

    /// Sets a header.
    #[must_use]
    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.set(name, value);
        self
    }

    /// Adds a value to a header, after those that it has.
    #[must_use]
    pub fn append_header(mut self, name: &str, value: &str) -> Self {
        self.headers.append(name, value);
        self
    }

    /// The status.
    pub fn status(&self) -> StatusCode {
        self.status
    }

    /// The headers.
    pub fn headers(&self) -> &Headers<'static> {
        &self.headers
    }

    /// The body.
    pub fn bytes(&self) -> &Bytes {
        &self.body
    }

    /// The body as text.
    pub fn text(&self) -> Result<&str> {
        Ok(str::from_utf8(&self.body)?)
    }

    /// Parses the body.
    pub fn json<'s, T: Deserialize<'s>>(&'s self) -> Result<T> {
        crate::wire::parse("reply from the upstream", &self.body)
    }

    /// As management routes and forwarded requests answer the host.
    pub(crate) fn to_wire(&self) -> impl Serialize {
        #[derive(Serialize)]
        #[serde(rename_all = "PascalCase")]
        struct Wire<'a> {
            status_code: u16,
            headers: &'a Headers<'static>,
            body: Base64<&'a Bytes>,
        }
        Wire { status_code: self.status.as_u16(), headers: &self.headers, body: Base64(&self.body) }
    }

    /// Turns a status other than 2xx into an error with that status, body and `Retry-After`.
    pub fn error_for_status(self) -> Result<Self> {
        match self.status.is_success() {
            true => Ok(self),
            false => Err(upstream_error(self.status, &self.headers, &self.body)),
        }
    }
}

pub(crate) fn upstream_error(status: StatusCode, headers: &Headers, body: &[u8]) -> Error {
    let error = match String::from_utf8_lossy(body).trim() {
        "" => Error::new(status, format!("the upstream answered {status}")),
        text => Error::new(status, text),
    };
    match headers.retry_after() {
        Some(wait) => error.with_retry_after(wait),
        None => error,
    }
}

impl Headers<'_> {
    /// How long a `Retry-After` header asks to wait, whether it gives seconds or a date.
    pub fn retry_after(&self) -> Option<Duration> {
        let value = self.get("retry-after")?.trim();
        if let Ok(seconds) = value.parse() {
            return Duration::try_from_secs_f64(seconds).ok();
        }
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok()?;
        Some(SystemTime::try_from(date).ok()?.duration_since(SystemTime::now()).unwrap_or_default())
    }
}

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Response")
            .field("status", &self.status)
            .field("headers", &self.headers)
            .field("bytes", &self.body.len())
            .finish()
    }
}
