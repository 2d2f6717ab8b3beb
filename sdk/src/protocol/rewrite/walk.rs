//! Finds the texts of a JSON document, and where they lie in it.

use std::{borrow::Cow, ops::Range};

use serde::de::Error as _;
use serde_json::value::RawValue;

use super::TextKind;
use super::places::{ARGUMENTS, Place};
use crate::types::document::{self, Splice};
use crate::wire::{Prose, Text};

/// Each level scans its bytes again, so this bounds the work as well as the recursion.
const MAX_DEPTH: usize = 64;

/// A JSON string.
pub(super) struct Found<'a> {
    /// With its quotes.
    pub span: Range<usize>,
    pub text: Cow<'a, str>,
    pub kind: TextKind,
    /// Whether the text is itself JSON.
    pub is_encoded: bool,
}

impl<'a> Found<'a> {
    /// `literal` is cut from `source`. It is an error if it is neither a string nor `null`.
    pub fn new(source: &str, literal: &'a RawValue, kind: TextKind) -> serde_json::Result<Self> {
        let span =
            document::span(source, literal.get()).expect("a raw value is cut from its input");
        let Text(text) = Prose::read(literal)?;
        Ok(Self { span, text, kind, is_encoded: false })
    }
}

/// Puts `text` in place of the string at `span`.
pub(super) fn splice(span: Range<usize>, text: String) -> Splice {
    Splice { range: span, text: serde_json::Value::from(text).to_string() }
}

/// `source` with the splices made, in whatever order they came.
pub(super) fn spliced(source: &str, mut splices: Vec<Splice>) -> String {
    splices.sort_by_key(|splice| splice.range.start);
    String::from_utf8(document::apply(source.as_bytes(), &splices))
        .expect("whole strings were replaced")
}

/// For a reply whose text has changed: its log probabilities spell out the old one.
pub(super) fn without_logprobs(json: String) -> String {
    if !json.contains("\"logprobs") {
        return json;
    }
    let mut splices = Vec::new();
    clear_logprobs(&json, &json, 0, &mut splices);
    spliced(&json, splices)
}

fn clear_logprobs(source: &str, json: &str, depth: usize, splices: &mut Vec<Splice>) {
    const DEEPEST: usize = 6;
    for (key, value) in document::members(json).unwrap_or_default() {
        match (&*key, value.get().as_bytes()[0]) {
            ("logprobs" | "logprobsResult", first @ (b'{' | b'[')) => {
                let text = if first == b'[' { "[]" } else { "null" };
                splices.extend(
                    document::span(source, value.get())
                        .map(|range| Splice { range, text: text.into() }),
                );
            }
            (
                "" | "choices" | "candidates" | "response" | "output" | "item" | "content" | "part",
                b'{' | b'[',
            ) if depth < DEEPEST => {
                clear_logprobs(source, value.get(), depth + 1, splices);
            }
            _ => {}
        }
    }
}

/// The texts in `json`, which must be an object or an array.
pub(super) fn find<'a>(place: &Place, json: &'a str) -> serde_json::Result<Vec<Found<'a>>> {
    let mut walk = Walk { source: json, found: Vec::new() };
    walk.container(place, json, 0).map(|()| walk.found)
}

struct Walk<'a> {
    source: &'a str,
    found: Vec<Found<'a>>,
}

impl<'a> Walk<'a> {
    fn container(&mut self, place: &Place, json: &'a str, depth: usize) -> serde_json::Result<()> {
        if depth == MAX_DEPTH {
            return Err(serde_json::Error::custom("too deep, expected less nesting"));
        }
        let is_array = json.trim_start().starts_with('[');
        for (key, value) in document::members(json)? {
            let place = match place {
                Place::Text(_, keys) | Place::Inside(keys) if !is_array => {
                    let Some((_, place)) = keys.iter().find(|(known, _)| **known == *key) else {
                        continue;
                    };
                    place
                }
                Place::EncodedArguments => &ARGUMENTS,
                _ => place,
            };
            match (value.get().as_bytes()[0], place) {
                (b'{' | b'[', _) => self.container(place, value.get(), depth + 1)?,
                (b'"', &(Place::Text(kind, _) | Place::All(kind))) => {
                    self.found.push(Found::new(self.source, value, kind)?);
                }
                (b'"', Place::EncodedArguments) => {
                    let found = Found::new(self.source, value, TextKind::ToolArguments)?;
                    self.found.push(Found { is_encoded: true, ..found });
                }
                _ => {}
            }
        }
        Ok(())
    }
}
