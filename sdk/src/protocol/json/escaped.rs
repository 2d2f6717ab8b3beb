//! Strings that are decoded only when somebody reads them.

use std::borrow::Cow;

use super::Output;
use crate::wire::Prose;

/// A valid JSON string, with its quotes and escapes.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Escaped<'a>(pub(super) Cow<'a, str>);

impl<'a> Escaped<'a> {
    pub fn new(text: &str) -> Self {
        let mut out = Output::with_capacity(text.len() + 2);
        out.string(text);
        Self(out.finish().into())
    }

    pub fn joined<'p>(pieces: impl IntoIterator<Item = &'p Escaped<'p>>, separator: &str) -> Self {
        let mut out = Output::default();
        out.joined(pieces, separator);
        Self(out.finish().into())
    }

    pub fn push(&mut self, piece: &Escaped) {
        let json = self.0.to_mut();
        json.pop();
        json.push_str(&piece.0[1..]);
    }

    pub fn json(&self) -> &str {
        &self.0
    }

    /// Without the quotes.
    pub fn inside(&self) -> &str {
        &self.0[1..self.0.len() - 1]
    }

    pub fn is_empty(&self) -> bool {
        self.0.len() == 2
    }

    /// Whether it is only white space.
    pub fn is_blank(&self) -> bool {
        let mut rest = self.inside().trim_start();
        while let Some(after) = [r"\n", r"\t", r"\r"].iter().find_map(|gap| rest.strip_prefix(gap))
        {
            rest = after.trim_start();
        }
        rest.is_empty()
    }

    pub fn decode(&self) -> Cow<'a, str> {
        match &self.0 {
            Cow::Borrowed(json) => decode(json),
            Cow::Owned(json) => decode(json).into_owned().into(),
        }
    }
}

impl Default for Escaped<'_> {
    fn default() -> Self {
        Self(r#""""#.into())
    }
}

pub(super) fn decode(json: &str) -> Cow<'_, str> {
    if memchr::memchr(b'\\', json.as_bytes()).is_none() {
        return json[1..json.len() - 1].into();
    }
    Prose::read(&mut serde_json::Deserializer::from_str(json)).expect("it is a valid string").0
}
