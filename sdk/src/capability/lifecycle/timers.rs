//! Tasks that repeat.

use std::sync::{Condvar, Mutex, PoisonError};
use std::{fmt, time::Duration};

use crate::error::{Error, Result};
use crate::host::Context;
use crate::sync::lock;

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

    /// Runs `task` at an interval that is read before each wait, such as one from the settings.
    pub fn every_with(
        &mut self,
        interval: impl Fn(&P) -> Duration + Send + 'static,
        task: impl FnMut(&P, &Context) -> Result<()> + Send + 'static,
    ) {
        self.0.push(Timer { interval: Box::new(interval), task: Box::new(task) });
    }
}

impl<P> Timer<P> {
    pub fn run(mut self, plugin: &P, cx: &Context, stop: &Stop) {
        while !stop.wait((self.interval)(plugin).max(SHORTEST_INTERVAL)) {
            if let Err(error) = Error::catch(|| (self.task)(plugin, cx)) {
                log::error!("timer: {error}");
            }
        }
    }
}

impl<P> fmt::Debug for Timers<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timers").field("len", &self.0.len()).finish()
    }
}

/// Tells every timer to end.
#[derive(Default)]
pub(super) struct Stop(Mutex<bool>, Condvar);

impl Stop {
    pub fn signal(&self) {
        *lock(&self.0) = true;
        self.1.notify_all();
    }

    /// Whether the signal has come, waiting up to `limit` for it.
    fn wait(&self, limit: Duration) -> bool {
        let stopped = lock(&self.0);
        *self
            .1
            .wait_timeout_while(stopped, limit, |stopped| !*stopped)
            .unwrap_or_else(PoisonError::into_inner)
            .0
    }
}
