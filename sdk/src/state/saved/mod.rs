//! A value that outlives the proxy.

mod changers;
mod file;
mod finite;
mod format;
mod import;
mod turns;
mod unknown;

use std::{fmt, sync::Arc};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::disk;
use crate::error::{Error, Result};
use crate::host::Context;
use turns::Shared;

/// A type that [`Saved`] can keep.
pub trait State: Serialize + DeserializeOwned + Default + Send + 'static {
    /// Raise it when older files no longer parse as `Self`, and write [`migrate`](Self::migrate).
    const VERSION: u32 = 1;

    /// Converts what an earlier `version` stored.
    fn migrate(version: u32, stored: Value) -> Result<Self> {
        drop(stored);
        Err(Error::internal(format_args!("there is no migration from version {version}")))
    }

    /// A copy to write, so that callers wait only for this and not while the value is serialised.
    ///
    /// It pays for a value of megabytes that is cheap to clone, such as one whose large parts are
    /// in `Arc`s: return `Some(self.clone())`.
    fn snapshot(&self) -> Option<Self> {
        None
    }
}

/// A value that survives restarts and updates. Make it a named field of the plugin.
///
/// It lives in `<field>.state` in the [data folder](Context::data_dir), readable by its owner only.
/// Changes are written within a quarter of a second, and a crash leaves the old value or the new.
/// A file that cannot be read is left alone, and every use fails with the reason until it is repaired
/// or removed.
///
/// ```
/// use cliproxy_sdk::{Saved, State, UsageObserver, UsageRecord, prelude::*, usage_observer};
///
/// #[derive(Default, serde::Serialize, serde::Deserialize)]
/// struct Totals {
///     tokens: u64,
/// }
///
/// impl State for Totals {}
///
/// #[usage_observer]
/// struct Meter {
///     totals: Saved<Totals>,
/// }
///
/// impl UsageObserver for Meter {
///     fn observe_usage(&self, _: &Context, record: &UsageRecord) -> Result<()> {
///         self.totals.update(|totals| totals.tokens += record.tokens().total())
///     }
/// }
/// ```
pub struct Saved<T>(Arc<Shared<T>>);

impl<T: State> Saved<T> {
    pub(crate) fn new(cx: &Context, name: &str) -> Result<Self> {
        let folder = cx.data_dir()?;
        // The plugin stays registered, so it works as soon as the folder does.
        disk::ensure_writable(folder).unwrap_or_else(|error| error.log("saved state"));
        Ok(Self(Shared::new(&cx.link, folder.join(format!("{name}.state")))))
    }

    /// Looks at the value. Other users of it wait, so make no host call in `look`.
    pub fn read<R>(&self, look: impl FnOnce(&T) -> R) -> Result<R> {
        self.0.read(look)
    }

    /// Changes the value. Other users of it wait, so make no host call in `change`.
    ///
    /// After a failed write it gives that error, and does not run `change`. If `change` panics, the
    /// value goes back to the one that was last written.
    pub fn update<R>(&self, change: impl FnOnce(&mut T) -> R) -> Result<R> {
        self.0.update(change)
    }

    /// Writes any changes now, for those that must not be lost. It fails if this thread's last
    /// update has been lost, as to another's panic.
    pub fn flush(&self) -> Result<()> {
        self.0.flush()
    }
}

impl<T> fmt::Debug for Saved<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Saved").field(&self.0.path).finish()
    }
}
