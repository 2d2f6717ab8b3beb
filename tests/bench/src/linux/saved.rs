//! The longest that an update of saved state waits while the value is being written.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cliproxy_sdk::prelude::*;
use cliproxy_sdk::testing::{Harness, TestRequest};
use cliproxy_sdk::{Saved, State};
use serde::{Deserialize, Serialize};

use super::measure::{heading, median, time};

const PARTS: usize = 256;
/// Longer than the time between two writes.
const ROUND: Duration = Duration::from_millis(400);

#[derive(Clone, Default, Serialize, Deserialize)]
struct Counts<const HAS_SNAPSHOT: bool>(BTreeMap<usize, Arc<BTreeMap<String, u64>>>);

impl<const HAS_SNAPSHOT: bool> State for Counts<HAS_SNAPSHOT> {
    fn snapshot(&self) -> Option<Self> {
        HAS_SNAPSHOT.then(|| self.clone())
    }
}

/// Prints the table when it gets a request.
#[request_interceptor]
#[plugin(export = false)]
struct Waits {
    plain: Saved<Counts<false>>,
    shared: Saved<Counts<true>>,
}

pub fn report() {
    let outcome = Harness::new::<Waits>("").intercept_before(&TestRequest::chat("go"));
    assert_eq!(outcome.error(), None);
}

impl RequestInterceptor for Waits {
    fn intercept_request(&self, _: &Context, _: &InterceptRequest) -> Result<RequestChange> {
        heading(&["Longest wait of an update", "Plain", "With `snapshot`"]);
        for entries in [1_000, 100_000] {
            let waits = [longest_wait(&self.plain, entries)?, longest_wait(&self.shared, entries)?];
            println!("| {entries} entries | {} |", waits.map(time).join(" | "));
        }
        Ok(RequestChange::new())
    }
}

fn longest_wait<const SNAPSHOT: bool>(
    saved: &Saved<Counts<SNAPSHOT>>,
    entries: usize,
) -> Result<f64> {
    let count = |number: usize| {
        saved.update(|Counts(parts)| {
            let part = Arc::make_mut(parts.entry(number % PARTS).or_default());
            *part.entry(format!("client-{number}")).or_default() += 1;
        })
    };
    (0..entries).try_for_each(count)?;
    let round = |_| {
        let (began, mut longest) = (Instant::now(), Duration::ZERO);
        for number in (0..entries).cycle().take_while(|_| began.elapsed() < ROUND) {
            let asked = Instant::now();
            count(number)?;
            longest = longest.max(asked.elapsed());
        }
        Ok(longest.as_secs_f64())
    };
    (0..5).map(round).collect::<Result<_>>().map(median)
}
