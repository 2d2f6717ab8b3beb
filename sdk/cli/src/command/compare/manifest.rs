//! What a registration means, apart from what the SDK adds to one.

use std::collections::BTreeSet;

use cliproxy_abi::name::{NO_AUTHOR, NO_REPOSITORY};
use cliproxy_sdk::Format;
use serde_json::{Map, Value, json};

use super::meaning;
use crate::manifest::{Manifest, field, list, text};

/// Capabilities that only change how a call arrives. The calls show whether they change more.
const TRANSPORT: [&str; 3] = ["omit_body", "patch_body", "pick_cancel"];
/// The SDK declares these for its own use: to free a request's state, and to learn the proxy.
const ADDED: [&str; 2] = ["request_lifecycle_plugin", "model_provider"];

/// The version and the schema are left out, since two builds of one plugin differ in them.
pub fn meaning(registration: &Value) -> Value {
    let manifest = Manifest(registration.clone());
    let mut capabilities = meaning::wire(field(registration, "capabilities").clone());
    if let Some(flags) = capabilities.as_object_mut() {
        flags.retain(|name, _| !TRANSPORT.iter().any(|part| name.contains(part)));
    }
    let is_executor = manifest.declares("executor");
    capabilities["executor_model_scope"] = is_executor.then(|| manifest.scope()).into();
    for side in ["input", "output"] {
        let formats = manifest.formats(side).into_iter().filter(|_| is_executor);
        let formats: BTreeSet<_> = formats.map(|name| Format::from(name).to_string()).collect();
        capabilities[format!("executor_{side}_formats")] =
            formats.into_iter().map(|name| (name, true)).collect();
    }
    let form = list(field(field(registration, "metadata"), "ConfigFields"));
    json!({
        "serves": true, "name": manifest.metadata("Name"), "author": manifest.metadata("Author"),
        "repository": manifest.metadata("GitHubRepository"), "logo": manifest.metadata("Logo"),
        "capabilities": capabilities, "form": form.map(setting).collect::<Map<_, _>>(),
    })
}

fn setting(entry: &Value) -> (String, Value) {
    let choices = list(field(entry, "EnumValues")).map(text).filter(|it| !it.is_empty());
    let choices = Vec::from_iter(choices.collect::<BTreeSet<_>>()).join(" | ");
    let kind = match &*choices {
        "" => text(field(entry, "Type")),
        // The SDK's form for a switch that is on by default.
        "false | true" => "boolean",
        choices => choices,
    };
    let about = json!({"type": kind, "description": field(entry, "Description")});
    (text(field(entry, "Name")).to_owned(), about)
}

/// Takes out of `new` what the SDK adds, where `old` lacks it.
pub fn forgive_additions(old: &Value, new: &mut Value) {
    if old["serves"] != true || new["serves"] != true {
        return;
    }
    for (key, placeholder) in [("author", NO_AUTHOR), ("repository", NO_REPOSITORY)] {
        if new[key] == placeholder {
            new[key] = old[key].clone();
        }
    }
    let (had, has) = (&old["capabilities"], &mut new["capabilities"]);
    for flag in ADDED.iter().filter(|flag| had[flag].is_null()) {
        has[flag] = Value::Null;
    }
    let outputs = "executor_output_formats";
    if had[outputs]["responses"] == true && had[outputs]["codex"].is_null() {
        has[outputs]["codex"] = Value::Null;
    }
    // A description gains its default, and its quotes change.
    let letters = |setting: &Value| -> String {
        text(&setting["description"]).chars().filter(|it| it.is_alphanumeric()).collect()
    };
    for (name, setting) in new["form"].as_object_mut().into_iter().flatten() {
        let before = &old["form"][name];
        if !before.is_null() && letters(setting).contains(&letters(before)) {
            setting["description"] = before["description"].clone();
        }
    }
    *new = meaning::data(new.take());
}
