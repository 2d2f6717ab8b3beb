//! Listing models.

use std::{collections::BTreeMap, time::Duration};

use cliproxy_abi::{feature, method};
use serde_json::{Value, json};

use super::{Call, Options, Registry, reply};
use crate::error::Result;
use crate::host::{Context, Link};
use crate::types::{HostSettings, Model};
use crate::wire::{Text, message};

/// The proxy's start and its reloads wait for listings.
pub(super) const LISTING_TIMEOUT: Duration = Duration::from_secs(15);

/// A registrar's models are added to those of these providers, and must not replace them.
const BUILT_IN_PROVIDERS: [&str; 9] = [
    "aistudio",
    "antigravity",
    "claude",
    "codex",
    "gemini",
    "gemini-interactions",
    "kimi",
    "vertex",
    "xai",
];

/// Adds models to the proxy's list. The host asks again after every reload.
///
/// ```
/// use cliproxy_sdk::{ModelRegistrar, model_registrar, prelude::*, testing::*};
///
/// #[model_registrar]
/// struct Catalog;
///
/// impl ModelRegistrar for Catalog {
///     fn models(&self, _: &Context) -> Result<Vec<Model>> {
///         Ok(vec![Model::from("acme-1").with_limits(200_000, 8_000)])
///     }
/// }
///
/// assert_eq!(Harness::new::<Catalog>("").models().unwrap(), ["acme-1"]);
/// ```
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
    models: impl Fn(&P, &Context) -> Result<Vec<Model>> + Copy + Send + Sync + 'static,
) {
    registry.flag("model_registrar");
    let (provider, own) = (registry.provider(), registry.provider());
    let list = move |call: &Call<P>| {
        reply(&listing(call.link, &provider, models(call.plugin()?, &context(call))?)?)
    };
    registry.on(method::MODEL_REGISTER, list.clone());
    registry.fallback(method::MODEL_STATIC, move |call| {
        learn_settings(call)?;
        list(call)
    });
    registry.fallback(method::MODEL_FOR_AUTH, move |call| {
        let request: ListingRequest = call.parse()?;
        let asked = request.provider.to_lowercase();
        if BUILT_IN_PROVIDERS.contains(&&*asked) {
            // The host passes over an answer for another provider, and lists its own models.
            return reply(&json!({ "Provider": "-" }));
        }
        let mut models = models(call.plugin()?, &context(call))?;
        models.retain(|model| model.provider.as_ref().unwrap_or(&own).eq_ignore_ascii_case(&asked));
        reply(&listing(call.link, &asked, models)?)
    });
    hear_settings_for_executor(registry);
}

/// An executor's requests depend on the global proxy, which the host tells a model provider and
/// not a registrar. So an executor's registrar also declares itself a provider.
pub(super) fn hear_settings_for_executor<P>(registry: &mut Registry<P>) {
    if ["executor", "model_registrar"].iter().all(|flag| registry.flags.contains_key(*flag)) {
        registry.flag("model_provider");
    }
}

message! {
    pub(super) struct ListingRequest<'a> {
        "Host" host: HostSettings<'a>,
        "AuthProvider" provider: Text<'a>,
    }
}

pub(super) fn context<'r, P>(call: &'r Call<P>) -> Context<'r> {
    call.context("").with_default_timeout(LISTING_TIMEOUT)
}

pub(super) fn learn_settings<P>(call: &Call<P>) -> Result<()> {
    call.link.http.learn(&call.parse::<ListingRequest>()?.host);
    Ok(())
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
