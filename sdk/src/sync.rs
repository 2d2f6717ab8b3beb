//! A lock that outlives a panic.

use std::fmt;
use std::sync::{self, MutexGuard, PoisonError};

/// A mutex that still works after a handler has panicked while holding it.
///
/// The SDK turns a panic into one failed call. But the standard library's mutex is then poisoned,
/// and every later `lock().unwrap()` panics too, until the proxy restarts. This one hands the value
/// on as the panic left it, as Go's does.
///
/// ```
/// use cliproxy_sdk::sync::Mutex;
///
/// let seen = Mutex::new(vec![1]);
/// let failed = std::panic::catch_unwind(|| seen.lock().remove(7));
/// assert!(failed.is_err());
///
/// seen.lock().push(2);
/// assert_eq!(*seen.lock(), [1, 2]);
/// ```
#[derive(Default)]
pub struct Mutex<T>(sync::Mutex<T>);

impl<T> Mutex<T> {
    /// An unlocked mutex.
    pub const fn new(value: T) -> Self {
        Self(sync::Mutex::new(value))
    }

    /// Waits for the lock, which is held until the guard is dropped.
    pub fn lock(&self) -> MutexGuard<'_, T> {
        lock(&self.0)
    }

    /// Takes the value out.
    pub fn into_inner(self) -> T {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> From<T> for Mutex<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: fmt::Debug> fmt::Debug for Mutex<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

pub(crate) fn lock<T>(mutex: &sync::Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
