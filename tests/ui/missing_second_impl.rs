use cliproxy_sdk::prelude::*;

#[scheduler]
#[executor(input = "gemini", output = "gemini")]
struct Picker;

impl Scheduler for Picker {
    fn pick(&self, _: &Context, _: &PickRequest) -> Result<Pick> {
        Ok(Pick::Pass)
    }
}
