//! The requests that have not yet completed, in a journal. An update sends the rest of a request to
//! the new version, and this is how it learns the start and whether there is already a record.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::host::Context;
use crate::state::journal::{Book, Journal, Page};
use crate::types::Format;

/// When a request counts as cut off, should the host never say that it has ended.
const LONGEST_REQUEST: Duration = Duration::from_secs(6 * 60 * 60);

/// What is known of a request before its end. It is stored. Times are in microseconds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Facts {
    pub client: String,
    pub format: String,
    pub model: String,
    pub requested_model: String,
    pub is_stream: bool,
    pub started_at: u64,
    pub estimated_input: u64,
    /// The client did not ask for the usage that the reply will have.
    pub hides_usage: bool,
    pub has_several_choices: bool,
    /// Set once the request is on its way upstream.
    pub upstream_format: Option<String>,
    pub credential: Option<String>,
    /// Since `started_at`.
    pub first_token: Option<u64>,
    /// Input, cached and cache writes, which some replies give only at their start.
    pub reported_input: [u64; 3],
}

impl Facts {
    pub fn format(&self) -> Format {
        Format::from(&*self.format)
    }

    pub fn upstream(&self) -> Format {
        self.upstream_format.as_deref().unwrap_or_default().into()
    }
}

pub(crate) fn micros(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_micros() as u64
}

/// The stored format. `until` is in seconds since 1970.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Entry {
    Open { request: String, owner: String, until: u64, facts: Box<Facts> },
    Recorded { request: String, until: u64 },
    Completed { request: String },
}

#[derive(Default)]
pub(crate) struct Requests(HashMap<String, Entry>);

impl Book for Requests {
    type Entry = Entry;

    fn apply(&mut self, entry: Entry) {
        match &entry {
            Entry::Open { request, .. } | Entry::Recorded { request, .. } => {
                self.0.insert(request.clone(), entry)
            }
            Entry::Completed { request } => self.0.remove(request),
        };
    }

    fn into_entries(self, now: u64) -> impl Iterator<Item = Entry> {
        let has_expired =
            move |entry: &Entry| matches!(entry, Entry::Recorded { until, .. } if *until <= now);
        self.0.into_values().filter(move |entry| !has_expired(entry))
    }
}

/// A journal that cannot be used is logged once, and the meter carries on from memory.
pub(crate) struct OpenRequests {
    journal: Result<Journal<Requests>>,
    has_failed: AtomicBool,
}

impl OpenRequests {
    pub fn new(cx: &Context) -> Self {
        Self { journal: Journal::new(cx, "meter"), has_failed: false.into() }
    }

    /// Stores the facts, and says whether the journal has the request. One that it had before, and
    /// that another instance has since ended, stays ended.
    pub fn note(&self, request: &str, facts: &Facts, was_noted: bool) -> bool {
        let noted = self.with(|page| {
            if !page.is_unrecorded(request, was_noted) {
                return Ok(());
            }
            let (owner, until, facts) = (page.owner()?, page.deadline(), facts.clone().into());
            page.write(Entry::Open { request: request.into(), owner, until, facts })
        });
        was_noted || noted.is_some()
    }

    pub fn find(&self, request: &str) -> Option<Facts> {
        self.with(|page| match page.book().0.get(request) {
            Some(Entry::Open { facts, .. }) => Ok(Some((**facts).clone())),
            _ => Ok(None),
        })?
    }

    /// Whether it falls to the caller to make the request's record. Only one caller is told so.
    pub fn claim(&self, request: &str, was_noted: bool) -> bool {
        let claimed = self.with(|page| {
            let is_unrecorded = page.is_unrecorded(request, was_noted);
            if is_unrecorded {
                page.write(Entry::Recorded { request: request.into(), until: page.deadline() })?;
            }
            Ok(is_unrecorded)
        });
        claimed.unwrap_or(true)
    }

    pub fn complete(&self, request: &str) {
        self.with(|page| page.write(Entry::Completed { request: request.into() }));
    }

    /// Claims the requests whose end nobody will hear of.
    pub fn claim_cut_off(&self) -> Vec<(String, Facts)> {
        let claimed = self.with(|page| {
            let cut_off = page.book().0.values().filter_map(|entry| match entry {
                Entry::Open { request, owner, until, facts }
                    if *until <= page.now || !page.is_running(owner) =>
                {
                    Some((request.clone(), (**facts).clone()))
                }
                _ => None,
            });
            let cut_off: Vec<_> = cut_off.collect();
            for (request, _) in &cut_off {
                page.write(Entry::Recorded { request: request.clone(), until: page.deadline() })?;
            }
            Ok(cut_off)
        });
        claimed.unwrap_or_default()
    }

    fn with<R>(&self, work: impl FnOnce(&mut Page<Requests>) -> Result<R>) -> Option<R> {
        let result = self.journal.as_ref().map_err(Clone::clone).and_then(|it| it.with(work));
        let had_failed = self.has_failed.swap(result.is_err(), Relaxed);
        if let (Err(error), false) = (&result, had_failed) {
            log::error!(
                "meter: {error}; a request that an update or a crash interrupts may be miscounted"
            );
        }
        result.ok()
    }
}

impl Page<'_, Requests> {
    fn is_unrecorded(&self, request: &str, was_noted: bool) -> bool {
        self.book().0.get(request).map_or(!was_noted, |entry| matches!(entry, Entry::Open { .. }))
    }

    fn deadline(&self) -> u64 {
        self.now + LONGEST_REQUEST.as_secs()
    }
}
