//! The subset of JSON Schema that Anthropic enforces.

use std::borrow::Cow;

use crate::error::Result;
use crate::protocol::conversation::request::inexpressible;
use crate::protocol::conversation::schema::{ALTERNATIVES, rewritten, write_member};
use crate::protocol::json::{Json, Output};

/// Closes each object, and moves each bound that Anthropic refuses into the description.
pub(super) fn strict(schema: &str) -> Result<String> {
    rewritten(schema, members)
}

/// Anthropic refuses alternatives at the top of a tool's schema, so they move into its description.
pub(super) fn without_alternatives(schema: &str) -> Result<String> {
    rewritten(schema, |schema, out| {
        let mut description = schema.get("description")?.text()?;
        for value in schema.children() {
            match &*value.key() {
                "description" => {}
                key if ALTERNATIVES.contains(&key) => describe(key, value, &mut description),
                key => _ = out.item("").string(key).raw(":").raw(value.source()),
            }
        }
        out.key("description").string(description.trim_start());
        Ok(())
    })
}

fn describe(key: &str, value: Json, description: &mut Cow<str>) {
    description.to_mut().push_str(&format!(" ({key}: {})", value.source()));
}

fn members(schema: Json, out: &mut Output) -> Result<()> {
    let [kind, description, properties, additional] =
        schema.fields(["type", "description", "properties", "additionalProperties"])?;
    let mut description = description.text()?;
    for value in schema.children() {
        match &*value.key() {
            "description" => {}
            "minItems" if matches!(value.source(), "0" | "1") => {
                write_member("minItems", value, members, out)?
            }
            key @ ("minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum"
            | "multipleOf" | "minLength" | "maxLength" | "minItems" | "maxItems"
            | "uniqueItems" | "minProperties" | "maxProperties") => {
                describe(key, value, &mut description)
            }
            key => write_member(key, value, members, out)?,
        }
    }
    out.field("description", Some(description.trim_start()).filter(|text| !text.is_empty()));
    if additional.is_null() && kind.children().chain([kind]).any(|kind| kind.is("object")) {
        // Closed, it could only be `{}`.
        if properties.is_null() {
            return Err(inexpressible("an object with no `properties` in an enforced schema"));
        }
        out.item(r#""additionalProperties":false"#);
    }
    Ok(())
}
