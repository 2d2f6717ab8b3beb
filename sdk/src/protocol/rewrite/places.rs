//! How a format says which of its strings are structure. Every other string is text.

use super::TextKind;
use crate::error::Result;
use crate::protocol::json::Json;

/// What is known of a JSON value. An array's elements are each in the array's place.
pub(crate) struct Place {
    /// What a string is here.
    pub string: Content,
    /// The kind of all text from here down.
    pub kind: Option<TextKind>,
    /// The keys whose strings are structure.
    pub structure: &'static [&'static str],
    /// The keys that lead to other known places.
    pub inner: &'static [(&'static str, &'static Place)],
    /// Where the remaining keys lead, if not to plain text.
    pub others: Option<&'static Place>,
    /// The key of a signature on the reasoning from here down.
    pub signature: Option<&'static str>,
    /// Gives another place for some objects, such as those of one `type`.
    pub select: Option<Select>,
}

type Select = fn(Json) -> Result<Option<&'static Place>>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Content {
    Text,
    Structure,
    /// A tool call's arguments, as JSON.
    Arguments,
    /// Text, unless it is a `data:` URL in base64.
    Url,
    /// Tokens that spell out a text, and so must go when that changes.
    Logprobs,
}

impl Place {
    /// Nothing is known.
    pub const TEXT: Self = Self {
        string: Content::Text,
        kind: None,
        structure: &[],
        inner: &[],
        others: None,
        signature: None,
        select: None,
    };
    /// One of a few words, or an object.
    pub const WORD: Self = Self { string: Content::Structure, ..Self::TEXT };

    pub(super) fn of_member(&self, member: Json) -> &'static Self {
        let inner = self.inner.iter().map(|(key, _)| *key);
        match member.key_among(inner.chain(self.structure.iter().copied())) {
            Some(index) => self.inner.get(index).map_or(&Self::WORD, |(_, place)| place),
            None => self.others.unwrap_or(&Self::TEXT),
        }
    }
}

/// A list of keys, without the quotes and commas.
macro_rules! keys {
    { $($key:ident)* } => { &[$(stringify!($key)),*] };
}
pub(crate) use keys;

/// Settings or counts, with no text at any depth.
pub(crate) static NO_TEXT: Place = Place { others: Some(&NO_TEXT), ..Place::WORD };
pub(crate) static TYPED: Place = Place { structure: keys! { type }, ..Place::TEXT };
pub(crate) static URL: Place = Place { string: Content::Url, ..Place::TEXT };
pub(crate) static LOGPROBS: Place = Place { string: Content::Logprobs, ..Place::TEXT };
pub(crate) static REASONING: Place = Place { kind: Some(TextKind::Reasoning), ..Place::TEXT };
pub(crate) static ARGUMENTS: Place =
    Place { string: Content::Arguments, kind: Some(TextKind::ToolArguments), ..Place::TEXT };
pub(crate) static ERROR: Place =
    Place { structure: keys! { type code param status }, ..Place::TEXT };

/// A JSON Schema. Its descriptions and values are text; its types and its properties' names are not.
pub(crate) static SCHEMA: Place = Place {
    structure: keys! { type format required propertyOrdering contentEncoding contentMediaType },
    inner: &[
        ("properties", &SCHEMAS),
        ("items", &SCHEMA),
        ("additionalProperties", &SCHEMA),
        ("anyOf", &SCHEMA),
        ("oneOf", &SCHEMA),
        ("allOf", &SCHEMA),
        ("not", &SCHEMA),
        ("if", &SCHEMA),
        ("then", &SCHEMA),
        ("else", &SCHEMA),
        ("contains", &SCHEMA),
        ("prefixItems", &SCHEMA),
        ("propertyNames", &SCHEMA),
        ("patternProperties", &SCHEMAS),
        ("definitions", &SCHEMAS),
        ("$defs", &SCHEMAS),
        ("$schema", &Place::WORD),
        ("$id", &Place::WORD),
        ("$ref", &Place::WORD),
    ],
    ..Place::TEXT
};
static SCHEMAS: Place = Place { others: Some(&SCHEMA), ..Place::TEXT };
