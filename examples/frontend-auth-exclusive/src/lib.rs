//! Takes the place of the proxy's own keys, and lets in requests with one header.

use cliproxy_sdk::{FrontendAuth, FrontendRequest, Principal, frontend_auth, prelude::*};

const NAME: &str = "example-frontend-auth-exclusive";

#[frontend_auth(exclusive, no_body)]
struct OnlyWayIn;

impl FrontendAuth for OnlyWayIn {
    fn authenticate(&self, _: &Context, request: &FrontendRequest) -> Result<Option<Principal>> {
        let known = request.headers().get("x-example-frontend-auth") == Some("exclusive");
        let principal = Principal::new(NAME).metadata("mode", "exclusive");
        Ok(known.then(|| principal.metadata("provider", NAME)))
    }
}

#[cfg(test)]
mod tests;
