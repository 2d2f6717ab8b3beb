//! HTTP through the host.

mod keys;
mod operation;
mod stream;

use std::{fmt, sync::Arc, time::Duration};

use bytes::Bytes;
use cliproxy_abi::{feature, method};
use http::Method;
use serde::Serialize;

use keys::Keys;
pub use operation::Canceller;
use operation::Operation;
pub use stream::HttpStream;

use super::Context;
use super::reader::{self, Reader};
use crate::error::{Error, Result};
use crate::types::{Body, Headers, Response, Secret};
use crate::wire::{Base64, envelope, message};

/// Starts HTTP requests. From [`Context::http`].
///
/// ```no_run
/// # use cliproxy_sdk::prelude::*;
/// # fn call(cx: &Context, key: &Secret) -> Result<()> {
/// let reply = cx.http().post("https://api.example.com/v1/items").bearer(key).json(&json!({"n": 1})).send()?;
/// let item: Value = reply.error_for_status()?.json()?;
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Http<'a>(pub(super) &'a Context<'a>);

impl<'a> Http<'a> {
    /// A GET request.
    pub fn get(self, url: impl Into<String>) -> HttpRequest<'a> {
        self.request(Method::GET, url)
    }

    /// A POST request.
    pub fn post(self, url: impl Into<String>) -> HttpRequest<'a> {
        self.request(Method::POST, url)
    }

    /// A request with any method.
    pub fn request(self, method: Method, url: impl Into<String>) -> HttpRequest<'a> {
        let (url, headers, body) = (url.into(), Headers::default(), Bytes::new());
        HttpRequest {
            cx: self.0,
            method,
            url,
            headers,
            body,
            wire_profile: None,
            timeout: None,
            operation: None,
            mistake: None,
        }
    }
}

/// An HTTP request. A mistake made while building it is reported when it is sent.
#[must_use = "a request does nothing until `send` or `stream`"]
pub struct HttpRequest<'a> {
    cx: &'a Context<'a>,
    method: Method,
    url: String,
    headers: Headers<'static>,
    body: Bytes,
    wire_profile: Option<WireProfile>,
    timeout: Option<Duration>,
    operation: Option<Arc<Operation>>,
    mistake: Option<Error>,
}

/// How a request looks on the wire, for upstreams that check. Needs host v8.0.44.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct WireProfile {
    /// Never use HTTP/2.
    pub http1_only: bool,
    /// Do not ask for gzip.
    pub disable_auto_compression: bool,
    /// Header names, in the order and case to send them.
    #[serde(rename = "header_profile")]
    pub header_order: Vec<String>,
}

#[derive(Serialize)]
struct Outgoing<'a> {
    #[serde(skip_serializing_if = "str::is_empty")]
    host_callback_id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    operation_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wire_profile: Option<&'a WireProfile>,
    method: &'a str,
    url: &'a str,
    headers: &'a Headers<'static>,
    body: Base64<&'a Bytes>,
}

message! {
    struct Incoming<'a> {
        "StatusCode" status: Option<i64>,
        "Headers" headers: Headers<'a>,
        "Body" body: Body<'a>,
    }
}

impl HttpRequest<'_> {
    /// Sets a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.set(name, value);
        self
    }

    /// Sets `Authorization: Bearer`.
    pub fn bearer(self, token: &Secret) -> Self {
        self.header("authorization", &format!("Bearer {}", token.expose().trim()))
    }

    /// Adds to the URL's query, from a struct, a map or a list of pairs.
    pub fn query(mut self, query: &impl Serialize) -> Self {
        if let Some(query) =
            self.note(serde_urlencoded::to_string(query)).filter(|query| !query.is_empty())
        {
            self.url.push(if self.url.contains('?') { '&' } else { '?' });
            self.url.push_str(&query);
        }
        self
    }

    /// Sets the body.
    pub fn body(mut self, body: impl Into<Bytes>) -> Self {
        self.body = body.into();
        self
    }

    /// Sets a JSON body.
    pub fn json(mut self, value: &impl Serialize) -> Self {
        let json = self.note(serde_json::to_vec(value)).unwrap_or_default();
        self.header("content-type", "application/json").body(json)
    }

    /// Sets a form body, from a struct, a map or a list of pairs.
    pub fn form(mut self, form: &impl Serialize) -> Self {
        let form = self.note(serde_urlencoded::to_string(form)).unwrap_or_default();
        self.header("content-type", "application/x-www-form-urlencoded").body(form)
    }

    /// Limits the time until the last byte of the reply. Hosts before v8.0.10 cannot, and there
    /// sending fails with [`ErrorKind::Unsupported`](crate::ErrorKind::Unsupported).
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = Some(limit);
        self
    }

    /// Sets how the request looks on the wire.
    pub fn wire_profile(mut self, profile: WireProfile) -> Self {
        self.note(self.cx.link.ensure_has(feature::WIRE_PROFILE));
        self.wire_profile = Some(profile);
        self
    }

    /// A handle that cancels this request from another thread. Hosts before v8.0.10 give
    /// [`ErrorKind::Unsupported`](crate::ErrorKind::Unsupported).
    pub fn canceller(&mut self) -> Result<Canceller> {
        let operation = self.operation.take().map_or_else(|| Operation::open(self.cx), Ok)?;
        Ok(Canceller(Arc::downgrade(self.operation.insert(operation))))
    }

    /// Sends the request and reads the whole reply. Any status is a success; see
    /// [`Response::error_for_status`].
    pub fn send(mut self) -> Result<Response> {
        self.prepare()?;
        let sent = self.cx.link.call_with(method::HOST_HTTP_DO, &self.outgoing(), |reply| {
            let reply: Incoming = envelope::open(method::HOST_HTTP_DO, reply)?;
            reader::response(reply.status, &reply.headers, &reply.body)
        });
        let mut response = sent.map_err(|error| self.explain(error))?;
        let keys = Keys { url: self.url, headers: self.headers, body: self.body };
        let redacted = match response.status.is_success() {
            true => keys.remove_from_failure(&response.body),
            false => keys.remove_from(&response.body),
        };
        response.body = redacted.map_or(response.body, Bytes::from);
        Ok(response)
    }

    /// Sends the request and returns once the reply's headers are in.
    pub fn stream(mut self) -> Result<HttpStream> {
        self.prepare()?;
        let methods = [
            method::HOST_HTTP_DO_STREAM,
            method::HOST_HTTP_STREAM_READ,
            method::HOST_HTTP_STREAM_CLOSE,
        ];
        let reader = Reader::open(&self.cx.link, methods, &self.outgoing())
            .map_err(|error| self.explain(error))?;
        let length = reader.headers.get("content-length").and_then(|length| length.parse().ok());
        let has_body =
            self.method != Method::HEAD && reader.status != http::StatusCode::NOT_MODIFIED;
        Ok(HttpStream {
            missing: length.filter(|_| has_body).unwrap_or(0),
            reader,
            unread: Bytes::new(),
            keys: Keys { url: self.url, headers: self.headers, body: self.body },
            operation: self.operation,
        })
    }

    fn note<T>(&mut self, result: Result<T, impl Into<Error>>) -> Option<T> {
        result.map_err(|error| self.mistake.get_or_insert(error.into())).ok()
    }

    fn prepare(&mut self) -> Result<()> {
        self.mistake.take().map_or(Ok(()), Err)?;
        self.timeout.map_or(Ok(()), |limit| self.canceller()?.cancel_after(limit))
    }

    fn outgoing(&self) -> Outgoing<'_> {
        Outgoing {
            host_callback_id: self.cx.callback_id,
            operation_id: self.operation.as_ref().map(|operation| operation.id.as_str()),
            wire_profile: self.wire_profile.as_ref(),
            method: self.method.as_str(),
            url: &self.url,
            headers: &self.headers,
            body: Base64(&self.body),
        }
    }

    /// The host's message quotes the URL, whose query or user part may hold a key.
    fn explain(&self, error: Error) -> Error {
        let interrupted = self.operation.as_ref().and_then(|operation| operation.interruption());
        interrupted.unwrap_or_else(|| {
            error.map_message(|message| {
                let quoted = message.split('"').map(|part| match part.contains(['?', '@']) {
                    true => without_credentials(part),
                    false => part.to_owned(),
                });
                quoted.collect::<Vec<_>>().join("\"")
            })
        })
    }
}

fn without_credentials(url: &str) -> String {
    let url = url.split('?').next().unwrap_or(url);
    url.rsplit('@').next().unwrap_or(url).to_owned()
}

impl fmt::Debug for HttpRequest<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpRequest")
            .field("method", &self.method)
            .field("url", &without_credentials(&self.url))
            .field("headers", &self.headers)
            .finish_non_exhaustive()
    }
}
