//! A scanned body, and the values in it.

use std::borrow::Cow;

use http::StatusCode;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::escaped::{Escaped, decode};
use crate::error::{Error, Result};
use crate::types::unusable;
use crate::wire::scan::{self, Node};

/// Deeper values stay closed, which bounds the recursion of the scan and of any walk.
const MAX_DEPTH: usize = 100;

pub(crate) struct Tree<'a>(Vec<Node<'a>>);

impl<'a> Tree<'a> {
    /// An object under one of the `shallow` keys is opened, but not the values in it.
    pub fn parse(source: &'a str, shallow: &[&str]) -> Result<Self> {
        scan::nodes(source, MAX_DEPTH, shallow).map(Self).ok_or_else(|| {
            let error = serde_json::from_str::<IgnoredAny>(source).expect_err("it is not JSON");
            unusable("the body", &error)
        })
    }

    pub fn root(&self) -> Json<'_, 'a> {
        Json(&self.0)
    }
}

/// A value in a [`Tree`]. A missing one reads as `null`, and `null` as empty. No error quotes one.
#[derive(Clone, Copy)]
pub(crate) struct Json<'t, 'a>(&'t [Node<'a>]);

impl<'t, 'a> Json<'t, 'a> {
    const MISSING: Self = Self(&[Node { key: "\"\"", text: "null", size: 1 }]);

    pub fn source(self) -> &'a str {
        self.0[0].text
    }

    pub fn key(self) -> Cow<'a, str> {
        decode(self.0[0].key)
    }

    /// The one of `names` that is its key, spelled as for [`fields`](Self::fields).
    pub fn key_among<'n>(self, names: impl IntoIterator<Item = &'n str>) -> Option<usize> {
        let key = self.key();
        names.into_iter().position(|name| is_spelling_of(&key, name))
    }

    pub fn is_null(self) -> bool {
        self.source() == "null"
    }

    pub fn is_true(self) -> bool {
        self.source() == "true"
    }

    pub fn is_string(self) -> bool {
        self.source().starts_with('"')
    }

    pub fn is_object(self) -> bool {
        self.source().starts_with('{')
    }

    pub fn is_array(self) -> bool {
        self.source().starts_with('[')
    }

    /// Whether it is this word, written with no escapes.
    pub fn is(self, word: &str) -> bool {
        self.is_string() && self.source()[1..self.source().len() - 1] == *word
    }

    /// Whether it is anything but `null`, `false` or empty.
    pub fn is_set(self) -> bool {
        match self.is_object() || self.is_array() {
            true => !self.source()[1..self.source().len() - 1].trim_start().is_empty(),
            false => !matches!(self.source(), "null" | "false" | "\"\""),
        }
    }

    pub fn present(self) -> Option<Self> {
        (!self.is_null()).then_some(self)
    }

    pub fn or(self, other: Self) -> Self {
        self.present().unwrap_or(other)
    }

    pub fn required(self, name: &str) -> Result<Self> {
        self.present().ok_or_else(|| bad_request(format!("missing field `{name}`")))
    }

    /// An object's values or an array's elements.
    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        let mut rest = &self.0[1..];
        std::iter::from_fn(move || rest.split_off(..rest.first()?.size).map(Self))
    }

    pub fn items(self) -> Result<impl Iterator<Item = Self> + Clone> {
        self.expect(self.is_array(), "a sequence").map(|()| self.children())
    }

    /// The members with these names. As for Google, a name in camel case also matches snake case.
    ///
    /// A name that appears twice is refused: the host reads the first and most upstreams the last.
    pub fn fields<const N: usize>(self, names: [&str; N]) -> Result<[Self; N]> {
        self.expect(self.is_object(), "an object")?;
        let mut found = [None; N];
        for member in self.children() {
            let key = &member.0[0].key[1..member.0[0].key.len() - 1];
            let index = names.iter().position(|name| *name == key);
            if let Some(index) = index.or_else(|| member.key_among(names))
                && found[index].replace(member).is_some()
            {
                return Err(bad_request(format!("duplicate field `{}`", names[index])));
            }
        }
        Ok(found.map(|member| member.unwrap_or(Self::MISSING)))
    }

    pub fn get(self, name: &str) -> Result<Self> {
        self.fields([name]).map(|[member]| member)
    }

    pub fn escaped(self) -> Result<Escaped<'a>> {
        self.expect(self.is_string(), "a string")?;
        Ok(self.present().map(|string| Escaped(string.source().into())).unwrap_or_default())
    }

    pub fn text(self) -> Result<Cow<'a, str>> {
        self.expect(self.is_string(), "a string")?;
        Ok(self.present().map(|string| decode(string.source())).unwrap_or_default())
    }

    pub fn parse<T: DeserializeOwned>(self) -> Result<Option<T>> {
        serde_json::from_str(self.source()).map_err(|error| unusable(&self.name(), &error))
    }

    fn expect(self, holds: bool, what: &str) -> Result<()> {
        if holds || self.is_null() { Ok(()) } else { Err(self.malformed(what)) }
    }

    #[cold]
    pub fn malformed(self, expected: &str) -> Error {
        bad_request(format!("{} is malformed: expected {expected}", self.name()))
    }

    fn name(self) -> String {
        let key = self.key();
        if key.is_empty() { "the body".into() } else { format!("`{key}`") }
    }
}

/// Whether `key` is `name`, or `name` in snake case.
fn is_spelling_of(key: &str, name: &str) -> bool {
    let mut key = key.bytes();
    let all_match = name.bytes().all(|letter| match key.next() {
        Some(b'_') if letter.is_ascii_uppercase() => {
            key.next() == Some(letter.to_ascii_lowercase())
        }
        other => other == Some(letter),
    });
    all_match && key.next().is_none()
}

fn bad_request(message: String) -> Error {
    Error::new(StatusCode::BAD_REQUEST, message)
}
