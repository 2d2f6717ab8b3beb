//! Asks Codex for the priority tier on `gpt-5.5`.

use cliproxy_sdk::{RequestNormalizer, RequestPayload, prelude::*, request_normalizer};
use serde::Deserialize;

#[derive(Default, Deserialize, Config)]
#[serde(default)]
struct Settings {
    /// Use the priority tier for gpt-5.5 on Codex.
    fast: bool,
}

#[request_normalizer]
struct ServiceTier {
    #[config]
    settings: Live<Settings>,
}

impl RequestNormalizer for ServiceTier {
    fn normalize_request(&self, _: &Context, request: &RequestPayload) -> Result<Edit> {
        let applies = request.upstream_format() == Format::Codex && request.model() == "gpt-5.5";
        Ok(match applies && self.settings.get().fast {
            true => Edit::new().set("service_tier", "priority"),
            false => Edit::new(),
        })
    }
}

#[cfg(test)]
mod tests;
