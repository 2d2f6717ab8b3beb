//! The part of the proxy's configuration that plugins are told.

use std::path::Path;

use super::{Fields, Hidden, Secret};
use crate::wire::{Text, message};

message! {
    /// The part of the proxy's configuration that plugins are told.
    pub struct HostSettings<'a> {
        "AuthDir" auth_dir: Text<'a>,
        /// The outbound proxy, which may include a password.
        "ProxyURL" proxy_url: Hidden<'a> => Option<Secret>,
        /// Whether a credential with a prefix serves only prefixed model names.
        "ForceModelPrefix" force_model_prefix: Option<bool> => bool,
        /// For each provider, a list of `{"Name", "Alias"}`.
        "OAuthModelAlias" model_aliases: Fields<'a> => &Fields<'a>,
        /// For each provider, a list of model patterns.
        "ExcludedModels" excluded_models: Fields<'a> => &Fields<'a>,
    }
}

impl HostSettings<'_> {
    /// The folder of credential files.
    pub fn auth_dir(&self) -> &Path {
        Path::new(&*self.auth_dir)
    }
}
