//! Runs refreshes so that no rotated token is lost or spent twice.
//!
//! When the client that caused a refresh leaves, the host throws the result away, and lets the next
//! refresh of that account begin with the old token.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::file::{AccountFile, Content};
use super::{Account, AuthProvider, CredentialRequest, account};
use crate::capability::Call;
use crate::error::{Error, Result};
use crate::sync::lock;
use crate::types::{Credential, Headers};
use crate::wire::time;

/// Generous, since a reply that comes later takes its token with it.
const REFRESH_TIMEOUT: Duration = Duration::from_secs(60);

/// The way to a plugin's refresh, for its other capabilities.
pub(crate) type Renew<P> =
    Arc<dyn Fn(&Call<P>, &CredentialRequest) -> Result<Account> + Send + Sync>;

/// Each account's last refresh. Its lock is held during the next.
#[derive(Default)]
pub(super) struct Renewals(Mutex<HashMap<String, Arc<Mutex<Option<Attempt>>>>>);

struct Attempt {
    before: Content,
    outcome: Result<Account>,
    ended: Instant,
}

impl Renewals {
    pub fn renew<P: AuthProvider>(
        &self,
        call: &Call<P>,
        request: &CredentialRequest,
    ) -> Result<Account> {
        let (asked, credential) = (Instant::now(), request.credential());
        let before = account::content_of(credential)?;
        let slot = lock(&self.0).entry(credential.id().into()).or_default().clone();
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
                last.insert(Attempt { before, outcome, ended: Instant::now() }).outcome.clone()?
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
            None => self.ended > asked && *content == self.before,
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
