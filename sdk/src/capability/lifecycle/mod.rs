//! Work that no request starts.

mod signals;
mod succession;
mod supervisor;
mod timers;
mod trigger;

use std::sync::{Arc, Mutex};

use supervisor::{Supervisor, attempt};
pub use timers::Timers;
pub use trigger::Trigger;

use super::{Moment, Options, Registry};
use crate::error::Result;
use crate::host::Context;
use crate::sync::lock;

/// Starts and stops background work. The methods run one at a time on an SDK thread, where they
/// stall no request, and an error or a panic is logged.
///
/// Of two versions of a plugin in one proxy only the newest works: the old one is stopped before the
/// new one starts, on every host, unless that takes over five seconds. A reload that changes no
/// setting calls only `proxy_reloaded`.
///
/// ```
/// use cliproxy_sdk::{Lifecycle, Timers, lifecycle, prelude::*, testing::*};
/// use std::time::Duration;
///
/// #[lifecycle]
/// #[scheduler]
/// struct Watchful;
///
/// impl Lifecycle for Watchful {
///     fn start(&self, _: &Context, timers: &mut Timers<Self>) -> Result<()> {
///         timers.every(Duration::from_secs(60), |_, cx| {
///             log::info!("{} credentials", cx.credentials().list()?.len());
///             Ok(())
///         });
///         Ok(())
///     }
/// }
/// # impl Scheduler for Watchful {
/// #     fn pick(&self, _: &Context, _: &PickRequest) -> Result<Pick> { Ok(Pick::Pass) }
/// # }
///
/// let host = Harness::plugin::<Watchful>().credential("a.json").start().unwrap();
/// host.wait_until(|host| {
///     host.advance(Duration::from_secs(60));
///     host.logged("credentials")
/// });
/// assert!(host.logged("1 credentials"));
/// ```
///
/// Goes with [`#[lifecycle]`](macro@crate::lifecycle).
#[diagnostic::on_unimplemented(
    message = "`#[lifecycle]` needs `impl Lifecycle for {Self}`",
    note = "write `impl Lifecycle for {Self} {{ fn start(&self, cx: &Context, timers: &mut Timers<Self>) -> Result<()> {{ … }} }}`"
)]
pub trait Lifecycle: Send + Sync + 'static {
    /// Runs after registration, and again when the plugin resumes after a failed update. Requests
    /// can arrive before it ends. Its timers begin when it returns, even with an error.
    fn start(&self, cx: &Context, timers: &mut Timers<Self>) -> Result<()>
    where
        Self: Sized;

    /// Runs after a reload has changed the settings. Changes that come while a method runs give one
    /// call after it.
    fn settings_changed(&self, cx: &Context) -> Result<()> {
        let _ = cx;
        Ok(())
    }

    /// Runs after the proxy has applied its config again, whether or not this plugin's settings
    /// changed; if they did, after `settings_changed`. The host also does that at each change of a
    /// credential file and several times as it starts. Those that come while a method runs give one
    /// call after it.
    fn proxy_reloaded(&self, cx: &Context) -> Result<()> {
        let _ = cx;
        Ok(())
    }

    /// Runs after the timers have stopped, before an update or at shutdown, when no host call but
    /// logging works any more. The host may exit without it, so keep state in a
    /// [`Saved`](crate::Saved).
    fn stop(&self, cx: &Context) -> Result<()> {
        let _ = cx;
        Ok(())
    }
}

#[doc(hidden)]
pub fn declare<P: Lifecycle>(registry: &mut Registry<P>, _: Options<P>) {
    let link = registry.link.clone();
    let (running, order) = (Mutex::new(None::<Supervisor>), Arc::default());
    registry.hook = Some(Box::new(move |plugin, moment| {
        let mut running = lock(&running);
        match moment {
            Moment::Active if running.is_none() => {
                *running = attempt("start", || Supervisor::start(&link, plugin, &order));
            }
            Moment::Active => running.iter().for_each(Supervisor::proxy_reloaded),
            Moment::SettingsChanged => running.iter().for_each(Supervisor::settings_changed),
            Moment::Quiesce | Moment::Shutdown => {
                running.take().into_iter().for_each(Supervisor::stop)
            }
        }
    }));
}
