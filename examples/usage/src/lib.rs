//! Logs each model's running total of tokens.

use std::collections::HashMap;

use cliproxy_sdk::{UsageObserver, UsageRecord, prelude::*, sync::Mutex, usage_observer};

#[usage_observer]
struct Totals {
    tokens: Mutex<HashMap<String, u64>>,
}

impl UsageObserver for Totals {
    fn observe_usage(&self, _: &Context, record: &UsageRecord) -> Result<()> {
        let (model, used) = (record.model(), record.tokens().total());
        let total = *self
            .tokens
            .lock()
            .entry(model.into())
            .and_modify(|total| *total += used)
            .or_insert(used);
        log::info!("{model} used {used} tokens, {total} so far");
        Ok(())
    }
}

#[cfg(test)]
mod tests;
