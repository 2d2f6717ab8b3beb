//! Settings: from the YAML that the host sends to the author's struct, and back to the form that
//! the management panel shows.

mod access;
mod decode;
pub mod derive;
mod duration;
pub(crate) mod form;
mod keys;
mod live;
mod probe;
mod problem;
pub(crate) mod scalar;
mod show;
#[cfg(test)]
mod tests;
pub(crate) mod tree;

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::de::DeserializeOwned;

use crate::error::Result;
pub use keys::UnknownKeys;
pub use live::Live;

/// A plugin's settings: what the user writes under `plugins.configs.<id>`.
///
/// Derive it beside `Deserialize`. The one struct gives both the parsing and the panel's
/// form, where a field's doc comment and default become its description.
///
/// ```
/// use cliproxy_sdk::{Config, Secret};
/// use serde::Deserialize;
/// use std::time::Duration;
///
/// #[derive(Deserialize, Config)]
/// struct Settings {
///     /// Where requests go.
///     url: String,
///     /// The upstream's key.
///     api_key: Secret,
///     /// How long to wait for an answer, such as `30s`.
///     timeout: Option<Duration>,
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a plugin's settings; write `#[derive(Deserialize, Config)]` on it",
    label = "not settings",
    note = "settings are a struct with named fields"
)]
pub trait Config: Sized + Send + Sync + 'static {
    #[doc(hidden)]
    fn __fields() -> Vec<derive::Field>;

    #[doc(hidden)]
    fn __load(
        yaml: &[u8],
        current: Option<&Fingerprint>,
        unknown: UnknownKeys,
    ) -> Result<Option<(Self, Fingerprint)>>;
}

/// No settings. Such a plugin links no YAML parser.
impl Config for () {
    fn __fields() -> Vec<derive::Field> {
        Vec::new()
    }

    fn __load(
        _: &[u8],
        current: Option<&Fingerprint>,
        _: UnknownKeys,
    ) -> Result<Option<(Self, Fingerprint)>> {
        Ok(current.is_none().then_some(((), Fingerprint(0))))
    }
}

/// A hash of what the settings say, leaving out comments, layout and the host's own keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fingerprint(u64);

/// Reads the settings. Gives `None`, and runs none of the author's code, if they match `current`.
pub(crate) fn load<S: Config>(
    yaml: &[u8],
    current: Option<&Fingerprint>,
    unknown: UnknownKeys,
) -> Result<Option<(S, Fingerprint)>> {
    S::__load(yaml, current, unknown)
}

/// What a derived [`Config`] loads with.
pub fn parse<S: DeserializeOwned>(
    yaml: &[u8],
    current: Option<&Fingerprint>,
    unknown: UnknownKeys,
) -> Result<Option<(S, Fingerprint)>> {
    let tree = tree::parse(yaml).map_err(problem::Problem::into_error)?;
    let mut hasher = DefaultHasher::new();
    tree.hash(&mut hasher);
    let fingerprint = Fingerprint(hasher.finish());
    if current == Some(&fingerprint) {
        return Ok(None);
    }
    let (settings, warnings) = decode::decode(&tree, unknown);
    // Also on failure: an unknown key is often why a required one is missing.
    for warning in warnings {
        log::warn!("settings: {warning}");
    }
    Ok(Some((settings.map_err(problem::Problem::into_error)?, fingerprint)))
}
