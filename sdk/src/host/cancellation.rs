//! Remembers that the client has left. v7 hosts say so only by failing a call.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crate::error::{ErrorKind, Result};

/// Shared by its clones. It allocates on first use, since most handlers make no host call.
#[derive(Default)]
pub(crate) struct Cancellation(OnceLock<Arc<AtomicBool>>);

impl Cancellation {
    pub fn was_reported(&self) -> bool {
        self.flag().load(Relaxed)
    }

    /// Passes on the outcome of a host call.
    pub fn note<T>(&self, outcome: Result<T>) -> Result<T> {
        if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Canceled) {
            self.flag().store(true, Relaxed);
        }
        outcome
    }

    fn flag(&self) -> &Arc<AtomicBool> {
        self.0.get_or_init(Arc::default)
    }
}

impl Clone for Cancellation {
    fn clone(&self) -> Self {
        Self(self.flag().clone().into())
    }
}
