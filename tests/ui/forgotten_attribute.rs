use cliproxy_sdk::prelude::*;

#[scheduler]
struct Gate;

impl Scheduler for Gate {
    fn pick(&self, _: &Context, _: &PickRequest) -> Result<Pick> {
        Ok(Pick::Pass)
    }
}

impl RequestInterceptor for Gate {
    fn intercept_request(&self, _: &Context, _: &InterceptRequest) -> Result<RequestChange> {
        Ok(RequestChange::refuse(StatusCode::FORBIDDEN, "closed"))
    }
}
