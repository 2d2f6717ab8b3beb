//! Waiting for a condition rather than for a time.

use std::{
    thread,
    time::{Duration, Instant},
};

/// How long anything may take before it counts as a hang. Generous, for a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub(super) fn poll<T>(limit: Duration, mut check: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + limit;
    loop {
        let expired = Instant::now() > deadline;
        match check() {
            None if !expired => thread::sleep(Duration::from_millis(15)),
            outcome => return outcome,
        }
    }
}

/// The first value that `check` gives. Panics after [`PATIENCE`].
#[track_caller]
pub fn wait_for<T>(what: &str, check: impl FnMut() -> Option<T>) -> T {
    match poll(PATIENCE, check) {
        Some(value) => value,
        None => panic!("gave up waiting for {what}"),
    }
}

/// Returns once `check` holds. Panics after [`PATIENCE`].
#[track_caller]
pub fn wait_until(what: &str, mut check: impl FnMut() -> bool) {
    wait_for(what, || check().then_some(()));
}
