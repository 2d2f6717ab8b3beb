//! How instances share a saved value.
//!
//! During an update two versions of a plugin run side by side, and the old one may never be told.
//! So no instance owns the file. Whoever uses the value takes a turn: it locks the file, reloads it
//! if another has written, and a moment later writes its changes and unlocks. A turn ends at once
//! when another instance is waiting.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};
use std::thread;
use std::time::{Duration, Instant};

use super::changers::Changers;
use super::file::{self, Meanwhile, StateFile};
use super::{State, format};
use crate::error::{Error, Result};
use crate::host::Link;
use crate::state::baton::{self, Baton, Place};
use crate::sync::lock;

/// How long changes wait to be written, and so how much a crash can lose.
const WRITE_DELAY: Duration = Duration::from_millis(200);
/// How soon the writer notices that another instance is waiting.
const WANTED_POLL: Duration = Duration::from_millis(10);
/// How often callers look for a replaced file. Looking costs more than an update does.
const RECHECK: Duration = Duration::from_millis(1);

const PANICKED: &str = "an update panicked";

pub(super) struct Shared<T> {
    link: Arc<Link>,
    pub path: PathBuf,
    /// The writer holds this while it waits for the disk, and takes `cache` within it. So callers,
    /// who hold `cache`, only ever try it.
    file: Mutex<StateFile>,
    cache: Mutex<Cache<T>>,
}

struct Cache<T> {
    value: T,
    status: Status,
    changed: bool,
    checked: Instant,
    place: Place,
    has_writer: bool,
    /// Why writes fail. It lasts until one succeeds.
    failing: Option<Error>,
    /// Why changes were lost. One caller hears of it.
    lost: Option<Error>,
    changers: Changers,
}

#[derive(Clone, Copy, PartialEq)]
enum Status {
    /// The value must be read from the file.
    Void,
    /// The value is good, unless another instance has written.
    Cached,
    /// It is this instance's turn.
    Current,
}

impl<T: State> Shared<T> {
    pub fn new(link: &Arc<Link>, path: PathBuf) -> Arc<Self> {
        let (value, changed, place, has_writer, failing, lost, changers) = Default::default();
        let (status, checked) = (Status::Void, Instant::now());
        let cache =
            Cache { value, status, changed, checked, place, has_writer, failing, lost, changers };
        let file = StateFile::new(&path).into();
        Arc::new(Self { link: link.clone(), path, file, cache: cache.into() })
    }

    pub fn read<R>(self: &Arc<Self>, look: impl FnOnce(&T) -> R) -> Result<R> {
        Ok(look(&self.current()?.value))
    }

    pub fn update<R>(self: &Arc<Self>, change: impl FnOnce(&mut T) -> R) -> Result<R> {
        let mut cache = self.current()?;
        cache.report_to_caller()?;
        // A panic leaves it void, so a half-changed value is neither seen nor written.
        cache.status = Status::Void;
        let result = change(&mut cache.value);
        (cache.status, cache.changed) = (Status::Current, true);
        cache.changers.add_this_thread();
        Ok(result)
    }

    pub fn flush(&self) -> Result<()> {
        let mut file = lock(&self.file);
        self.write(&mut file);
        let mut cache = lock(&self.cache);
        let own_loss = cache.changers.take_loss();
        cache.report_to_caller().and(own_loss.map_or(Ok(()), Err))
    }

    /// Waits for this instance's turn. The cache is free meanwhile, so callers' waits do not add up.
    fn current(self: &Arc<Self>) -> Result<MutexGuard<'_, Cache<T>>> {
        let began = Instant::now();
        loop {
            let mut cache = lock(&self.cache);
            let is_current = cache.status == Status::Current;
            if is_current && began < cache.checked + RECHECK {
                return Ok(cache);
            }
            let ready = match self.file.try_lock() {
                Ok(mut file) => self.prepare(&mut cache, &mut file)?,
                Err(TryLockError::Poisoned(file)) => {
                    self.prepare(&mut cache, &mut file.into_inner())?
                }
                Err(TryLockError::WouldBlock) => is_current,
            };
            if ready {
                return Ok(cache);
            }
            if began.elapsed() > baton::PATIENCE {
                cache.place = Place::default();
                return Err(file::busy(&self.path));
            }
            drop(cache);
            thread::sleep(baton::RETRY);
        }
    }

    /// Makes the cache current, unless another instance has the turn.
    fn prepare(self: &Arc<Self>, cache: &mut Cache<T>, file: &mut StateFile) -> Result<bool> {
        if file.has_turn() && file.was_replaced() {
            self.give_way(cache, file);
        }
        if !file.has_turn() {
            let Some(meanwhile) = file.try_begin_turn(&mut cache.place)? else { return Ok(false) };
            if meanwhile == Meanwhile::Written {
                cache.status = Status::Void;
            }
        }
        if !cache.has_writer {
            let shared = self.clone();
            let writer = move || {
                shared.write_until_idle();
                Ok(())
            };
            self.link.spawn("saved state", writer).inspect_err(|_| file.end_turn())?;
            cache.has_writer = true;
        }
        if cache.status == Status::Void {
            if cache.changed {
                self.lose_changes(cache, PANICKED);
            }
            cache.value = file.load()?;
        }
        (cache.status, cache.checked) = (Status::Current, Instant::now());
        Ok(true)
    }

    fn write_until_idle(&self) {
        let baton = Baton::new(&self.path);
        let mut due = Instant::now() + WRITE_DELAY;
        loop {
            thread::sleep(WANTED_POLL);
            let leaving = self.link.is_closing() || baton.is_wanted().unwrap_or(false);
            if !leaving && Instant::now() < due {
                continue;
            }
            let mut file = lock(&self.file);
            if leaving {
                lock(&self.cache).rest();
            }
            self.write(&mut file);
            let mut cache = lock(&self.cache);
            if leaving || !cache.changed {
                // Holding on to what cannot be written would block the version that may have the fix.
                if let Some(cause) = cache.failing.take() {
                    cache.lost = Some(self.lose_changes(&mut cache, cause));
                }
                cache.rest();
                cache.has_writer = false;
                return file.end_turn();
            }
            due = Instant::now() + WRITE_DELAY;
        }
    }

    /// Writes any changes. A failure is logged, and kept in the cache for callers.
    fn write(&self, file: &mut StateFile) {
        let content =
            Error::catch(|| self.take_changes()?.map(|it| file.content::<T>(it)).transpose());
        let stored = match content {
            Ok(None) => return,
            Ok(Some(content)) => file.store(&content),
            // Keeping such a value would stop every later write.
            Err(cause) => {
                let mut cache = lock(&self.cache);
                let cause = format_args!("the value cannot be saved: {cause}");
                return cache.lost = Some(self.lose_changes(&mut cache, cause));
            }
        };
        let mut cache = lock(&self.cache);
        match stored {
            Ok(true) => {
                cache.failing = None;
                cache.changers.end_write();
            }
            Ok(false) => {
                cache.changed = true;
                self.give_way(&mut cache, file);
            }
            Err(error) => {
                cache.changed = true;
                if cache.failing.replace(error.clone()).is_none() {
                    drop(cache);
                    error.log("saved state");
                }
            }
        }
    }

    fn take_changes(&self) -> Result<Option<String>> {
        let mut cache = lock(&self.cache);
        if cache.changed && cache.status == Status::Void {
            self.lose_changes(&mut cache, PANICKED);
        }
        if !std::mem::take(&mut cache.changed) {
            return Ok(None);
        }
        cache.changers.begin_write();
        let Some(copy) = cache.value.snapshot() else {
            return format::encode(&cache.value).map(Some);
        };
        drop(cache);
        format::encode(&copy).map(Some)
    }

    /// An operator's backup or deletion wins over what is in memory.
    fn give_way(&self, cache: &mut Cache<T>, file: &mut StateFile) {
        if cache.changed {
            self.lose_changes(cache, "the file was replaced or deleted");
        }
        cache.status = Status::Void;
        // The lock's own file may be gone too.
        file.end_turn();
    }

    fn lose_changes(&self, cache: &mut Cache<T>, cause: impl std::fmt::Display) -> Error {
        (cache.status, cache.changed, cache.failing) = (Status::Void, false, None);
        let error = Error::internal(format_args!(
            "{cause}; the changes since the last write of {} are lost",
            self.path.display()
        ));
        error.log("saved state");
        cache.changers.lose(&error);
        error
    }
}

impl<T> Cache<T> {
    fn rest(&mut self) {
        if self.status == Status::Current {
            self.status = Status::Cached;
        }
    }

    fn report_to_caller(&mut self) -> Result<()> {
        self.lost.take().or_else(|| self.failing.clone()).map_or(Ok(()), Err)
    }
}
