//! Whose changes are not on disk yet, so that each of them hears of a loss when it flushes.

use std::collections::{HashMap, HashSet};
use std::thread::{self, ThreadId};

use crate::error::Error;

#[derive(Default)]
pub(super) struct Changers {
    waiting: HashSet<ThreadId>,
    being_written: HashSet<ThreadId>,
    lost: HashMap<ThreadId, Error>,
}

impl Changers {
    /// The host's threads serve one request after another, so only a thread's last change counts.
    pub fn add_this_thread(&mut self) {
        self.take_loss();
        self.waiting.insert(thread::current().id());
    }

    pub fn begin_write(&mut self) {
        self.being_written.extend(self.waiting.drain());
    }

    pub fn end_write(&mut self) {
        self.being_written.clear();
    }

    pub fn lose(&mut self, cause: &Error) {
        let threads = self.waiting.drain().chain(self.being_written.drain());
        self.lost.extend(threads.map(|thread| (thread, cause.clone())));
    }

    /// Why this thread's last change was lost, if it was.
    pub fn take_loss(&mut self) -> Option<Error> {
        self.lost.remove(&thread::current().id())
    }
}
