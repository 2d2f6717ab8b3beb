//! A stream that the host holds and the plugin pulls from.

use std::{collections::VecDeque, sync::Arc};

use bytes::Bytes;
use http::StatusCode;
use serde::Serialize;

use super::{Lease, Link};
use crate::error::{Error, ErrorCode, ErrorKind, Result};
use crate::types::{Body, Event, Headers, Response};
use crate::wire::{Text, View, envelope, message};

message! {
    /// The start of a streamed reply, or a whole one from `host.model.execute`.
    pub(super) struct Head<'a> {
        "status_code" status: Option<i64>,
        "headers" headers: Headers<'a>,
        "body" body: Body<'a>,
        "stream_id" stream_id: Text<'a>,
    }

    struct Chunk<'a> {
        "payload" payload: Body<'a>,
        "error" error: Text<'a>,
        "done" done: Option<bool>,
    }
}

pub(super) fn response(code: Option<i64>, headers: &Headers, body: &Body) -> Result<Response> {
    Ok(Response {
        status: status(code)?,
        headers: headers.to_static(),
        body: body.bytes()?.clone(),
    })
}

fn status(code: Option<i64>) -> Result<StatusCode> {
    View::<Option<StatusCode>>::view(&code)
        .ok_or_else(|| Error::of(ErrorKind::Host, "the host's reply has no HTTP status"))
}

#[derive(Serialize)]
struct StreamId {
    stream_id: String,
}

pub(super) struct Reader {
    pub status: StatusCode,
    pub headers: Headers<'static>,
    read_method: &'static str,
    id: StreamId,
    pub lease: Arc<Lease>,
    /// Set once the host has said that the stream is over. An error stays, so that no later read
    /// can take a broken stream for a complete one.
    end: Option<Result<()>>,
}

impl Reader {
    /// `methods` are those that open, read and close the stream.
    pub fn open(
        link: &Arc<Link>,
        methods: [&'static str; 3],
        request: &impl Serialize,
    ) -> Result<Self> {
        let [open, read_method, close] = methods;
        link.call_with(open, request, |reply| {
            let head: Head = envelope::open(open, reply)?;
            let id = StreamId { stream_id: head.stream_id.to_string() };
            let lease = Arc::new(link.lease(close, &id)?);
            Ok(Self {
                status: status(head.status)?,
                headers: head.headers.to_static(),
                read_method,
                id,
                lease,
                end: None,
            })
        })
    }

    pub fn chunk(&mut self) -> Result<Option<Bytes>> {
        while self.end.is_none() {
            let (payload, end) =
                self.read().unwrap_or_else(|error| (Bytes::new(), Some(Err(error))));
            // The host says `done`, or that the client left, of a stream that shutdown has closed.
            self.end = end.map(|end| self.lease.link.ensure_open().and(end));
            if !payload.is_empty() {
                return Ok(Some(payload));
            }
        }
        self.end.clone().transpose().map(|_| None)
    }

    fn read(&self) -> Result<(Bytes, Option<Result<()>>)> {
        let method = self.read_method;
        self.lease.link.call_with(method, &self.id, |reply| {
            let chunk: Chunk = envelope::open(method, reply)?;
            let end = match chunk.error.is_empty() {
                true => chunk.done.unwrap_or(false).then_some(Ok(())),
                false => Some(Err(broken(envelope::host_error(method, &chunk.error)))),
            };
            Ok((chunk.payload.bytes()?.clone(), end))
        })
    }
}

pub(super) fn broken(error: Error) -> Error {
    if error.code().is_some() { error } else { error.with_code(ErrorCode::StreamTruncated) }
}

/// The events that `fill` queues, until it returns `false` or fails.
pub(super) fn events(
    mut fill: impl FnMut(&mut VecDeque<Event>) -> Result<bool>,
) -> impl Iterator<Item = Result<Event>> {
    let mut queue = VecDeque::new();
    let mut more = Ok(true);
    std::iter::from_fn(move || {
        while queue.is_empty() && matches!(more, Ok(true)) {
            more = fill(&mut queue);
        }
        queue.pop_front().map(Ok).or_else(|| std::mem::replace(&mut more, Ok(false)).err().map(Err))
    })
}
