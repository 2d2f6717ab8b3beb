//! The answer to a registration.

use serde_json::{Value, json};

use crate::capability::{Registry, Reply, reply};

pub(super) fn answer<P>(registry: &Registry<P>, settings_form: &Value) -> Reply {
    let about = registry.about;
    // The host drops a plugin that leaves one of these blank, as a fresh Cargo.toml does.
    let or =
        |text: &'static str, placeholder| if text.trim().is_empty() { placeholder } else { text };
    reply(&json!({
        "schema_version": registry.link.schema(),
        "metadata": {
            "Name": about.name,
            "Version": about.version,
            "Author": or(about.author, "unknown"),
            "GitHubRepository": or(about.repository, "unpublished"),
            "Logo": about.logo,
            "ConfigFields": settings_form,
        },
        "capabilities": registry.flags,
    }))
}
