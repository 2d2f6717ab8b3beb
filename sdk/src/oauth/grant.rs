//! Turns a token reply into an account.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde_json::{Map, Value};

use super::exchange::{required, seconds, text};
use super::{OAuth, Params, Step, random};
use crate::capability::auth_provider::Account;
use crate::error::Result;
use crate::host::Context;

const ASSUMED_LIFETIME: Duration = Duration::from_secs(3600);

impl OAuth {
    pub(super) fn account(&self, grant: &Value) -> Result<Account> {
        required(grant, "access_token")?;
        let fields = ["access_token", "refresh_token"]
            .into_iter()
            .chain(self.kept.iter().map(String::as_str));
        // A provider that does not rotate the refresh token sends none, and the old one must stay.
        let given = fields.filter(|field| !grant[field].is_null() && grant[field] != "");
        let storage: Map<_, _> = given.map(|field| (field.into(), grant[field].clone())).collect();
        let lifetime = seconds(grant, "expires_in").filter(|lifetime| !lifetime.is_zero());
        Ok(Account::new().storage(&storage).expires_in(lifetime.unwrap_or(ASSUMED_LIFETIME)))
    }

    /// The grant cannot be asked for again, so an account whose owner is unknown is still saved.
    pub(super) fn new_account(&self, cx: &Context, grant: &Value) -> Result<Account> {
        let account = self.account(grant)?;
        let user = self.userinfo_url.as_ref().and_then(|url| {
            let user = self.user(cx, url, grant);
            user.inspect_err(|error| log::warn!("asking who logged in: {error}")).ok()
        });
        let claims = [user, id_token_claims(grant), Some(grant.clone())];
        let claim = |name| claims.iter().flatten().find_map(|claims| text(claims, name));
        Ok(match claim("email").or_else(|| claim("sub")) {
            Some(owner) => account.name(owner).email(owner),
            None => account.name(&random()?.replace(['-', '_'], "")[..8]),
        })
    }

    fn user(&self, cx: &Context, url: &str, grant: &Value) -> Result<Value> {
        let request = cx.http().get(url).bearer(&required(grant, "access_token")?.into());
        self.exchange(Step::UserInfo, request, Params::new())?.granted()
    }
}

/// The signature is not checked: the token came straight from the provider, and only names a file.
fn id_token_claims(grant: &Value) -> Option<Value> {
    let payload = text(grant, "id_token")?.split('.').nth(1)?;
    serde_json::from_slice(&URL_SAFE_NO_PAD.decode(payload.trim_end_matches('=')).ok()?).ok()
}
