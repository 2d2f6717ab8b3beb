//! Picks the candidate of the highest priority. It has settings, so it also stands for size and load time.

use cliproxy_sdk::prelude::*;

#[derive(Default, serde::Deserialize, Config)]
#[serde(default)]
struct Settings {
    /// Candidates below this priority are never picked.
    lowest: i64,
}

#[scheduler]
struct HighestPriority {
    #[config]
    settings: Live<Settings>,
}

impl Scheduler for HighestPriority {
    fn pick(&self, _: &Context, request: &PickRequest) -> Result<Pick> {
        let lowest = self.settings.get().lowest;
        let usable = request.candidates().filter(|candidate| candidate.priority() >= lowest);
        Ok(usable.max_by_key(|candidate| candidate.priority()).map_or(Pick::Pass, Pick::from))
    }
}
