//! A panic as an error, with the line that it came from.

use std::{cell::Cell, panic, sync::Once};

use super::{Error, Result};

thread_local! {
    /// Where this thread last panicked. The payload does not say; only a hook is told.
    static LOCATION: Cell<Option<String>> = const { Cell::new(None) };
}

/// A library has its own copy of the standard library, so the hook sees only this plugin's panics.
pub(crate) fn note_panic_locations() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let earlier_hook = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let location = info.location().map(|at| format!(" (at {}:{})", at.file(), at.line()));
            let _ = LOCATION.try_with(|slot| slot.set(location));
            earlier_hook(info);
        }));
    });
}

impl Error {
    /// Runs `work`, turning a panic into an internal error.
    pub(crate) fn catch<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
        panic::catch_unwind(panic::AssertUnwindSafe(work))
            .unwrap_or_else(|payload| Err(Self::from_panic(payload)))
    }

    fn from_panic(payload: Box<dyn std::any::Any + Send>) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
        let location = LOCATION.try_with(Cell::take).ok().flatten().unwrap_or_default();
        let error =
            Self::internal(format_args!("panicked: {}{location}", text.unwrap_or("(no message)")));
        if text.is_none() {
            // An unknown payload's destructor could panic in turn.
            std::mem::forget(payload);
        }
        error
    }
}
