//! What readers and writers need to keep tool calls apart.

use std::collections::BTreeSet;

use crate::types::random_id;

pub(crate) fn new_call_id() -> String {
    format!("call_{}", random_id())
}

/// The ids of one reply's calls.
#[derive(Default)]
pub(crate) struct CallIds(BTreeSet<String>);

impl CallIds {
    /// The upstream's id, or a new one if that is empty or taken.
    pub fn unique(&mut self, given: &str) -> String {
        match !given.is_empty() && self.0.insert(given.into()) {
            true => given.into(),
            false => new_call_id(),
        }
    }
}

/// Follows a JSON object that comes in pieces, without going over any piece twice.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Nesting {
    has_begun: bool,
    depth: usize,
    in_string: bool,
    is_escaped: bool,
}

impl Nesting {
    pub fn follow(&mut self, piece: &str) {
        for byte in piece.bytes() {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' => self.is_escaped = self.in_string,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => {}
                b'{' | b'[' => (self.has_begun, self.depth) = (true, self.depth + 1),
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
    }

    pub fn is_complete(self) -> bool {
        self.has_begun && self.depth == 0
    }

    pub fn is_half_done(self) -> bool {
        self.depth > 0
    }
}

/// The arguments that stand for a custom tool's free-form input.
pub(crate) fn custom_arguments(input: &str) -> String {
    serde_json::json!({"input": input}).to_string()
}
