//! The time as a plugin sees it: the system's, or one that the harness moves.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

/// How soon a waiting thread notices that the harness has moved the clock.
const MOVED_CLOCK_POLL: Duration = Duration::from_millis(2);

/// Timers, windows and expiry read it. Timeouts on I/O and locks do not.
#[derive(Clone, Default)]
pub(crate) struct Clock(pub Option<Arc<dyn MovedClock>>);

pub(crate) trait MovedClock: Send + Sync {
    fn now(&self) -> SystemTime;
    fn instant(&self) -> Instant;
}

impl Clock {
    pub fn now(&self) -> SystemTime {
        self.0.as_ref().map_or_else(SystemTime::now, |moved| moved.now())
    }

    /// Never goes back. Compare it only with others from this clock: `elapsed` reads the system's.
    pub fn instant(&self) -> Instant {
        self.0.as_ref().map_or_else(Instant::now, |moved| moved.instant())
    }

    /// How long a thread may block before it looks again, or `None` once `interval` has passed.
    pub fn nap(&self, since: Instant, interval: Duration) -> Option<Duration> {
        let left = interval.saturating_sub(self.instant().saturating_duration_since(since));
        let longest = if self.0.is_some() { MOVED_CLOCK_POLL } else { left };
        (!left.is_zero()).then(|| left.min(longest))
    }
}
