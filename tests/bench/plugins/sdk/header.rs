//! Copies one header to another.

use cliproxy_sdk::prelude::*;

#[request_interceptor(no_body)]
struct Tenant;

impl RequestInterceptor for Tenant {
    fn intercept_request(&self, _: &Context, request: &InterceptRequest) -> Result<RequestChange> {
        let tenant = request.headers().get("x-tenant");
        Ok(tenant.map(|tenant| RequestChange::new().header("x-team", tenant)).unwrap_or_default())
    }
}
