//! Lists one model for everyone, and the models that each credential's file names.

use cliproxy_sdk::{
    CredentialRequest, HostSettings, ModelList, ModelProvider, model_provider, prelude::*,
};
use serde::Deserialize;

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    models: Vec<String>,
}

#[model_provider(provider = "example-model")]
struct Catalog;

impl ModelProvider for Catalog {
    fn static_models(&self, _: &Context, _: &HostSettings) -> Result<Vec<Model>> {
        let model = Model::from("example-model").with_display_name("Example Model");
        Ok(vec![model.with_limits(8192, 1024)])
    }

    fn credential_models(&self, _: &Context, request: &CredentialRequest) -> Result<ModelList> {
        Ok(request.credential().storage::<File>()?.models.into_iter().collect())
    }
}

#[cfg(test)]
mod tests;
