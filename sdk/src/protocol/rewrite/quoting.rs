//! Follows JSON that is written inside a text, such as a tool's result, to decode its strings.
//!
//! No parser would do: the JSON can follow other text, be cut short, and arrive in pieces.

use std::{borrow::Cow, str::Chars};

use serde::de::IgnoredAny;

use crate::protocol::json::Output;

/// JSON in a string of JSON in a string, and so on.
const MAX_DEPTH: usize = 4;

/// Where a text has got to.
#[derive(Clone, Copy, Default)]
pub(super) struct Quoting {
    /// How many JSON strings it is inside.
    depth: usize,
    levels: [Level; MAX_DEPTH + 1],
}

/// The text itself, or the inside of one of those strings.
#[derive(Clone, Copy, Default)]
struct Level {
    /// Open brackets, after which all has looked like JSON. There a quote begins a string.
    brackets: u32,
    has_string: bool,
    key: Key,
}

/// How much of `"key": ` has just been read. It tells JSON whose brackets were cut off or are followed
/// by something else, as in a search's results or a file with line numbers.
#[derive(Clone, Copy, Default, PartialEq)]
enum Key {
    #[default]
    None,
    Opened,
    Named,
    Closed,
    /// A quote begins a string.
    Complete,
}

impl Key {
    fn then(self, letter: char) -> Self {
        let is_name = letter.is_alphanumeric() || "_-.$".contains(letter);
        match (self, letter) {
            (Self::Named, '"') => Self::Closed,
            (_, '"') => Self::Opened,
            (Self::Opened | Self::Named, _) if is_name => Self::Named,
            (Self::Closed, ':') | (Self::Complete, ' ') => Self::Complete,
            _ => Self::None,
        }
    }
}

enum Stop {
    /// This character ends a string, and leaves the text at this depth.
    Leaves(char, usize),
    /// The text ends in an escape.
    Incomplete,
}

/// A text with the escapes in its JSON strings decoded.
pub(super) struct Decoded<'a> {
    pub text: Cow<'a, str>,
    /// The offset after each escape, here and in the original.
    escapes: Vec<(usize, usize)>,
}

impl<'a> Decoded<'a> {
    pub fn as_written(text: &'a str) -> Self {
        Self { text: text.into(), escapes: Vec::new() }
    }

    pub fn has_escapes(&self) -> bool {
        !self.escapes.is_empty()
    }

    pub fn original_offset(&self, offset: usize) -> usize {
        let before = &self.escapes[..self.escapes.partition_point(|(end, _)| *end <= offset)];
        before.last().map_or(offset, |(end, original)| original + offset - end)
    }
}

impl Quoting {
    /// The start of a text that is known in full, and so may be seen to be one JSON string.
    pub fn of_whole(text: &str) -> Self {
        let mut quoting = Self::default();
        if text.starts_with('"') && serde_json::from_str::<IgnoredAny>(text).is_ok() {
            quoting.levels[0].key = Key::Complete;
        }
        quoting
    }

    /// Leaves out an escape that the end of `text` cuts, unless nothing follows.
    pub fn decode(mut self, text: &str, is_last: bool) -> Decoded<'_> {
        if !text.contains('\\') {
            return Decoded::as_written(text);
        }
        let (mut decoded, mut escapes, mut copied_to) = (String::new(), Vec::new(), 0);
        let (end, _) = self.follow(text, is_last, |start, end, letter| {
            decoded.push_str(&text[std::mem::replace(&mut copied_to, end)..start]);
            decoded.push(letter);
            escapes.push((decoded.len(), end));
        });
        if escapes.is_empty() {
            return Decoded::as_written(&text[..end]);
        }
        Decoded { text: (decoded + &text[copied_to..end]).into(), escapes }
    }

    /// Moves past `text`, and says whether a string began or ended in it.
    pub fn pass(&mut self, text: &str) -> bool {
        self.follow(text, true, |_, _, _| ()).1
    }

    /// Whether this is in JSON, outside its strings.
    pub fn is_between_strings(&self) -> bool {
        self.levels[self.depth].has_string
    }

    /// `text` as it must be written here.
    pub fn escape(&self, text: String) -> String {
        (0..self.depth).fold(text, |text, _| {
            let mut out = Output::default();
            out.inside_string(&text);
            out.finish()
        })
    }

    /// Gives how much was read, and whether a string began or ended.
    fn follow(
        &mut self,
        text: &str,
        is_last: bool,
        mut on_escape: impl FnMut(usize, usize, char),
    ) -> (usize, bool) {
        let (mut start, mut has_crossed) = (0, false);
        loop {
            if let Level { brackets: 0, key: Key::None, .. } = self.levels[self.depth] {
                let rest = &text.as_bytes()[start..];
                let next = match self.depth {
                    0 => memchr::memchr3(b'{', b'[', b'"', rest),
                    _ => rest.iter().position(|byte| b"{[\"\\\n".contains(byte)),
                };
                start += next.unwrap_or(rest.len());
            }
            let (mut rest, depth) = (text[start..].chars(), self.depth);
            let letter = match read(&mut rest, depth, is_last) {
                Ok(letter) => {
                    self.take(letter);
                    letter
                }
                Err(Stop::Leaves(letter, depth)) => {
                    self.depth = depth;
                    if letter != '"' {
                        self.levels[depth] = Level::default();
                    }
                    letter
                }
                Err(Stop::Incomplete) => return (start, has_crossed),
            };
            has_crossed |= self.depth != depth;
            let end = text.len() - rest.as_str().len();
            if end - start != letter.len_utf8() {
                on_escape(start, end, letter);
            }
            start = end;
        }
    }

    fn take(&mut self, letter: char) {
        let level = &mut self.levels[self.depth];
        let expects_string = level.brackets > 0 || level.key == Key::Complete;
        let key = level.key.then(letter);
        match letter {
            '{' | '[' => level.brackets = level.brackets.saturating_add(1),
            '}' | ']' if level.brackets > 1 => level.brackets -= 1,
            '"' if expects_string && self.depth < MAX_DEPTH => {
                (level.has_string, level.key) = (level.brackets > 0, Key::None);
                self.depth += 1;
                return self.levels[self.depth] = Level::default();
            }
            ' ' | '\n' | '\r' | '\t' | ',' | ':' | '0'..='9' | '.' | '+' | '-' | 'E' => {}
            _ if "true false null".contains(letter) => {}
            _ => *level = Level::default(),
        }
        level.key = key;
    }
}

/// The next character, for a reader that is inside `depth` strings.
fn read(rest: &mut Chars, depth: usize, is_last: bool) -> Result<char, Stop> {
    let Some(outer) = depth.checked_sub(1) else { return rest.next().ok_or(Stop::Incomplete) };
    match read(rest, outer, is_last)? {
        // A string has no line break, so that was not JSON or was cut short.
        letter @ ('"' | '\n') => Err(Stop::Leaves(letter, outer)),
        '\\' => {
            let mut ahead = rest.clone();
            match unescape(&mut || read(&mut ahead, outer, is_last)) {
                Ok(Some(letter)) => {
                    *rest = ahead;
                    Ok(letter)
                }
                Err(Stop::Incomplete) if !is_last => Err(Stop::Incomplete),
                _ => Ok('\\'),
            }
        }
        letter => Ok(letter),
    }
}

type Next<'a> = &'a mut dyn FnMut() -> Result<char, Stop>;

/// Reads what follows a backslash. `None` means that it is no escape.
fn unescape(next: Next) -> Result<Option<char>, Stop> {
    Ok(Some(match next()? {
        letter @ ('"' | '\\' | '/') => letter,
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'b' => '\u{8}',
        'f' => '\u{c}',
        'u' => {
            let Some(first) = code_unit(next)? else { return Ok(None) };
            let is_pair = (0xD800..0xDC00).contains(&first) && next()? == '\\' && next()? == 'u';
            let second = if is_pair { code_unit(next)? } else { None };
            return Ok(char::decode_utf16([first].into_iter().chain(second))
                .next()
                .and_then(Result::ok));
        }
        _ => return Ok(None),
    }))
}

fn code_unit(next: Next) -> Result<Option<u16>, Stop> {
    let mut unit = 0;
    for _ in 0..4 {
        let Some(digit) = next()?.to_digit(16) else { return Ok(None) };
        unit = unit << 4 | digit as u16;
    }
    Ok(Some(unit))
}
