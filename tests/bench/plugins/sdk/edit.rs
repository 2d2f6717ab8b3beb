//! Sets one field of the body.

use cliproxy_sdk::prelude::*;

#[request_interceptor]
struct Tier;

impl RequestInterceptor for Tier {
    fn intercept_request(&self, _: &Context, _: &InterceptRequest) -> Result<RequestChange> {
        Ok(Edit::new().set("service_tier", "priority").into())
    }
}
