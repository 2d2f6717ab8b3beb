//! One run of a plugin's background work, from `start` to `stop`.
//!
//! One thread calls the author's hooks, so they never overlap. Another holds the baton and runs no
//! author code, so it can hand over to the next version even when a hook hangs.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::Lifecycle;
use super::signals::{Seen, Signals};
use super::succession::Succession;
use super::timers::Timers;
use crate::error::{Error, Result};
use crate::host::{Context, Link};
use crate::sync::lock;

/// How soon an instance notices that a newer one is waiting.
const SUCCESSOR_POLL: Duration = Duration::from_millis(100);
/// How long a running task may delay `stop`, and `stop` the host.
const PATIENCE: Duration = Duration::from_secs(1);
/// How long the hooks may delay the next version.
const HAND_OVER: Duration = Duration::from_secs(5);

/// Nothing is ever sent on it: its receiver learns when every holder has finished.
type Unfinished = Sender<()>;

pub(super) struct Supervisor {
    signals: Arc<Signals>,
    finished: Receiver<()>,
}

impl Supervisor {
    /// The hooks run under `order`, so a resumed instance starts only after its own `stop`.
    pub fn start<P: Lifecycle>(
        link: &Arc<Link>,
        plugin: &Arc<P>,
        order: &Arc<Mutex<()>>,
    ) -> Result<Self> {
        // Here and not on the thread, since the host registers one version at a time.
        let succession = Succession::join(&Context::background(link));
        let (unfinished, finished) = mpsc::channel();
        let (signals, order) = (Arc::<Signals>::default(), order.clone());
        let run = Run { link: link.clone(), plugin: plugin.clone(), signals: signals.clone() };
        link.spawn("lifecycle", move || {
            let _unfinished: Unfinished = unfinished;
            Arc::new(run).supervise(succession, order)
        })?;
        Ok(Self { signals, finished })
    }

    pub fn settings_changed(&self) {
        self.signals.send(|seen| seen.settings += 1);
    }

    pub fn proxy_reloaded(&self) {
        self.signals.send(|seen| seen.reloads += 1);
    }

    pub fn stop(self) {
        self.signals.stop();
        let _ = self.finished.recv_timeout(2 * PATIENCE);
    }
}

struct Run<P> {
    link: Arc<Link>,
    plugin: Arc<P>,
    signals: Arc<Signals>,
}

impl<P: Lifecycle> Run<P> {
    fn supervise(
        self: Arc<Self>,
        succession: Result<Succession>,
        order: Arc<Mutex<()>>,
    ) -> Result<()> {
        // Several versions may be ahead of this one.
        let turn = succession.and_then(|line| Ok((line.baton.take(6 * HAND_OVER)?, line)));
        let turn = turn.inspect_err(|error| {
            log::error!("an older version of this plugin may keep working beside it: {error}");
        });
        let (unfinished, finished) = mpsc::channel();
        self.spawn("lifecycle hooks", unfinished, move |run| {
            let _order = lock(&order);
            run.call_hooks();
        })?;

        let is_wanted = || turn.as_ref().is_ok_and(|(_, it)| it.baton.is_wanted().unwrap_or(false));
        while !self.signals.wait(SUCCESSOR_POLL, |seen| seen.stopped).stopped && !is_wanted() {}
        self.signals.stop();
        if finished.recv_timeout(HAND_OVER) == Err(RecvTimeoutError::Timeout) {
            log::warn!(
                "a lifecycle hook still runs after {HAND_OVER:?}; the next version may start"
            );
        }
        if let (Ok((_, succession)), true) = (&turn, self.link.is_closing()) {
            succession.discard();
        }
        Ok(())
    }

    fn call_hooks(self: &Arc<Self>) {
        let cx = Context::background(&self.link);
        let (unfinished, tasks_finished) = mpsc::channel();
        let mut timers = Timers(Vec::new());
        attempt("start", || self.plugin.start(&cx, &mut timers));
        let began = self.link.clock.instant();
        for timer in timers.0 {
            attempt("timer", || {
                self.spawn("timer", unfinished.clone(), move |run| {
                    timer.run(&run.plugin, &Context::background(&run.link), &run.signals, began);
                })
            });
        }
        drop(unfinished);

        let mut handled = Seen::default();
        // New settings come with a reload.
        while let seen @ Seen { stopped: false, .. } =
            self.signals.wait(Duration::MAX, |now| now.stopped || now.reloads != handled.reloads)
        {
            if seen.settings != handled.settings {
                attempt("settings_changed", || self.plugin.settings_changed(&cx));
                self.signals.send(|seen| seen.applied += 1);
            }
            attempt("proxy_reloaded", || self.plugin.proxy_reloaded(&cx));
            handled = seen;
        }
        let _ = tasks_finished.recv_timeout(PATIENCE);
        attempt("stop", || self.plugin.stop(&cx));
    }

    fn spawn(
        self: &Arc<Self>,
        name: &'static str,
        unfinished: Unfinished,
        work: impl FnOnce(&Arc<Self>) + Send + 'static,
    ) -> Result<()> {
        let run = self.clone();
        self.link.spawn(name, move || {
            let _unfinished = unfinished;
            work(&run);
            Ok(())
        })
    }
}

/// Runs author code. No client reads its error, so the log gets it.
pub(super) fn attempt<T>(name: &str, work: impl FnOnce() -> Result<T>) -> Option<T> {
    Error::catch(work).inspect_err(|error| error.log(name)).ok()
}
