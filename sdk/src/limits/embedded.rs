//! Counters and slots in a journal in the data folder.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::store::{Counter, LONGEST_HOLD, Store};
use crate::error::Result;
use crate::state::journal::{self, Book, Journal, Page};

/// The stored format. Times are in seconds since 1970.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Entry {
    Count { name: String, total: u64, until: u64 },
    Hold { key: String, request: String, owner: String, until: u64 },
    Free { request: String },
}

#[derive(Default)]
pub(super) struct Ledger {
    counts: HashMap<String, Count>,
    /// By key, and then by request.
    slots: HashMap<String, HashMap<String, Slot>>,
    keys_by_request: HashMap<String, Vec<String>>,
}

struct Count {
    total: u64,
    until: u64,
}

struct Slot {
    owner: String,
    until: u64,
}

impl Book for Ledger {
    type Entry = Entry;

    fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Count { name, total, until } => {
                self.counts.insert(name, Count { total, until });
            }
            Entry::Hold { key, request, owner, until } => {
                self.keys_by_request.entry(request.clone()).or_default().push(key.clone());
                self.slots.entry(key).or_default().insert(request, Slot { owner, until });
            }
            Entry::Free { request } => {
                for key in self.keys_by_request.remove(&request).unwrap_or_default() {
                    self.slots.get_mut(&key).map(|slots| slots.remove(&request));
                }
            }
        }
    }

    fn into_entries(self, now: u64) -> impl Iterator<Item = Entry> {
        let counts = self.counts.into_iter().filter(move |(_, count)| count.until > now);
        let counts =
            counts.map(|(name, Count { total, until })| Entry::Count { name, total, until });
        counts.chain(self.slots.into_iter().flat_map(move |(key, slots)| {
            let current = slots.into_iter().filter(move |(_, slot)| slot.until > now);
            current.map(move |(request, Slot { owner, until })| Entry::Hold {
                key: key.clone(),
                request,
                owner,
                until,
            })
        }))
    }
}

impl Page<'_, Ledger> {
    fn total(&self, counter: &Counter) -> u64 {
        self.book().counts.get(&counter.name).map_or(0, |count| count.total)
    }

    fn set(&mut self, counter: &Counter, total: u64) -> Result<()> {
        let (name, until) = (counter.name.clone(), journal::seconds(counter.end));
        self.write(Entry::Count { name, total, until })
    }

    /// Leaves out the slots that have expired, and those of a proxy that was killed.
    fn slots_in_use(&self, key: &str) -> u64 {
        let slots = || self.book().slots.get(key).into_iter().flat_map(HashMap::values);
        let mut owners: HashSet<_> = slots().map(|slot| &slot.owner).collect();
        owners.retain(|owner| self.is_running(owner));
        slots().filter(|slot| slot.until > self.now && owners.contains(&slot.owner)).count() as u64
    }
}

impl Store for Journal<Ledger> {
    fn used(&self, counter: &Counter) -> Result<u64> {
        self.with(|page| Ok(page.total(counter)))
    }

    fn add(&self, counter: &Counter, amount: u64) -> Result<()> {
        self.with(|page| page.set(counter, page.total(counter).saturating_add(amount)))
    }

    fn take(&self, counter: &Counter, amount: u64, limit: u64) -> Result<bool> {
        self.with(|page| match page.total(counter).checked_add(amount) {
            Some(total) if total <= limit => page.set(counter, total).map(|()| true),
            _ => Ok(false),
        })
    }

    fn reset(&self, counter: &Counter) -> Result<()> {
        self.with(|page| page.set(counter, 0))
    }

    fn hold(&self, key: &str, request: &str, limit: u64) -> Result<bool> {
        self.with(|page| {
            let slots = page.book().slots.get(key);
            if slots.is_some_and(|slots| slots.contains_key(request)) {
                return Ok(true);
            }
            if slots.map_or(0, HashMap::len) as u64 >= limit && page.slots_in_use(key) >= limit {
                return Ok(false);
            }
            let (owner, until) = (page.owner()?, page.now + LONGEST_HOLD.as_secs());
            page.write(Entry::Hold { key: key.into(), request: request.into(), owner, until })?;
            Ok(true)
        })
    }

    fn release(&self, request: &str) -> Result<()> {
        self.with(|page| match page.book().keys_by_request.contains_key(request) {
            true => page.write(Entry::Free { request: request.into() }),
            false => Ok(()),
        })
    }

    fn in_flight(&self, key: &str) -> Result<u64> {
        self.with(|page| Ok(page.slots_in_use(key)))
    }
}
