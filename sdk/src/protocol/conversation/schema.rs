//! Schemas of tools and of replies.

use std::borrow::Cow;

use crate::error::Result;
use crate::protocol::json::{Json, Output, Tree};

pub(crate) const ALTERNATIVES: [&str; 3] = ["anyOf", "oneOf", "allOf"];

#[derive(Clone)]
pub(crate) struct Schema<'a> {
    /// A JSON object.
    pub json: Cow<'a, str>,
    /// Turns it into JSON Schema, if the client's format has a flavour of its own.
    flavour: Option<Flavour>,
    has_type: bool,
    has_properties: bool,
    pub has_alternatives: bool,
}

/// Writes the members of one schema object, with [`write_member`] for those that it keeps.
pub(crate) type Flavour = fn(Json, &mut Output) -> Result<()>;

impl<'a> Schema<'a> {
    pub fn read(json: Json<'_, 'a>) -> Option<Self> {
        let has = |name| json.children().any(|member| member.key() == name);
        json.is_object().then(|| Self {
            json: json.source().into(),
            flavour: None,
            has_type: has("type"),
            has_properties: has("properties"),
            has_alternatives: ALTERNATIVES.into_iter().any(has),
        })
    }

    pub fn parse(json: &str) -> Result<Option<Schema<'static>>> {
        let schema = Schema::read(Tree::parse(json, &[])?.root());
        Ok(schema.map(|schema| Schema { json: json.to_owned().into(), ..schema }))
    }

    pub fn with_flavour(self, flavour: Flavour) -> Self {
        Self { flavour: Some(flavour), ..self }
    }

    /// As standard JSON Schema.
    pub fn standard(&self) -> Result<Cow<'_, str>> {
        match self.flavour {
            Some(flavour) => rewritten(&self.json, flavour).map(Cow::Owned),
            None => Ok(Cow::Borrowed(&self.json)),
        }
    }

    /// Writes a tool's parameters. Anthropic insists on `type`, and OpenAI on `properties`.
    pub fn write_parameters(schema: Option<&Self>, out: &mut Output) -> Result<()> {
        let Some(schema) = schema else {
            out.raw(r#"{"type":"object","properties":{}}"#);
            return Ok(());
        };
        let standard = schema.standard()?;
        out.raw(standard[..standard.len() - 1].trim_end());
        if !schema.has_type {
            out.item(r#""type":"object""#);
        }
        if !schema.has_properties {
            out.item(r#""properties":{}"#);
        }
        out.raw("}");
        Ok(())
    }
}

pub(crate) fn rewritten(schema: &str, flavour: Flavour) -> Result<String> {
    let mut out = Output::with_capacity(schema.len());
    write(Tree::parse(schema, &[])?.root(), flavour, &mut out)?;
    Ok(out.finish())
}

fn write(schema: Json, flavour: Flavour, out: &mut Output) -> Result<()> {
    if schema.children().next().is_none() {
        out.item(schema.source());
    } else if schema.is_array() {
        out.item("[");
        schema.children().try_for_each(|schema| write(schema, flavour, out))?;
        out.raw("]");
    } else {
        flavour(schema, out.item("{"))?;
        out.raw("}");
    }
    Ok(())
}

/// Writes one keyword, and rewrites the schemas in it. Data, such as a `default`, is copied.
pub(crate) fn write_member(
    key: &str,
    value: Json,
    flavour: Flavour,
    out: &mut Output,
) -> Result<()> {
    out.item("").string(key).raw(":");
    match key {
        "items" | "prefixItems" | "additionalProperties" | "anyOf" | "oneOf" | "allOf" | "not" => {
            write(value, flavour, out)?;
        }
        "properties" | "patternProperties" | "$defs" | "definitions"
            if value.is_object() && value.children().next().is_some() =>
        {
            out.raw("{");
            for schema in value.children() {
                write(schema, flavour, out.item("").string(&schema.key()).raw(":"))?;
            }
            out.raw("}");
        }
        _ => _ = out.raw(value.source()),
    }
    Ok(())
}
