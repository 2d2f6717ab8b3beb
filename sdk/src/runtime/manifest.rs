//! The answer to a registration.

use cliproxy_abi::name::{NO_AUTHOR, NO_REPOSITORY};
use serde_json::{Value, json};

use crate::capability::{Registry, Reply, reply};

/// With `not_serving`, the cause, the plugin is listed with its form and is sent no traffic.
pub(super) fn answer<P>(registry: &Registry<P>, form: Value, not_serving: Option<&str>) -> Reply {
    let about = registry.about;
    // The host drops a plugin that leaves one of these blank, as a fresh Cargo.toml does.
    let or =
        |text: &'static str, placeholder| if text.trim().is_empty() { placeholder } else { text };
    let mut manifest = json!({
        "schema_version": registry.link.schema(),
        "metadata": {
            "Name": about.name,
            "Version": about.version,
            "Author": or(about.author, NO_AUTHOR),
            "GitHubRepository": or(about.repository, NO_REPOSITORY),
            "Logo": about.logo,
            "ConfigFields": form,
        },
        "capabilities": registry.flags,
    });
    if let Some(cause) = not_serving {
        // The host wants one capability, and this one does nothing without routes.
        manifest["capabilities"] = json!({ "management_api": true });
        // Hosts ignore this key. It is for the harness and the tool.
        manifest["not_serving"] = cause.into();
    }
    reply(&manifest)
}
