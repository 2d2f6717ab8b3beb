//! Tasks that repeat.

use std::fmt;
use std::time::{Duration, Instant};

use super::signals::{Seen, Signals};
use super::supervisor::attempt;
use crate::error::Result;
use crate::host::Context;

/// A zero interval from a setting must not spin a core.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(1);

/// The timers that [`Lifecycle::start`](super::Lifecycle::start) sets.
///
/// Each has its own thread, waits its interval before every run, and carries on after an error or
/// a panic.
pub struct Timers<P>(pub(super) Vec<Timer<P>>);

type Task<P> = Box<dyn FnMut(&P, &Context) -> Result<()> + Send>;

pub(super) struct Timer<P> {
    interval: Box<dyn Fn(&P) -> Duration + Send>,
    task: Task<P>,
}

impl<P> Timers<P> {
    /// Runs `task` at a fixed interval.
    pub fn every(
        &mut self,
        interval: Duration,
        task: impl FnMut(&P, &Context) -> Result<()> + Send + 'static,
    ) {
        self.every_with(move |_| interval, task);
    }

    /// Runs `task` at an interval from the settings. It is read before each wait, and again when
    /// the settings change, so a new interval applies to the wait that is under way.
    pub fn every_with(
        &mut self,
        interval: impl Fn(&P) -> Duration + Send + 'static,
        task: impl FnMut(&P, &Context) -> Result<()> + Send + 'static,
    ) {
        self.0.push(Timer { interval: Box::new(interval), task: Box::new(task) });
    }
}

impl<P> Timer<P> {
    pub fn run(mut self, plugin: &P, cx: &Context, signals: &Signals, mut since: Instant) {
        let clock = &cx.link.clock;
        while let seen @ Seen { stopped: false, .. } = signals.now() {
            // After a panic here, only new settings can give an interval.
            let interval = attempt("timer", || Ok((self.interval)(plugin)));
            let interval = interval.unwrap_or(Duration::MAX).max(SHORTEST_INTERVAL);
            while signals.now() == seen {
                let Some(nap) = clock.nap(since, interval) else {
                    attempt("timer", || (self.task)(plugin, cx));
                    since = clock.instant();
                    break;
                };
                signals.wait(nap, |now| *now != seen);
            }
        }
    }
}

impl<P> fmt::Debug for Timers<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timers").field("len", &self.0.len()).finish()
    }
}
