//! Logging in to a provider, and keeping its credentials fresh.

mod account;
mod expiry;
mod file;
mod login;
mod renewal;

use std::{sync::Arc, time::Duration};

use cliproxy_abi::{feature, method};
use serde_json::{Value, json};

pub use account::Account;
pub(crate) use file::{AccountFile, Content};
pub use login::{Login, LoginLabel, LoginPoll, LoginStart};
pub(crate) use renewal::Refresher;
use renewal::{Renew, Renewals};

use super::{Call, Need, Options, Registry, reply, unchanged};
use crate::error::{Error, Result};
use crate::host::Context;
use crate::types::{Body, Credential, Fields, Headers, HostSettings, credential_of};
use crate::wire::{self, Text, message};

/// For the requests of a login or a quota, which an operator waits for.
const ACCOUNT_TIMEOUT: Duration = Duration::from_secs(30);

/// Owns the credential files whose `type` is the plugin's provider.
///
/// ```
/// use cliproxy_sdk::{Account, AuthProvider, CredentialRequest, auth_provider};
/// use cliproxy_sdk::{prelude::*, testing::*};
///
/// #[auth_provider(provider = "acme")]
/// struct Acme;
///
/// impl AuthProvider for Acme {
///     fn refresh(&self, cx: &Context, request: &CredentialRequest) -> Result<Account> {
///         let file: Value = request.credential().storage()?;
///         let post = cx.http().post("https://acme.example/token").json(&file["refresh_token"]);
///         Ok(Account::new().storage(&post.send()?.error_for_status()?.json::<Value>()?))
///     }
/// }
///
/// let host = Harness::new::<Acme>("");
/// host.on_http("/token", TestReply::new(json!({"access_token": "new"})));
/// let file = TestCredential::new("a.json", json!({"type": "acme", "refresh_token": "r"}));
/// assert_eq!(host.refresh(&file).unwrap()["Auth"]["Metadata"]["access_token"], "new");
/// ```
///
/// Goes with [`#[auth_provider]`](macro@crate::auth_provider).
#[diagnostic::on_unimplemented(
    message = "`#[auth_provider]` needs `impl AuthProvider for {Self}`",
    note = "write `impl AuthProvider for {Self} {{ fn refresh(&self, cx: &Context, request: &CredentialRequest) -> Result<Account> {{ … }} }}`"
)]
pub trait AuthProvider: Send + Sync + 'static {
    /// Reads a credential file into one account or several, or none if it is not this plugin's. By
    /// default a file of the plugin's `type` is one account, as it stands.
    fn parse(&self, cx: &Context, file: &ParseRequest) -> Result<Vec<Account>> {
        let _ = cx;
        let kind = file.body().get::<String>("type")?;
        let ours = kind.is_some_and(|kind| kind.trim().eq_ignore_ascii_case(file.provider()));
        Ok(ours.then(Account::new).into_iter().collect())
    }

    /// Begins a login from the management panel.
    fn start_login(&self, cx: &Context, request: &LoginStart) -> Result<Login> {
        let _ = (cx, request);
        Err(Error::not_implemented("logging in"))
    }

    /// The accounts of a finished login, or none while it is pending. An error ends the login.
    fn poll_login(&self, cx: &Context, request: &LoginPoll) -> Result<Vec<Account>> {
        let _ = (cx, request);
        Err(Error::not_implemented("logging in"))
    }

    /// Renews a credential: hourly, or as [`Account::expires_in`] asks. By default nothing changes.
    ///
    /// It runs once at a time for an account, no client can cancel it, and its result is saved.
    fn refresh(&self, cx: &Context, request: &CredentialRequest) -> Result<Account> {
        let _ = (cx, request);
        Ok(Account::new())
    }

    /// How the login for one of the plugin's providers is shown, on v8 hosts.
    fn login_label(provider: &str) -> Option<LoginLabel>
    where
        Self: Sized,
    {
        let _ = provider;
        None
    }
}

message! {
    /// A credential file that the host found.
    pub struct ParseRequest<'a> {
        /// The file's `type`, or this plugin's provider if it has none.
        "Provider" provider: Text<'a> => &str,
        /// The file's path.
        "Path" path: Text<'a> => &str,
        /// The file's name.
        "FileName" file_name: Text<'a> => &str,
        /// The file's content.
        "RawJSON" body: Body<'a> => &Body<'a>,
        /// The proxy's settings.
        "Host" host: HostSettings<'a> => &HostSettings<'a>,
    }

    /// A request about one credential.
    pub struct CredentialRequest<'a> {
        /// The proxy's settings.
        "Host" host: HostSettings<'a> => &HostSettings<'a>,
        "AuthID" auth_id: Text<'a>,
        "AuthProvider" auth_provider: Text<'a>,
        "StorageJSON" auth_storage: Body<'a>,
        "Metadata" auth_metadata: Fields<'a>,
        "Attributes" auth_attributes: Fields<'a>,
        "host_callback_id" callback_id: Text<'a>,
    }
}

impl<'a> CredentialRequest<'a> {
    /// The credential.
    pub fn credential(&self) -> Credential<'_, 'a> {
        credential_of!(self)
    }
}

#[doc(hidden)]
pub fn declare<P: AuthProvider>(registry: &mut Registry<P>, options: Options<P>) {
    registry.flag("auth_provider");
    let (first, providers, file_types) =
        (registry.provider(), registry.about.providers, options.file_types);
    if providers.len() > 1 || !file_types.is_empty() {
        registry.need(Need::Feature, feature::MULTI_AUTH_PROVIDERS);
    }
    registry.on(method::AUTH_IDENTIFIER, move |_| {
        let entries = providers.iter().filter_map(|provider| {
            let LoginLabel { name, logo } = P::login_label(provider)?;
            Some(json!({ "identifier": provider, "name": name, "logo": logo }))
        });
        let entries: Value = entries.collect();
        reply(&json!({ "identifier": first, "identifiers": providers, "entries": entries, "credential_providers": file_types }))
    });
    let renewals = Arc::new(Renewals::default());
    registry.refresher.get_or_init(|| renewals.clone());
    let noting = renewals.clone();
    registry.on(method::AUTH_PARSE, move |call| {
        let file: ParseRequest = call.parse()?;
        let cx = account_context(call, "", &file.host).acting_for(file.body(), &Headers::default());
        noting.note_settings(&cx)?;
        let accounts = call.plugin()?.parse(&cx.without_credential_headers(), &file)?;
        if accounts.is_empty() {
            return unchanged();
        }
        let content: serde_json::Map<_, _> = wire::parse("credential file", file.body().bytes()?)?;
        let accounts =
            accounts.into_iter().map(|account| account.parsed(file.provider(), content.clone()));
        reply(&with_accounts(json!({ "Handled": true }), accounts)?)
    });
    registry.on(method::AUTH_LOGIN_START, |call| {
        let request: LoginStart = call.parse()?;
        let cx = account_context(call, &request.callback_id, &request.host);
        let login = call.plugin()?.start_login(&cx, &request)?;
        reply(&login.into_wire(request.provider())?)
    });
    registry.on(method::AUTH_LOGIN_POLL, |call| {
        let request: LoginPoll = call.parse()?;
        let cx = account_context(call, &request.callback_id, &request.host);
        let accounts = call.plugin()?.poll_login(&cx, &request)?;
        if accounts.is_empty() {
            return reply(&json!({ "Status": "pending" }));
        }
        let (provider, folder) = (request.provider(), request.host.auth_dir());
        let accounts = accounts.into_iter().map(|account| account.created(provider, folder));
        reply(&with_accounts(json!({ "Status": "success" }), accounts)?)
    });
    registry.on(method::AUTH_REFRESH, move |call| {
        let request: CredentialRequest = call.parse()?;
        call.link.http.learn(&request.host);
        let account = renewals.renew(call, &request)?;
        reply(&json!({ "Auth": account.updating(request.credential())? }))
    });
}

pub(super) fn account_context<'r, P>(
    call: &'r Call<P>,
    callback_id: &'r str,
    host: &HostSettings,
) -> Context<'r> {
    call.context(callback_id).knowing(host).with_default_timeout(ACCOUNT_TIMEOUT)
}

/// Every host reads `Auth`; only those from v7.2.23 read `Auths`.
fn with_accounts(
    mut answer: Value,
    accounts: impl Iterator<Item = Result<Value>>,
) -> Result<Value> {
    let accounts = accounts.collect::<Result<Vec<_>>>()?;
    answer["Auth"] = accounts.first().cloned().into();
    if accounts.len() > 1 {
        answer["Auths"] = accounts.into();
    }
    Ok(answer)
}
