//! What the embedded store and Redis both do. Each method is one atomic step.

use std::time::{Duration, SystemTime};

use crate::error::Result;

/// When a slot is given up, should the host never say that its request has ended. It does not for
/// a request that ends while the plugin is disabled.
pub(super) const LONGEST_HOLD: Duration = Duration::from_secs(30 * 60);

/// One key's count in one period.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Counter {
    pub name: String,
    pub end: SystemTime,
}

pub(super) trait Store: Send + Sync {
    fn used(&self, counter: &Counter) -> Result<u64>;

    fn add(&self, counter: &Counter, amount: u64) -> Result<()>;

    /// Adds, and says so, unless that would take the count past `limit`.
    fn take(&self, counter: &Counter, amount: u64, limit: u64) -> Result<bool>;

    fn reset(&self, counter: &Counter) -> Result<()>;

    /// Gives `request` one of `key`'s slots, unless others hold all `limit` of them.
    fn hold(&self, key: &str, request: &str, limit: u64) -> Result<bool>;

    /// Frees the request's slots, whichever instance took them.
    fn release(&self, request: &str) -> Result<()>;

    fn in_flight(&self, key: &str) -> Result<u64>;
}
