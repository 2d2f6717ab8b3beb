//! How the fields of a plugin's struct get their first value.

use std::marker::PhantomData;

use cliproxy_abi::{feature, method};

use super::request_completion::CompletedRequest;
use super::{Need, Registry, unchanged};
use crate::error::Result;
use crate::host::Context;
#[cfg(feature = "protocols")]
use crate::limits::Limits;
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

#[cfg(feature = "protocols")]
impl Field for Limits {
    fn create(cx: &Context, _: &str) -> Result<Self> {
        Self::new(cx)
    }

    fn declare<P: 'static>(registry: &mut Registry<P>, field: fn(&P) -> &Self) {
        // Only `hold` needs them, and it checks the host itself.
        registry.ask_for_completions();
        let release = move |plugin: &P, request: &str| {
            field(plugin).release(request).unwrap_or_else(|error| error.log("freeing a slot"));
        };
        registry.releases.push(Box::new(release));
        registry.fallback(method::REQUEST_COMPLETE, move |call| {
            let request: CompletedRequest = call.parse_text()?;
            call.plugin.inspect(|plugin| release(plugin, request.request_id()));
            unchanged()
        });
    }
}

/// Declares a field that has an `#[init]`, if it is a [`Field`]. For any other type, name lookup
/// falls through to [`Unmanaged`].
pub struct Initialized<T>(PhantomData<T>);

impl<T: Field> Initialized<T> {
    pub fn declare<P: 'static>(registry: &mut Registry<P>, field: fn(&P) -> &T) {
        T::declare(registry, field);
    }
}

pub trait Unmanaged<T> {
    fn declare<P>(_: &mut Registry<P>, _field: fn(&P) -> &T) {}
}

impl<T> Unmanaged<T> for Initialized<T> {}
