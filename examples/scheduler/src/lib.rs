//! Picks one credential, delegates to a built-in strategy, or refuses every request.

use cliproxy_sdk::prelude::*;
use serde::Deserialize;

#[derive(Default, Deserialize, Config)]
#[serde(default)]
struct Settings {
    /// The credential to use whenever it is among the candidates.
    auth_id: String,
    /// A built-in strategy to use instead.
    delegate: Option<Delegate>,
    /// Refuse every request.
    deny: bool,
}

#[derive(Deserialize, Config)]
#[serde(rename_all = "kebab-case")]
enum Delegate {
    FillFirst,
    RoundRobin,
}

#[scheduler]
struct Configured {
    #[config]
    settings: Live<Settings>,
}

impl Scheduler for Configured {
    fn pick(&self, _: &Context, request: &PickRequest) -> Result<Pick> {
        let settings = self.settings.get();
        if settings.deny {
            return Err(Error::new(StatusCode::FORBIDDEN, "the scheduler denies all requests"));
        }
        Ok(match settings.delegate {
            Some(Delegate::FillFirst) => Pick::FillFirst,
            Some(Delegate::RoundRobin) => Pick::RoundRobin,
            None => request
                .candidates()
                .find(|candidate| candidate.id() == settings.auth_id.trim())
                .map_or(Pick::Pass, Pick::from),
        })
    }
}

#[cfg(test)]
mod tests;
