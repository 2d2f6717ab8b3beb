use std::collections::BTreeMap;

use cliproxy_sdk::{Meter, Saved, State, meter, meter::MeteredRequest, prelude::*};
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

#[derive(Default, Deserialize, Serialize)]
struct Counts {
    by_model: BTreeMap<String, Row>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
struct Row {
    model: String,
    requests: u64,
    tokens: u64,
}

impl State for Counts {}

#[meter]
#[management]
struct Dashboard {
    #[config]
    settings: Live<Settings>,
    counts: Saved<Counts>,
}

impl Meter for Dashboard {
    fn record(&self, _: &Context, request: &MeteredRequest) -> Result<()> {
        let model: String = request.requested_model().chars().take(100).collect();
        let max_models = self.settings.get().max_models;
        self.counts.update(|Counts { by_model }| {
            let fits = by_model.len() < max_models || by_model.contains_key(&model);
            let model = if fits { model } else { "other".into() };
            let row = by_model.entry(model.clone()).or_insert(Row {
                model,
                ..Row::default()
            });
            row.requests += 1;
            row.tokens += request.usage().total();
        })
    }
}

impl Management for Dashboard {
    fn routes(routes: &mut Routes<Self>) {
        // Anyone can load the page. The data is behind the management key.
        routes.page("index.html", "Requests", include_str!("page.html"));
        routes.get("counts", |plugin, _, ()| {
            plugin
                .counts
                .read(|counts| Vec::from_iter(counts.by_model.values().cloned()))
        });
    }
}

#[cfg(test)]
mod tests;
