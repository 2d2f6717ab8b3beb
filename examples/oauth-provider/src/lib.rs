//! Adds a provider that has an OAuth login and a chat-completions API.

#[cfg(test)]
mod tests;

use cliproxy_sdk::oauth::{Endpoint, OAuth, OAuthProvider, access_token};
use cliproxy_sdk::{CredentialRequest, ModelList, ModelProvider};
use cliproxy_sdk::{auth_provider, model_provider, prelude::*};
use serde::Deserialize;

#[derive(Deserialize, Config)]
struct Settings {
    /// The page on which the user logs in.
    authorize_url: Endpoint,
    /// Where codes and refresh tokens are exchanged for access tokens.
    token_url: Endpoint,
    /// Says whose a token is, with an `email` or a `sub`.
    userinfo_url: Endpoint,
    /// The API's address, without `/models` or `/chat/completions`.
    api_url: Endpoint,
    /// The id that the provider gave this client.
    client_id: String,
    /// The scopes to ask for, separated by spaces.
    #[serde(default = "default_scope")]
    scope: String,
    /// Where the browser goes after the login, if not to the proxy's own callback.
    redirect_url: Option<String>,
}

fn default_scope() -> String {
    "openid email offline_access".into()
}

#[auth_provider]
#[model_provider]
#[executor(scope = "oauth")]
struct Provider {
    #[config]
    settings: Live<Settings>,
}

impl OAuthProvider for Provider {
    fn oauth(&self) -> OAuth {
        let settings = self.settings.get();
        OAuth::authorization_code(&settings.authorize_url, &settings.token_url, &settings.client_id)
            .scope(&settings.scope)
            .userinfo_url(&settings.userinfo_url)
            .redirect_url(settings.redirect_url.as_deref())
    }
}

impl ModelProvider for Provider {
    fn credential_models(&self, cx: &Context, request: &CredentialRequest) -> Result<ModelList> {
        let get = cx.http().get(self.settings.get().api_url.join("models"));
        ModelList::from_response(get.bearer(&access_token(request.credential())?).send()?)
    }
}

impl Executor for Provider {
    fn reply(&self, cx: &Context, request: &ExecuteRequest, out: &mut Writer) -> Result<()> {
        let url = self.settings.get().api_url.join("chat/completions");
        let post = cx.http().post(url).bearer(&access_token(request.credential())?);
        out.relay(request, Format::ChatCompletions, post)
    }
}
