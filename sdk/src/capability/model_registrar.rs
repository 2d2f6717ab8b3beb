//! Listing models.

use std::collections::BTreeMap;

use cliproxy_abi::{feature, method};
use serde_json::{Value, json};

use super::{Options, Registry, reply};
use crate::error::Result;
use crate::host::{Context, Link};
use crate::types::Model;

/// Adds models to the proxy's list. The host asks again after every reload.
///
/// Goes with [`#[model_registrar]`](macro@crate::model_registrar).
#[diagnostic::on_unimplemented(
    message = "`#[model_registrar]` needs `impl ModelRegistrar for {Self}`",
    note = "write `impl ModelRegistrar for {Self} {{ fn models(&self, cx: &Context) -> Result<Vec<Model>> {{ … }} }}`"
)]
pub trait ModelRegistrar: Send + Sync + 'static {
    /// The models.
    fn models(&self, cx: &Context) -> Result<Vec<Model>>;
}

#[doc(hidden)]
pub fn declare<P: ModelRegistrar>(registry: &mut Registry<P>, _: Options<P>) {
    declare_with(registry, P::models);
}

pub(super) fn declare_with<P>(
    registry: &mut Registry<P>,
    models: impl Fn(&P, &Context) -> Result<Vec<Model>> + Send + Sync + 'static,
) {
    registry.flag("model_registrar");
    let provider = registry.provider();
    registry.on(method::MODEL_REGISTER, move |call| {
        reply(&listing(call.link, &provider, models(call.plugin()?, &call.context(""))?)?)
    });
}

/// The reply that lists `models`. Those that name no provider belong to `provider`.
pub(super) fn listing(link: &Link, provider: &str, models: Vec<Model>) -> Result<Value> {
    let mut groups = BTreeMap::<String, Vec<Model>>::new();
    for mut model in models {
        let provider = model.provider.take().unwrap_or_else(|| provider.into());
        if model.owned_by.is_empty() {
            model.owned_by.clone_from(&provider);
        }
        groups.entry(provider).or_default().push(model);
    }
    // The host binds the plugin's executor to the first provider.
    let own = groups.remove_entry(provider);
    let groups: Vec<_> = own.into_iter().chain(groups).collect();
    Ok(match groups.as_slice() {
        [] => json!({}),
        [(provider, models)] => json!({ "Provider": provider, "Models": models }),
        _ => {
            link.ensure_has(feature::MULTI_PROVIDER_MODELS)?;
            let registrations = groups
                .iter()
                .map(|(provider, models)| json!({ "provider": provider, "models": models }));
            json!({ "registrations": registrations.collect::<Value>() })
        }
    })
}
