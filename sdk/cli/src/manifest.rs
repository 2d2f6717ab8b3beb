//! A plugin's answer to registration.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::output::Table;

#[derive(Deserialize, Serialize)]
pub struct Manifest(pub Value);

impl Manifest {
    /// A text of the metadata, such as `Name`.
    pub fn metadata(&self, key: &str) -> &str {
        text(field(field(&self.0, "metadata"), key))
    }

    pub fn declares(&self, capability: &str) -> bool {
        self.capability(capability) == true
    }

    fn capability(&self, key: &str) -> &Value {
        field(field(&self.0, "capabilities"), key)
    }

    /// `static`, `oauth` or `both`.
    pub fn scope(&self) -> &str {
        let scope = text(self.capability("executor_model_scope"));
        if scope.is_empty() { "both" } else { scope }
    }

    /// The executor's `input` or `output` formats.
    pub fn formats(&self, side: &str) -> Vec<&str> {
        list(self.capability(&format!("executor_{side}_formats"))).map(text).collect()
    }

    /// Each setting's name, and its type and description.
    pub fn settings(&self) -> impl Iterator<Item = (&str, String)> {
        list(field(field(&self.0, "metadata"), "ConfigFields")).map(|setting| {
            let choices = list(field(setting, "EnumValues")).map(text);
            let choices: Vec<_> = choices.filter(|choice| !choice.is_empty()).collect();
            let kind = match &choices[..] {
                [] => text(field(setting, "Type")).to_owned(),
                choices => choices.join(" | "),
            };
            let about = format!("({kind}) {}", text(field(setting, "Description")));
            (text(field(setting, "Name")), about.split_whitespace().collect::<Vec<_>>().join(" "))
        })
    }

    pub fn describe(&self, table: &mut Table) {
        table.row("name", self.metadata("Name"));
        table.row("version", self.metadata("Version"));
        table.row("author", self.metadata("Author"));
        table.row("repository", self.metadata("GitHubRepository"));
        table.row("schema", field(&self.0, "schema_version").as_u64().unwrap_or(1).max(1));
        let flags = field(&self.0, "capabilities").as_object().into_iter().flatten();
        let declared: Vec<_> =
            flags.filter(|(_, on)| **on == true).map(|(key, _)| &**key).collect();
        match self.0.get("not_serving") {
            Some(_) => table.row("capabilities", "none until its settings are good; use --set"),
            None => table.row("capabilities", declared.join(", ")),
        }
        if self.declares("executor") {
            table.row("input", self.formats("input").join(", "));
            table.row("output", self.formats("output").join(", "));
            table.row("scope", self.scope());
        }
        let settings: Vec<_> =
            self.settings().map(|(name, about)| format!("{name} {about}")).collect();
        table.row("settings", settings.join("\n"));
    }
}

/// Go matches keys in any case.
pub fn field<'a>(object: &'a Value, key: &str) -> &'a Value {
    let mut entries = object.as_object().into_iter().flatten();
    entries
        .find(|(name, _)| name.eq_ignore_ascii_case(key))
        .map_or(&Value::Null, |(_, value)| value)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default().trim()
}

pub fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
