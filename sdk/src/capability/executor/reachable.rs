//! `models = …`: the host sends an executor nothing until it has models, and a route or a credential.

use cliproxy_abi::method;

use crate::capability::model_router::{Route, RouteRequest};
use crate::capability::{Registry, Scope, model_registrar, reply, unchanged};
use crate::types::Model;

pub(super) fn declare<P: 'static>(
    registry: &mut Registry<P>,
    scope: Scope,
    models: fn(&P) -> Vec<Model>,
) {
    let provider = registry.provider();
    if scope == Scope::Oauth {
        // In this scope the host asks only for each credential's models.
        registry.flag("model_provider");
        registry.on(method::MODEL_STATIC, |call| {
            model_registrar::learn_settings(call).and(unchanged())
        });
        registry.on(method::MODEL_FOR_AUTH, move |call| {
            model_registrar::learn_settings(call)?;
            reply(&model_registrar::listing(call.link, &provider, models(call.plugin()?))?)
        });
        return;
    }

    model_registrar::declare_with(registry, move |plugin, _| Ok(models(plugin)));
    registry.flag("model_router");
    registry.fallback(method::MODEL_ROUTE, move |call| {
        let request: RouteRequest = call.parse()?;
        let (requested, _) = super::request::split_suffix(request.requested_model());
        let served = models(call.plugin()?).iter().any(|model| model.id.trim() == requested);
        let has_credential =
            scope == Scope::Both && request.available_providers().contains(&provider.as_str());
        if served && !has_credential { Route::own_executor().answer() } else { unchanged() }
    });
}
