//! A reply that is read as it arrives.

use std::io::{self, Read};
use std::{fmt, sync::Arc};

use bytes::{Buf, Bytes};
use http::StatusCode;
use serde::de::IgnoredAny;

use super::{Keys, Operation};
use crate::error::{Error, ErrorCode, ErrorKind, Result};
use crate::host::reader::{self, Reader};
use crate::types::{Event, EventParser, Headers, upstream_error};

/// More than any error message; an endless error body must not fill the memory.
const MAX_ERROR_BODY: u64 = 1 << 20;

/// A reply that is read as it arrives, through [`Read`] or [`events`](Self::events). Dropping it
/// closes the connection.
pub struct HttpStream {
    pub(super) reader: Reader,
    pub(super) unread: Bytes,
    /// What `Content-Length` promised and has not come yet.
    pub(super) missing: usize,
    pub(super) keys: Keys,
    pub(super) operation: Option<Arc<Operation>>,
}

impl HttpStream {
    /// The status.
    pub fn status(&self) -> StatusCode {
        self.reader.status
    }

    /// The headers.
    pub fn headers(&self) -> &Headers<'static> {
        &self.reader.headers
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
    pub fn events(mut self) -> impl Iterator<Item = Result<Event>> {
        let mut parser = EventParser::default();
        reader::events(move |queue| {
            let more = self.fill()?;
            if !more {
                // Some upstreams leave out the last blank line.
                self.unread = Bytes::from_static(b"\n\n");
            }
            while let Some(event) = parser.next(&mut self.unread)? {
                if more || event.is_done() || event.json::<IgnoredAny>().is_ok() {
                    let redacted = self.keys.remove_from_failure(event.data().as_bytes());
                    queue.push_back(match redacted {
                        Some(data) => event.with_data(data),
                        None => event,
                    });
                }
            }
            Ok(more)
        })
    }

    /// Whether there are unread bytes, after waiting for some.
    fn fill(&mut self) -> Result<bool> {
        if self.unread.is_empty() {
            let chunk = self.reader.chunk();
            // A canceled stream can look like one that has ended.
            self.operation
                .as_ref()
                .and_then(|operation| operation.interruption())
                .map_or(Ok(()), Err)?;
            self.unread = chunk?.unwrap_or_default();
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
