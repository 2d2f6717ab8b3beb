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
    /// `user` holds what a login has learned of its user.
    pub(super) fn account(&self, grant: &Value, user: &[Value]) -> Result<Account> {
        required(grant, "access_token")?;
        // A provider that does not rotate the refresh token sends none, and the old one must stay.
        let given = self.kept.iter().filter_map(|(field, name)| {
            let mut values = [grant].into_iter().chain(user).map(|reply| &reply[field]);
            Some((name.clone(), values.find(|value| !value.is_null() && *value != "")?.clone()))
        });
        let storage: Map<_, _> = given.collect();
        let lifetime = seconds(grant, "expires_in").filter(|lifetime| !lifetime.is_zero());
        Ok(Account::new().storage(&storage).expires_in(lifetime.unwrap_or(ASSUMED_LIFETIME)))
    }

    /// The grant cannot be asked for again, so an account whose owner is unknown is still saved.
    pub(super) fn new_account(&self, cx: &Context, grant: &Value) -> Result<Account> {
        let user = self.userinfo_url.as_ref().and_then(|url| {
            let user = self.user(cx, url, grant);
            user.inspect_err(|error| log::warn!("asking who logged in: {error}")).ok()
        });
        let user: Vec<_> = user.into_iter().chain(id_token_claims(grant)).collect();
        let account = self.account(grant, &user)?;
        let claim = |name| user.iter().chain([grant]).find_map(|claims| text(claims, name));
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
