//! Settings that follow reloads.

use std::{fmt, sync::Arc};

use arc_swap::ArcSwap;

/// The plugin's current settings. A reload swaps them and leaves the rest of the plugin as it is.
///
/// A clone follows reloads too.
pub struct Live<S>(Arc<ArcSwap<S>>);

impl<S> Live<S> {
    pub(crate) fn new(settings: S) -> Self {
        Self(Arc::new(ArcSwap::from_pointee(settings)))
    }

    /// The settings as they are now, without taking a lock. A later reload does not change the
    /// value returned, so one call per request gives that request a consistent view.
    pub fn get(&self) -> Arc<S> {
        self.0.load_full()
    }

    pub(crate) fn replace(&self, settings: S) {
        self.0.store(Arc::new(settings));
    }
}

impl<S> Clone for Live<S> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<S: fmt::Debug> fmt::Debug for Live<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}
