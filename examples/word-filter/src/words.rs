//! Finds the words, and the beginnings of words that the next event may complete.

use std::collections::BTreeMap;

use cliproxy_sdk::{Passage, prelude::*};
use serde::Deserialize;

/// A trie of the words, without their case.
#[derive(Default, Deserialize, Config)]
#[serde(try_from = "BTreeMap<String, String>")]
pub struct Words {
    replacement: Option<String>,
    next: BTreeMap<char, Words>,
}

impl TryFrom<BTreeMap<String, String>> for Words {
    type Error = &'static str;

    fn try_from(words: BTreeMap<String, String>) -> Result<Self, Self::Error> {
        let mut root = Self::default();
        for (word, replacement) in words {
            let letters = word.trim().chars().map(without_case);
            if !(1..=256).contains(&letters.clone().count()) {
                return Err("each word must have 1 to 256 characters");
            }
            let end = letters.fold(&mut root, |node, letter| node.next.entry(letter).or_default());
            if end.replacement.replace(replacement).is_some() {
                return Err("two words differ only in case");
            }
        }
        Ok(root)
    }
}

enum Match<'a> {
    None,
    /// The text ends where a word could go on.
    Undecided,
    Word {
        length: usize,
        replacement: &'a str,
    },
}

impl Words {
    pub fn replace_in(&self, passage: &mut Passage) {
        let (text, mut previous, mut free_from) = (passage.text(), passage.preceding(), 0);
        for (start, letter) in text.char_indices() {
            let is_mid_word = previous.replace(letter).is_some_and(|before| joins(before, letter));
            if is_mid_word || start < free_from {
                continue;
            }
            match self.longest_at(&text[start..], passage.is_last()) {
                Match::None => {}
                Match::Undecided => return passage.hold_from(start),
                Match::Word { length, replacement } => {
                    free_from = start + length;
                    passage.replace(start..free_from, replacement);
                }
            }
        }
    }

    fn longest_at(&self, text: &str, is_last: bool) -> Match<'_> {
        let (mut node, mut longest) = (self, Match::None);
        let mut letters = text.chars();
        while let Some(letter) = letters.next() {
            let Some(next) = node.next.get(&without_case(letter)) else { return longest };
            node = next;
            let rest = letters.as_str();
            if let Some(replacement) = &node.replacement
                && !rest.starts_with(|after| joins(letter, after))
            {
                longest = Match::Word { length: text.len() - rest.len(), replacement };
            }
        }
        if is_last { longest } else { Match::Undecided }
    }
}

/// Whether two neighbours belong to one word. Chinese, Japanese, Korean and the scripts of South-East
/// Asia mark no word ends, so a word may start or end anywhere in them.
fn joins(left: char, right: char) -> bool {
    let is_unspaced =
        |c| matches!(c, '\u{0E00}'..='\u{109F}' | '\u{1780}'..='\u{17FF}' | '\u{2E80}'..);
    [left, right].into_iter().all(|c| c.is_alphanumeric() && !is_unspaced(c))
}

/// By way of the capital, so that `ς` and `σ` are one letter.
fn without_case(letter: char) -> char {
    if letter.is_ascii() {
        return letter.to_ascii_lowercase();
    }
    let capital = Some(letter.to_uppercase()).filter(|capital| capital.len() == 1);
    let capital = capital.and_then(|mut capital| capital.next()).unwrap_or(letter);
    capital.to_lowercase().next().unwrap_or(capital)
}
