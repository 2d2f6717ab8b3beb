//! What the threads of one run wait for.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::sync::lock;

#[derive(Default)]
pub(super) struct Signals(Mutex<Seen>, Condvar);

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Seen {
    pub stopped: bool,
    /// How often the settings have changed.
    pub settings: u64,
    /// How often `settings_changed` has returned, which may have set a timer's interval.
    pub applied: u64,
    /// How often the host has reconfigured the plugin, with new settings or the same.
    pub reloads: u64,
}

impl Seen {
    /// Whether a timer must stop, or read its interval again.
    pub fn concerns_timers_since(self, earlier: Self) -> bool {
        Self { reloads: earlier.reloads, ..self } != earlier
    }
}

impl Signals {
    pub fn now(&self) -> Seen {
        *lock(&self.0)
    }

    pub fn send(&self, change: impl FnOnce(&mut Seen)) {
        change(&mut lock(&self.0));
        self.1.notify_all();
    }

    pub fn stop(&self) {
        self.send(|seen| seen.stopped = true);
    }

    /// Waits up to `limit` for `condition`, and gives the state then.
    pub fn wait(&self, limit: Duration, condition: impl Fn(&Seen) -> bool) -> Seen {
        let waited = self.1.wait_timeout_while(lock(&self.0), limit, |seen| !condition(seen));
        *waited.unwrap_or_else(PoisonError::into_inner).0
    }
}
