//! The two searches. Each steps a lazy DFA by hand to learn whether the text ran out in a match.

use std::ops::Range;

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::hybrid::regex::{self, Regex};
use regex_automata::util::{pool::Pool, start};
use regex_automata::{Anchored, Input, PatternID};

pub(super) type OnMatch<'a> = &'a mut dyn FnMut(PatternID, Range<usize>);

pub(super) trait Search: Send + Sync {
    /// Reports the matches in `text[from..]`, and gives where its undecided end begins.
    fn search(&self, text: &str, from: usize, is_last: bool, on_match: OnMatch) -> usize;
}

/// With no limit on clearing the cache and no bytes to quit at, a search cannot fail.
const CANNOT_FAIL: &str = "the search is set up never to give up";

pub(super) struct Words {
    dfa: DFA,
    caches: Pool<Option<Cache>>,
}

impl Words {
    /// `dfa` must report all matches, since a longer word can turn out not to be whole.
    pub fn new(dfa: DFA) -> Self {
        Self { dfa, caches: Pool::new(|| None) }
    }
}

impl Search for Words {
    fn search(&self, text: &str, mut from: usize, is_last: bool, on_match: OnMatch) -> usize {
        let mut cache = self.caches.get();
        let cache = cache.get_or_insert_with(|| self.dfa.create_cache());
        if !is_boundary(text, from) {
            from = next_boundary(text, from);
        }
        while from < text.len() {
            let mut longest = None;
            let alive = run(&self.dfa, cache, Anchored::Yes, text, from, |pattern, end| {
                if is_boundary(text, end) {
                    longest = Some((pattern, end));
                }
            });
            from = match longest {
                _ if alive && !is_last => return from,
                Some((pattern, end)) => {
                    on_match(pattern, from..end);
                    end
                }
                None => next_boundary(text, from),
            };
        }
        text.len()
    }
}

fn next_boundary(text: &str, from: usize) -> usize {
    let mut letters = text[from..].char_indices();
    let is_in_word = letters.next().is_some_and(|(_, first)| is_spaced_letter(first));
    let next = letters.find(|(_, letter)| !is_in_word || !is_spaced_letter(*letter));
    next.map_or(text.len(), |(offset, _)| from + offset)
}

fn is_boundary(text: &str, at: usize) -> bool {
    !(text[..at].ends_with(is_spaced_letter) && text[at..].starts_with(is_spaced_letter))
}

/// Chinese, Japanese, Korean and the scripts of South-East Asia mark no word ends.
fn is_spaced_letter(letter: char) -> bool {
    letter.is_alphanumeric()
        && !matches!(letter, '\u{0E00}'..='\u{109F}' | '\u{1780}'..='\u{17FF}' | '\u{2E80}'..)
}

pub(super) struct Patterns {
    regex: Regex,
    /// For each pattern, the length after which nothing can change its match.
    longest: Vec<Option<usize>>,
    caches: Pool<Option<regex::Cache>>,
}

impl Search for Patterns {
    fn search(&self, text: &str, mut from: usize, is_last: bool, on_match: OnMatch) -> usize {
        let mut cache = self.caches.get();
        let cache = cache.get_or_insert_with(|| self.regex.create_cache());
        loop {
            let found = self.regex.try_search(cache, &Input::new(text).range(from..));
            let start = found.expect(CANNOT_FAIL).map_or(text.len(), |found| found.start());
            // What is undecided at an earlier place would win over this match.
            let mut earlier = (from..start).filter(|&at| text.is_char_boundary(at));
            if !is_last && let Some(at) = earlier.find(|&at| self.at(cache, text, at).1) {
                return at;
            }
            match (start < text.len()).then(|| self.at(cache, text, start)) {
                Some((_, true)) if !is_last => return start,
                Some((Some((end, pattern)), _)) => {
                    on_match(pattern, start..end);
                    from = end;
                }
                _ => return text.len(),
            }
        }
    }
}

impl Patterns {
    /// `regex` must have a start for each pattern.
    pub fn new(regex: Regex, longest: Vec<Option<usize>>) -> Self {
        Self { regex, longest, caches: Pool::new(|| None) }
    }

    /// The longest match that begins at `start`, and whether more text could change that.
    fn at(
        &self,
        cache: &mut regex::Cache,
        text: &str,
        start: usize,
    ) -> (Option<(usize, PatternID)>, bool) {
        let (dfa, cache) = (self.regex.forward(), cache.as_parts_mut().0);
        let (mut best, mut is_undecided) = (None, false);
        for (pattern, longest) in dfa.get_nfa().patterns().zip(&self.longest) {
            let alive = run(dfa, cache, Anchored::Pattern(pattern), text, start, |pattern, end| {
                if best.is_none_or(|(other, _)| end > other) {
                    best = Some((end, pattern));
                }
            });
            is_undecided |= alive && *longest != Some(text.len() - start);
        }
        (best, is_undecided)
    }
}

/// Reports each end of a match that begins at `start`, and says whether the text ran out first.
fn run(
    dfa: &DFA,
    cache: &mut Cache,
    anchored: Anchored,
    text: &str,
    start: usize,
    mut on_match: impl FnMut(PatternID, usize),
) -> bool {
    let before = text.as_bytes()[..start].last().copied();
    let config = start::Config::new().anchored(anchored).look_behind(before);
    let mut state = dfa.start_state(cache, &config).expect(CANNOT_FAIL);
    let mut report = |cache: &Cache, state: LazyStateID, end| {
        if state.is_match() {
            on_match(dfa.match_pattern(cache, state, 0), end);
        }
    };
    // A match shows one byte late.
    for (end, &byte) in (start..).zip(&text.as_bytes()[start..]) {
        state = dfa.next_state(cache, state, byte).expect(CANNOT_FAIL);
        if state.is_dead() {
            return false;
        }
        report(cache, state, end);
    }
    let (late, clears) = (state, cache.clear_count());
    let at_end = dfa.next_eoi_state(cache, state).expect(CANNOT_FAIL);
    report(cache, at_end, text.len());
    // So a state that only shows a match is not dead, though it leads nowhere.
    let mut bytes = dfa.byte_classes().representatives(..).filter_map(|unit| unit.as_u8());
    !late.is_match()
        || !at_end.is_dead()
        || bytes.any(|byte| {
            // Clearing the cache renumbers the states.
            cache.clear_count() != clears
                || !dfa.next_state(cache, late, byte).expect(CANNOT_FAIL).is_dead()
        })
}
