//! State that lives as long as one client request.

use std::collections::HashMap;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard};

use crate::sync::lock;

/// So that concurrent requests rarely meet at a lock.
const SHARDS: usize = 64;
/// Far more requests than a proxy has in flight. Only lost completions get a shard this full.
const MAX_PER_SHARD: usize = 2048;

/// A value for each request in flight, shared by a plugin's interceptors and its completion hook.
///
/// Make it a field of the plugin. A request's value is freed when the request completes, however
/// it ends. Beyond about 130,000 values the oldest are dropped. Needs host v7.2.103.
///
/// ```
/// use cliproxy_sdk::{PerRequest, prelude::*};
///
/// #[request_interceptor(phase = "after")]
/// struct Attempts {
///     attempts: PerRequest<u32>,
/// }
///
/// impl RequestInterceptor for Attempts {
///     fn intercept_request(&self, _: &Context, request: &InterceptRequest) -> Result<RequestChange> {
///         let attempt = self.attempts.with(request.request_id(), |count| {
///             *count += 1;
///             *count
///         });
///         Ok(RequestChange::new().header("x-attempt", &attempt.to_string()))
///     }
/// }
/// ```
pub struct PerRequest<T> {
    hasher: RandomState,
    shards: Box<[Mutex<Shard<T>>]>,
}

struct Shard<T> {
    added: usize,
    entries: HashMap<String, (usize, Arc<Mutex<T>>)>,
}

impl<T: Default> PerRequest<T> {
    /// Not `Default`: only a field that the SDK creates is freed by it.
    pub(crate) fn new() -> Self {
        let shards =
            std::iter::repeat_with(|| Mutex::new(Shard { added: 0, entries: HashMap::new() }));
        Self { hasher: RandomState::new(), shards: shards.take(SHARDS).collect() }
    }

    /// Works on a request's value, which starts as the default. Other requests do not wait for it.
    pub fn with<R>(&self, request_id: &str, work: impl FnOnce(&mut T) -> R) -> R {
        let value = self.shard(request_id).value(request_id);
        work(&mut lock(&value))
    }

    /// Removes a request's value and returns it, if it has one.
    pub fn take(&self, request_id: &str) -> Option<T> {
        let (_, value) = self.shard(request_id).entries.remove(request_id)?;
        Some(std::mem::take(&mut *lock(&value)))
    }

    pub(crate) fn contains(&self, request_id: &str) -> bool {
        self.shard(request_id).entries.contains_key(request_id)
    }

    fn shard(&self, request_id: &str) -> MutexGuard<'_, Shard<T>> {
        lock(&self.shards[self.hasher.hash_one(request_id) as usize % SHARDS])
    }
}

impl<T> PerRequest<T> {
    /// How many requests have a value.
    pub fn len(&self) -> usize {
        self.shards.iter().map(|shard| lock(shard).entries.len()).sum()
    }

    /// Whether no request has a value.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<T: Default> Shard<T> {
    fn value(&mut self, request_id: &str) -> Arc<Mutex<T>> {
        if let Some((_, value)) = self.entries.get(request_id) {
            return value.clone();
        }
        if self.entries.len() >= MAX_PER_SHARD {
            let oldest_kept = self.added - MAX_PER_SHARD / 2;
            self.entries.retain(|_, (number, _)| *number >= oldest_kept);
        }
        let value = Arc::<Mutex<T>>::default();
        self.entries.insert(request_id.to_owned(), (self.added, value.clone()));
        self.added += 1;
        value
    }
}

impl<T> fmt::Debug for PerRequest<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PerRequest").field("len", &self.len()).finish()
    }
}
