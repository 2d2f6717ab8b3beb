//! Executors, as the official clients see them.

mod bursts;
mod examples;
mod narrow_input;
mod pairs;
mod relay;

use serde_json::{Value, json};

/// What Google's client raises on the host's error event.
const UNPARSED_ERROR: &str = "Raw response: event: error";

/// Collects what differs from the expected, so that one run shows every broken pair.
#[derive(Default)]
pub struct Checks(Vec<String>);

impl Checks {
    /// Each key of `expected` has that value in `got`.
    pub fn has(&mut self, what: impl std::fmt::Debug, got: &Value, expected: Value) {
        if expected.as_object().unwrap().iter().any(|(key, value)| got[key] != *value) {
            self.0.push(format!("{what:?}\n  expected {expected}\n  got      {got}"));
        }
    }

    /// The client raised an error whose text has `part`.
    pub fn raised(&mut self, what: impl std::fmt::Debug, got: &Value, part: &str) {
        if !got["error"].as_str().is_some_and(|error| error.contains(part)) {
            self.has(what, got, json!({"error": format!("…{part}…")}));
        }
    }
}

impl Drop for Checks {
    fn drop(&mut self) {
        assert!(self.0.is_empty() || std::thread::panicking(), "\n{}", self.0.join("\n"));
    }
}
