//! Keeping a conversation on one credential, where the upstream has cached its prompt.

use std::collections::HashMap;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use crate::capability::scheduler::{Candidate, PickRequest};
use crate::host::Context;
use crate::sync::Mutex;

/// In the order in which the host reads them.
const HEADERS: [&str; 6] = [
    "x-claude-code-session-id",
    "session-id",
    "session_id",
    "x-session-id",
    "x-session-affinity",
    "x-client-request-id",
];
/// A WebSocket's id, and the host's hash of how a conversation begins.
const METADATA: [&str; 2] = ["execution_session_id", "derived_session_id"];
/// Clients choose the keys of both maps, and some name a new session in each request.
const MOST_ENTRIES: usize = 100_000;

/// Round-robin with session affinity, among candidates of your choice. The host's own affinity
/// ends where a scheduler picks. Make it a field of the plugin.
///
/// ```
/// use cliproxy_sdk::{prelude::*, sessions::Sessions, testing::*};
/// use std::time::Duration;
///
/// #[scheduler]
/// struct Paid {
///     sessions: Sessions,
/// }
///
/// impl Scheduler for Paid {
///     fn pick(&self, cx: &Context, request: &PickRequest) -> Result<Pick> {
///         let paid = request.candidates().filter(|candidate| candidate.id() != "free");
///         let chosen = self.sessions.choose(cx, request, paid, Duration::from_secs(3600));
///         Ok(chosen.map_or(Pick::Pass, Pick::from))
///     }
/// }
///
/// let host = Harness::new::<Paid>("");
/// let pick = |session| {
///     host.pick(&TestRequest::chat("hi").candidates(["free", "a", "b"]).header("Session-Id", session))
/// };
/// assert_eq!(pick("one"), pick("one"));
/// assert_ne!(pick("one"), pick("two"));
/// ```
#[derive(Default)]
pub struct Sessions {
    hasher: RandomState,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    /// By session and model, since one session can use several providers.
    bindings: HashMap<u64, Binding>,
    /// By model.
    turns: HashMap<u64, usize>,
}

struct Binding {
    credential: String,
    used: Instant,
    keep_for: Duration,
}

impl Binding {
    fn holds(&self, now: Instant) -> bool {
        now.saturating_duration_since(self.used) < self.keep_for
    }
}

impl Sessions {
    /// The candidate that the request's session last had for this model, if that is `among` these.
    /// Otherwise the next in turn of the highest priority. `None` if there are none.
    ///
    /// The session then keeps it until it has been idle for `keep_for`.
    pub fn choose<'r, 'a>(
        &self,
        cx: &Context,
        request: &PickRequest,
        among: impl IntoIterator<Item = &'r Candidate<'a>>,
        keep_for: Duration,
    ) -> Option<&'r Candidate<'a>> {
        let mut among: Vec<_> = among.into_iter().collect();
        let best = among.iter().map(|candidate| candidate.priority()).max()?;
        let key = session(request).map(|session| self.hasher.hash_one((session, request.model())));
        let (mut table, now) = (self.table.lock(), cx.link.clock.instant());
        let bound = key.and_then(|key| table.bindings.get(&key)).filter(|it| it.holds(now));
        let kept = bound.and_then(|it| among.iter().find(|c| c.id() == it.credential).copied());
        let chosen = kept.unwrap_or_else(|| {
            among.retain(|candidate| candidate.priority() == best);
            among[table.take_turn(self.hasher.hash_one(request.model())) % among.len()]
        });
        if let Some(key) = key {
            table.bind(key, Binding { credential: chosen.id().into(), used: now, keep_for });
        }
        Some(chosen)
    }

    /// How many pairs of a session and a model have a credential.
    pub fn count(&self, cx: &Context) -> usize {
        let now = cx.link.clock.instant();
        self.table.lock().bindings.values().filter(|binding| binding.holds(now)).count()
    }
}

impl Table {
    fn take_turn(&mut self, model: u64) -> usize {
        if self.turns.len() >= MOST_ENTRIES {
            self.turns.clear();
        }
        *self.turns.entry(model).and_modify(|turn| *turn = turn.wrapping_add(1)).or_default()
    }

    fn bind(&mut self, key: u64, binding: Binding) {
        if self.bindings.len() >= MOST_ENTRIES {
            let mut uses: Vec<_> = self.bindings.values().map(|old| old.used).collect();
            let median = *uses.select_nth_unstable(MOST_ENTRIES / 2).1;
            self.bindings.retain(|_, old| old.used > median);
        }
        self.bindings.insert(key, binding);
    }
}

fn session<'r>(request: &'r PickRequest) -> Option<&'r str> {
    let headers = HEADERS.iter().filter_map(|name| request.headers().get(name));
    let metadata = METADATA.iter().filter_map(|key| request.metadata().text(key));
    headers.chain(metadata).map(str::trim).find(|session| !session.is_empty())
}

impl fmt::Debug for Sessions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sessions").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_table_drops_the_half_that_was_idle_longest() {
        let (mut table, start) = (Table::default(), Instant::now());
        for key in 0..=MOST_ENTRIES as u64 {
            let used = start + Duration::from_millis(key);
            table.bind(key, Binding { credential: String::new(), used, keep_for: Duration::MAX });
        }
        assert_eq!(table.bindings.len(), MOST_ENTRIES / 2);
        assert!(table.bindings.keys().all(|key| *key > MOST_ENTRIES as u64 / 2));
    }
}
