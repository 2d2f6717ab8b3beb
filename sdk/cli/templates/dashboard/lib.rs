use std::collections::BTreeMap;

use cliproxy_sdk::{
    CompletedRequest, RequestCompletion, Saved, State, prelude::*, request_completion,
};
use serde::{Deserialize, Serialize};

#[derive(Deserialize, Config)]
#[serde(default)]
struct Settings {
    /// Further models are counted as "other", since clients choose the names.
    max_models: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self { max_models: 100 }
    }
}

#[derive(Clone, Default, Deserialize, Serialize)]
struct Counts {
    by_model: BTreeMap<String, u64>,
}

impl State for Counts {}

#[request_completion]
#[management]
struct Dashboard {
    #[config]
    settings: Live<Settings>,
    counts: Saved<Counts>,
}

impl RequestCompletion for Dashboard {
    fn complete(&self, _: &Context, request: &CompletedRequest) -> Result<()> {
        let model: String = request.requested_model().chars().take(100).collect();
        let max_models = self.settings.get().max_models;
        self.counts.update(|Counts { by_model }| {
            let fits = by_model.len() < max_models || by_model.contains_key(&model);
            let name = if fits { model } else { "other".into() };
            *by_model.entry(name).or_default() += 1;
        })
    }
}

impl Management for Dashboard {
    fn routes(routes: &mut Routes<Self>) {
        // Anyone can load the page. The data is behind the management key.
        routes.page("index.html", "Requests", include_str!("page.html"));
        routes.get("counts", |plugin, _, ()| plugin.counts.read(Counts::clone));
    }
}

#[cfg(test)]
mod tests;
