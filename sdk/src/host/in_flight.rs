//! The requests that an instance has heard of, and what it keeps for each until it completes.

use std::any::Any;
use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, MutexGuard};

use crate::sync::Mutex;

/// So that concurrent requests rarely meet at a lock.
const SHARDS: usize = 64;
/// Far more requests than a proxy has in flight. Only lost completions get a shard this full.
const MAX_OPEN: usize = 2048;
/// A late hook trails its completion by moments, and the last 65,000 or more are remembered.
const MAX_ENDED: usize = 1024;

pub(crate) type Value = Arc<dyn Any + Send + Sync>;

/// Values are the author's, so none is made or dropped under a shard's lock.
pub(crate) struct InFlight {
    hasher: RandomState,
    shards: Box<[Mutex<Shard>]>,
    slots: AtomicUsize,
}

/// Names one value of each request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Slot(usize);

#[derive(Default)]
struct Shard {
    added: usize,
    open: HashMap<u64, Request>,
    /// The newer generation, then the older.
    ended: [HashSet<u64>; 2],
}

#[derive(Default)]
struct Request {
    number: usize,
    saw_start: bool,
    running_hooks: usize,
    is_ending: bool,
    /// The host's message, while it waits for the running hooks.
    completion: Option<Vec<u8>>,
    values: Vec<(Slot, Value)>,
}

impl InFlight {
    pub fn new() -> Arc<Self> {
        let shards = std::iter::repeat_with(Mutex::default).take(SHARDS).collect();
        Arc::new(Self { hasher: RandomState::new(), shards, slots: 0.into() })
    }

    /// Counts a hook in, and says whether the request's start was seen. `None` if it is too late.
    pub fn enter(&self, id: &str) -> Option<bool> {
        let entered = self.open(id, |request| {
            request.running_hooks += usize::from(!request.is_ending);
            (!request.is_ending).then_some(request.saw_start)
        });
        entered.flatten()
    }

    /// Counts a hook out. The last one gets the completion that waited for it.
    pub fn leave(&self, id: &str) -> Option<Vec<u8>> {
        let completion = self.known(id, |request| {
            request.running_hooks -= 1;
            request.completion.take_if(|_| request.running_hooks == 0)
        });
        completion.flatten()
    }

    /// Lets no more hooks in, and says whether the completion can run now.
    pub fn end(&self, id: &str, completion: &[u8]) -> bool {
        let is_due = self.open(id, |request| {
            let is_first = !mem::replace(&mut request.is_ending, true);
            if is_first && request.running_hooks > 0 {
                request.completion = Some(completion.to_vec());
            }
            is_first && request.running_hooks == 0
        });
        is_due == Some(true)
    }

    /// Frees a request whose completion has run.
    pub fn forget(&self, id: &str) {
        let (mut shard, key) = self.shard(id);
        if shard.ended[0].len() >= MAX_ENDED {
            shard.ended.swap(0, 1);
            shard.ended[0].clear();
        }
        shard.ended[0].insert(key);
        let request = shard.open.remove(&key);
        drop((shard, request));
    }

    pub fn note_start(&self, id: &str) {
        self.known(id, |request| request.saw_start = true);
    }

    /// Whether the request is open, and this instance has had it from its first hook.
    pub fn saw_start(&self, id: &str) -> bool {
        self.known(id, |request| request.saw_start) == Some(true)
    }

    pub fn new_slot(&self) -> Slot {
        Slot(self.slots.fetch_add(1, Relaxed))
    }

    pub fn get(&self, id: &str, slot: Slot) -> Option<Value> {
        self.known(id, |request| Some(request.values[request.position(slot)?].1.clone())).flatten()
    }

    /// Keeps `new` unless the slot has a value or the request has ended, and gives the one to use.
    pub fn get_or_insert(&self, id: &str, slot: Slot, new: Value) -> Value {
        let kept = self.open(id, |request| match request.position(slot) {
            Some(index) => request.values[index].1.clone(),
            None => {
                request.values.push((slot, new.clone()));
                new.clone()
            }
        });
        kept.unwrap_or(new)
    }

    pub fn take(&self, id: &str, slot: Slot) -> Option<Value> {
        let take = |request: &mut Request| Some(request.values.remove(request.position(slot)?).1);
        self.known(id, take).flatten()
    }

    /// How many requests have a value in `slot`.
    pub fn count(&self, slot: Slot) -> usize {
        let has_value = |request: &&Request| request.position(slot).is_some();
        self.shards.iter().map(|shard| shard.lock().open.values().filter(has_value).count()).sum()
    }

    fn known<R>(&self, id: &str, work: impl FnOnce(&mut Request) -> R) -> Option<R> {
        let (mut shard, key) = self.shard(id);
        shard.open.get_mut(&key).map(work)
    }

    /// Works on a request, which is added if it is new. `None` if it has ended.
    fn open<R>(&self, id: &str, work: impl FnOnce(&mut Request) -> R) -> Option<R> {
        let (mut shard, key) = self.shard(id);
        if let Some(request) = shard.open.get_mut(&key) {
            return Some(work(request));
        }
        if shard.ended.iter().any(|ended| ended.contains(&key)) {
            return None;
        }
        let dropped = shard.make_room();
        shard.added += 1;
        let request = Request { number: shard.added, ..Request::default() };
        let result = work(shard.open.entry(key).or_insert(request));
        drop((shard, dropped));
        Some(result)
    }

    /// The hash is keyed and has 64 bits, so it can stand for the id.
    fn shard(&self, id: &str) -> (MutexGuard<'_, Shard>, u64) {
        let key = self.hasher.hash_one(id);
        (self.shards[key as usize % SHARDS].lock(), key)
    }
}

impl Shard {
    /// Takes the older half out of a full shard, except for requests whose code is running.
    fn make_room(&mut self) -> Vec<(u64, Request)> {
        if self.open.len() < MAX_OPEN {
            return Vec::new();
        }
        let oldest_kept = self.added - MAX_OPEN / 2;
        let is_lost = |_: &u64, request: &mut Request| {
            request.number < oldest_kept && request.running_hooks == 0 && !request.is_ending
        };
        self.open.extract_if(is_lost).collect()
    }
}

impl Request {
    fn position(&self, slot: Slot) -> Option<usize> {
        self.values.iter().position(|(owner, _)| *owner == slot)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ended_requests_are_remembered_in_bounded_memory() {
        let requests = InFlight::new();
        for id in (0..300_000).map(|number| number.to_string()) {
            assert!(requests.end(&id, b""));
            requests.forget(&id);
        }
        assert_eq!(requests.enter("260000"), None);
        for shard in requests.shards.iter().map(Mutex::lock) {
            assert!(shard.open.is_empty());
            assert!(shard.ended.iter().all(|ended| ended.len() <= MAX_ENDED));
        }
    }

    #[test]
    fn a_running_hook_keeps_its_completion_however_many_are_lost() {
        let requests = InFlight::new();
        requests.enter("slow");
        for id in (0..150_000).map(|number| number.to_string()) {
            requests.enter(&id);
            requests.leave(&id);
        }
        assert!(!requests.end("slow", b"message"));
        assert_eq!(requests.leave("slow").unwrap(), b"message");
    }
}
