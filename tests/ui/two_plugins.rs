use cliproxy_sdk::{UsageObserver, UsageRecord, prelude::*, usage_observer};

#[scheduler]
struct First;

impl Scheduler for First {
    fn pick(&self, _: &Context, _: &PickRequest) -> Result<Pick> {
        Ok(Pick::Pass)
    }
}

mod other {
    use super::*;

    #[usage_observer]
    struct Second;

    impl UsageObserver for Second {
        fn observe_usage(&self, _: &Context, _: &UsageRecord) -> Result<()> {
            Ok(())
        }
    }
}
