//! An address in a plugin's settings.

use std::fmt;

use serde::Deserialize;

use crate::host::is_loopback;

/// A setting that holds an address to which tokens may be sent: `https://`, or `http://` on this
/// machine.
///
/// ```
/// use cliproxy_sdk::oauth::Endpoint;
///
/// let api = Endpoint::try_from("https://api.example.com/v1/".to_owned()).unwrap();
/// assert_eq!(api.join("models"), "https://api.example.com/v1/models");
/// assert!(Endpoint::try_from("http://api.example.com".to_owned()).is_err());
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Endpoint(String);

impl Endpoint {
    /// The address with `path` added to its path.
    pub fn join(&self, path: &str) -> String {
        let (base, query) = self.0.split_at(self.0.find('?').unwrap_or(self.0.len()));
        format!("{}/{}{query}", base.trim_end_matches('/'), path.trim_start_matches('/'))
    }
}

impl TryFrom<String> for Endpoint {
    type Error = &'static str;

    fn try_from(url: String) -> Result<Self, Self::Error> {
        let url = url.trim();
        match url.parse::<http::Uri>().map_err(|_| "is not a URL")?.scheme_str() {
            Some("https") => Ok(Self(url.into())),
            Some("http") if is_loopback(url) => Ok(Self(url.into())),
            _ => Err("must start with https://, unless it is on this machine"),
        }
    }
}

impl From<&Endpoint> for String {
    fn from(endpoint: &Endpoint) -> Self {
        endpoint.0.clone()
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
