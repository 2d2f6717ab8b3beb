//! Tasks that repeat.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Trigger;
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
    trigger: Trigger,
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
        self.every_or_on(&Trigger::default(), interval, task);
    }

    /// As [`every_with`](Self::every_with), and also when `trigger` fires, which starts the interval
    /// again. Fire it in `start` for a first run with no wait.
    pub fn every_or_on(
        &mut self,
        trigger: &Trigger,
        interval: impl Fn(&P) -> Duration + Send + 'static,
        task: impl FnMut(&P, &Context) -> Result<()> + Send + 'static,
    ) {
        let (interval, trigger) = (Box::new(interval), trigger.clone());
        self.0.push(Timer { interval, trigger, task: Box::new(task) });
    }
}

impl<P> Timer<P> {
    pub fn run(mut self, plugin: &P, cx: &Context, signals: &Arc<Signals>, mut since: Instant) {
        let (clock, mut answered) = (&cx.link.clock, 0);
        self.trigger.wake(signals);
        while let seen @ Seen { stopped: false, .. } = signals.now() {
            // After a panic here, only new settings can give an interval.
            let interval = attempt("timer", || Ok((self.interval)(plugin)));
            let interval = interval.unwrap_or(Duration::MAX).max(SHORTEST_INTERVAL);
            while !signals.now().concerns_timers_since(seen) {
                let fired = self.trigger.times_fired();
                let Some(nap) = clock.nap(since, interval).filter(|_| fired == answered) else {
                    answered = fired;
                    attempt("timer", || (self.task)(plugin, cx));
                    since = clock.instant();
                    break;
                };
                signals.wait(nap, |now| {
                    now.concerns_timers_since(seen) || self.trigger.times_fired() != fired
                });
            }
        }
    }
}

impl<P> fmt::Debug for Timers<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timers").field("len", &self.0.len()).finish()
    }
}
