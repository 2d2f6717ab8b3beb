use cliproxy_sdk::prelude::*;

#[derive(serde::Deserialize)]
struct Settings {}

#[scheduler]
struct Picker {
    #[config]
    settings: Live<Settings>,
}

impl Scheduler for Picker {
    fn pick(&self, _: &Context, _: &PickRequest) -> Result<Pick> {
        Ok(Pick::Pass)
    }
}
