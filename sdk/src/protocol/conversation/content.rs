//! The shapes that the formats have in common.

use std::fmt;

use http::StatusCode;
use serde::Deserialize;
use serde::de::{Deserializer, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::{Attachment, Part, Tool};
use crate::error::{Error, Result, without_values};
use crate::wire::{Prose, Text};

/// A string, a list of parts, or `null`.
pub(crate) enum Content<'a> {
    Text(Text<'a>),
    List(Vec<&'a RawValue>),
}

impl<'a> Content<'a> {
    /// Text and attachments.
    pub fn plain(self) -> Result<Vec<Part<'a>>> {
        self.parts(plain_part)
    }

    pub fn parts(self, read: fn(&'a RawValue) -> Result<Part<'a>>) -> Result<Vec<Part<'a>>> {
        match self {
            Self::Text(text) if text.is_empty() => Ok(Vec::new()),
            Self::Text(text) => Ok(vec![Part::Text(text.0)]),
            Self::List(parts) => parts.into_iter().map(read).collect(),
        }
    }
}

fn plain_part(json: &RawValue) -> Result<Part<'_>> {
    #[derive(Deserialize)]
    struct Plain<'a> {
        #[serde(borrow, default, rename = "type")]
        kind: Text<'a>,
        #[serde(borrow, default, deserialize_with = "Prose::read")]
        text: Text<'a>,
    }
    let Plain { kind, text } = parse(json)?;
    Ok(match &*kind {
        "text" | "input_text" | "output_text" | "summary_text" | "reasoning_text" => {
            Part::Text(text.0)
        }
        _ => Part::Attachment(Attachment { kind: kind.0, json }),
    })
}

impl Default for Content<'_> {
    fn default() -> Self {
        Self::List(Vec::new())
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Content<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = Content<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string or a list of parts")
            }

            fn visit_none<E>(self) -> Result<Self::Value, E> {
                Ok(Content::default())
            }

            fn visit_some<D: Deserializer<'de>>(self, value: D) -> Result<Self::Value, D::Error> {
                // To `serde_json`, bytes are a string or a list.
                value.deserialize_bytes(self)
            }

            fn visit_borrowed_bytes<E: serde::de::Error>(
                self,
                text: &'de [u8],
            ) -> Result<Self::Value, E> {
                Prose.visit_borrowed_bytes(text).map(Content::Text)
            }

            fn visit_bytes<E: serde::de::Error>(self, text: &[u8]) -> Result<Self::Value, E> {
                Prose.visit_bytes(text).map(Content::Text)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut parts: A) -> Result<Self::Value, A::Error> {
                let parts = std::iter::from_fn(|| parts.next_element().transpose());
                parts.collect::<Result<_, _>>().map(Content::List)
            }
        }

        deserializer.deserialize_option(Either)
    }
}

/// A tool's declaration. The formats differ only in where they put it and what they call its schema.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Declaration<'a> {
    #[serde(borrow, rename = "type")]
    kind: Text<'a>,
    name: Text<'a>,
    description: Text<'a>,
    #[serde(alias = "input_schema")]
    parameters: Option<&'a RawValue>,
    #[serde(rename = "parametersJsonSchema", alias = "parameters_json_schema")]
    json_schema: Option<&'a RawValue>,
    #[serde(alias = "custom")]
    function: Option<Box<Declaration<'a>>>,
}

pub(crate) fn tools<'a>(declared: impl IntoIterator<Item = Declaration<'a>>) -> Vec<Tool<'a>> {
    let declared = declared.into_iter().map(|mut tool| tool.function.take().map_or(tool, |f| *f));
    declared
        .filter(|tool| matches!(&*tool.kind, "" | "function" | "custom") && !tool.name.is_empty())
        .map(|tool| Tool {
            name: tool.name,
            description: tool.description,
            parameters: tool.json_schema.or(tool.parameters),
        })
        .collect()
}

pub(crate) fn parse<'a, T: Deserialize<'a>>(json: &'a RawValue) -> Result<T> {
    serde_json::from_str(json.get()).map_err(|error| {
        let message = format!("a part of a message is malformed: {}", without_values(&error));
        Error::new(StatusCode::BAD_REQUEST, message)
    })
}
