use cliproxy_sdk::prelude::*;

#[scheduler]
struct Picker;

impl Scheduler for Picker {
    fn pick(&self, _: &Context, _: &PickRequest) -> Result<Pick> {
        Ok(Pick::Pass)
    }
}
