use cliproxy_sdk::prelude::*;
use serde::Deserialize;

#[derive(Deserialize, Config)]
struct Settings {
    /// Use a credential whose id contains this text, whenever one is available.
    prefer: Option<String>,
}

#[scheduler]
struct Preference {
    #[config]
    settings: Live<Settings>,
}

impl Scheduler for Preference {
    fn pick(&self, _: &Context, request: &PickRequest) -> Result<Pick> {
        let settings = self.settings.get();
        let Some(prefer) = &settings.prefer else {
            return Ok(Pick::Pass);
        };
        let preferred = request.candidates().find(|it| it.id().contains(prefer));
        Ok(preferred.map_or(Pick::Pass, Pick::from))
    }
}

#[cfg(test)]
mod tests;
