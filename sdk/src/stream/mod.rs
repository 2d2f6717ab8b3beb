//! An executor's streamed reply.
//!
//! Only the host's call can carry an HTTP status, yet the host reads no chunk until that call has
//! returned. So the handler runs on its own thread, and the call returns at the first chunk or at
//! the handler's end.

mod burst;
mod outlet;
mod start;

use std::fmt;

pub(crate) use outlet::Outlet;

use crate::error::{Error, Result};
use crate::protocol::{Audience, EventSink, Framer, Passthrough, Unfinished, Writer, cut_off};
use crate::types::{Event, Format};

/// Where [`Executor::execute_stream`](crate::Executor::execute_stream) sends its reply.
///
/// An error returned before the first send reaches the client with its status, and a later one as
/// an error event. Sends wait for a slow client and fail once it has left.
pub struct Stream<'a> {
    outlet: &'a mut Outlet,
    framer: Framer,
    /// Made by the first `send`, so that an executor that never sends links no reader.
    passthrough: Option<Passthrough>,
    unfinished: Option<Unfinished>,
    /// Raw chunks are opaque, so nobody can tell whether they form a complete reply.
    sent_raw: bool,
}

impl<'a> Stream<'a> {
    pub(crate) fn new(outlet: &'a mut Outlet, framer: Framer) -> Self {
        outlet.join_bursts_with(framer.joint());
        Self { outlet, framer, passthrough: None, unfinished: None, sent_raw: false }
    }

    /// Follows the handler, and fails if that has left the reply unfinished.
    pub(crate) fn end(mut self, outcome: Result<()>) -> Result<()> {
        let outcome = outcome.and_then(|()| Error::catch(|| self.finish()));
        if let Some(chunk) = outcome.as_ref().err().and_then(|error| self.framer.failure(error)) {
            // If the client has left, the first error is still the one to report.
            let _ = self.outlet.emit(&chunk);
        }
        outcome
    }

    fn finish(&mut self) -> Result<()> {
        let emit = &mut |chunk: &[u8]| self.outlet.emit_events(chunk);
        self.unfinished.take().map_or(Ok(()), |reply| reply.end(&mut self.framer.to(emit)))?;
        match self.passthrough.take() {
            _ if self.sent_raw || matches!(self.framer.output(), Format::Custom(_)) => {
                return Ok(());
            }
            Some(passthrough) => passthrough.finish(&mut self.framer.to(emit))?,
            None if self.framer.has_started() => {}
            None => return Err(cut_off("its first event")),
        }
        self.framer.finish(emit)
    }

    /// Sends a reply that the SDK writes, and so need not read.
    pub(crate) fn write(
        &mut self,
        audience: Audience,
        write: impl FnOnce(&mut Writer) -> Result<()>,
    ) -> Result<()> {
        let emit = &mut |chunk: &[u8]| self.outlet.emit_events(chunk);
        self.unfinished = audience.begin(&mut self.framer.to(emit), write)?;
        Ok(())
    }

    /// Sends one event of the request's output format, framed for the client at hand.
    pub fn send(&mut self, event: impl Into<Event>) -> Result<()> {
        let (event, emit) = (event.into(), &mut |chunk: &[u8]| self.outlet.emit_events(chunk));
        let passthrough = match (&mut self.passthrough, self.framer.output()) {
            (_, Format::Custom(_)) => {
                return self.framer.to(emit).send(event.name().unwrap_or(""), event.data());
            }
            (Some(passthrough), _) => passthrough,
            (none, format) => none.insert(Passthrough::new(format)?),
        };
        passthrough.event(&event, &mut self.framer.to(emit))
    }

    /// Sends bytes as they are, for custom formats.
    pub fn send_raw(&mut self, chunk: impl AsRef<[u8]>) -> Result<()> {
        self.sent_raw = true;
        self.outlet.emit(chunk.as_ref())
    }

    /// Sets a header of the reply. After the first send that is an error.
    pub fn set_header(&mut self, name: &str, value: &str) -> Result<()> {
        self.outlet.change_headers(|headers| headers.set(name, value))
    }

    /// Adds a value to a header of the reply. After the first send that is an error.
    pub fn append_header(&mut self, name: &str, value: &str) -> Result<()> {
        self.outlet.change_headers(|headers| headers.append(name, value))
    }
}

impl fmt::Debug for Stream<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream").finish_non_exhaustive()
    }
}
