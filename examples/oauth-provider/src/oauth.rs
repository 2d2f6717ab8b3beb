//! The authorization-code flow (RFC 6749) with PKCE (RFC 7636), for a client with no secret.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use cliproxy_sdk::{Account, Login, prelude::*};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Settings;

/// The plugin's part of a credential file.
#[derive(Serialize, Deserialize)]
pub struct Tokens {
    pub access_token: Secret,
    /// A provider that does not rotate it sends none with a refresh, and the old one must stay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refresh_token: Option<Secret>,
}

/// What the host keeps for the plugin while the user is logging in.
#[derive(Serialize, Deserialize)]
pub struct Pending {
    verifier: Secret,
    redirect_url: String,
}

/// The token endpoint's answer.
#[derive(Deserialize)]
pub struct Grant {
    #[serde(flatten)]
    pub tokens: Tokens,
    expires_in: Option<u64>,
}

impl Grant {
    pub fn account(&self) -> Account {
        let account = Account::new().storage(&self.tokens);
        account.expires_in(Duration::from_secs(self.expires_in.unwrap_or(3600)))
    }
}

pub fn start(settings: &Settings, proxy_callback: &str) -> Result<Login> {
    let (state, verifier) = (random()?, random()?);
    let redirect_url = settings.redirect_url.as_deref().unwrap_or(proxy_callback);
    let query = serde_urlencoded::to_string([
        ("response_type", "code"),
        ("client_id", &settings.client_id),
        ("redirect_uri", redirect_url),
        ("scope", &settings.scope),
        ("state", &state),
        ("code_challenge", &URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier))),
        ("code_challenge_method", "S256"),
    ])?;
    let page = &settings.authorize_url.0;
    let url = format!("{page}{}{query}", if page.contains('?') { '&' } else { '?' });
    let pending = Pending { verifier: verifier.into(), redirect_url: redirect_url.into() };
    Ok(Login::new(url, state).session(&pending))
}

pub fn redeem(cx: &Context, settings: &Settings, code: &Secret, login: &Pending) -> Result<Grant> {
    let form = [
        ("grant_type", "authorization_code"),
        ("code", code.expose()),
        ("code_verifier", login.verifier.expose()),
        ("redirect_uri", &login.redirect_url),
    ];
    exchange(cx, settings, &form)
}

pub fn renew(cx: &Context, settings: &Settings, token: &Secret) -> Result<Grant> {
    exchange(cx, settings, &[("grant_type", "refresh_token"), ("refresh_token", token.expose())])
}

fn exchange(cx: &Context, settings: &Settings, form: &[(&str, &str)]) -> Result<Grant> {
    #[derive(Deserialize)]
    struct Refusal {
        error: String,
    }

    let form = [form, &[("client_id", &settings.client_id)]].concat();
    let post = cx.http().post(&settings.token_url.0).header("accept", "application/json");
    let reply = post.form(&form).send()?;
    // Only the error's code is passed on, since its description can quote the token.
    let (status, cause) = match reply.json::<Refusal>() {
        // A 401 tells the host to stop refreshing until the user logs in again.
        Ok(Refusal { error }) if error == "invalid_grant" => (StatusCode::UNAUTHORIZED, error),
        Ok(Refusal { error }) => (StatusCode::BAD_GATEWAY, error),
        Err(_) if reply.status().is_success() => return reply.json(),
        Err(_) => (StatusCode::BAD_GATEWAY, reply.status().to_string()),
    };
    Err(Error::new(status, format!("the provider gave no token: {cause}")))
}

fn random() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(Error::internal)?;
    Ok(URL_SAFE_NO_PAD.encode(bytes))
}
