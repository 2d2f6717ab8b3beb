//! The settings, and the backends that they allow.

use cliproxy_sdk::prelude::*;
use serde::Deserialize;

#[derive(Default, Deserialize, Config)]
#[serde(default)]
pub struct Settings {
    /// Who answers. `fallback` tries Antigravity, Codex, xAI and Tavily.
    pub route: Backend,
    /// An Antigravity model that can search. Without it Antigravity is not used.
    antigravity_model: String,
    /// The Codex model; gpt-5.4-mini if unset.
    codex_model: String,
    /// The xAI model; grok-4.3 if unset.
    xai_model: String,
    /// The provider for the route `default_provider`.
    pub default_provider: String,
    /// Its model; the client's if unset.
    pub default_provider_model: String,
    /// Tavily's keys, used in turn.
    tavily_api_keys: Vec<Secret>,
    /// Tavily's search endpoint, if not the public one.
    pub tavily_url: Option<String>,
    /// Take only requests that have no other tool. On if unset.
    pub require_web_search_only: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Config)]
#[serde(rename_all = "snake_case")]
pub enum Backend {
    #[default]
    Fallback,
    AntigravityGoogle,
    CodexWebSearch,
    XaiWebSearch,
    Tavily,
    DefaultProvider,
}

/// One way to answer a search.
pub enum Plan<'a> {
    Model { provider: &'static str, model: &'a str },
    Tavily(Vec<&'a str>),
}

impl Settings {
    /// The configured backends that the route allows, best first.
    pub fn plans(&self) -> Vec<(Backend, Plan<'_>)> {
        let keys = self.tavily_api_keys.iter().map(|key| key.expose().trim());
        let keys: Vec<_> = keys.filter(|key| !key.is_empty()).collect();
        [
            (Backend::AntigravityGoogle, model("antigravity", &self.antigravity_model, None)),
            (Backend::CodexWebSearch, model("codex", &self.codex_model, Some("gpt-5.4-mini"))),
            (Backend::XaiWebSearch, model("xai", &self.xai_model, Some("grok-4.3"))),
            (Backend::Tavily, (!keys.is_empty()).then_some(Plan::Tavily(keys))),
        ]
        .into_iter()
        .filter(|(backend, _)| [Backend::Fallback, *backend].contains(&self.route))
        .filter_map(|(backend, plan)| Some((backend, plan?)))
        .collect()
    }
}

fn model<'a>(
    provider: &'static str,
    chosen: &'a str,
    default: Option<&'a str>,
) -> Option<Plan<'a>> {
    let model = Some(chosen.trim()).filter(|model| !model.is_empty()).or(default)?;
    Some(Plan::Model { provider, model })
}
