//! What plugins offer, which decides the built-in calls.

use std::collections::{BTreeMap, BTreeSet};

use cliproxy_abi::method::*;
use cliproxy_sdk::{
    Format,
    testing::{Harness, TestCredential},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{ask, settings};
use crate::manifest::{Manifest, field, list, text};

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Surface {
    /// Why the network could not be cut off.
    pub online: Option<String>,
    /// The values to try for each setting, in YAML.
    pub settings: BTreeMap<String, BTreeSet<String>>,
    pub capabilities: BTreeSet<String>,
    pub models: BTreeSet<String>,
    pub providers: BTreeSet<String>,
    /// Each as `METHOD /path`, or `PAGE /path` for a resource.
    pub routes: BTreeSet<String>,
    /// Each as an argument, with a value of its type.
    pub flags: BTreeSet<String>,
    pub executor: Option<Executor>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Executor {
    pub inputs: Vec<Format>,
    pub outputs: Vec<Format>,
    pub with_credential: bool,
    pub without_credential: bool,
}

impl Surface {
    pub fn of(host: &Harness) -> Self {
        let manifest = Manifest(host.manifest());
        let form = list(field(field(&manifest.0, "metadata"), "ConfigFields"));
        let settings = form.map(|it| (text(field(it, "Name")).into(), settings::to_try(it)));
        let mut surface = Self { settings: settings.collect(), ..Self::default() };
        if manifest.0.get("not_serving").is_some() {
            return surface;
        }
        let flags = field(&manifest.0, "capabilities").as_object().into_iter().flatten();
        surface.capabilities =
            flags.map(|it| it.0.clone()).filter(|it| host.declares(it)).collect();

        let identified =
            [("executor", "executor"), ("auth_provider", "auth"), ("quota_provider", "quota")];
        let identifiers = identified.iter().filter(|(capability, _)| host.declares(capability));
        surface.providers = identifiers.filter_map(|(_, of)| host.identifier(of).ok()).collect();
        let listing = ask::listing(host).unwrap_or_default();
        surface.providers.insert(text(field(&listing, "Provider")).into());
        surface.providers.remove("");
        surface.models.extend(host.models().unwrap_or_default());
        for credential in host.credentials().into_iter().chain(surface.credentials()) {
            surface.models.extend(host.models_for(&credential).unwrap_or_default());
        }

        surface.routes = ask::routes(host).into_iter().map(|(route, _)| route).collect();
        if host.declares("command_line_plugin") {
            let declared = host.call(COMMAND_LINE_REGISTER, json!({})).unwrap_or_default();
            surface.flags = list(field(&declared, "Flags")).map(argument).collect();
        }
        let formats = |side| manifest.formats(side).into_iter().map(Format::from).collect();
        surface.executor = host.declares("executor").then(|| Executor {
            inputs: formats("input"),
            outputs: formats("output"),
            with_credential: manifest.scope() != "static",
            without_credential: manifest.scope() != "oauth",
        });
        surface
    }

    /// All that either offers. Executors get only calls that the host would send to both.
    pub fn join(mut self, other: Self) -> Self {
        for (name, values) in other.settings {
            self.settings.entry(name).or_default().extend(values);
        }
        self.capabilities.extend(other.capabilities);
        self.models.extend(other.models);
        self.providers.extend(other.providers);
        self.routes.extend(other.routes);
        self.flags.extend(other.flags);
        self.executor = match (self.executor, other.executor) {
            (Some(mut ours), Some(theirs)) => {
                ours.inputs.retain(|format| theirs.inputs.contains(format));
                ours.outputs.retain(|format| theirs.outputs.contains(format));
                ours.with_credential &= theirs.with_credential;
                ours.without_credential &= theirs.without_credential;
                Some(ours)
            }
            (ours, theirs) => ours.or(theirs),
        };
        self
    }

    /// A made-up credential for each provider.
    pub fn credentials(&self) -> Vec<TestCredential> {
        let credential = |provider: &String| {
            let file = json!({
                "type": provider, "email": "someone@example.com", "api_key": "made-up-key",
                "access_token": "made-up-access", "refresh_token": "made-up-refresh",
            });
            TestCredential::new(format!("{provider}.json"), file)
        };
        self.providers.iter().map(credential).collect()
    }
}

fn argument(flag: &Value) -> String {
    let value = match text(field(flag, "Type")) {
        "" | "bool" => "",
        "string" => "=text",
        "duration" => "=1s",
        _ => "=1",
    };
    format!("-{}{value}", text(field(flag, "Name")))
}
