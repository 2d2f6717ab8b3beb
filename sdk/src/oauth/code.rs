//! The authorization code flow (RFC 6749), with PKCE (RFC 7636).

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{OAuth, Step, random, with_query};
use crate::capability::auth_provider::{Login, LoginPoll, LoginStart};
use crate::error::Result;
use crate::host::Context;
use crate::types::Secret;

/// What the host keeps while the user is logging in.
#[derive(Serialize, Deserialize)]
struct Session {
    verifier: Secret,
    redirect_url: String,
}

pub(super) fn start(oauth: &OAuth, authorize_url: &str, request: &LoginStart) -> Result<Login> {
    let (state, verifier) = (random()?, random()?);
    let redirect_url = oauth.redirect_url.as_deref().unwrap_or(request.redirect_url());
    let mut query = oauth.params.clone();
    let standard = [
        ("response_type", "code"),
        ("client_id", &oauth.client_id),
        ("redirect_uri", redirect_url),
        ("state", &state),
        ("code_challenge", &challenge(&verifier)),
        ("code_challenge_method", "S256"),
    ];
    query.extend(standard.map(|(name, value)| (name.into(), value.into())));
    let session = Session { verifier: verifier.into(), redirect_url: redirect_url.into() };
    Ok(Login::new(with_query(authorize_url, &query)?, &state).session(&session))
}

pub(super) fn poll(oauth: &OAuth, cx: &Context, request: &LoginPoll) -> Result<Option<Value>> {
    let Some(code) = request.take_code()? else { return Ok(None) };
    let Session { verifier, redirect_url } = request.session()?;
    let params = [
        ("grant_type", "authorization_code"),
        ("code", code.expose()),
        ("code_verifier", verifier.expose()),
        ("redirect_uri", &redirect_url),
    ];
    oauth.post(cx, Step::Redeem, &oauth.token_url, params)?.granted().map(Some)
}

fn challenge(verifier: &str) -> String {
    URL_SAFE_NO_PAD.encode(Sha256::digest(verifier))
}

#[test]
fn the_challenge_is_that_of_rfc_7636_appendix_b() {
    let verifier = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
    assert_eq!(challenge(verifier), "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM");
}
