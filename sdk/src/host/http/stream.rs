//! A reply that is read as it arrives.

use std::fmt;
use std::io::{self, Read};

use bytes::{Buf, Bytes};
use http::{Method, StatusCode};

use super::Message;
use super::keys::{self, Keys};
use crate::error::{Error, ErrorCode, ErrorKind, Result};
use crate::host::reader;
use crate::types::{Event, Headers, upstream_error};

/// More than any error message; an endless error body must not fill the memory.
const MAX_ERROR_BODY: u64 = 1 << 20;

/// A reply whose headers are in, from either client.
pub(super) struct Opened {
    pub status: StatusCode,
    pub headers: Headers<'static>,
    pub body: Box<dyn Source>,
}

pub(super) trait Source: Send + Sync {
    /// The next bytes, or `None` at the end.
    fn chunk(&mut self) -> Result<Option<Bytes>>;

    /// Lets go of a reply of which nothing more is wanted, though its end may be unread.
    fn finish(self: Box<Self>) {}
}

/// A reply that is read as it arrives, through [`Read`] or [`events`](Self::events). Dropping it
/// closes the connection.
pub struct HttpStream {
    reply: Opened,
    unread: Bytes,
    /// What `Content-Length` promised and has not come yet.
    missing: usize,
    keys: Keys,
}

impl HttpStream {
    pub(super) fn new(sent: &Message, reply: Opened) -> Self {
        let length = reply.headers.get("content-length").and_then(|length| length.parse().ok());
        let has_body = sent.method != Method::HEAD && reply.status != StatusCode::NOT_MODIFIED;
        let missing = length.filter(|_| has_body).unwrap_or(0);
        Self { reply, unread: Bytes::new(), missing, keys: Keys::Found(keys::find(sent)) }
    }

    /// The status.
    pub fn status(&self) -> StatusCode {
        self.reply.status
    }

    /// The headers.
    pub fn headers(&self) -> &Headers<'static> {
        &self.reply.headers
    }

    /// Turns a status other than 2xx into an error with that status, body and `Retry-After`.
    pub fn error_for_status(mut self) -> Result<Self> {
        if self.status().is_success() {
            return Ok(self);
        }
        let mut body = Vec::new();
        // The status matters more than a body that breaks off.
        let _ = self.by_ref().take(MAX_ERROR_BODY).read_to_end(&mut body);
        let body = self.keys.remove_from(&body).map_or(body, String::into_bytes);
        Err(upstream_error(self.status(), self.headers(), &body))
    }

    /// The reply's server-sent events. A connection that breaks gives an error as the last item.
    #[cfg(feature = "protocols")]
    pub fn events(mut self) -> impl Iterator<Item = Result<Event>> {
        let mut parser = crate::protocol::sse::Reader::default();
        reader::events(move |queue| {
            let more = self.fill()?;
            while let Some(event) = parser.next(&mut self.unread)? {
                queue.push_back(self.keys.remove_from_event(event));
            }
            if !more {
                let last = std::mem::take(&mut parser).finish()?;
                queue.extend(last.map(|event| self.keys.remove_from_event(event)));
            }
            Ok(more)
        })
    }

    /// The bytes of one read from the upstream, or `None` at the end.
    pub(crate) fn chunk(&mut self) -> Result<Option<Bytes>> {
        Ok(self.fill()?.then(|| std::mem::take(&mut self.unread)))
    }

    /// Takes the request's keys out of an error that quotes the upstream.
    pub(crate) fn redact(&self, error: Error) -> Error {
        error.map_message(|text| self.keys.remove_from(text.as_bytes()).unwrap_or(text.into()))
    }

    /// The headers, without those that describe the upstream's bytes or quote a key of the request.
    pub(crate) fn headers_to_pass_on(&self) -> Headers<'static> {
        let mut passed = Headers::default();
        for (name, value) in self.reply.headers.iter() {
            let is_of_body = name.get(..8).is_some_and(|it| it.eq_ignore_ascii_case("content-"));
            if !is_of_body && self.keys.remove_from(value.as_bytes()).is_none() {
                passed.append(name, value);
            }
        }
        passed
    }

    /// Ends a reply whose last event has been read. Unlike a drop, it keeps the connection for reuse.
    pub(crate) fn finish(self) {
        self.reply.body.finish();
    }

    /// Whether there are unread bytes, after waiting for some.
    fn fill(&mut self) -> Result<bool> {
        if self.unread.is_empty() {
            self.unread = self.reply.body.chunk()?.unwrap_or_default();
            if self.unread.is_empty() && self.missing > 0 {
                let error = Error::of(ErrorKind::Host, "the reply ended before its Content-Length");
                return Err(error.with_code(ErrorCode::StreamTruncated));
            }
            self.missing = self.missing.saturating_sub(self.unread.len());
        }
        Ok(!self.unread.is_empty())
    }
}

impl Read for HttpStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill()?;
        (&mut self.unread).reader().read(buffer)
    }
}

impl fmt::Debug for HttpStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpStream")
            .field("status", &self.status())
            .field("headers", self.headers())
            .finish()
    }
}
