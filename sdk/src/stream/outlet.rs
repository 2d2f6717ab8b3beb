//! The host's end of a stream: chunks in order, then exactly one close.

use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use cliproxy_abi::method;
use http::StatusCode;
use serde::Serialize;

use super::burst::Bursts;
use crate::error::{Error, ErrorCode, Result};
use crate::host::{Cancellation, Lease, Link};
use crate::sync::lock;
use crate::types::Headers;
use crate::wire::envelope::Failure;
use crate::wire::{self, Base64, cooling};

/// How long the host's call waits for the first chunk. Deleting the plugin waits for that call, and
/// reloads wait behind the deletion. Refusals come sooner, and so keep their status.
const LONGEST_START: Duration = Duration::from_secs(20);

pub(crate) struct Outlet {
    link: Arc<Link>,
    stream_id: String,
    /// Set by the first chunk.
    lease: Option<Lease>,
    start: Arc<Mutex<Start>>,
    bursts: Option<Bursts>,
    pub cancellation: Cancellation,
}

/// What the host's call and the handler's thread share until the first chunk.
struct Start {
    stream_id: String,
    headers: Headers<'static>,
    /// `Some` while the host's call is waiting, and can still fail with a status.
    caller: Option<SyncSender<Result<Headers<'static>>>>,
    lease: Option<Lease>,
}

impl Start {
    /// Lets the host's call return, unless it has.
    fn release(&mut self, link: &Arc<Link>) -> Result<()> {
        if self.caller.is_none() {
            return Ok(());
        }
        link.ensure_open()?;
        let unloaded = Error::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "the plugin was unloaded before its reply was complete",
        )
        .with_code(ErrorCode::StreamTruncated);
        let close = Close::new(&self.stream_id, Some(&unloaded));
        self.lease = Some(link.lease(method::HOST_STREAM_CLOSE, &close)?);
        let headers = std::mem::take(&mut self.headers);
        let sent = self.caller.take().map(|caller| caller.send(Ok(headers)));
        sent.transpose().map(drop).map_err(|_| Error::internal("the host's call has gone"))
    }
}

#[derive(Serialize)]
struct Close<'a> {
    stream_id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error_detail: Option<Failure<'a>>,
}

impl<'a> Close<'a> {
    fn new(stream_id: &'a str, error: Option<&'a Error>) -> Self {
        let text = error.map(cooling::closing_text);
        Self { stream_id, error: text, error_detail: error.map(cooling::coded) }
    }
}

impl Outlet {
    /// Runs `handler` on its own thread, and returns at its first chunk or its end.
    pub fn serve(
        link: &Arc<Link>,
        handler: impl FnOnce(&mut Outlet) -> Result<()> + Send + 'static,
    ) -> Result<Headers<'static>> {
        let (caller, started) = mpsc::sync_channel(1);
        let (stream_id, headers) = Default::default();
        let start =
            Arc::new(Mutex::new(Start { stream_id, headers, caller: Some(caller), lease: None }));
        let waiting = Arc::downgrade(&start);
        let mut outlet = Self {
            link: link.clone(),
            stream_id: String::new(),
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
        started.recv_timeout(LONGEST_START).or_else(|_| {
            waiting.upgrade().map_or(Ok(()), |start| lock(&start).release(link))?;
            Ok::<_, Error>(started.recv()?)
        })?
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

    /// Changes the headers that the host's call returns. One set after [`LONGEST_START`] is not sent.
    pub fn change_headers(&mut self, change: impl FnOnce(&mut Headers)) -> Result<()> {
        if self.lease.is_some() {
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
        self.open()?;
        let sent = match &mut self.bursts {
            Some(bursts) => bursts.send(&self.link, &self.stream_id, chunk),
            None => emit(&self.link, &self.stream_id, chunk),
        };
        self.judge(sent)
    }

    /// Sends a chunk as it is.
    pub fn emit(&mut self, chunk: &[u8]) -> Result<()> {
        self.open()?;
        self.drain()?;
        self.judge(emit(&self.link, &self.stream_id, chunk))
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
        if self.lease.is_none() {
            let mut start = lock(&self.start);
            start.release(&self.link)?;
            self.lease = start.lease.take();
        }
        Ok(())
    }

    fn finish(mut self, result: Result<()>) -> Result<()> {
        let result = result.and(self.drain()).and_then(|()| self.open());
        // Here, and not in the host's call: only this thread knows the request's id.
        let result = result.map_err(|error| error.reported(method::EXECUTOR_EXECUTE_STREAM));
        let mut start = lock(&self.start);
        let (caller, lease) = (start.caller.take(), self.lease.or(start.lease.take()));
        drop(start);
        if let Some(lease) = lease {
            lease.end(Some(wire::to_json(&Close::new(&self.stream_id, result.as_ref().err()))?));
        }
        if let (Some(caller), Err(error)) = (caller, result) {
            drop(caller.send(Err(error)));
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
