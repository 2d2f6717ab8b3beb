//! A login kit: the authorization code flow with PKCE (RFC 7636), the device flow (RFC 8628), and
//! refresh. Needs the feature `oauth`.
//!
//! ```
//! use cliproxy_sdk::oauth::{OAuth, OAuthProvider};
//! use cliproxy_sdk::auth_provider;
//!
//! #[auth_provider(provider = "acme")]
//! struct Acme;
//!
//! impl OAuthProvider for Acme {
//!     fn oauth(&self) -> OAuth {
//!         OAuth::device("https://login.example.com/device", "https://login.example.com/token", "my-client")
//!             .scope("openid email offline_access")
//!     }
//! }
//! ```

mod client;
mod code;
mod device;
mod endpoint;
mod exchange;
mod grant;
#[cfg(all(test, feature = "testing"))]
mod tests;

use serde::Deserialize;

pub use client::{OAuth, Params, Step};
pub use endpoint::Endpoint;

use crate::capability::auth_provider::{
    Account, AuthProvider, CredentialRequest, Login, LoginPoll, LoginStart,
};
use crate::error::{ErrorContext, Result};
use crate::host::Context;
use crate::types::{Credential, Secret};

/// An [`AuthProvider`] whose logins and refreshes are standard OAuth. Goes with
/// [`#[auth_provider]`](macro@crate::auth_provider); the [module](self) has an example.
///
/// To also write `parse` or `login_label`, implement `AuthProvider` instead, and call the methods
/// of [`OAuth`] from it.
pub trait OAuthProvider: Send + Sync + 'static {
    /// The provider's addresses and the client's id. It is asked for each step, so it can follow
    /// the settings.
    fn oauth(&self) -> OAuth;
}

#[diagnostic::do_not_recommend]
impl<P: OAuthProvider> AuthProvider for P {
    fn start_login(&self, cx: &Context, request: &LoginStart) -> Result<Login> {
        self.oauth().start_login(cx, request)
    }

    fn poll_login(&self, cx: &Context, request: &LoginPoll) -> Result<Vec<Account>> {
        self.oauth().poll_login(cx, request)
    }

    fn refresh(&self, cx: &Context, request: &CredentialRequest) -> Result<Account> {
        self.oauth().refresh(cx, request)
    }
}

/// The `access_token` of a credential's file, from `request.credential()`.
pub fn access_token<'r, 'a: 'r>(
    credential: impl Into<Option<Credential<'r, 'a>>>,
) -> Result<Secret> {
    #[derive(Deserialize)]
    struct File {
        access_token: Secret,
    }

    let credential = credential.into().context("the request has no credential")?;
    credential.storage().map(|File { access_token }| access_token)
}

fn random() -> Result<String> {
    Ok(Secret::random("")?.expose().to_owned())
}

fn with_query(url: &str, query: &impl serde::Serialize) -> Result<String> {
    let (url, fragment) = url.split_at(url.find('#').unwrap_or(url.len()));
    let joint = if url.contains('?') { '&' } else { '?' };
    Ok(format!("{url}{joint}{}{fragment}", serde_urlencoded::to_string(query)?))
}
