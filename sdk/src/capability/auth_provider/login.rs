//! The two steps of a login.

use std::{fmt, io, time::SystemTime};

use http::StatusCode;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::types::{Fields, Hidden, HostSettings, Secret};
use crate::wire::{self, Text, message, time};

message! {
    /// The start of a login.
    pub struct LoginStart<'a> {
        /// The provider to log in to.
        "Provider" provider: Text<'a> => &str,
        /// The redirect URL at which the proxy takes an authorization code.
        "BaseURL" redirect_url: Text<'a> => &str,
        /// What the caller passed along.
        "Metadata" metadata: Fields<'a> => &Fields<'a>,
        /// The proxy's settings.
        "Host" host: HostSettings<'a> => &HostSettings<'a>,
        "host_callback_id" callback_id: Text<'a>,
    }

    /// The question whether a login has finished.
    pub struct LoginPoll<'a> {
        /// The provider.
        "Provider" provider: Text<'a> => &str,
        /// The login's state, as given to [`Login::new`].
        "State" state: Hidden<'a> => &str,
        /// The proxy's settings.
        "Host" host: HostSettings<'a> => &HostSettings<'a>,
        "Metadata" metadata: Fields<'a>,
        "host_callback_id" callback_id: Text<'a>,
    }
}

impl LoginPoll<'_> {
    /// What was given to [`Login::session`].
    pub fn session<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(T::deserialize(self.metadata.get("session").unwrap_or_default())?)
    }

    /// Takes the authorization code, once the browser has come back to the
    /// [redirect URL](LoginStart::redirect_url). A refusal by the provider is an error.
    pub fn take_code(&self) -> Result<Option<Secret>> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Callback {
            code: Secret,
            error: String,
        }

        check_state(self.state())?;
        // The host leaves the code in this file and tells the plugin nothing.
        let path =
            self.host.auth_dir().join(format!(".oauth-{}-{}.oauth", self.provider(), self.state()));
        let json = match std::fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read?,
        };
        if json.is_empty() {
            // The host has created the file and not yet written it.
            return Ok(None);
        }
        std::fs::remove_file(&path)?;
        match wire::parse("login callback", &json)? {
            Callback { code, error } if error.is_empty() => Ok(Some(code)),
            Callback { error, .. } => {
                Err(Error::new(StatusCode::UNAUTHORIZED, format!("the login was refused: {error}")))
            }
        }
    }
}

/// A login that has begun.
#[derive(Clone)]
#[must_use]
pub struct Login {
    url: String,
    state: String,
    expires_at: Option<SystemTime>,
    session: Result<Value>,
}

impl Login {
    /// Sends the user to `url`. `state` names this login, and must be impossible to guess.
    pub fn new(url: impl Into<String>, state: impl Into<String>) -> Self {
        Self { url: url.into(), state: state.into(), expires_at: None, session: Ok(Value::Null) }
    }

    /// Has the host keep a value, such as a PKCE verifier, for [`LoginPoll::session`].
    pub fn session(mut self, session: &impl Serialize) -> Self {
        self.session = serde_json::to_value(session).map_err(Error::from);
        self
    }

    /// Says when the URL stops working.
    pub fn expires_at(mut self, time: SystemTime) -> Self {
        self.expires_at = Some(time);
        self
    }

    pub(super) fn into_wire(self, provider: &str) -> Result<Value> {
        check_state(&self.state)?;
        let expires_at = self.expires_at.map(time::format).transpose()?;
        let metadata = json!({ "session": self.session? });
        Ok(
            json!({ "Provider": provider, "URL": self.url, "State": self.state, "ExpiresAt": expires_at, "Metadata": metadata }),
        )
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Login").finish_non_exhaustive()
    }
}

/// The host's own rule, which also keeps a state from naming another file.
fn check_state(state: &str) -> Result<()> {
    let plain = state
        .chars()
        .all(|character| character.is_ascii_alphanumeric() || "-_.".contains(character));
    match plain && (1..=128).contains(&state.len()) && !state.contains("..") {
        true => Ok(()),
        false => Err(Error::internal("a login's state must be 1 to 128 letters, digits and `-_.`")),
    }
}

/// How a login is shown in the management panel.
#[derive(Clone, Debug)]
pub struct LoginLabel {
    pub(super) name: String,
    pub(super) logo: String,
}

impl LoginLabel {
    /// A name, and the URL of a logo, which may be empty.
    pub fn new(name: impl Into<String>, logo: impl Into<String>) -> Self {
        Self { name: name.into(), logo: logo.into() }
    }
}
