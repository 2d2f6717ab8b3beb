//! An executor's streamed reply.
//!
//! Only the host's call can carry an HTTP status, yet the host reads no chunk until that call has
//! returned. So the handler runs on its own thread, and the call returns at the first chunk or at
//! the handler's end.

mod outlet;

use std::fmt;

pub(crate) use outlet::Outlet;

use crate::error::{Error, Result};
use crate::protocol::Framer;
use crate::types::Event;

/// Where [`Executor::execute_stream`](crate::Executor::execute_stream) sends its reply.
///
/// An error returned before the first send reaches the client with its status, and a later one as
/// an error event. Sends wait for a slow client and fail once it has left.
pub struct Stream<'a> {
    outlet: &'a mut Outlet,
    framer: Framer,
    /// Raw chunks are opaque, so nobody can tell whether they form a complete reply.
    sent_raw: bool,
}

impl Stream<'_> {
    /// Runs `handler`, and fails if it leaves the reply unfinished.
    pub(crate) fn run(
        outlet: &mut Outlet,
        framer: Framer,
        handler: impl FnOnce(&mut Stream) -> Result<()>,
    ) -> Result<()> {
        let mut stream = Stream { outlet, framer, sent_raw: false };
        let outcome = Error::catch(|| handler(&mut stream));
        let Stream { outlet, mut framer, sent_raw } = stream;
        let outcome = outcome.and_then(|()| match sent_raw {
            true => Ok(()),
            false => framer.finish(&mut |chunk| outlet.emit(chunk)),
        });
        if let Some(chunk) = outcome.as_ref().err().and_then(|error| framer.failure(error)) {
            // If the client has left, the first error is still the one to report.
            let _ = outlet.emit(&chunk);
        }
        outcome
    }

    /// Sends one event of the request's output format, framed for the client at hand.
    pub fn send(&mut self, event: impl Into<Event>) -> Result<()> {
        self.framer.event(&event.into(), &mut |chunk| self.outlet.emit(chunk))
    }

    /// Sends bytes as they are, for custom formats.
    pub fn send_raw(&mut self, chunk: impl AsRef<[u8]>) -> Result<()> {
        self.sent_raw = true;
        self.outlet.emit(chunk.as_ref())
    }

    /// Sets a header of the reply. After the first send that is an error.
    pub fn set_header(&mut self, name: &str, value: &str) -> Result<()> {
        let headers = self
            .outlet
            .headers()
            .ok_or_else(|| Error::internal("a header was set after the first chunk"))?;
        headers.set(name, value);
        Ok(())
    }
}

impl fmt::Debug for Stream<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream").finish_non_exhaustive()
    }
}
