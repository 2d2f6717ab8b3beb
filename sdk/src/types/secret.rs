//! Text that must not be printed.

use std::fmt;

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::wire::{Text, View};

const REDACTED: &str = "[redacted]";

/// A key or token. `Debug` hides it, it has no `Display`, and its memory is wiped on drop.
///
/// It serializes as its value, so that credentials can be stored.
#[derive(Clone, Default)]
pub struct Secret(SecretString);

impl Secret {
    /// `prefix`, then 256 bits from the system's generator as 43 letters, digits, `-` and `_`. That
    /// suits a client's key, a login's state and a PKCE verifier. Needs the `random` feature.
    ///
    /// ```
    /// # use cliproxy_sdk::Secret;
    /// let key = Secret::random("team_")?;
    /// assert!(key.expose().starts_with("team_") && key.expose().len() == 48);
    /// assert!(!key.matches(Secret::random("team_")?.expose()));
    /// # Ok::<(), cliproxy_sdk::Error>(())
    /// ```
    #[cfg(feature = "random")]
    pub fn random(prefix: &str) -> crate::error::Result<Self> {
        use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};

        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).map_err(crate::error::Error::internal)?;
        Ok(format!("{prefix}{}", URL_SAFE_NO_PAD.encode(bytes)).into())
    }

    /// The value itself.
    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }

    /// Compares in constant time. An empty secret matches nothing, so an unset key opens no door.
    pub fn matches(&self, offered: &str) -> bool {
        !self.is_empty() && bool::from(self.expose().as_bytes().ct_eq(offered.as_bytes()))
    }

    /// The [scope](crate::RequestMetadata::caller_scope) of the client that has this key, so that
    /// settings can name a client by its key. An empty key has none.
    ///
    /// ```
    /// # use cliproxy_sdk::Secret;
    /// let scope = Secret::from("sk-team-a").caller_scope();
    /// assert_eq!(scope.map(|scope| scope.len()), Some(64));
    /// ```
    pub fn caller_scope(&self) -> Option<String> {
        super::caller_scope(self.expose())
    }

    /// Its SHA-256 in hex, to store in place of a random key. It does not protect a password.
    ///
    /// ```
    /// # use cliproxy_sdk::Secret;
    /// let hash = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    /// assert_eq!(Secret::from("abc").sha256(), hash);
    /// ```
    pub fn sha256(&self) -> String {
        sha256(&[self.expose()])
    }

    /// Whether the value is empty.
    pub fn is_empty(&self) -> bool {
        self.expose().is_empty()
    }
}

pub(crate) fn sha256(parts: &[&str]) -> String {
    let digest = parts.iter().fold(Sha256::new(), Sha256::chain_update).finalize();
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

impl From<String> for Secret {
    fn from(value: String) -> Self {
        #[cfg(feature = "record")]
        crate::wire::tap::secret(&value);
        Self(value.into())
    }
}

impl From<&str> for Secret {
    fn from(value: &str) -> Self {
        value.to_owned().into()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(REDACTED)
    }
}

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.expose())
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::from)
    }
}

/// A string of a request that is, or may quote, a key.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct Hidden<'a>(#[serde(borrow)] pub Text<'a>);

impl fmt::Debug for Hidden<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(REDACTED)
    }
}

impl View<'_, Option<Secret>> for Hidden<'_> {
    fn view(&self) -> Option<Secret> {
        (!self.0.is_empty()).then(|| Secret::from(&*self.0))
    }
}

impl<'r> View<'r, Option<&'r str>> for Hidden<'_> {
    fn view(&'r self) -> Option<&'r str> {
        self.0.view()
    }
}

impl<'r> View<'r, &'r str> for Hidden<'_> {
    fn view(&'r self) -> &'r str {
        &self.0
    }
}
