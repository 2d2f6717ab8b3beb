//! Joins events that a handler sends faster than the host takes them.
//!
//! A call to the host costs far more than writing an event, but nobody knows whether a handler has
//! another ready. So during a burst a second thread makes the calls, each with whatever came during
//! the last. No event waits for a timer or for a later one, and a slower stream has no such thread.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::outlet::emit;
use crate::error::Result;
use crate::host::Link;
use crate::sync::lock;

/// A burst is this many small chunks in a row, each soon after the last. Fewer save less than a
/// thread costs.
const SHORTEST_BURST: u32 = 16;
const SMALL: usize = 2 << 10;
const SOON: Duration = Duration::from_millis(1);
/// How far a handler can get ahead of a slow client.
const MOST_WAITING: usize = 128;

pub(super) struct Bursts {
    joint: &'static str,
    last_sent: Instant,
    in_a_row: u32,
    courier: Option<Courier>,
}

/// The thread of one burst. It ends at its first failure, or when `chunks` is dropped.
struct Courier {
    chunks: SyncSender<Vec<u8>>,
    /// The lock only keeps a `Stream` `Sync`.
    outcome: Mutex<Receiver<Result<()>>>,
}

impl Bursts {
    pub fn new(joint: &'static str) -> Self {
        Self { joint, last_sent: Instant::now(), in_a_row: 0, courier: None }
    }

    pub fn send(&mut self, link: &Arc<Link>, stream_id: &str, chunk: &[u8]) -> Result<()> {
        if chunk.len() > SMALL || self.last_sent.elapsed() > SOON {
            self.drain()?;
        }
        if self.in_a_row == SHORTEST_BURST {
            // With no room for a thread, each chunk goes by itself.
            self.courier = Courier::start(link, stream_id, self.joint).ok();
        }
        match &self.courier {
            Some(courier) => courier.chunks.send(chunk.into()).or_else(|_| self.drain())?,
            None => emit(link, stream_id, chunk)?,
        }
        (self.in_a_row, self.last_sent) = (self.in_a_row.saturating_add(1), Instant::now());
        Ok(())
    }

    /// Ends any burst, once the host has all of it.
    pub fn drain(&mut self) -> Result<()> {
        self.in_a_row = 0;
        let Some(Courier { chunks, outcome }) = self.courier.take() else { return Ok(()) };
        drop(chunks);
        lock(&outcome).recv()?
    }
}

impl Courier {
    fn start(link: &Arc<Link>, stream_id: &str, joint: &'static str) -> Result<Self> {
        let (chunks, waiting) = mpsc::sync_channel::<Vec<u8>>(MOST_WAITING);
        let (report, outcome) = mpsc::channel();
        let (to, stream_id) = (link.clone(), stream_id.to_owned());
        link.spawn_for_request("burst", move || {
            let sent = waiting.iter().try_for_each(|mut chunk| {
                for next in waiting.try_iter().take(MOST_WAITING) {
                    chunk.extend_from_slice(joint.as_bytes());
                    chunk.extend_from_slice(&next);
                }
                emit(&to, &stream_id, &chunk)
            });
            drop(report.send(sent));
            Ok(())
        })?;
        Ok(Self { chunks, outcome: outcome.into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Error;
    use crate::host::{Home, Transport};
    use crate::types::Body;
    use crate::wire::{Decoded, envelope::EMPTY};

    /// Shows each chunk, and then waits to be told how its call ends.
    struct SlowHost {
        chunks: mpsc::Sender<String>,
        outcomes: Mutex<Receiver<Result<()>>>,
    }

    impl Transport for SlowHost {
        fn call(&self, _: &str, request: &[u8], reply: &mut dyn FnMut(&[u8])) -> Result<()> {
            let request = Body::from(request.to_vec());
            let Decoded::<Body>(payload) = request.get("payload")?.unwrap();
            self.chunks.send(payload.text()?.into()).unwrap();
            self.outcomes.lock().unwrap().recv()?.map(|()| reply(EMPTY))
        }
    }

    #[test]
    fn what_comes_during_a_call_goes_in_the_next_and_a_failure_reaches_the_handler() {
        let ((chunks, seen), (answer, outcomes)) = (mpsc::channel(), mpsc::channel());
        let host = SlowHost { chunks, outcomes: outcomes.into() };
        let link = Link::new(Box::new(host), Home::given("test", "".into()));
        let mut bursts = Bursts { in_a_row: SHORTEST_BURST, ..Bursts::new("+") };
        let mut send = |chunk: &str| {
            // However busy the machine is, it comes soon after the last.
            bursts.last_sent = Instant::now() + Duration::from_secs(3600);
            bursts.send(&link, "1", chunk.as_bytes())
        };

        send("a").unwrap();
        assert_eq!(seen.recv().unwrap(), "a");
        send("b").and(send("c")).unwrap();
        answer.send(Ok(())).unwrap();
        assert_eq!(seen.recv().unwrap(), "b+c");

        answer.send(Err(Error::internal("the client left"))).unwrap();
        let failure = std::iter::repeat_with(|| send("d")).find_map(Result::err).unwrap();
        assert!(failure.to_string().contains("the client left"));
    }
}
