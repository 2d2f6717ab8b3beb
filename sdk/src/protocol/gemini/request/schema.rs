//! Google's flavour of OpenAPI, as JSON Schema.

use crate::error::Result;
use crate::protocol::conversation::schema::{Schema, write_member};
use crate::protocol::json::{Json, Output};

/// Gemini CLI writes capitalised types even where JSON Schema is due, so all are rewritten.
pub(super) fn read<'a>(json: Json<'_, 'a>) -> Option<Schema<'a>> {
    Schema::read(json).map(|schema| schema.with_flavour(members))
}

fn members(schema: Json, out: &mut Output) -> Result<()> {
    let [nullable, kind] = schema.fields(["nullable", "type"])?;
    let is_nullable = nullable.is_true();
    let is_numeric = ["INTEGER", "NUMBER", "integer", "number"].iter().any(|name| kind.is(name));
    for value in schema.children() {
        let key = value.key();
        match camel_case(&key) {
            "nullable" | "propertyOrdering" => {}
            "type" if value.is("TYPE_UNSPECIFIED") => {}
            "type" if value.is_string() && is_nullable => {
                out.key("type")
                    .raw("[")
                    .raw(&value.source().to_ascii_lowercase())
                    .raw(r#","null"]"#);
            }
            "type" => _ = out.key("type").raw(&value.source().to_ascii_lowercase()),
            "enum" if value.is_array() && value.children().next().is_some() => {
                out.key("enum").raw("[");
                for choice in value.children() {
                    // Google has a number's choices as strings.
                    let bare = choice.source().trim_matches('"');
                    let is_number = is_numeric && bare.parse::<serde_json::Number>().is_ok();
                    out.item(if is_number { bare } else { choice.source() });
                }
                if is_nullable && !value.children().any(Json::is_null) {
                    out.item("null");
                }
                out.raw("]");
            }
            "format" if value.is("enum") => {}
            // Protocol buffers write a 64-bit number as a string.
            key if value.is_string() && (key.starts_with("min") || key.starts_with("max")) => {
                match value.text()?.parse::<u64>() {
                    Ok(bound) => _ = out.item("").string(key).raw(":").raw(&bound.to_string()),
                    Err(_) => write_member(key, value, members, out)?,
                }
            }
            key => write_member(key, value, members, out)?,
        }
    }
    Ok(())
}

fn camel_case(key: &str) -> &str {
    match key {
        "any_of" => "anyOf",
        "additional_properties" => "additionalProperties",
        "property_ordering" => "propertyOrdering",
        "min_items" => "minItems",
        "max_items" => "maxItems",
        "min_length" => "minLength",
        "max_length" => "maxLength",
        "min_properties" => "minProperties",
        "max_properties" => "maxProperties",
        other => other,
    }
}
