//! What an author says about a provider.

use std::{collections::BTreeMap, fmt};

use serde_json::Value;

use super::{code, device, exchange::text};
use crate::capability::auth_provider::{Account, CredentialRequest, Login, LoginPoll, LoginStart};
use crate::error::Result;
use crate::host::{Context, HttpRequest};
use crate::types::Secret;

/// The parameters of a request to the provider. They include its secrets.
pub type Params = BTreeMap<String, String>;

type RequestHook = dyn for<'a> Fn(Step, HttpRequest<'a>, Params) -> HttpRequest<'a> + Send + Sync;
type ReplyHook = dyn Fn(Step, &mut Value) + Send + Sync;

/// One of the kit's requests to the provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// Trades an authorization code for tokens.
    Redeem,
    /// Asks for a device code and a user code.
    StartDevice,
    /// Asks whether the user has approved the device.
    PollDevice,
    /// Trades a refresh token for new tokens.
    Refresh,
    /// Asks whose a token is. It is a GET with the token as its bearer, and has no parameters.
    UserInfo,
}

/// An OAuth client of one provider.
///
/// ```
/// use cliproxy_sdk::oauth::{OAuth, Step};
///
/// // A provider that wants JSON, and wraps its replies.
/// let oauth = OAuth::authorization_code("https://example.com/login", "https://example.com/token", "my-client")
///     .param("audience", "api")
///     .on_request(|step, request, params| match step {
///         Step::UserInfo => request,
///         _ => request.json(&params),
///     })
///     .on_reply(|_, reply| *reply = reply["data"].take())
///     .keep("account_id");
/// ```
#[must_use]
pub struct OAuth {
    flow: Flow,
    pub(super) token_url: String,
    pub(super) client_id: String,
    pub(super) client_secret: Option<Secret>,
    pub(super) userinfo_url: Option<String>,
    pub(super) redirect_url: Option<String>,
    /// Of the request that starts a login.
    pub(super) params: Params,
    /// The file's name for each field of a reply that is written to it.
    pub(super) kept: BTreeMap<String, String>,
    pub(super) on_request: Option<Box<RequestHook>>,
    pub(super) on_reply: Option<Box<ReplyHook>>,
}

#[derive(Debug)]
enum Flow {
    Code { authorize_url: String },
    Device { device_url: String },
}

impl OAuth {
    /// The user logs in at `authorize_url`, and the browser brings a code back to the proxy.
    pub fn authorization_code(
        authorize_url: impl Into<String>,
        token_url: impl Into<String>,
        client_id: impl Into<String>,
    ) -> Self {
        Self::new(
            Flow::Code { authorize_url: authorize_url.into() },
            token_url.into(),
            client_id.into(),
        )
    }

    /// The user confirms a short code, in a browser that need not reach the proxy. `device_url` is
    /// the provider's device authorization endpoint.
    pub fn device(
        device_url: impl Into<String>,
        token_url: impl Into<String>,
        client_id: impl Into<String>,
    ) -> Self {
        Self::new(
            Flow::Device { device_url: device_url.into() },
            token_url.into(),
            client_id.into(),
        )
    }

    fn new(flow: Flow, token_url: String, client_id: String) -> Self {
        Self {
            flow,
            token_url,
            client_id: client_id.trim().into(),
            client_secret: None,
            userinfo_url: None,
            redirect_url: None,
            params: Params::new(),
            kept: ["access_token", "refresh_token"].map(|name| (name.into(), name.into())).into(),
            on_request: None,
            on_reply: None,
        }
    }

    /// Sets the scopes to ask for, separated by spaces.
    pub fn scope(self, scope: &str) -> Self {
        self.param("scope", &scope.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    /// Adds a parameter to the start of a login, such as `audience` or `prompt`, unless it is empty.
    pub fn param(mut self, name: &str, value: &str) -> Self {
        self.params.extend((!value.is_empty()).then(|| (name.into(), value.into())));
        self
    }

    /// Sends a secret beside the client's id.
    pub fn client_secret(self, secret: &Secret) -> Self {
        Self { client_secret: Some(secret.clone()), ..self }
    }

    /// Asks here for the account's `email`. Without it, that comes from the ID token.
    pub fn userinfo_url(self, url: impl Into<String>) -> Self {
        Self { userinfo_url: Some(url.into()), ..self }
    }

    /// Sets where the browser goes after the login. With `None` it goes to the proxy's own callback.
    pub fn redirect_url(self, url: Option<&str>) -> Self {
        let url = url.map(str::trim).filter(|url| !url.is_empty());
        Self { redirect_url: url.map(String::from), ..self }
    }

    /// Also writes this field of a token reply to the account's file. At a login it can come from
    /// the userinfo endpoint or the ID token instead.
    pub fn keep(self, field: &str) -> Self {
        self.keep_as(field, field)
    }

    /// The same under another name, for files that already have their own. It also renames the two
    /// tokens, and a refresh then reads its token from there.
    ///
    /// [`access_token`](super::access_token) and the host's refresh after a 401 know only the
    /// standard names.
    ///
    /// ```
    /// use cliproxy_sdk::oauth::OAuth;
    ///
    /// let oauth = OAuth::device("https://example.com/device", "https://example.com/token", "my-client")
    ///     .userinfo_url("https://example.com/me")
    ///     .keep_as("access_token", "acme_token")
    ///     .keep_as("id", "acme_user");
    /// ```
    pub fn keep_as(mut self, field: &str, name: &str) -> Self {
        self.kept.insert(field.into(), name.into());
        self
    }

    /// Puts the parameters into each request, in place of the standard form, and can change the rest.
    pub fn on_request(
        self,
        hook: impl for<'a> Fn(Step, HttpRequest<'a>, Params) -> HttpRequest<'a> + Send + Sync + 'static,
    ) -> Self {
        Self { on_request: Some(Box::new(hook)), ..self }
    }

    /// Turns each reply, whatever its status, into the standard's shape. One that is not JSON comes
    /// as a string.
    pub fn on_reply(self, hook: impl Fn(Step, &mut Value) + Send + Sync + 'static) -> Self {
        Self { on_reply: Some(Box::new(hook)), ..self }
    }

    /// For [`AuthProvider::start_login`](crate::AuthProvider::start_login).
    pub fn start_login(&self, cx: &Context, request: &LoginStart) -> Result<Login> {
        match &self.flow {
            Flow::Code { authorize_url } => code::start(self, authorize_url, request),
            Flow::Device { device_url } => device::start(self, cx, device_url),
        }
    }

    /// For [`AuthProvider::poll_login`](crate::AuthProvider::poll_login).
    pub fn poll_login(&self, cx: &Context, request: &LoginPoll) -> Result<Vec<Account>> {
        let grant = match self.flow {
            Flow::Code { .. } => code::poll(self, cx, request)?,
            Flow::Device { .. } => device::poll(self, cx, request)?,
        };
        grant.iter().map(|grant| self.new_account(cx, grant)).collect()
    }

    /// For [`AuthProvider::refresh`](crate::AuthProvider::refresh). An account with no refresh token
    /// stays as it is.
    pub fn refresh(&self, cx: &Context, request: &CredentialRequest) -> Result<Account> {
        let file: Value = request.credential().storage()?;
        let Some(token) = text(&file, &self.kept["refresh_token"]) else {
            return Ok(Account::new());
        };
        let params = [("grant_type", "refresh_token"), ("refresh_token", token.trim())];
        self.account(&self.post(cx, Step::Refresh, &self.token_url, params)?.granted()?, &[])
    }
}

impl fmt::Debug for OAuth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OAuth").field("flow", &self.flow).finish_non_exhaustive()
    }
}
