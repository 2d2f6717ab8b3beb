//! Finds the texts of a JSON document, and writes it again with some of them changed.

use std::{borrow::Cow, ops::Range};

use super::TextKind;
use super::passage::About;
use super::places::{Content, Place};
use crate::error::Result;
use crate::protocol::conversation::signature::WRAPPED;
use crate::protocol::json::{Json, Output};
use crate::types::document;

/// A JSON string that is text, or structure in which the SDK has wrapped some.
pub(super) struct Found<'a> {
    /// As it was written, cut from the document.
    pub literal: &'a str,
    pub text: Cow<'a, str>,
    pub about: About,
    pub content: Content,
}

#[derive(Default)]
pub(super) struct Walk<'a> {
    pub found: Vec<Found<'a>>,
    pub logprobs: Vec<&'a str>,
}

impl<'a> Walk<'a> {
    pub fn new(place: &'static Place, root: Json<'_, 'a>) -> Result<Self> {
        if !root.is_object() && !root.is_array() {
            return Err(root.malformed("an object"));
        }
        let mut walk = Self::default();
        walk.value(place, root, About::from(TextKind::Message)).map(|()| walk)
    }

    fn value(
        &mut self,
        mut place: &'static Place,
        value: Json<'_, 'a>,
        mut about: About,
    ) -> Result<()> {
        if value.is_object() {
            place = place.select.map_or(Ok(None), |select| select(value))?.unwrap_or(place);
            if let Some(key) = place.signature {
                about.is_signed = value.get(key)?.is_set();
            }
        }
        about.kind = place.kind.unwrap_or(about.kind);
        match place.string {
            Content::Logprobs if !value.is_string() => self.logprobs.push(value.source()),
            _ if !value.is_string() => return self.children(place, value, about),
            Content::Structure if !value.source()[1..].starts_with(WRAPPED) => {}
            Content::Url if is_base64_url(value.source()) => {}
            content => self.found.push(Found {
                literal: value.source(),
                text: value.text()?,
                about,
                content,
            }),
        }
        Ok(())
    }

    fn children(&mut self, place: &'static Place, value: Json<'_, 'a>, about: About) -> Result<()> {
        if value.children().next().is_none() && value.is_set() {
            return Err(value.malformed("less nesting"));
        }
        for child in value.children().filter(|child| can_have_text(*child)) {
            let place = if value.is_array() { place } else { place.of_member(child) };
            self.value(place, child, about)?;
        }
        Ok(())
    }
}

fn can_have_text(value: Json) -> bool {
    (value.is_string() || value.is_object() || value.is_array()) && value.source().len() > 2
}

fn is_base64_url(literal: &str) -> bool {
    let url = literal.strip_prefix("\"data:").and_then(|url| url.split_once(','));
    url.is_some_and(|(media_type, _)| media_type.ends_with(";base64"))
}

/// New texts for some of a document's strings.
pub(super) struct Changes<'a> {
    source: &'a str,
    new: Vec<(Range<usize>, Option<String>)>,
}

impl<'a> Changes<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { source, new: Vec::new() }
    }

    pub fn set(&mut self, literal: &str, text: String) {
        self.new.push((self.span(literal), Some(text)));
    }

    /// The new document, if anything has changed. It then loses its `logprobs`.
    pub fn finish(mut self, logprobs: &[&str]) -> Option<String> {
        if self.new.is_empty() {
            return None;
        }
        for value in logprobs {
            self.new.push((self.span(value), None));
        }
        self.new.sort_by_key(|(span, _)| span.start);
        let (mut out, mut copied_to) = (Output::with_capacity(self.source.len()), 0);
        for (span, text) in self.new {
            out.raw(&self.source[copied_to..span.start]);
            match text {
                Some(text) => out.string(&text),
                None if self.source[span.start..].starts_with('[') => out.raw("[]"),
                None => out.raw("null"),
            };
            copied_to = span.end;
        }
        out.raw(&self.source[copied_to..]);
        Some(out.finish())
    }

    fn span(&self, value: &str) -> Range<usize> {
        document::span(self.source, value).expect("the value was cut from the source")
    }
}
