//! Log in from the management panel. Each account becomes a file in the proxy's auth folder.

use cliproxy_sdk::oauth::{Endpoint, OAuth, OAuthProvider, access_token};
use cliproxy_sdk::{auth_provider, prelude::*};
use serde::Deserialize;

#[derive(Deserialize, Config)]
struct Settings {
    /// The provider's device authorization endpoint.
    device_url: Endpoint,
    /// The provider's token endpoint.
    token_url: Endpoint,
    /// The id that the provider gave this client.
    client_id: String,
    /// The API's address, without `/chat/completions`.
    api_url: Endpoint,
    /// The models that each account serves.
    models: Vec<String>,
}

#[auth_provider]
#[executor(models = Self::models, scope = "oauth")]
struct Provider {
    #[config]
    settings: Live<Settings>,
}

impl Provider {
    fn models(&self) -> Vec<String> {
        self.settings.get().models.clone()
    }
}

impl OAuthProvider for Provider {
    fn oauth(&self) -> OAuth {
        let settings = self.settings.get();
        OAuth::device(
            &settings.device_url,
            &settings.token_url,
            &settings.client_id,
        )
        .scope("openid email offline_access")
    }
}

impl Executor for Provider {
    fn reply(&self, cx: &Context, request: &ExecuteRequest, out: &mut Writer) -> Result<()> {
        let url = self.settings.get().api_url.join("chat/completions");
        let token = access_token(request.credential())?;
        let post = cx.http().post(url).bearer(&token);
        out.relay(request, Format::ChatCompletions, post)
    }
}

#[cfg(test)]
mod tests;
