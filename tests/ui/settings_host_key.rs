use cliproxy_sdk::prelude::*;

#[derive(serde::Deserialize, Config)]
struct Settings {
    enabled: bool,
    priority: u8,
}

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
