//! Adds up tokens. A record without any is an error, which lets the benchmark see that it is read.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cliproxy_sdk::{UsageObserver, UsageRecord, prelude::*, usage_observer};

#[usage_observer]
struct Meter {
    tokens: AtomicU64,
}

impl UsageObserver for Meter {
    fn observe_usage(&self, _: &Context, record: &UsageRecord) -> Result<()> {
        match record.tokens().total() {
            0 => return Err(Error::new(StatusCode::BAD_REQUEST, "no tokens")),
            tokens => self.tokens.fetch_add(tokens, Relaxed),
        };
        Ok(())
    }
}
