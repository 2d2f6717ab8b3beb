//! Listing models that depend on the credential.

mod recovery;

use cliproxy_abi::method;
use serde::Deserialize;

use super::auth_provider::{Account, CredentialRequest};
use super::model_registrar::{ListingRequest, context, listing};
use super::{Options, Registry, reply};
use crate::error::Result;
use crate::host::Context;
use crate::types::{HostSettings, Model, Response};

/// Lists the models of each credential, and those that need none. The host then ignores a
/// [`ModelRegistrar`](super::model_registrar::ModelRegistrar).
///
/// ```
/// use cliproxy_sdk::{CredentialRequest, ModelList, ModelProvider, model_provider};
/// use cliproxy_sdk::{prelude::*, testing::*};
///
/// #[model_provider(provider = "acme")]
/// struct Acme;
///
/// impl ModelProvider for Acme {
///     fn credential_models(&self, cx: &Context, request: &CredentialRequest) -> Result<ModelList> {
///         let key = Secret::from(request.credential().metadata().text("api_key").unwrap_or_default());
///         ModelList::from_response(cx.http().get("https://acme.example/models").bearer(&key).send()?)
///     }
/// }
///
/// let host = Harness::new::<Acme>("");
/// host.on_http("/models", TestReply::new(json!({"data": [{"id": "acme-1"}]})));
/// let file = TestCredential::new("a.json", json!({"type": "acme", "api_key": "k"}));
/// assert_eq!(host.models_for(&file).unwrap(), ["acme-1"]);
/// ```
///
/// Goes with [`#[model_provider]`](macro@crate::model_provider).
#[diagnostic::on_unimplemented(
    message = "`#[model_provider]` needs `impl ModelProvider for {Self}`",
    note = "write `impl ModelProvider for {Self} {{ fn credential_models(&self, cx: &Context, request: &CredentialRequest) -> Result<ModelList> {{ … }} }}`"
)]
pub trait ModelProvider: Send + Sync + 'static {
    /// The models that need no credential. None by default.
    fn static_models(&self, cx: &Context, host: &HostSettings) -> Result<Vec<Model>> {
        let _ = (cx, host);
        Ok(Vec::new())
    }

    /// The models of one of this provider's credentials. After a 401 the credential is refreshed and
    /// this is called again; after a failure that may pass, it is retried until it works.
    fn credential_models(&self, cx: &Context, request: &CredentialRequest) -> Result<ModelList>;
}

/// A credential's models. Collect it from models or their ids.
#[derive(Clone, Debug, Default)]
pub struct ModelList {
    models: Vec<Model>,
    update: Option<Account>,
}

impl ModelList {
    /// Reads the reply to `GET /v1/models` of OpenAI's or Anthropic's API: `{"data": [{"id": …}]}`.
    /// A status other than 2xx is an error with that status.
    pub fn from_response(response: Response) -> Result<Self> {
        #[derive(Deserialize)]
        struct Listing {
            data: Vec<Listed>,
        }
        #[derive(Deserialize)]
        struct Listed {
            id: String,
        }

        let listing: Listing = response.error_for_status()?.json()?;
        Ok(listing.data.into_iter().map(|model| model.id).collect())
    }

    /// Also updates the credential, with what was learned while listing.
    #[must_use]
    pub fn update(mut self, account: Account) -> Self {
        self.update = Some(account);
        self
    }
}

impl<M: Into<Model>> FromIterator<M> for ModelList {
    fn from_iter<I: IntoIterator<Item = M>>(models: I) -> Self {
        Self { models: models.into_iter().map(Into::into).collect(), update: None }
    }
}

#[doc(hidden)]
pub fn declare<P: ModelProvider>(registry: &mut Registry<P>, _: Options<P>) {
    registry.flag("model_provider");
    let provider = registry.provider();
    registry.on(method::MODEL_STATIC, move |call| {
        let request: ListingRequest = call.parse()?;
        reply(&listing(
            call.link,
            &provider,
            call.plugin()?.static_models(&context(call).knowing(&request.host), &request.host)?,
        )?)
    });
    let recovery = recovery::Recovery::new(registry.refresher.clone());
    registry.on(method::MODEL_FOR_AUTH, move |call| {
        let request: CredentialRequest = call.parse()?;
        call.link.http.learn(&request.host);
        let mut list = recovery.list(call, &request)?;
        list.models.iter_mut().for_each(|model| model.provider = None);
        let mut answer = listing(call.link, &request.auth_provider, list.models)?;
        if let Some(account) = list.update {
            answer["AuthUpdate"] = account.updating(request.credential())?;
        }
        reply(&answer)
    });
}
