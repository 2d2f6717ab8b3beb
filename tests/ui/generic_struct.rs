use cliproxy_sdk::prelude::*;

#[scheduler]
struct Picker<T>(T);

impl Scheduler for Picker<u8> {
    fn pick(&self, _: &Context, _: &PickRequest) -> Result<Pick> {
        Ok(Pick::Pass)
    }
}
