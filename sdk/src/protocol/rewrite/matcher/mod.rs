//! Finds words and patterns, and the beginnings of those that the next event may complete.

mod search;

use std::{borrow::Cow, fmt};

use regex_automata::MatchKind;
use regex_automata::hybrid::{BuildError, dfa, dfa::DFA, regex::Regex};

use super::Passage;
use crate::error::{Error, Result};
use search::{Patterns, Search, Words};

/// A search that gives the same result however a text is split, since it holds back what could
/// still become a match. Build it once, with the settings. Needs the `matcher` feature.
///
/// Of several matches the first wins, and then the longest.
///
/// ```
/// use cliproxy_sdk::{Body, Format, Texts, protocol::Matcher};
///
/// let matcher = Matcher::patterns([r"\bsk-\w+", &Matcher::escape("p@ss.word")])?;
/// let body = Body::from(r#"{"input":"sk-123 or p@ss.word"}"#);
/// let edit = Texts::of_request(&Format::Responses, &body)?.rewrite(|passage| {
///     matcher.replace(passage, |index, _| ["KEY", "PASSWORD"][index]);
///     Ok(())
/// })?;
/// assert_eq!(edit.apply(&body)?, r#"{"input":"KEY or PASSWORD"}"#);
/// # Ok::<(), cliproxy_sdk::Error>(())
/// ```
pub struct Matcher(Box<dyn Search>);

impl Matcher {
    /// Whole words or phrases, in any case: `cat` is in `Cat_food`, but not in `cats`. In a script
    /// without spaces, such as Chinese, a word matches anywhere.
    pub fn words(words: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let patterns = words.into_iter().map(|word| format!("(?i){}", Self::escape(word.as_ref())));
        let patterns = Vec::from_iter(patterns);
        checked_lengths(&patterns, "word")?;
        let config = config().match_kind(MatchKind::All);
        let dfa = DFA::builder().configure(config).build_many(&patterns).map_err(unbuildable)?;
        Ok(Self(Box::new(Words::new(dfa))))
    }

    /// Regular expressions, in the [syntax](https://docs.rs/regex/latest/regex/#syntax) of the regex
    /// crate. For `\b`, only ASCII has words. An error gives a pattern's number, and never quotes it.
    pub fn patterns(patterns: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let patterns = Vec::from_iter(patterns.into_iter().map(|it| ascii_boundaries(it.as_ref())));
        let longest = checked_lengths(&patterns, "pattern")?;
        let config = config().starts_for_each_pattern(true);
        let regex = Regex::builder().dfa(config).build_many(&patterns).map_err(unbuildable)?;
        Ok(Self(Box::new(Patterns::new(regex, longest))))
    }

    /// The pattern that matches exactly `text`.
    pub fn escape(text: &str) -> String {
        regex_syntax::escape(text)
    }

    /// Replaces each match with what `with` gives for the index of its word or pattern and its
    /// text, and holds back an end that is not decided.
    pub fn replace<'a, R: Into<String>>(
        &self,
        passage: &mut Passage<'a>,
        mut with: impl FnMut(usize, &'a str) -> R,
    ) {
        let (text, is_last) = (passage.text(), passage.is_last());
        let before = passage.preceding();
        let haystack = before.map_or(Cow::from(text), |before| format!("{before}{text}").into());
        let offset = haystack.len() - text.len();
        let undecided = self.0.search(&haystack, offset, is_last, &mut |pattern, range| {
            let range = range.start - offset..range.end - offset;
            passage.replace(range.clone(), with(pattern.as_usize(), &text[range]));
        });
        passage.hold_from(undecided - offset);
    }
}

impl fmt::Debug for Matcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Matcher").finish_non_exhaustive()
    }
}

fn config() -> dfa::Config {
    DFA::config().cache_capacity(16 << 20).skip_cache_capacity_check(true)
}

/// Checks each pattern, and gives its greatest length if it has one and looks at nothing after it.
fn checked_lengths(patterns: &[String], what: &str) -> Result<Vec<Option<usize>>> {
    let length = |(index, pattern): (usize, &String)| {
        let bad = |cause: &dyn fmt::Display| {
            Error::internal(format_args!("{what} {} {cause}", index + 1))
        };
        let hir = regex_syntax::parse(pattern).map_err(|error| match error {
            regex_syntax::Error::Parse(error) => bad(&format_args!("is invalid: {}", error.kind())),
            regex_syntax::Error::Translate(error) => {
                bad(&format_args!("is invalid: {}", error.kind()))
            }
            _ => bad(&"is invalid"),
        })?;
        let properties = hir.properties();
        if properties.minimum_len() == Some(0) {
            return Err(bad(&"matches the empty text"));
        }
        Ok(properties.maximum_len().filter(|_| properties.look_set_suffix_any().is_empty()))
    };
    patterns.iter().enumerate().map(length).collect()
}

fn unbuildable(error: BuildError) -> Error {
    Error::internal(format_args!("the search cannot be built: {error}"))
}

/// An automaton cannot have Unicode's word boundaries. These also find a key in Chinese text.
fn ascii_boundaries(pattern: &str) -> String {
    let pieces = pattern.split(r"\\");
    let ascii = pieces.map(|it| it.replace(r"\b", r"(?-u:\b)").replace(r"\B", r"(?-u:\B)"));
    Vec::from_iter(ascii).join(r"\\")
}
