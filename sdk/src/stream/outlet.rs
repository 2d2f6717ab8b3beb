//! The host's end of a stream: chunks in order, then exactly one close.

use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};

use cliproxy_abi::method;
use http::StatusCode;
use serde::Serialize;

use crate::error::{Error, ErrorCode, Result};
use crate::host::{Lease, Link};
use crate::types::Headers;
use crate::wire::envelope::Failure;
use crate::wire::{self, Base64, cooling};

pub(crate) struct Outlet {
    link: Arc<Link>,
    stream_id: String,
    state: State,
}

enum State {
    /// The host's call is waiting, and can still fail with a status.
    Waiting(Headers<'static>, SyncSender<Result<Headers<'static>>>),
    Open(Lease),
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
        let mut outlet = Self {
            link: link.clone(),
            stream_id: String::new(),
            state: State::Waiting(Headers::default(), caller),
        };
        let admission = link.admit()?;
        link.spawn_for_request("stream", move || {
            let _admission = admission;
            let result = Error::catch(|| handler(&mut outlet));
            outlet.finish(result)
        })?;
        started.recv()?
    }

    /// Names the stream. The handler's thread is the one that parses the request.
    pub fn bind(&mut self, stream_id: &str) -> Result<()> {
        if stream_id.is_empty() {
            return Err(Error::internal("malformed request: it has no stream_id"));
        }
        stream_id.clone_into(&mut self.stream_id);
        Ok(())
    }

    /// The headers that the host's call will return, unless it already has.
    pub fn headers(&mut self) -> Option<&mut Headers<'static>> {
        match &mut self.state {
            State::Waiting(headers, _) => Some(headers),
            State::Open(_) => None,
        }
    }

    pub fn emit(&mut self, chunk: &[u8]) -> Result<()> {
        #[derive(Serialize)]
        struct Emit<'a> {
            stream_id: &'a str,
            payload: Base64<&'a [u8]>,
        }

        self.open()?;
        let emit = Emit { stream_id: &self.stream_id, payload: Base64(chunk) };
        self.link.notify(method::HOST_STREAM_EMIT, &emit).or_else(|error| {
            // The host says the same of a client that left and of a stream that the SDK closed.
            if let State::Open(lease) = &self.state {
                lease.ensure_open()?;
            }
            Err(error)
        })
    }

    fn open(&mut self) -> Result<()> {
        if self.headers().is_none() {
            return Ok(());
        }
        self.link.ensure_open()?;
        let unloaded = Error::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "the plugin was unloaded before its reply was complete",
        )
        .with_code(ErrorCode::StreamTruncated);
        let lease = self
            .link
            .lease(method::HOST_STREAM_CLOSE, &Close::new(&self.stream_id, Some(&unloaded)))?;
        if let State::Waiting(headers, caller) =
            std::mem::replace(&mut self.state, State::Open(lease))
        {
            caller.send(Ok(headers)).map_err(|_| Error::internal("the host's call has gone"))?;
        }
        Ok(())
    }

    fn finish(mut self, result: Result<()>) -> Result<()> {
        let result = result.and_then(|()| self.open());
        // Here, and not in the host's call: only this thread knows the request's id.
        let result = result.map_err(|error| error.reported(method::EXECUTOR_EXECUTE_STREAM));
        match self.state {
            State::Waiting(headers, caller) => drop(caller.send(result.map(|()| headers))),
            State::Open(lease) => {
                let error = result.as_ref().err();
                lease.end(Some(wire::to_json(&Close::new(&self.stream_id, error))?));
            }
        }
        Ok(())
    }
}
