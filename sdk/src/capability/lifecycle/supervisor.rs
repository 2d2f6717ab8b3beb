//! One run of a plugin's background work, from `start` to `stop`.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use super::Lifecycle;
use super::timers::{Stop, Timers};
use crate::error::{Error, Result};
use crate::host::{Context, Link};
use crate::state::Baton;

/// How soon an instance notices that a newer one is waiting.
const SUCCESSOR_POLL: Duration = Duration::from_millis(100);
/// How long a running task may delay `stop`, and `stop` the host.
const PATIENCE: Duration = Duration::from_secs(1);

/// Nothing is ever sent on it: its receiver learns when every holder has finished.
type Unfinished = Sender<()>;

pub(super) struct Supervisor {
    /// Each message is a change of settings, and hanging up stops the run.
    changes: Sender<()>,
    finished: Receiver<()>,
}

impl Supervisor {
    pub fn start<P: Lifecycle>(link: &Arc<Link>, plugin: &Arc<P>) -> Result<Self> {
        let (changes, changed) = mpsc::channel();
        let (unfinished, finished) = mpsc::channel();
        let (tasks, tasks_finished) = mpsc::channel();
        let run = Run {
            link: link.clone(),
            plugin: plugin.clone(),
            stop: Arc::default(),
            _unfinished: tasks,
        };
        link.spawn("lifecycle", move || {
            let _unfinished: Unfinished = unfinished;
            run.supervise(&changed, &tasks_finished)
        })?;
        Ok(Self { changes, finished })
    }

    pub fn settings_changed(&self) {
        // A run that has given way to a newer version no longer listens.
        let _ = self.changes.send(());
    }

    pub fn stop(self) {
        drop(self.changes);
        let _ = self.finished.recv_timeout(2 * PATIENCE);
    }
}

struct Run<P> {
    link: Arc<Link>,
    plugin: Arc<P>,
    stop: Arc<Stop>,
    _unfinished: Unfinished,
}

impl<P: Lifecycle> Run<P> {
    fn supervise(self, changed: &Receiver<()>, tasks_finished: &Receiver<()>) -> Result<()> {
        let baton = baton(&self.link);
        let held = baton.take().inspect_err(|error| {
            log::warn!("cannot lock a temporary file, so an older version of this plugin may keep working: {error}");
        });
        self.spawn("start", Self::start)?;
        loop {
            match changed.recv_timeout(SUCCESSOR_POLL) {
                Ok(()) => self
                    .spawn("settings_changed", |run| run.plugin.settings_changed(&run.context()))?,
                Err(RecvTimeoutError::Timeout) if !baton.is_wanted().unwrap_or(false) => {}
                Err(_) => break,
            }
        }

        self.stop.signal();
        let Self { link, plugin, _unfinished: own, .. } = self;
        drop(own);
        let _ = tasks_finished.recv_timeout(PATIENCE);
        let stopped = plugin.stop(&Context::background(&link));
        if link.is_closing() {
            baton.discard();
        }
        drop(held);
        stopped.map_err(Error::internal)
    }

    fn start(&self) -> Result<()> {
        let mut timers = Timers(Vec::new());
        let started = Error::catch(|| self.plugin.start(&self.context(), &mut timers));
        for timer in timers.0 {
            self.spawn("timer", |run| {
                timer.run(&run.plugin, &run.context(), &run.stop);
                Ok(())
            })?;
        }
        started
    }

    fn spawn(
        &self,
        name: &'static str,
        work: impl FnOnce(&Self) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let (link, plugin, stop) = (self.link.clone(), self.plugin.clone(), self.stop.clone());
        let run = Self { link, plugin, stop, _unfinished: self._unfinished.clone() };
        // No client reads these errors, so all of them go to the log.
        self.link.spawn(name, move || work(&run).map_err(Error::internal))
    }

    fn context(&self) -> Context<'_> {
        Context::background(&self.link)
    }
}

/// Shared by this plugin's versions in this process only: a login command, or a second proxy on the
/// same folder, is not a successor.
fn baton(link: &Link) -> Baton {
    // FNV-1a, since versions built by different compilers must agree on the name.
    let home = link
        .home
        .data_dir
        .as_ref()
        .map_or(link.home.id.as_bytes(), |dir| dir.as_os_str().as_encoded_bytes());
    let hash = home.iter().fold(0xcbf2_9ce4_8422_2325_u64, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    });
    Baton::new(&std::env::temp_dir().join(format!("cliproxy-{}-{hash:x}", std::process::id())))
}
