//! The host's call for a stream, until it returns.
//!
//! The first chunk wakes the call. A handler that is done before the call has woken gives it the
//! whole stream to return, which saves the host a callback for each chunk. Nothing waits for that.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use cliproxy_abi::method;
use http::StatusCode;

use super::outlet::{Close, emit};
use crate::error::{Error, ErrorCode, Result};
use crate::host::{Lease, Link};
use crate::sync::lock;
use crate::types::Headers;

/// How long the host's call waits for the first chunk. Deleting the plugin waits for that call, and
/// reloads wait behind the deletion. Refusals come sooner, and so keep their status.
const LONGEST_START: Duration = Duration::from_secs(20);
/// As many as the host takes before its call has returned. One more would block for good.
const MOST_HELD: usize = 16;
/// The host parses a reply twice and a callback once, so large chunks gain nothing.
const LARGEST_HELD: usize = 16 << 10;

/// What the host's call returns.
pub(crate) struct Opening {
    pub headers: Headers<'static>,
    /// The whole stream, or nothing if callbacks carry it.
    pub chunks: Vec<Vec<u8>>,
}

/// What the host's call and the handler's thread share.
pub(super) struct Start {
    pub stream_id: String,
    pub headers: Headers<'static>,
    pub lease: Option<Lease>,
    /// `Some` while the host's call is waiting. Sending `None` only wakes it.
    caller: Option<Sender<Option<Result<Opening>>>>,
    held: Vec<Vec<u8>>,
}

/// The side of the host's call.
pub(super) struct Caller {
    start: Weak<Mutex<Start>>,
    answers: Receiver<Option<Result<Opening>>>,
}

impl Start {
    pub fn new() -> (Arc<Mutex<Self>>, Caller) {
        let (caller, answers) = mpsc::channel();
        let (stream_id, headers, lease, held) = Default::default();
        let start = Self { stream_id, headers, lease, caller: Some(caller), held };
        let start = Arc::new(Mutex::new(start));
        let caller = Caller { start: Arc::downgrade(&start), answers };
        (start, caller)
    }

    /// Takes `chunk`, if the host's call is still waiting and has room for it.
    pub fn hold(&mut self, chunk: &[u8]) -> bool {
        let has_room = self.held.len() < MOST_HELD && chunk.len() <= LARGEST_HELD;
        let Some(caller) = self.caller.as_ref().filter(|_| has_room) else { return false };
        if self.held.is_empty() {
            drop(caller.send(None));
        }
        self.held.push(chunk.into());
        true
    }

    /// Has the host's call return the stream, if all of it is still held.
    pub fn complete(&mut self) -> bool {
        let chunks = std::mem::take(&mut self.held);
        !chunks.is_empty() && self.answer(chunks).is_ok()
    }

    /// Lets the host's call return, unless it has, and gives the chunks to send first.
    pub fn release(&mut self, link: &Arc<Link>) -> Result<Vec<Vec<u8>>> {
        if self.caller.is_none() {
            return Ok(Vec::new());
        }
        link.ensure_open()?;
        let unloaded = Error::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "the plugin was unloaded before its reply was complete",
        )
        .with_code(ErrorCode::StreamTruncated);
        let close = Close::new(&self.stream_id, Some(&unloaded));
        self.lease = Some(link.lease(method::HOST_STREAM_CLOSE, &close)?);
        let held = std::mem::take(&mut self.held);
        self.answer(Vec::new()).map(|()| held)
    }

    /// Fails the host's call, unless it has returned.
    pub fn fail(&mut self, error: Error) {
        self.caller.take().map(|caller| caller.send(Some(Err(error))));
    }

    fn answer(&mut self, chunks: Vec<Vec<u8>>) -> Result<()> {
        let opening = Opening { headers: std::mem::take(&mut self.headers), chunks };
        let sent = self.caller.take().map(|caller| caller.send(Some(Ok(opening))));
        sent.transpose().map(drop).map_err(|_| Error::internal("the host's call has gone"))
    }
}

impl Caller {
    pub fn wait(self, link: &Arc<Link>) -> Result<Opening> {
        if let Ok(Some(answer)) = self.answers.recv_timeout(LONGEST_START) {
            return answer;
        }
        if let Some(start) = self.start.upgrade() {
            // Under the lock, so that the handler's next chunk comes after these.
            let mut start = lock(&start);
            start.release(link)?.iter().try_for_each(|it| emit(link, &start.stream_id, it))?;
        }
        let answer = self.answers.iter().flatten().next();
        answer.unwrap_or_else(|| Err(Error::internal("the stream's thread has gone")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::{Home, Transport};
    use crate::types::Body;
    use crate::wire::{base64, envelope::EMPTY};

    struct Emits(Sender<String>);

    impl Transport for Emits {
        fn call(&self, _: &str, request: &[u8], reply: &mut dyn FnMut(&[u8])) -> Result<()> {
            let request = Body::from(request.to_vec());
            if let Some(payload) = request.get::<&str>("payload")? {
                self.0.send(String::from_utf8(base64::decode(payload.as_bytes())?)?).unwrap();
            }
            reply(EMPTY);
            Ok(())
        }
    }

    fn link() -> (Arc<Link>, Receiver<String>) {
        let (emits, emitted) = mpsc::channel();
        (Link::new(Box::new(Emits(emits)), Home::given("test", "".into())), emitted)
    }

    #[test]
    fn a_stream_that_ends_before_the_call_wakes_goes_back_in_its_reply() {
        let ((link, emitted), (start, caller)) = (link(), Start::new());
        assert!(lock(&start).hold(b"a") && lock(&start).hold(b"b"));
        assert!(lock(&start).complete());

        assert_eq!(caller.wait(&link).unwrap().chunks, [b"a", b"b"]);
        assert!(lock(&start).lease.is_none() && emitted.try_recv().is_err());
    }

    #[test]
    fn the_call_sends_what_a_handler_that_goes_on_has_written() {
        let ((link, emitted), (start, caller)) = (link(), Start::new());
        let offered = (0..20).map(|number| number.to_string());
        let held: Vec<_> = offered.take_while(|it| lock(&start).hold(it.as_bytes())).collect();
        assert_eq!(held.len(), 16);

        assert!(caller.wait(&link).unwrap().chunks.is_empty());
        assert_eq!(emitted.try_iter().collect::<Vec<_>>(), held);
        let mut start = lock(&start);
        assert!(start.lease.is_some() && !start.hold(b"later") && !start.complete());
    }
}
