//! Takes one text through the author's function, whole or piece by piece.

use std::ops::Range;

use super::passage::{About, Passage, Rewrite};
use super::quoting::{Decoded, Quoting};
use crate::error::Result;

/// The end of what is settled of a text.
pub(super) struct Cursor {
    pub about: About,
    preceding: Option<char>,
    quoting: Quoting,
}

/// The start of a text, which is no longer held back.
pub(super) struct Settled {
    pub length: usize,
    /// What takes its place, if it has changed.
    pub new: Option<String>,
}

impl Cursor {
    pub fn new(about: About) -> Self {
        Self { about, preceding: None, quoting: Quoting::default() }
    }

    /// Rewrites a text that is known in full, and gives the new one if it has changed.
    pub fn whole(about: About, text: &str, rewrite: Rewrite) -> Result<Option<String>> {
        let mut cursor = Self { quoting: Quoting::of_whole(text), ..Self::new(about) };
        Ok(cursor.advance(text, true, rewrite)?.new)
    }

    /// Rewrites `text`, which starts at the cursor, and moves past what is settled.
    pub fn advance(&mut self, text: &str, is_last: bool, rewrite: Rewrite) -> Result<Settled> {
        let mut decoded = self.quoting.decode(text, is_last);
        loop {
            if decoded.text.is_empty() {
                return Ok(Settled { length: 0, new: None });
            }
            let (held_from, replacements) =
                Passage::new(&decoded.text, self.about, self.preceding, is_last).run(rewrite)?;
            let settled = &text[..decoded.original_offset(held_from)];
            let (new, has_own_json) = self.replaced(settled, &decoded, replacements);
            // JSON that the author copied from the decoded text would lack its escapes.
            if has_own_json && decoded.has_escapes() {
                decoded = Decoded::as_written(&text[..decoded.original_offset(decoded.text.len())]);
                continue;
            }
            if !is_last {
                self.preceding = decoded.text[..held_from].chars().next_back().or(self.preceding);
                self.quoting.pass(settled);
            }
            return Ok(Settled { length: settled.len(), new });
        }
    }

    /// The new text, and whether a replacement brought the quotes of JSON strings with it.
    fn replaced(
        &self,
        text: &str,
        decoded: &Decoded,
        replacements: Vec<(Range<usize>, String)>,
    ) -> (Option<String>, bool) {
        if replacements.is_empty() {
            return (None, false);
        }
        let (mut new, mut copied_to) = (String::with_capacity(text.len()), 0);
        let (mut quoting, mut passed_to, mut has_own_json) = (self.quoting, 0, false);
        for (range, mut with) in replacements {
            let range = decoded.original_offset(range.start)..decoded.original_offset(range.end);
            let (kept, old) = (&text[copied_to..range.start], &text[range.clone()]);
            let was_number = is_number(old) && !is_number(&with);
            // Most replacements are written the same anywhere.
            if was_number || with.contains(|letter| matches!(letter, ..' ' | '"' | '\\')) {
                quoting.pass(&text[std::mem::replace(&mut passed_to, range.end)..range.start]);
                let at_start = quoting;
                if quoting.pass(old) && with.contains('"') {
                    has_own_json = true;
                } else if was_number && at_start.is_between_strings() {
                    with = at_start.escape(serde_json::Value::from(with).to_string());
                } else {
                    with = at_start.escape(with);
                }
            }
            new.extend([kept, &with]);
            copied_to = range.end;
        }
        (Some(new + &text[copied_to..]), has_own_json)
    }
}

fn is_number(text: &str) -> bool {
    text.ends_with(|last: char| last.is_ascii_digit()) && text.parse::<serde_json::Number>().is_ok()
}
