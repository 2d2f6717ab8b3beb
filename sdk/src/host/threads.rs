//! An instance's threads, and how many requests it takes at once.
//!
//! Go ends the process at 10,000 threads. A request holds up to three: the host's call, its
//! stream's, and its upstream call's.

use std::sync::Arc;
use std::time::{Duration, Instant};

use http::StatusCode;

use super::{Link, logger};
use crate::error::{Error, Result};

const MAX_REQUESTS: usize = 2_000;
/// For hooks other than the executor, which are never refused but can make host calls.
const MAX_REQUEST_THREADS: usize = 5_000;

#[derive(Default)]
pub(super) struct Threads {
    requests: Count,
    pub for_requests: Count,
    pub background: Count,
}

/// How many [`Ticket`]s are out.
#[derive(Default)]
pub(super) struct Count(Arc<()>);

pub(crate) struct Ticket {
    _count: Arc<()>,
}

impl Count {
    fn take(&self) -> Ticket {
        Ticket { _count: self.0.clone() }
    }

    fn take_up_to(&self, limit: usize, what: &str) -> Result<Ticket> {
        let ticket = self.take();
        match self.get() <= limit {
            true => Ok(ticket),
            false => {
                Err(Error::unavailable(format!("the plugin has {limit} {what} and takes no more")))
            }
        }
    }

    pub fn get(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }
}

impl Link {
    /// Counts an executor's request for as long as the ticket is held.
    pub fn admit(&self) -> Result<Ticket> {
        self.threads.requests.take_up_to(MAX_REQUESTS, "requests open")
    }

    /// Starts a thread that logs to this host, cannot take it down, and is waited for at shutdown.
    pub fn spawn(
        self: &Arc<Self>,
        name: &'static str,
        work: impl FnOnce() -> Result<()> + Send + 'static,
    ) -> Result<()> {
        self.start(name, self.threads.background.take(), Box::new(work))
    }

    /// Like `spawn`, for work that ends only when the host answers or closes something.
    pub fn spawn_for_request(
        self: &Arc<Self>,
        name: &'static str,
        work: impl FnOnce() -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let ticket =
            self.threads.for_requests.take_up_to(MAX_REQUEST_THREADS, "threads waiting")?;
        self.start(name, ticket, Box::new(work))
    }

    fn start(
        self: &Arc<Self>,
        name: &'static str,
        ticket: Ticket,
        work: Box<dyn FnOnce() -> Result<()> + Send>,
    ) -> Result<()> {
        let link = self.clone();
        let spawned = std::thread::Builder::new().name(name.into()).spawn(move || {
            let (_ticket, _logging) = (ticket, logger::enter(&link));
            Error::catch(work).unwrap_or_else(|error| error.log(name));
        });
        spawned.map(drop).map_err(|error| {
            Error::internal(format_args!("the system has no room for another thread: {error}"))
                .with_status(StatusCode::SERVICE_UNAVAILABLE)
        })
    }
}

pub(super) fn wait_for_none(count: impl Fn() -> usize, limit: Duration) {
    let deadline = Instant::now() + limit;
    while count() > 0 && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
}
