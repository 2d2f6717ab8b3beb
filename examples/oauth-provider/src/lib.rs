//! Adds a provider that has an OAuth login and a chat-completions API.

mod oauth;
#[cfg(test)]
mod tests;

use cliproxy_sdk::{
    Account, AuthProvider, CredentialRequest, HttpRequest, Login, LoginPoll, LoginStart, ModelList,
    ModelProvider, auth_provider, model_provider, prelude::*,
};
use oauth::{Pending, Tokens};
use serde::Deserialize;

#[derive(Deserialize, Config)]
struct Settings {
    /// The page on which the user logs in.
    authorize_url: Url,
    /// Where codes and refresh tokens are exchanged for access tokens.
    token_url: Url,
    /// Says whose a token is, with an `email` or a `sub`.
    userinfo_url: Url,
    /// The API's address, without `/models` or `/chat/completions`.
    api_url: Url,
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

/// An address that tokens may be sent to.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Url(String);

impl TryFrom<String> for Url {
    type Error = &'static str;

    fn try_from(url: String) -> Result<Self, Self::Error> {
        let parsed: http::Uri = url.parse().map_err(|_| "is not a URL")?;
        match (parsed.scheme_str(), parsed.host()) {
            (Some("https"), _) | (Some("http"), Some("localhost" | "127.0.0.1" | "[::1]")) => {
                Ok(Self(url))
            }
            _ => Err("must start with https://, unless it is on this machine"),
        }
    }
}

#[auth_provider]
#[model_provider]
#[executor(input = "chat-completions", output = "chat-completions", scope = "oauth")]
struct OauthProvider {
    #[config]
    settings: Live<Settings>,
}

impl AuthProvider for OauthProvider {
    fn start_login(&self, _: &Context, request: &LoginStart) -> Result<Login> {
        oauth::start(&self.settings.get(), request.redirect_url())
    }

    fn poll_login(&self, cx: &Context, request: &LoginPoll) -> Result<Vec<Account>> {
        #[derive(Deserialize)]
        struct User {
            email: Option<String>,
            sub: Option<String>,
        }

        let Some(code) = request.take_code()? else { return Ok(Vec::new()) };
        let settings = self.settings.get();
        let grant = oauth::redeem(cx, &settings, &code, &request.session::<Pending>()?)?;
        let who = cx.http().get(&settings.userinfo_url.0).bearer(&grant.tokens.access_token);
        let User { email, sub } = who.send()?.error_for_status()?.json()?;
        let name = email.or(sub).ok_or_else(|| {
            Error::new(StatusCode::BAD_GATEWAY, "the provider did not say who logged in")
        })?;
        Ok(vec![grant.account().name(&name).label(&name)])
    }

    fn refresh(&self, cx: &Context, request: &CredentialRequest) -> Result<Account> {
        match request.credential().storage::<Tokens>()?.refresh_token {
            Some(token) => Ok(oauth::renew(cx, &self.settings.get(), &token)?.account()),
            None => Ok(Account::new()),
        }
    }
}

impl ModelProvider for OauthProvider {
    fn credential_models(&self, cx: &Context, request: &CredentialRequest) -> Result<ModelList> {
        #[derive(Deserialize)]
        struct Listing {
            data: Vec<Listed>,
        }
        #[derive(Deserialize)]
        struct Listed {
            id: String,
        }

        let tokens: Tokens = request.credential().storage()?;
        let list = cx.http().get(self.api("models")).bearer(&tokens.access_token);
        let listing: Listing = list.send()?.error_for_status()?.json()?;
        Ok(listing.data.into_iter().map(|model| model.id).collect())
    }
}

impl Executor for OauthProvider {
    fn execute(&self, cx: &Context, request: &ExecuteRequest) -> Result<Response> {
        self.chat(cx, request)?.send()
    }

    fn execute_stream(
        &self,
        cx: &Context,
        request: &ExecuteRequest,
        out: &mut Stream,
    ) -> Result<()> {
        // Nothing is sent yet, so the host sees a 401, refreshes the token and tries again.
        for event in self.chat(cx, request)?.stream()?.error_for_status()?.events() {
            out.send(event?)?;
        }
        Ok(())
    }
}

impl OauthProvider {
    fn api(&self, path: &str) -> String {
        format!("{}/{path}", self.settings.get().api_url.0.trim_end_matches('/'))
    }

    fn chat<'a>(&self, cx: &'a Context, request: &ExecuteRequest) -> Result<HttpRequest<'a>> {
        let credential = request.credential().ok_or_else(|| Error::internal("no credential"))?;
        let tokens: Tokens = credential.storage()?;
        // The body still has the client's name for the model, with any prefix or alias.
        let edit = Edit::new().set("model", request.model()).set("stream", request.is_stream());
        let post = cx.http().post(self.api("chat/completions")).bearer(&tokens.access_token);
        Ok(post.header("content-type", "application/json").body(edit.apply(request.body())?))
    }
}
