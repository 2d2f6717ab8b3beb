//! State that lives as long as one client request.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::host::{InFlight, Slot, Value};
use crate::sync::Mutex;

/// A value for each request in flight, shared by a plugin's interceptors and its completion hook.
///
/// Make it a field of the plugin. A request's value is freed when the request completes, however
/// it ends. Beyond about 130,000 open requests the oldest are dropped. Needs host v7.2.103.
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
    requests: Arc<InFlight>,
    slot: Slot,
    value: PhantomData<Mutex<T>>,
}

impl<T: Default + Send + 'static> PerRequest<T> {
    /// Not `Default`: only a field that the SDK creates is freed by it.
    pub(crate) fn new(requests: &Arc<InFlight>) -> Self {
        Self { requests: requests.clone(), slot: requests.new_slot(), value: PhantomData }
    }

    /// Works on a request's value, which starts as the default. Other requests do not wait for it.
    ///
    /// A request that has completed gets a default that is not kept.
    pub fn with<R>(&self, request_id: &str, work: impl FnOnce(&mut T) -> R) -> R {
        let value = self.requests.get(request_id, self.slot).unwrap_or_else(|| {
            self.requests.get_or_insert(request_id, self.slot, Arc::<Mutex<T>>::default())
        });
        work(&mut Self::typed(&value).lock())
    }

    /// As [`with`](Self::with), but `None` unless this version of the plugin has had the request
    /// from the start: from its request interceptor if it has one, or else from the reply's start.
    ///
    /// So it tells a request that began before an update, whose value the old version took with
    /// it, from one that still has the default. It is also `None` once the request has completed.
    pub fn try_with<R>(&self, request_id: &str, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        self.requests.saw_start(request_id).then(|| self.with(request_id, work))
    }

    /// Removes a request's value and returns it, if it has one.
    pub fn take(&self, request_id: &str) -> Option<T> {
        let value = self.requests.take(request_id, self.slot)?;
        Some(std::mem::take(&mut *Self::typed(&value).lock()))
    }

    pub(crate) fn contains(&self, request_id: &str) -> bool {
        self.requests.get(request_id, self.slot).is_some()
    }

    fn typed(value: &Value) -> &Mutex<T> {
        value.downcast_ref().expect("a slot has values of one type")
    }
}

impl<T> PerRequest<T> {
    /// How many requests have a value.
    pub fn len(&self) -> usize {
        self.requests.count(self.slot)
    }

    /// Whether no request has a value.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<T> fmt::Debug for PerRequest<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PerRequest").field("len", &self.len()).finish()
    }
}
