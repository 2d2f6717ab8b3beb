//! Timeouts and cancellation of calls that block inside the host.
//!
//! v7 hosts can end no such call, so it runs on another thread, which its caller can stop waiting
//! for. The host closes it when the client's request ends.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::reader::Reader;
use super::{Cancellation, Context, Link};
use crate::error::{Error, ErrorKind, Result};
use crate::sync::lock;

const WHOLE_REPLY: Duration = Duration::from_secs(10 * 60);
const WHOLE_STREAM: Duration = Duration::from_secs(60 * 60);
const SILENCE: Duration = Duration::from_secs(10 * 60);

/// What an author asked for.
#[derive(Clone, Copy, Default)]
pub(super) struct Timeouts {
    pub total: Option<Duration>,
    pub idle: Option<Duration>,
}

impl Timeouts {
    pub fn for_whole_reply(self, cx: &Context) -> Deadline {
        let total = self.total.or(cx.default_timeout).unwrap_or(WHOLE_REPLY);
        Deadline { started: Instant::now(), total, idle: total }
    }

    pub fn for_stream(self, cx: &Context) -> Deadline {
        let total = self.total.or(cx.default_timeout).unwrap_or(WHOLE_STREAM);
        Deadline { started: Instant::now(), total, idle: self.idle.unwrap_or(SILENCE) }
    }
}

/// The timeouts of a call that has begun.
#[derive(Clone, Copy)]
pub(super) struct Deadline {
    started: Instant,
    total: Duration,
    pub idle: Duration,
}

impl Deadline {
    pub fn remaining(&self) -> Duration {
        self.total.saturating_sub(self.started.elapsed())
    }

    /// How much longer the call may wait, when it has heard nothing for `silent`.
    fn patience(&self, silent: Duration) -> Duration {
        self.remaining().min(self.idle.saturating_sub(silent))
    }

    /// Names the timeout that ran out.
    pub fn missed(&self) -> Error {
        let message = match self.remaining().is_zero() || self.total <= self.idle {
            true => format!("the upstream's reply took over {:?}", self.total),
            false => format!("the upstream sent nothing for {:?}", self.idle),
        };
        Error::of(ErrorKind::TimedOut, message)
    }
}

/// One call, and the ways to end it early.
pub(super) struct Watch {
    pub link: Arc<Link>,
    cancellation: Cancellation,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    interruption: Option<Error>,
    stops: Vec<Box<dyn FnOnce() + Send>>,
    /// Only time spent waiting for the upstream is silence; a slow client's is not.
    reading_since: Option<Instant>,
}

impl Watch {
    pub fn new(cx: &Context) -> Arc<Self> {
        let (link, cancellation) = (Arc::clone(&cx.link), cx.cancellation.clone());
        Arc::new(Self { link, cancellation, state: Mutex::default() })
    }

    /// Has an interruption run `stop`. If there is none, it is dropped when the call is over.
    pub fn on_interrupt(&self, stop: impl FnOnce() + Send + 'static) {
        let mut state = lock(&self.state);
        if state.interruption.is_none() {
            return state.stops.push(Box::new(stop));
        }
        drop(state);
        stop();
    }

    /// Ends the call, and gives the first reason that it was ended for.
    fn interrupt(&self, reason: Error) -> Error {
        let mut state = lock(&self.state);
        let reason = state.interruption.get_or_insert(reason).clone();
        let stops = std::mem::take(&mut state.stops);
        drop(state);
        stops.into_iter().for_each(|stop| stop());
        reason
    }

    /// The outcome of a step, unless the call was interrupted: that can look like a clean end.
    pub fn judge<T>(&self, outcome: Result<T>) -> Result<T> {
        lock(&self.state).interruption.clone().map_or(Ok(()), Err)?;
        self.cancellation.note(outcome)
    }

    /// Makes a host call that gives a whole reply.
    pub fn call<T: Send + 'static>(
        &self,
        deadline: Deadline,
        call: impl FnOnce(&Arc<Link>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.call_then(deadline, call, || {})
    }

    /// Opens a stream. The thread that does so stays, to close it when a timeout runs out.
    pub fn open(
        self: Arc<Self>,
        deadline: Deadline,
        open: impl FnOnce(&Arc<Link>) -> Result<Reader> + Send + 'static,
    ) -> Result<Watched> {
        let (_alive, dropped) = mpsc::channel();
        let watch = Arc::downgrade(&self);
        let reader = self.call_then(deadline, open, move || guard(&watch, deadline, &dropped))?;
        let lease = Arc::downgrade(&reader.lease);
        self.on_interrupt(move || lease.upgrade().iter().for_each(|lease| lease.end(None)));
        Ok(Watched { reader, watch: self, _alive })
    }

    fn call_then<T: Send + 'static>(
        &self,
        deadline: Deadline,
        call: impl FnOnce(&Arc<Link>) -> Result<T> + Send + 'static,
        afterwards: impl FnOnce() + Send + 'static,
    ) -> Result<T> {
        let (answer, answered) = mpsc::channel();
        let (wake, link) = (answer.clone(), self.link.clone());
        self.on_interrupt(move || drop(wake.send(None)));
        self.judge(Ok(()))?;
        self.link.spawn_for_request("host call", move || {
            // An answer that nobody waits for is dropped, which closes its stream.
            if answer.send(Some(Error::catch(|| call(&link)))).is_ok() {
                afterwards();
            }
            Ok(())
        })?;
        match answered.recv_timeout(deadline.patience(Duration::ZERO)) {
            Ok(Some(outcome)) => self.judge(outcome),
            _ => Err(self.interrupt(deadline.missed())),
        }
    }
}

/// Sleeps until a timeout could have run out, so that a chunk costs no wake-up.
fn guard(watch: &Weak<Watch>, deadline: Deadline, dropped: &Receiver<()>) {
    let mut patience = deadline.patience(Duration::ZERO);
    while dropped.recv_timeout(patience) == Err(RecvTimeoutError::Timeout) {
        let Some(watch) = watch.upgrade() else { return };
        let silent = lock(&watch.state).reading_since.map(|since| since.elapsed());
        patience = deadline.patience(silent.unwrap_or_default());
        if patience.is_zero() {
            watch.interrupt(deadline.missed());
            return;
        }
    }
}

/// A stream of the host's, under its timeouts.
pub(super) struct Watched {
    pub reader: Reader,
    pub watch: Arc<Watch>,
    /// Dropped with the stream, which ends its guard's thread.
    _alive: Sender<()>,
}

impl Watched {
    pub fn chunk(&mut self) -> Result<Option<Bytes>> {
        lock(&self.watch.state).reading_since = Some(Instant::now());
        let chunk = self.reader.chunk();
        lock(&self.watch.state).reading_since = None;
        self.watch.judge(chunk)
    }
}

/// Cancels one HTTP request. From [`HttpRequest::canceller`](super::HttpRequest::canceller).
#[derive(Clone, Debug)]
pub struct Canceller(pub(super) Weak<Watch>);

impl Canceller {
    /// Cancels the request, unless it is over.
    pub fn cancel(&self) {
        if let Some(watch) = self.0.upgrade() {
            watch.interrupt(Error::of(ErrorKind::Canceled, "the plugin canceled its HTTP request"));
        }
    }
}
