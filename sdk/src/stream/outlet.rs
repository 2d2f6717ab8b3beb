//! The host's end of a stream: chunks in order, then exactly one close.

use std::sync::{Arc, Mutex};

use cliproxy_abi::method;
use serde::Serialize;

use super::burst::Bursts;
use super::start::{Opening, Start};
use crate::error::{Error, Result};
use crate::host::{Cancellation, Lease, Link};
use crate::sync::lock;
use crate::types::Headers;
use crate::wire::envelope::Failure;
use crate::wire::{self, Base64, cooling};

pub(crate) struct Outlet {
    link: Arc<Link>,
    stream_id: String,
    has_begun: bool,
    /// Set once callbacks carry the stream.
    lease: Option<Lease>,
    start: Arc<Mutex<Start>>,
    bursts: Option<Bursts>,
    pub cancellation: Cancellation,
}

#[derive(Serialize)]
pub(super) struct Close<'a> {
    stream_id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error_detail: Option<Failure<'a>>,
}

impl<'a> Close<'a> {
    pub fn new(stream_id: &'a str, error: Option<&'a Error>) -> Self {
        let text = error.map(cooling::closing_text);
        Self { stream_id, error: text, error_detail: error.map(cooling::coded) }
    }
}

impl Outlet {
    /// Runs `handler` on its own thread, and returns at its first chunk or its end.
    pub fn serve(
        link: &Arc<Link>,
        handler: impl FnOnce(&mut Outlet) -> Result<()> + Send + 'static,
    ) -> Result<Opening> {
        let (start, caller) = Start::new();
        let mut outlet = Self {
            link: link.clone(),
            stream_id: String::new(),
            has_begun: false,
            lease: None,
            start,
            bursts: None,
            cancellation: Cancellation::default(),
        };
        let admission = link.admit()?;
        link.spawn_for_request("stream", move || {
            let _admission = admission;
            let result = Error::catch(|| handler(&mut outlet));
            outlet.finish(result)
        })?;
        caller.wait(link)
    }

    /// Names the stream. The handler's thread is the one that parses the request.
    pub fn bind(&mut self, stream_id: &str) -> Result<()> {
        if stream_id.is_empty() {
            return Err(Error::internal("malformed request: it has no stream_id"));
        }
        stream_id.clone_into(&mut self.stream_id);
        stream_id.clone_into(&mut lock(&self.start).stream_id);
        Ok(())
    }

    /// Changes the headers that the host's call returns. One set after a slow start is not sent.
    pub fn change_headers(&mut self, change: impl FnOnce(&mut Headers)) -> Result<()> {
        if self.has_begun {
            return Err(Error::internal("a header was set after the first chunk"));
        }
        change(&mut lock(&self.start).headers);
        Ok(())
    }

    /// Lets events that follow each other closely share a chunk, with `joint` between them.
    pub fn join_bursts_with(&mut self, joint: Option<&'static str>) {
        self.bursts = joint.filter(|_| !self.link.is_harness()).map(Bursts::new);
    }

    /// Sends whole events, which may share their chunk with others.
    pub fn emit_events(&mut self, chunk: &[u8]) -> Result<()> {
        self.has_begun = true;
        if self.lease.is_none() && !self.link.is_harness() && lock(&self.start).hold(chunk) {
            return Ok(());
        }
        self.open()?;
        self.send_events(chunk)
    }

    /// Sends a chunk as it is.
    pub fn emit(&mut self, chunk: &[u8]) -> Result<()> {
        self.has_begun = true;
        self.open()?;
        self.drain()?;
        self.judge(emit(&self.link, &self.stream_id, chunk))
    }

    fn send_events(&mut self, chunk: &[u8]) -> Result<()> {
        let sent = match &mut self.bursts {
            Some(bursts) => bursts.send(&self.link, &self.stream_id, chunk),
            None => emit(&self.link, &self.stream_id, chunk),
        };
        self.judge(sent)
    }

    fn drain(&mut self) -> Result<()> {
        let drained = self.bursts.as_mut().map_or(Ok(()), Bursts::drain);
        self.judge(drained)
    }

    fn judge(&self, sent: Result<()>) -> Result<()> {
        sent.or_else(|error| {
            // The host says the same of a client that left and of a stream that the SDK closed.
            self.lease.iter().try_for_each(Lease::ensure_open)?;
            self.cancellation.note(Err(error))
        })
    }

    fn open(&mut self) -> Result<()> {
        if self.lease.is_some() {
            return Ok(());
        }
        let mut start = lock(&self.start);
        let held = start.release(&self.link);
        self.lease = start.lease.take();
        // The host's call may need the lock before it can return.
        drop(start);
        held?.iter().try_for_each(|chunk| self.send_events(chunk))
    }

    fn finish(mut self, mut result: Result<()>) -> Result<()> {
        if result.is_ok() && lock(&self.start).complete() {
            return Ok(());
        }
        // An error after a held chunk is still an event, so that timing decides nothing for the client.
        if result.is_ok() || self.has_begun {
            result = result.and(self.open()).and(self.drain());
        }
        // Here, and not in the host's call: only this thread knows the request's id.
        let error = result.err().map(|error| error.reported(method::EXECUTOR_EXECUTE_STREAM));
        let mut start = lock(&self.start);
        error.iter().for_each(|error| start.fail(error.clone()));
        let lease = self.lease.or(start.lease.take());
        drop(start);
        if let Some(lease) = lease {
            lease.end(Some(wire::to_json(&Close::new(&self.stream_id, error.as_ref()))?));
        }
        Ok(())
    }
}

pub(super) fn emit(link: &Link, stream_id: &str, chunk: &[u8]) -> Result<()> {
    #[derive(Serialize)]
    struct Emit<'a> {
        stream_id: &'a str,
        payload: Base64<&'a [u8]>,
    }

    link.notify(method::HOST_STREAM_EMIT, &Emit { stream_id, payload: Base64(chunk) })
}
