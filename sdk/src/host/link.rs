//! One instance's connection to its host, and everything that must end before the host lets go.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use cliproxy_abi::{feature::Feature, method, schema};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::threads::{Threads, wait_for_none};
use super::{Clock, Home, InFlight, http::Network};
use crate::error::{Error, ErrorKind, Result};
use crate::sync::lock;
use crate::wire::{self, envelope};

/// How bytes get to a host: the C ABI, or the test harness.
pub(crate) trait Transport: Send + Sync {
    /// Runs a callback, and lends its reply to `reply` if there is one.
    fn call(&self, method: &str, request: &[u8], reply: &mut dyn FnMut(&[u8])) -> Result<()>;

    fn clock(&self) -> Clock {
        Clock::default()
    }

    /// The harness also answers the SDK's own client, so that no test opens a socket, and gets
    /// chunks that do not depend on timing.
    fn is_harness(&self) -> bool {
        false
    }
}

/// Gives the answer to a request that has failed.
type SpellFailure = fn(&Link, &[u8], &Error) -> Vec<u8>;

pub(crate) struct Link {
    transport: Box<dyn Transport>,
    pub home: Home,
    pub clock: Clock,
    pub http: Network,
    /// Set by an executor, so that no other plugin links it.
    pub execution_failure: OnceLock<SpellFailure>,
    /// How often a reload has changed the settings.
    pub settings_changes: AtomicU32,
    in_flight: OnceLock<Arc<InFlight>>,
    schema: AtomicU32,
    /// From here on only log lines and the closing of streams get through.
    closing: AtomicBool,
    /// From here on the host's context may be freed.
    closed: AtomicBool,
    calls: AtomicUsize,
    /// v8 takes no more calls once it begins to unload a plugin.
    is_refused: AtomicBool,
    pub(super) threads: Threads,
    next_lease: AtomicU64,
    leases: Mutex<HashMap<u64, Release>>,
}

struct Release {
    method: &'static str,
    request: Vec<u8>,
}

impl Link {
    pub fn new(transport: Box<dyn Transport>, home: Home) -> Arc<Self> {
        Arc::new(Self {
            clock: transport.clock(),
            http: Network::default(),
            transport,
            home,
            execution_failure: OnceLock::new(),
            settings_changes: 0.into(),
            in_flight: OnceLock::new(),
            schema: 1.into(),
            closing: false.into(),
            closed: false.into(),
            calls: 0.into(),
            is_refused: false.into(),
            threads: Threads::default(),
            next_lease: 0.into(),
            leases: Mutex::default(),
        })
    }

    /// Made at first use, so that a plugin that follows no requests pays nothing.
    pub fn in_flight(&self) -> &Arc<InFlight> {
        self.in_flight.get_or_init(InFlight::new)
    }

    pub fn schema(&self) -> u32 {
        self.schema.load(SeqCst)
    }

    pub fn is_harness(&self) -> bool {
        self.transport.is_harness()
    }

    pub fn agree_on_schema(&self, offered: u32) {
        self.schema.store(offered.clamp(1, schema::NEWEST), SeqCst);
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.schema() >= feature.schema
    }

    /// Fails on a host that would silently ignore `feature`.
    pub fn ensure_has(&self, feature: Feature) -> Result<()> {
        self.ensure_schema(feature.schema, feature.name, Some(feature.release))
    }

    pub fn ensure_schema(&self, needed: u32, what: &str, release: Option<&str>) -> Result<()> {
        let have = self.schema();
        if have >= needed {
            return Ok(());
        }
        let release = release.map_or_else(
            || "a newer CLIProxyAPI".into(),
            |first| format!("CLIProxyAPI {first} or later"),
        );
        Err(Error::of(
            ErrorKind::Unsupported,
            format!("{what} needs {release} (schema {needed}); this host has schema {have}"),
        ))
    }

    pub fn call<T: DeserializeOwned>(&self, method: &str, request: &impl Serialize) -> Result<T> {
        self.call_with(method, request, |reply| envelope::open(method, reply))
    }

    /// Like `call`, for replies that borrow: `read` gets the envelope while the host still owns it.
    pub fn call_with<T>(
        &self,
        method: &str,
        request: &impl Serialize,
        read: impl Fn(&[u8]) -> Result<T>,
    ) -> Result<T> {
        let request = wire::to_json(request)?;
        let _call = Counted::new(&self.calls);
        let refusing = if method == method::HOST_LOG { &self.closed } else { &self.closing };
        if refusing.load(SeqCst) {
            return Err(shutting_down());
        }
        let mut result = None;
        self.transport.call(method, &request, &mut |reply| result = Some(read(reply)))?;
        result.unwrap_or_else(|| {
            Err(Error::of(ErrorKind::Host, format!("{method}: the host gave no reply")))
        })
    }

    /// Promises that `method` is called exactly once: when the lease ends, or at shutdown.
    pub fn lease(
        self: &Arc<Self>,
        method: &'static str,
        request: &impl Serialize,
    ) -> Result<Lease> {
        let request = wire::to_json(request)?;
        let id = self.next_lease.fetch_add(1, SeqCst);
        self.leases().insert(id, Release { method, request });
        let lease = Lease { link: self.clone(), id };
        // Shutdown may have gone through the table already. Dropping the lease then closes it.
        self.ensure_open().map(|()| lease)
    }

    pub fn ensure_open(&self) -> Result<()> {
        if self.is_closing() { Err(shutting_down()) } else { Ok(()) }
    }

    pub fn is_closing(&self) -> bool {
        self.closing.load(SeqCst)
    }

    /// Refuses new calls and closes every open stream, which also wakes the threads that serve them.
    pub fn start_closing(&self) {
        self.closing.store(true, SeqCst);
        // Clients first, or a handler could take its upstream's end for the end of the reply.
        self.close_client_streams();
        self.release_all(|_| true);
        self.http.close();
    }

    /// Ends each open reply with an error event, as one that the plugin did not finish.
    pub fn close_client_streams(&self) {
        self.release_all(|release| release.method == method::HOST_STREAM_CLOSE);
    }

    fn release_all(&self, which: impl Fn(&Release) -> bool) {
        let _call = Counted::new(&self.calls);
        let open: Vec<_> = self.leases().extract_if(|_, release| which(release)).collect();
        open.iter().for_each(|(_, release)| self.release(release));
    }

    /// Waits a bounded time for this instance's threads. The host is never called afterwards.
    pub fn finish_closing(&self) {
        // What a host refused to close stays blocked. Such a host never frees its context either.
        let unless_refused = |count| if self.is_refused.load(SeqCst) { 0 } else { count };
        let Threads { background, for_requests, .. } = &self.threads;
        wait_for_none(
            || background.get() + unless_refused(for_requests.get()),
            Duration::from_secs(2),
        );
        self.closed.store(true, SeqCst);
        // A call that outlasts this is blocked inside the host, which has read its context by then.
        wait_for_none(|| unless_refused(self.calls.load(SeqCst)), Duration::from_secs(1));
    }

    fn release(&self, Release { method, request }: &Release) {
        // Any other failure means that the host has already forgotten the stream.
        let _ = self.transport.call(method, request, &mut |reply| {
            let outcome = envelope::open::<IgnoredAny>(method, reply);
            if outcome.is_err_and(|error| error.kind() == ErrorKind::ShuttingDown) {
                self.is_refused.store(true, SeqCst);
            }
        });
    }

    fn leases(&self) -> MutexGuard<'_, HashMap<u64, Release>> {
        lock(&self.leases)
    }

    /// A call whose reply says nothing.
    pub fn notify(&self, method: &str, request: &impl Serialize) -> Result<()> {
        self.call::<IgnoredAny>(method, request).map(drop)
    }
}

fn shutting_down() -> Error {
    Error::of(ErrorKind::ShuttingDown, "the plugin is shutting down")
}

/// Something open in the host. Dropping it closes that.
pub(crate) struct Lease {
    pub link: Arc<Link>,
    id: u64,
}

impl Lease {
    /// Fails once a quiesce or a shutdown has closed it.
    pub fn ensure_open(&self) -> Result<()> {
        if self.link.leases().contains_key(&self.id) { Ok(()) } else { Err(shutting_down()) }
    }

    /// Closes now, with `request` in place of the one that was prepared.
    pub fn end(&self, request: Option<Vec<u8>>) {
        // Counted before it leaves the table, so that shutdown either closes it or waits for it.
        let _call = Counted::new(&self.link.calls);
        let prepared = self.link.leases().remove(&self.id);
        if let Some(prepared) = prepared.filter(|_| !self.link.closed.load(SeqCst)) {
            self.link
                .release(&Release { request: request.unwrap_or(prepared.request), ..prepared });
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.end(None);
    }
}

struct Counted<'a>(&'a AtomicUsize);

impl<'a> Counted<'a> {
    fn new(count: &'a AtomicUsize) -> Self {
        count.fetch_add(1, SeqCst);
        Self(count)
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}
