//! Runs refreshes so that no rotated token is lost or spent twice.
//!
//! When the client that caused a refresh leaves, the host throws the result away, and lets the next
//! refresh of that account begin with the old token.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use cliproxy_abi::method;
use http::StatusCode;
use serde_json::{Value, json};

use super::file::{AccountFile, Content};
use super::{Account, AuthProvider, CredentialRequest, account};
use crate::capability::Call;
use crate::error::{Error, Result};
use crate::host::Context;
use crate::sync::lock;
use crate::types::{Credential, Headers};
use crate::wire::{base64, time};

/// Generous, since a reply that comes later takes its token with it.
const REFRESH_TIMEOUT: Duration = Duration::from_secs(60);

/// The host asks for its own refresh within moments of an executor's 401.
const MOMENTS: Duration = Duration::from_secs(5);

/// A plugin's refresh, for its other capabilities. Empty unless it is an auth provider.
pub(crate) type Refresher<P> = Arc<OnceLock<Arc<dyn Renew<P>>>>;

pub(crate) trait Renew<P>: Send + Sync {
    fn renew(&self, call: &Call<P>, request: &CredentialRequest) -> Result<Account>;

    /// Refreshes the credential of an executor's call before its 401 goes to the host.
    ///
    /// The host would refresh next, but if the client left meanwhile it would suspend the model for
    /// 30 minutes. This way its refresh is answered at once.
    #[cfg(feature = "protocols")]
    fn renew_ahead(&self, call: &Call<P>, failure: &Error);
}

#[derive(Default)]
pub(super) struct Renewals {
    /// Each account's last refresh. Its lock is held during the next.
    accounts: Mutex<HashMap<String, Arc<Mutex<Option<Attempt>>>>>,
    /// The proxy's settings, which an executor's call lacks.
    host: Mutex<Option<Value>>,
}

struct Attempt {
    before: Content,
    outcome: Result<Account>,
    ended: Instant,
    is_ahead: bool,
}

impl<P: AuthProvider> Renew<P> for Renewals {
    fn renew(&self, call: &Call<P>, request: &CredentialRequest) -> Result<Account> {
        self.run(call, request, false)
    }

    #[cfg(feature = "protocols")]
    fn renew_ahead(&self, call: &Call<P>, failure: &Error) {
        if failure.status() == Some(StatusCode::UNAUTHORIZED) {
            // The host gets a failure when it asks.
            let _ = self.run_ahead(call);
        }
    }
}

impl Renewals {
    #[cfg(feature = "protocols")]
    fn run_ahead<P: AuthProvider>(&self, call: &Call<P>) -> Result<()> {
        let executed: crate::ExecuteRequest = call.parse()?;
        let (Some(credential), Some(host)) = (executed.credential(), lock(&self.host).clone())
        else {
            return Ok(());
        };
        let content = account::content_of(credential)?;
        // The host's own condition.
        let has_token = ["refresh_token", "refreshToken"].iter().any(|key| {
            content.get(*key).and_then(Value::as_str).is_some_and(|token| !token.is_empty())
        });
        let slot = self.slot(credential);
        let is_just_renewed =
            lock(&slot).as_ref().is_some_and(|last| last.ended.elapsed() < MOMENTS);
        if !has_token || is_just_renewed {
            return Ok(());
        }
        let frame = serde_json::to_vec(&json!({
            "AuthID": credential.id(), "AuthProvider": credential.provider(), "Host": host,
            "StorageJSON": base64::encode(serde_json::to_vec(&content)?), "Metadata": content,
            "Attributes": credential.attributes().to_map(),
        }))?;
        let call = Call { frame: &frame, method: method::AUTH_REFRESH, ..*call };
        self.run(&call, &call.parse()?, true).map(drop)
    }

    pub fn note_settings(&self, cx: &Context) -> Result<()> {
        *lock(&self.host) = cx.field("Host")?;
        Ok(())
    }

    fn slot(&self, credential: Credential) -> Arc<Mutex<Option<Attempt>>> {
        lock(&self.accounts).entry(credential.id().into()).or_default().clone()
    }

    fn run<P: AuthProvider>(
        &self,
        call: &Call<P>,
        request: &CredentialRequest,
        is_ahead: bool,
    ) -> Result<Account> {
        let (asked, credential) = (Instant::now(), request.credential());
        let before = account::content_of(credential)?;
        let slot = self.slot(credential);
        let mut last = lock(&slot);
        let file = own_file(credential);

        let repeated = last.as_ref().filter(|last| last.answers(&before, asked));
        let account = match repeated {
            Some(last) => last.outcome.clone()?,
            None => {
                if let Some(newer) = file.as_ref().and_then(|file| refreshed_since(file, &before)) {
                    return Ok(Account::new().storage(&newer));
                }
                // With no callback id, so that a client that leaves does not cancel it.
                let cx = call.context("").acting_for(&request.auth_storage, &Headers::default());
                let cx = cx.without_credential_headers().with_default_timeout(REFRESH_TIMEOUT);
                let outcome = Error::catch(|| call.plugin()?.refresh(&cx, request));
                let outcome = outcome.map(|account| account.renewing(&before));
                last.insert(Attempt { before, outcome, ended: Instant::now(), is_ahead })
                    .outcome
                    .clone()?
            }
        };
        let fields = account.fields()?;
        if let (Some(file), false) = (file, fields.is_empty()) {
            file.update(fields.clone()).unwrap_or_else(|error| error.report("saving a refresh"));
        }
        Ok(account)
    }
}

impl Attempt {
    /// Whether a refresh that was asked for at `asked`, with `content`, would be this one again.
    fn answers(&self, content: &Content, asked: Instant) -> bool {
        let fields = self.outcome.as_ref().ok().and_then(|account| account.fields().ok());
        let changed = fields
            .into_iter()
            .flatten()
            .filter(|(key, value)| self.before.get(*key) != Some(value));
        let mut changed = changed.map(|(key, _)| key).peekable();
        match changed.peek() {
            Some(_) => changed.all(|key| content.get(key) == self.before.get(key)),
            None => {
                let is_shared =
                    self.ended > asked || self.is_ahead && self.ended.elapsed() < MOMENTS;
                is_shared && *content == self.before
            }
        }
    }
}

/// The accounts of a file that holds several have no fields of their own in it.
fn own_file(credential: Credential) -> Option<AccountFile> {
    AccountFile::of(credential).filter(|_| credential.attributes().text("plugin_virtual").is_none())
}

/// The file's content, if a refresh that the host has not yet read is in it.
fn refreshed_since(file: &AccountFile, known: &Content) -> Option<Content> {
    let refreshed_at = |content: &Content| time::parse(content.get("last_refresh")?.as_str()?);
    file.read().ok().filter(|content| refreshed_at(content) > refreshed_at(known))
}
