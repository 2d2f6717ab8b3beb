//! Lets in clients by name, beside the proxy's own keys.

use std::collections::BTreeMap;

use cliproxy_sdk::{FrontendAuth, FrontendRequest, Principal, frontend_auth, prelude::*};
use serde::Deserialize;

#[derive(Default, Deserialize, Config)]
#[serde(default)]
struct Settings {
    /// Each client's name and key.
    clients: BTreeMap<String, Secret>,
}

#[frontend_auth(no_body)]
struct NamedClients {
    #[config]
    settings: Live<Settings>,
}

impl FrontendAuth for NamedClients {
    fn authenticate(&self, _: &Context, request: &FrontendRequest) -> Result<Option<Principal>> {
        let settings = self.settings.get();
        let is_offered = |key: &Secret| request.keys().any(|offered| key.matches(offered));
        let client = settings.clients.iter().find(|(_, key)| is_offered(key));
        Ok(client.map(|(name, _)| Principal::new(name)))
    }
}

#[cfg(test)]
mod tests;
