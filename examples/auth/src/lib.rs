//! The steps of a login and a refresh, with the proxy's own callback standing in for a provider.

use std::time::Duration;

use cliproxy_sdk::{
    Account, AuthProvider, CredentialRequest, Login, LoginPoll, LoginStart, auth_provider,
    prelude::*,
};

#[auth_provider(provider = "example-auth")]
struct Auth;

impl AuthProvider for Auth {
    fn start_login(&self, _: &Context, request: &LoginStart) -> Result<Login> {
        let (state, code) = (Secret::random("")?, Secret::random("")?);
        let (state, code) = (state.expose(), code.expose());
        Ok(Login::new(format!("{}?state={state}&code={code}", request.redirect_url()), state))
    }

    fn poll_login(&self, _: &Context, request: &LoginPoll) -> Result<Vec<Account>> {
        let account = |code: Secret| with_token(code.expose()).name("demo").label("Auth Example");
        Ok(request.take_code()?.map(account).into_iter().collect())
    }

    fn refresh(&self, _: &Context, _: &CredentialRequest) -> Result<Account> {
        Ok(with_token(Secret::random("")?.expose()))
    }
}

fn with_token(token: &str) -> Account {
    Account::new().storage(&json!({"token": token})).expires_in(Duration::from_secs(3600))
}

#[cfg(test)]
mod tests;
