//! A meter that keeps nothing.

use cliproxy_sdk::{Meter, meter, meter::MeteredRequest, prelude::*};

#[meter]
struct Forgetful;

impl Meter for Forgetful {
    fn record(&self, _: &Context, request: &MeteredRequest) -> Result<()> {
        std::hint::black_box(request.usage());
        Ok(())
    }
}
