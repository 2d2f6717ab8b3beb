//! Running a timer's task now.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};

use super::signals::Signals;
use crate::sync::lock;

/// Runs a timer's task without waiting for its interval, as for a page's "refresh" button. Make it
/// a field of the plugin, and give it to [`Timers::every_or_on`](super::Timers::every_or_on).
///
/// ```
/// use cliproxy_sdk::{Lifecycle, Timers, lifecycle, prelude::*, testing::*, timers::Trigger};
/// use std::time::Duration;
///
/// #[lifecycle]
/// #[management]
/// struct Prices {
///     refresh: Trigger,
/// }
///
/// impl Lifecycle for Prices {
///     fn start(&self, _: &Context, timers: &mut Timers<Self>) -> Result<()> {
///         timers.every_or_on(&self.refresh, |_| Duration::from_secs(3600), |_, _| {
///             log::info!("refreshed");
///             Ok(())
///         });
///         Ok(())
///     }
/// }
///
/// impl Management for Prices {
///     fn routes(routes: &mut Routes<Self>) {
///         routes.post("/refresh", |plugin, _, ()| Ok(plugin.refresh.fire()));
///     }
/// }
///
/// let host = Harness::new::<Prices>("");
/// host.manage(&TestRequest::post("/refresh", ""));
/// host.wait_until(|host| host.logged("refreshed"));
/// ```
#[derive(Clone, Default)]
pub struct Trigger(Arc<Shared>);

#[derive(Default)]
struct Shared {
    fired: AtomicU64,
    /// Those of the run that is under way.
    signals: Mutex<Weak<Signals>>,
}

impl Trigger {
    /// Has the task run on its timer's thread, and returns at once.
    ///
    /// Any number of calls while the task runs, or before the timers begin, give one run after that.
    pub fn fire(&self) {
        self.0.fired.fetch_add(1, SeqCst);
        if let Some(signals) = lock(&self.0.signals).upgrade() {
            signals.send(|_| ());
        }
    }

    pub(super) fn times_fired(&self) -> u64 {
        self.0.fired.load(SeqCst)
    }

    pub(super) fn wake(&self, signals: &Arc<Signals>) {
        *lock(&self.0.signals) = Arc::downgrade(signals);
    }
}

impl fmt::Debug for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trigger").finish_non_exhaustive()
    }
}
