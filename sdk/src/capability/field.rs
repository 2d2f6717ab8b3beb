//! How the fields of a plugin's struct get their first value.

use cliproxy_abi::feature;

use super::{Need, Registry};
use crate::error::Result;
use crate::host::Context;
use crate::state::{PerRequest, Saved, State};

#[diagnostic::on_unimplemented(
    message = "the plugin has no first value for this `{Self}`",
    label = "needs a first value",
    note = "implement `Default` for it, write `#[init(expression)]` on the field, or `#[config]` on a `Live<Settings>`"
)]
pub trait Field: Sized {
    fn create(cx: &Context, name: &str) -> Result<Self>;

    fn declare<P: 'static>(_: &mut Registry<P>, _field: fn(&P) -> &Self) {}
}

#[diagnostic::do_not_recommend]
impl<T: Default> Field for T {
    fn create(_: &Context, _: &str) -> Result<Self> {
        Ok(T::default())
    }
}

impl<T: State> Field for Saved<T> {
    fn create(cx: &Context, name: &str) -> Result<Self> {
        Self::new(cx, name)
    }
}

impl<T: Default + Send + 'static> Field for PerRequest<T> {
    fn create(cx: &Context, _: &str) -> Result<Self> {
        Ok(Self::new(cx.link.in_flight()))
    }

    fn declare<P: 'static>(registry: &mut Registry<P>, _: fn(&P) -> &Self) {
        registry.follow_requests(Need::Essential, feature::PER_REQUEST_STATE);
    }
}
