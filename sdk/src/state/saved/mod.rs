//! A value that outlives the proxy.
//!
//! During an update two versions of a plugin run side by side, and the old one may never be told.
//! So no instance owns the file. Whoever uses the value locks the file, reloads it if another has
//! written, and a moment later writes its changes and unlocks. There is one writer at any time, and
//! no change is lost in either direction.

mod file;

use std::sync::{Arc, Mutex, MutexGuard};
use std::{fmt, time::Duration};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::host::{Context, Link};
use crate::sync::lock;
use file::{Locked, StateFile};

/// How long changes wait to be written, and so how much a crash can lose.
const WRITE_DELAY: Duration = Duration::from_millis(200);

/// A type that [`Saved`] can keep.
pub trait State: Serialize + DeserializeOwned + Default + Send + 'static {
    /// Raise it when older files no longer parse as `Self`, and write [`migrate`](Self::migrate).
    const VERSION: u32 = 1;

    /// Converts what an earlier `version` stored.
    fn migrate(version: u32, stored: Value) -> Result<Self> {
        drop(stored);
        Err(Error::internal(format_args!("there is no migration from version {version}")))
    }
}

/// A value that survives restarts and updates. Make it a named field of the plugin.
///
/// It lives in `<field>.state` in the [data folder](Context::data_dir), readable by its owner only.
/// Changes are written within a quarter of a second, and a crash leaves the old value or the new.
/// A file that cannot be read is left alone, and every use fails with the reason until it is mended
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

struct Shared<T> {
    link: Arc<Link>,
    file: StateFile,
    cache: Mutex<Cache<T>>,
    /// Keeps writes in order without making users of the value wait for the disk.
    writing: Mutex<()>,
}

struct Cache<T> {
    value: T,
    /// Which write of the file `value` descends from. `None` until it is first read.
    revision: Option<u64>,
    changed: bool,
    lock: Option<Locked>,
}

impl<T: State> Saved<T> {
    pub(crate) fn new(cx: &Context, name: &str) -> Result<Self> {
        let cache = Cache { value: T::default(), revision: None, changed: false, lock: None };
        Ok(Self(Arc::new(Shared {
            link: Arc::clone(&cx.link),
            file: StateFile::new(cx.data_dir()?, name),
            cache: Mutex::new(cache),
            writing: Mutex::new(()),
        })))
    }

    /// Looks at the value. Other users of it wait, so make no host call in `look`.
    pub fn read<R>(&self, look: impl FnOnce(&T) -> R) -> Result<R> {
        Ok(look(&self.current()?.value))
    }

    /// Changes the value. Other users of it wait, so make no host call in `change`.
    pub fn update<R>(&self, change: impl FnOnce(&mut T) -> R) -> Result<R> {
        let mut cache = self.current()?;
        cache.changed = true;
        Ok(change(&mut cache.value))
    }

    /// Writes any changes now, for those that must not be lost.
    pub fn flush(&self) -> Result<()> {
        self.0.write()
    }

    fn current(&self) -> Result<MutexGuard<'_, Cache<T>>> {
        let mut cache = self.0.cache();
        if cache.lock.is_none() {
            let mut locked = self.0.file.lock()?;
            let revision = Some(locked.revision()?);
            if cache.revision != revision {
                cache.value = self.0.file.load()?;
                cache.revision = revision;
            }
            let shared = self.0.clone();
            self.0.link.spawn("saved state", move || shared.write_and_unlock())?;
            cache.lock = Some(locked);
        }
        Ok(cache)
    }
}

impl<T: State> Shared<T> {
    fn cache(&self) -> MutexGuard<'_, Cache<T>> {
        lock(&self.cache)
    }

    fn write(&self) -> Result<()> {
        let _writing = lock(&self.writing);
        let json = self.cache().take_changes()?;
        json.map_or(Ok(()), |json| self.file.store::<T>(&json))
            .inspect_err(|_| self.cache().changed = true)
    }

    fn write_and_unlock(&self) -> Result<()> {
        let mut reported = false;
        loop {
            std::thread::sleep(WRITE_DELAY);
            match Error::catch(|| self.write().and_then(|()| self.try_unlock())) {
                Ok(true) => return Ok(()),
                Ok(false) => reported = false,
                // Holding on would block the version that may have the fix.
                Err(error) if self.link.is_closing() || self.file.is_wanted().unwrap_or(false) => {
                    let mut cache = self.cache();
                    (cache.lock, cache.revision, cache.changed) = (None, None, false);
                    return Err(error.map_message(|cause| {
                        format!("{cause}; the changes since the last write are lost")
                    }));
                }
                // The changes stay in memory and the file stays locked until a write succeeds.
                Err(error) if !std::mem::replace(&mut reported, true) => {
                    error.report("saved state")
                }
                Err(_) => {}
            }
        }
    }

    /// Unlocks unless there are new changes. If another instance is waiting, they are written first.
    fn try_unlock(&self) -> Result<bool> {
        let _writing = lock(&self.writing);
        let mut cache = self.cache();
        if cache.changed && !self.file.is_wanted()? {
            return Ok(false);
        }
        if let Some(json) = cache.take_changes()? {
            self.file.store::<T>(&json).inspect_err(|_| cache.changed = true)?;
        }
        cache.lock = None;
        Ok(true)
    }
}

impl<T: State> Cache<T> {
    fn take_changes(&mut self) -> Result<Option<Vec<u8>>> {
        let (true, Some(lock)) = (self.changed, &mut self.lock) else { return Ok(None) };
        let json = file::encode(&self.value)?;
        self.revision = Some(lock.advance()?);
        self.changed = false;
        Ok(Some(json))
    }
}

impl<T> fmt::Debug for Saved<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Saved").field(&self.0.file).finish()
    }
}
