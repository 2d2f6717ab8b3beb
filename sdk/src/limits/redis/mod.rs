//! Counters and slots in Redis or Valkey.

mod scripts;
mod server;

use std::collections::HashMap;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use redis::{Client, Script, ScriptInvocation};

use super::store::{Counter, LONGEST_HOLD, Store};
use crate::error::{Error, Result};
use crate::host::Link;
use crate::sync::Mutex;
pub use server::RedisUrl;
use server::{Failure, Server};

/// How long a dead replica's slots stay taken.
const LEASE: Duration = Duration::from_secs(10);
const RENEWAL: Duration = Duration::from_secs(2);
/// A count outlasts its period by this much, for replicas whose clocks are behind.
const CLOCK_SKEW: Duration = Duration::from_secs(60);
/// Lua's numbers are exact up to here.
const LARGEST_AMOUNT: u64 = 1 << 53;

/// The store for the URL that the settings last had.
pub(super) struct Current {
    link: Arc<Link>,
    store: Mutex<Option<(RedisUrl, Arc<dyn Store>)>>,
}

impl Current {
    pub fn new(link: Arc<Link>) -> Self {
        Self { link, store: Mutex::default() }
    }

    pub fn store(&self, url: &Option<RedisUrl>) -> Result<Option<Arc<dyn Store>>> {
        let Some(url @ RedisUrl { client: Some(client), .. }) = url else { return Ok(None) };
        let mut current = self.store.lock();
        if current.as_ref().is_none_or(|(known, _)| known != url) {
            *current = Some((url.clone(), Redis::start(&self.link, client)?));
        }
        Ok(current.as_ref().map(|(_, store)| store.clone()))
    }
}

struct Redis {
    link: Arc<Link>,
    server: Server,
    /// The requests whose leases this instance renews, and since when.
    leases: Mutex<HashMap<String, Instant>>,
    /// What could not be added while the server was down.
    backlog: Mutex<HashMap<Counter, u64>>,
    /// Dropping it ends the renewing thread.
    _running: mpsc::Sender<()>,
}

impl Redis {
    fn start(link: &Arc<Link>, client: &Client) -> Result<Arc<Self>> {
        let (_running, stopped) = mpsc::channel();
        let (server, (leases, backlog)) = (Server::new(client)?, Default::default());
        let store = Arc::new(Self { link: link.clone(), server, leases, backlog, _running });
        let weak: Weak<Self> = Arc::downgrade(&store);
        link.spawn("limits", move || {
            while stopped.recv_timeout(RENEWAL) == Err(RecvTimeoutError::Timeout) {
                // Requests report an outage, and the next round tries again.
                let _ = weak.upgrade().map(|store| store.renew().and(store.send_backlog()));
            }
            Ok(())
        })?;
        Ok(store)
    }

    fn key(&self, kind: &str, name: &str) -> String {
        format!("cliproxy:{}:{kind}:{name}", self.link.home.id)
    }

    fn addition(&self, counter: &Counter, amount: u64) -> ScriptInvocation<'static> {
        let left = counter.end.duration_since(self.link.clock.now()).unwrap_or_default();
        let mut script = scripts::ADD.key(self.key("count", &counter.name));
        script.arg(amount.min(LARGEST_AMOUNT)).arg((left + CLOCK_SKEW).as_secs());
        script
    }

    fn for_request(&self, script: &'static Script, request: &str) -> ScriptInvocation<'static> {
        let mut script = script.key(self.key("request", request));
        script.arg(request).arg(LEASE.as_millis() as u64);
        script
    }

    fn renew(&self) -> Result<()> {
        let now = self.link.clock.instant();
        self.leases.lock().retain(|_, since| now - *since < LONGEST_HOLD);
        let requests: Vec<_> = self.leases.lock().keys().cloned().collect();
        for request in requests {
            // After an update it is the new version that releases.
            if !self.server.run::<bool>(&self.for_request(&scripts::RENEW, &request))? {
                self.leases.lock().remove(&request);
            }
        }
        Ok(())
    }

    fn send_backlog(&self) -> Result<()> {
        loop {
            let next = self.backlog.lock().extract_if(|_, _| true).next();
            let Some((counter, amount)) = next else { return Ok(()) };
            self.add_or_keep(counter, amount)?;
        }
    }

    fn add_or_keep(&self, counter: Counter, amount: u64) -> Result<(), Failure> {
        self.server.run(&self.addition(&counter, amount)).inspect_err(|failure| {
            // One that went unanswered may yet count, and must not count twice.
            if matches!(failure, Failure::NotRun(_)) && counter.end > self.link.clock.now() {
                let mut backlog = self.backlog.lock();
                let kept = backlog.entry(counter).or_default();
                *kept = kept.saturating_add(amount);
            }
        })
    }
}

impl Store for Redis {
    fn used(&self, counter: &Counter) -> Result<u64> {
        self.send_backlog()?;
        Ok(self.server.run(&scripts::USED.key(self.key("count", &counter.name)))?)
    }

    fn add(&self, counter: &Counter, amount: u64) -> Result<()> {
        match self.add_or_keep(counter.clone(), amount) {
            Err(Failure::NotRun(error)) => {
                log::warn!("{error}; a count is kept until that is over");
                Ok(())
            }
            added => added.map_err(Error::from),
        }
    }

    fn take(&self, counter: &Counter, amount: u64, limit: u64) -> Result<bool> {
        self.send_backlog()?;
        Ok(self.server.run(self.addition(counter, amount).arg(limit))?)
    }

    fn reset(&self, counter: &Counter) -> Result<()> {
        self.backlog.lock().remove(counter);
        Ok(self.server.run(&scripts::RESET.key(self.key("count", &counter.name)))?)
    }

    fn hold(&self, key: &str, request: &str, limit: u64) -> Result<bool> {
        let mut script = self.for_request(&scripts::HOLD, request);
        let is_held = self.server.run(script.key(self.key("slots", key)).arg(limit))?;
        if is_held {
            let now = self.link.clock.instant();
            self.leases.lock().entry(request.to_owned()).or_insert(now);
        }
        Ok(is_held)
    }

    fn release(&self, request: &str) -> Result<()> {
        self.leases.lock().remove(request);
        Ok(self.server.run(&self.for_request(&scripts::RELEASE, request))?)
    }

    fn in_flight(&self, key: &str) -> Result<u64> {
        Ok(self.server.run(&scripts::IN_FLIGHT.key(self.key("slots", key)))?)
    }
}
