//! A lock between instances, which may live in different libraries and so share only files.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::disk::{private_file, private_folder};

/// How long a caller waits for another instance, which may be paused or stuck.
pub(crate) const PATIENCE: Duration = Duration::from_secs(3);
/// How long it sleeps between tries. The system has no lock with a timeout.
pub(crate) const RETRY: Duration = Duration::from_millis(1);

/// A lock whose holder can see that someone is waiting for it, and cannot overtake them.
#[derive(Debug)]
pub(crate) struct Baton {
    pub held: PathBuf,
    /// Locked by whoever is waiting for `held`.
    pub wanted: PathBuf,
}

/// A waiter's place in the queue, given up when dropped.
#[derive(Default)]
pub(crate) struct Place(Option<File>);

impl Baton {
    /// Uses `path` with two other extensions.
    pub fn new(path: &Path) -> Self {
        Self { held: path.with_extension("lock"), wanted: path.with_extension("queue") }
    }

    /// Takes the baton, which is held until the file is dropped, or else queues for it.
    pub fn try_take(&self, place: &mut Place) -> io::Result<Option<File>> {
        let wanted = match place.0.take() {
            Some(wanted) => Some(wanted),
            None => {
                self.held.parent().map_or(Ok(()), private_folder)?;
                try_lock(&self.wanted)?
            }
        };
        let Some(wanted) = wanted else { return Ok(None) };
        let held = try_lock(&self.held)?;
        place.0 = held.is_none().then_some(wanted);
        Ok(held)
    }

    /// Waits for the baton, and fails with `TimedOut` after `limit`.
    pub fn take(&self, limit: Duration) -> io::Result<File> {
        let (began, mut place) = (Instant::now(), Place::default());
        loop {
            match self.try_take(&mut place)? {
                Some(held) => return Ok(held),
                None if began.elapsed() > limit => return Err(self.timed_out(limit)),
                None => std::thread::sleep(RETRY),
            }
        }
    }

    pub fn timed_out(&self, limit: Duration) -> io::Error {
        let cause = format!(
            "another proxy or version of this plugin has held {} for over {limit:?}; it may be \
             paused or stuck",
            self.held.display()
        );
        io::Error::new(io::ErrorKind::TimedOut, cause)
    }

    pub fn is_wanted(&self) -> io::Result<bool> {
        Ok(try_lock(&self.wanted)?.is_none())
    }
}

fn try_lock(path: &Path) -> io::Result<Option<File>> {
    let file = private_file().open(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}
