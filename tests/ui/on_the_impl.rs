use cliproxy_sdk::prelude::*;

struct Picker;

#[scheduler]
impl Scheduler for Picker {
    fn pick(&self, _: &Context, _: &PickRequest) -> Result<Pick> {
        Ok(Pick::Pass)
    }
}
