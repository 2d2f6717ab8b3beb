//! A clock that runs as the system's does, and that a test can move ahead.

use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use super::Harness;
use crate::host::MovedClock;
use crate::sync::lock;

pub struct TestClock {
    start: (SystemTime, Instant),
    ahead: Mutex<Duration>,
}

impl TestClock {
    pub fn starting_at(time: SystemTime) -> Self {
        Self { start: (time, Instant::now()), ahead: Mutex::default() }
    }
}

impl MovedClock for TestClock {
    fn now(&self) -> SystemTime {
        self.start.0 + (self.instant() - self.start.1)
    }

    fn instant(&self) -> Instant {
        Instant::now() + *lock(&self.ahead)
    }
}

impl Harness {
    /// What [`Context::now`](crate::Context::now) gives the plugin.
    pub fn now(&self) -> SystemTime {
        self.host.clock.now()
    }

    /// Moves the plugin's clock ahead. Each timer that is then due runs once, on its own thread.
    ///
    /// Panics for a plugin that was loaded as a library, which reads the system's clock.
    #[track_caller]
    pub fn advance(&self, by: Duration) {
        assert!(self.setup.is_in_process(), "a library's clock cannot be moved");
        *lock(&self.host.clock.ahead) += by;
    }
}
