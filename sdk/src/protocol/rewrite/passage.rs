//! A stretch of text that an author may change.

use std::{fmt, ops::Range};

use crate::error::{Error, Result};

/// Rewrites one passage.
pub(super) type Rewrite<'a> = &'a mut dyn FnMut(&mut Passage) -> Result<()>;

/// What a [`Passage`] is part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TextKind {
    /// A prompt, an answer, a tool's description or a tool's result.
    Message,
    /// The model's reasoning. A provider that signs it refuses to get it back changed.
    Reasoning,
    /// One string in the arguments of a tool call.
    ToolArguments,
}

/// Text to rewrite: a whole one, or in a stream what was held back and what has come since.
///
/// Positions are byte offsets into [`text`](Self::text), which replacing does not change.
pub struct Passage<'a> {
    text: &'a str,
    kind: TextKind,
    preceding: Option<char>,
    is_last: bool,
    held_from: usize,
    replacements: Vec<(Range<usize>, String)>,
}

impl<'a> Passage<'a> {
    /// The text.
    pub fn text(&self) -> &'a str {
        self.text
    }

    /// What the text is part of.
    pub fn kind(&self) -> TextKind {
        self.kind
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

    /// Lets `rewrite` work on `text`, and checks what it asked for.
    pub(super) fn rewritten(
        text: &'a str,
        kind: TextKind,
        preceding: Option<char>,
        is_last: bool,
        rewrite: Rewrite,
    ) -> Result<Self> {
        let mut passage = Self {
            text,
            kind,
            preceding,
            is_last,
            held_from: text.len(),
            replacements: Vec::new(),
        };
        rewrite(&mut passage)?;
        passage.replacements.sort_by_key(|(range, _)| (range.start, range.end));
        let mut end = 0;
        for (range, _) in &passage.replacements {
            if range.start < end || text.get(range.clone()).is_none() {
                return Err(Error::internal(format_args!(
                    "`Passage::replace` got {range:?}, which overlaps another range, splits a \
                     character or is out of bounds"
                )));
            }
            end = range.end;
        }
        passage.held_from =
            (0..=passage.held_from).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
        while let Some((range, _)) =
            passage.replacements.pop_if(|(range, _)| range.end > passage.held_from)
        {
            passage.held_from = passage.held_from.min(range.start);
        }
        Ok(passage)
    }

    /// How many bytes are not held back.
    pub(super) fn settled(&self) -> usize {
        self.held_from
    }

    /// The new text for `range`, or `None` if it stays. A replacement goes where it starts.
    pub(super) fn render(&self, range: Range<usize>) -> Option<String> {
        let first = self.replacements.partition_point(|(other, _)| other.start < range.start);
        let covered = first.checked_sub(1).map_or(0, |before| self.replacements[before].0.end);
        let is_end = range.end == self.text.len();
        let inside = self.replacements[first..].iter();
        let mut inside =
            inside.take_while(|(other, _)| other.start < range.end || is_end).peekable();
        if covered <= range.start && inside.peek().is_none() {
            return None;
        }
        let (mut new, mut copied_to) = (String::new(), covered.max(range.start));
        for (replaced, with) in inside {
            new.extend([&self.text[copied_to..replaced.start], with]);
            copied_to = replaced.end;
        }
        new.push_str(&self.text[copied_to.min(range.end)..range.end]);
        (new != self.text[range]).then_some(new)
    }
}

impl fmt::Debug for Passage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Passage")
            .field("bytes", &self.text.len())
            .field("kind", &self.kind)
            .field("is_last", &self.is_last)
            .finish_non_exhaustive()
    }
}
