//! Errors that name the key and never quote the value, which may be a secret.

use std::fmt::{self, Display};

use serde::de::{self, Expected, Unexpected};

use super::tree::Node;
use crate::error::Error;

/// How the message of every settings error starts.
pub const REJECTED: &str = "invalid settings: ";
const HIDDEN: &str = "[value]";
/// A longer message from an author's type is mostly the input, and is dropped.
const MAX_MESSAGE: usize = 1000;

/// The way from the top of the block to a value, such as `routes[2].url`.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    Top,
    Key(&'a Place<'a>, &'a str),
    Item(&'a Place<'a>, usize),
}

impl Place<'_> {
    pub fn problem(&self, message: impl Display) -> Problem {
        Problem::Placed(match self {
            Self::Top => message.to_string(),
            _ => format!("`{self}`: {message}"),
        })
    }
}

impl Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Top => Ok(()),
            Self::Key(Self::Top, key) => f.write_str(&label(key)),
            Self::Key(parent, key) => write!(f, "{parent}.{}", label(key)),
            Self::Item(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

/// A key, cut short where it may hold a secret: maps are keyed by API keys, and `{token:abc}`
/// without a space is all key.
fn label(key: &str) -> String {
    let name = key.split([':', '=']).next().unwrap_or_default();
    let secret = name.starts_with("sk-") || name.chars().count() > 48 || tokens(name).count() > 0;
    let shown: String = name.chars().take(if secret { 3 } else { usize::MAX }).collect();
    let cut = if shown.len() < key.len() { "…" } else { "" };
    shown.replace(char::is_control, " ") + cut
}

/// The parts of `text` that look generated rather than written.
fn tokens(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|run| {
        run.len() >= 32 || run.len() >= 10 && run.contains(|c: char| c.is_ascii_digit())
    })
}

/// Serde raises a problem without knowing where; the nearest enclosing value places it.
#[derive(Debug)]
pub enum Problem {
    Placed(String),
    /// Made here, so it holds no value.
    Plain(String),
    /// From the author's type or a library's, so it may.
    Foreign(String),
    Field(&'static str, &'static str),
}

impl Problem {
    pub fn place(self, place: &Place, node: &Node) -> Self {
        match self {
            Self::Placed(_) => self,
            Self::Plain(message) => place.problem(message),
            Self::Field(field, message) => Place::Key(place, field).problem(message),
            Self::Foreign(message) if message.len() > MAX_MESSAGE => place.problem("is refused"),
            Self::Foreign(message) => {
                let mut hidden = vec![false; message.len()];
                mark_values(&message.to_ascii_lowercase(), node, &mut hidden);
                place.problem(redact(&message, &hidden))
            }
        }
    }

    pub fn into_error(self) -> Error {
        Error::internal(format_args!("{REJECTED}{self}"))
    }
}

fn mark_values(message: &str, node: &Node, hidden: &mut [bool]) {
    match node {
        Node::Null => {}
        Node::List(items) => items.iter().for_each(|item| mark_values(message, item, hidden)),
        Node::Map(entries) => entries.iter().for_each(|entry| {
            if label(&entry.key) != *entry.key {
                mark(message, &entry.key, hidden);
            }
            mark_values(message, &entry.value, hidden);
        }),
        Node::Text(value) | Node::Literal(value) => {
            let debug = format!("{value:?}");
            let forms = value.lines().chain(tokens(value)).chain([&debug[1..debug.len() - 1]]);
            forms.for_each(|form| mark(message, form, hidden));
        }
    }
}

fn mark(message: &str, value: &str, hidden: &mut [bool]) {
    let value = value.trim().to_ascii_lowercase();
    for (start, _) in message.match_indices(&value) {
        let end = start + value.len();
        // The value `a` must not take every a out of the message.
        let in_a_word = message[..start].ends_with(|c: char| c.is_ascii_alphanumeric())
            || message[end..].starts_with(|c: char| c.is_ascii_alphanumeric());
        if value.len() >= 8 || !in_a_word {
            hidden[start..end].fill(true);
        }
    }
}

fn redact(message: &str, hidden: &[bool]) -> String {
    let mut text = String::new();
    for (at, character) in message.char_indices() {
        if !hidden[at] {
            text.push(if character.is_control() { ' ' } else { character });
        } else if !text.ends_with(HIDDEN) {
            text.push_str(HIDDEN);
        }
    }
    text
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Placed(message) | Self::Plain(message) | Self::Foreign(message) => message.fmt(f),
            Self::Field(field, message) => write!(f, "`{field}`: {message}"),
        }
    }
}

impl std::error::Error for Problem {}

impl de::Error for Problem {
    fn custom<T: Display>(message: T) -> Self {
        Self::Foreign(message.to_string())
    }

    fn invalid_type(_: Unexpected, expected: &dyn Expected) -> Self {
        Self::Plain(format!("expected {expected}"))
    }

    fn invalid_value(found: Unexpected, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn invalid_length(_: usize, expected: &dyn Expected) -> Self {
        Self::Plain(format!("expected {expected}"))
    }

    fn unknown_variant(_: &str, names: &'static [&'static str]) -> Self {
        Self::Plain(format!("expected one of `{}`", names.join("`, `")))
    }

    fn unknown_field(_: &str, names: &'static [&'static str]) -> Self {
        Self::Plain(format!("no such key; expected one of `{}`", names.join("`, `")))
    }

    fn missing_field(field: &'static str) -> Self {
        Self::Field(field, "is required")
    }

    fn duplicate_field(field: &'static str) -> Self {
        Self::Field(field, "is given twice")
    }
}
