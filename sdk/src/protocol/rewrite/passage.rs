//! A stretch of text that an author may change.

use std::{fmt, ops::Range};

use crate::error::{Error, Result};

/// Rewrites one passage.
pub(super) type Rewrite<'a> = &'a mut dyn FnMut(&mut Passage) -> Result<()>;

/// What a [`Passage`] is part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TextKind {
    /// A prompt, an answer, a tool's description or result, or any other text.
    Message,
    /// The model's reasoning. A provider that signs it refuses to get it back changed.
    Reasoning,
    /// One string in the arguments of a tool call.
    ToolArguments,
}

/// What is known of a text.
#[derive(Clone, Copy)]
pub(super) struct About {
    pub kind: TextKind,
    pub is_signed: bool,
}

impl From<TextKind> for About {
    fn from(kind: TextKind) -> Self {
        Self { kind, is_signed: false }
    }
}

/// Text to rewrite: a whole one, or in a stream what was held back and what has come since.
///
/// Positions are byte offsets into [`text`](Self::text), which replacing does not change. Where
/// the text has JSON in it, the escapes in its strings are decoded, and replacements are escaped.
pub struct Passage<'a> {
    text: &'a str,
    about: About,
    preceding: Option<char>,
    is_last: bool,
    held_from: usize,
    replacements: Replacements,
}

type Replacements = Vec<(Range<usize>, String)>;

impl<'a> Passage<'a> {
    /// The text.
    pub fn text(&self) -> &'a str {
        self.text
    }

    /// What the text is part of.
    pub fn kind(&self) -> TextKind {
        self.about.kind
    }

    /// Whether this is reasoning with a signature beside it, which a change may make invalid. In a
    /// stream the signature comes after the text, so this is then `false`.
    pub fn is_signed(&self) -> bool {
        self.about.is_signed && self.about.kind == TextKind::Reasoning
    }

    /// The character before the text as the model wrote it, or `None` at the start.
    pub fn preceding(&self) -> Option<char> {
        self.preceding
    }

    /// Whether nothing follows, so that nothing can be held back.
    pub fn is_last(&self) -> bool {
        self.is_last
    }

    /// Replaces a range. Ranges that overlap or split a character fail the rewrite.
    pub fn replace(&mut self, range: Range<usize>, with: impl Into<String>) {
        self.replacements.push((range, with.into()));
    }

    /// Holds back the text from `start`. It comes again with what follows it, or alone as the
    /// [last](Self::is_last) passage, where this does nothing. Replacements that reach into it are
    /// forgotten.
    pub fn hold_from(&mut self, start: usize) {
        if !self.is_last {
            self.held_from = self.held_from.min(start);
        }
    }

    pub(super) fn new(text: &'a str, about: About, preceding: Option<char>, is_last: bool) -> Self {
        Self { text, about, preceding, is_last, held_from: text.len(), replacements: Vec::new() }
    }

    /// Lets `rewrite` work. Gives how many bytes are not held back, and the changes to them in order.
    pub(super) fn run(mut self, rewrite: Rewrite) -> Result<(usize, Replacements)> {
        rewrite(&mut self)?;
        let Self { text, held_from, mut replacements, .. } = self;
        replacements.sort_by_key(|(range, _)| (range.start, range.end));
        let mut end = 0;
        for (range, _) in &replacements {
            if range.start < end || text.get(range.clone()).is_none() {
                return Err(Error::internal(format_args!(
                    "`Passage::replace` got {range:?}, which overlaps another range, splits a \
                     character or is out of bounds"
                )));
            }
            end = range.end;
        }
        let mut held_from = (0..=held_from).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
        let is_held = |range: &Range<usize>, from| from < text.len() && range.start >= from;
        while let Some((range, _)) =
            replacements.pop_if(|(range, _)| range.end > held_from || is_held(range, held_from))
        {
            held_from = held_from.min(range.start);
        }
        replacements.retain(|(range, with)| text[range.clone()] != *with);
        Ok((held_from, replacements))
    }
}

impl fmt::Debug for Passage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Passage")
            .field("bytes", &self.text.len())
            .field("kind", &self.kind())
            .field("is_last", &self.is_last)
            .finish_non_exhaustive()
    }
}
