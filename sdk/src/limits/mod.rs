//! Counters over windows of time, and slots for concurrency, on one proxy or many.

mod admission;
mod embedded;
#[cfg(feature = "redis")]
mod redis;
mod store;
mod window;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cliproxy_abi::feature;

#[cfg(feature = "redis")]
pub use self::redis::RedisUrl;
use crate::capability::request_interceptor::InterceptRequest;
use crate::config::Live;
use crate::error::Result;
use crate::host::{Context, Link};
use crate::state::{disk, journal::Journal};
use crate::sync::Mutex;
pub use admission::Admission;
use store::{Counter, Store};
pub use window::{Period, TimeZone, Window};

/// How long admission waits for a slot. The host tells of a request's end after its client knows.
const SLOT_WAIT: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_millis(25);

/// Counters and slots, by any key. Make it a field of the plugin.
///
/// They live in the [data folder](Context::data_dir), where they survive reloads, updates and a
/// `kill -9`, or in Redis or Valkey, where replicas share them. A key is stored as it is given, so
/// name a client by its [scope](crate::RequestMetadata::caller_scope) and not by its API key.
///
/// ```
/// use cliproxy_sdk::limits::{Limits, Window};
/// use cliproxy_sdk::{prelude::*, testing::*};
///
/// #[request_interceptor]
/// struct Throttle {
///     limits: Limits,
/// }
///
/// impl RequestInterceptor for Throttle {
///     fn intercept_request(&self, _: &Context, request: &InterceptRequest) -> Result<RequestChange> {
///         let client = request.metadata().caller_scope().unwrap_or_default();
///         let slot = self.limits.hold(request, client, 4)?;
///         Ok(slot.and_then(|| self.limits.take(Window::Minute, client, 1, 2))?.into())
///     }
/// }
///
/// # fn main() {
/// let host = Harness::plugin::<Throttle>().time("2030-01-01T12:00:00Z").start().unwrap();
/// let is_refused = || host.intercept_before(&TestRequest::chat("hi")).is_refused();
/// assert_eq!([is_refused(), is_refused(), is_refused()], [false, false, true]);
/// # }
/// ```
pub struct Limits {
    link: Arc<Link>,
    store: Box<dyn Fn() -> Result<Arc<dyn Store>> + Send + Sync>,
    zone: Box<dyn Fn() -> TimeZone + Send + Sync>,
    /// Where each request has its slots, which a reload must not change.
    holders: Mutex<HashMap<String, Arc<dyn Store>>>,
}

impl Limits {
    /// Embedded limits in UTC, as a field with no `#[init]` has them.
    pub fn new(cx: &Context) -> Result<Self> {
        disk::ensure_writable(cx.data_dir()?).unwrap_or_else(|error| error.report("limits"));
        let embedded: Arc<dyn Store> = Arc::new(Journal::<embedded::Ledger>::new(cx, "limits")?);
        Ok(Self {
            link: Arc::clone(&cx.link),
            store: Box::new(move || Ok(embedded.clone())),
            zone: Box::new(TimeZone::default),
            holders: Mutex::default(),
        })
    }

    /// Takes the time zone from the settings, and follows their reloads.
    #[must_use]
    pub fn time_zone<S: Send + Sync + 'static>(
        self,
        settings: &Live<S>,
        zone: fn(&S) -> &TimeZone,
    ) -> Self {
        let settings = settings.clone();
        Self { zone: Box::new(move || zone(&settings.get()).clone()), ..self }
    }

    /// Keeps everything in Redis or Valkey while the settings have a URL, and follows their
    /// reloads. Needs the `redis` feature.
    ///
    /// With the server down, each method fails with a 503 within about a second, except that
    /// [`add`](Self::add) keeps its amount until the server is back.
    #[cfg(feature = "redis")]
    #[must_use]
    pub fn redis<S: Send + Sync + 'static>(
        self,
        settings: &Live<S>,
        url: fn(&S) -> &Option<RedisUrl>,
    ) -> Self {
        let (settings, embedded) = (settings.clone(), self.store);
        let current = redis::Current::new(self.link.clone());
        let store = move || current.store(url(&settings.get()))?.map_or_else(&embedded, Ok);
        Self { store: Box::new(store), ..self }
    }

    /// The turn of `window` that is now running.
    pub fn period(&self, window: Window) -> Result<Period> {
        (self.zone)().period(window, self.link.clock.now())
    }

    /// The key's count so far.
    pub fn used(&self, window: Window, key: &str) -> Result<u64> {
        (self.store)()?.used(&counter(&self.period(window)?, key))
    }

    /// Adds to the count whatever its limit, for what is known only afterwards, such as tokens.
    pub fn add(&self, window: Window, key: &str, amount: u64) -> Result<()> {
        match amount {
            0 => Ok(()),
            _ => (self.store)()?.add(&counter(&self.period(window)?, key), amount),
        }
    }

    /// Refuses once the count has reached `limit`, and adds nothing.
    pub fn check(&self, window: Window, key: &str, limit: u64) -> Result<Admission> {
        self.admit(window, key, limit, |store, counter| Ok(store.used(counter)? < limit))
    }

    /// Adds to the count, or refuses if that would take it past `limit`, in one step.
    pub fn take(&self, window: Window, key: &str, amount: u64, limit: u64) -> Result<Admission> {
        self.admit(window, key, limit, |store, counter| store.take(counter, amount, limit))
    }

    /// Sets the count back to zero.
    pub fn reset(&self, window: Window, key: &str) -> Result<()> {
        (self.store)()?.reset(&counter(&self.period(window)?, key))
    }

    /// Gives the request one of the key's `limit` slots until it ends, or refuses if none comes
    /// free within half a second. Needs host v7.2.103.
    ///
    /// Asking again takes no second slot, and another plugin's nested call takes none.
    pub fn hold(&self, request: &InterceptRequest, key: &str, limit: u64) -> Result<Admission> {
        let slots = feature::Feature { name: "`Limits::hold`", ..feature::REQUEST_COMPLETION };
        self.link.ensure_has(slots)?;
        if request.metadata().is_nested() {
            return Ok(Admission::ADMITTED);
        }
        let (id, current) = (request.request_id(), (self.store)()?);
        let store = self.holders.lock().entry(id.to_owned()).or_insert(current).clone();
        let (start, mut pause) = (Instant::now(), Duration::from_micros(500));
        while !store.hold(key, id, limit)? {
            if start.elapsed() >= SLOT_WAIT {
                let message = format!("too many requests at once; the limit is {limit}");
                return Ok(Admission::refused(message, Duration::from_secs(1)));
            }
            std::thread::sleep(pause);
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        Ok(Admission::ADMITTED)
    }

    /// How many of the key's slots are held.
    pub fn in_flight(&self, key: &str) -> Result<u64> {
        (self.store)()?.in_flight(key)
    }

    pub(crate) fn release(&self, request: &str) -> Result<()> {
        let holder = self.holders.lock().remove(request);
        match holder {
            Some(store) => store.release(request),
            None if self.link.in_flight().saw_start(request) => Ok(()),
            // It may have its slots from the version before this one.
            None => (self.store)()?.release(request),
        }
    }

    fn admit(
        &self,
        window: Window,
        key: &str,
        limit: u64,
        has_room: impl FnOnce(&dyn Store, &Counter) -> Result<bool>,
    ) -> Result<Admission> {
        let period = self.period(window)?;
        if has_room(&*(self.store)()?, &counter(&period, key))? {
            return Ok(Admission::ADMITTED);
        }
        let message = format!("the limit of {limit} per {window} has been reached");
        Ok(Admission::refused(message, period.left_at(self.link.clock.now())))
    }
}

/// No two windows name their periods alike, and no period's name has a slash.
fn counter(period: &Period, key: &str) -> Counter {
    Counter { name: format!("{}/{key}", period.name()), end: period.ends_at() }
}

impl fmt::Debug for Limits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Limits").finish_non_exhaustive()
    }
}
