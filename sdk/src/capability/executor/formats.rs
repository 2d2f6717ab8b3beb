//! The formats in the manifest, from those in the attribute.

use crate::types::Format;

const EVERY_CLIENT: [&str; 4] = ["chat-completions", "responses", "anthropic", "gemini"];

/// With none given, every client's own format, so that the host translates nothing.
pub(super) fn or_all(given: &'static [&'static str]) -> &'static [&'static str] {
    if given.is_empty() { &EVERY_CLIENT } else { given }
}

#[derive(Clone, Copy)]
pub(super) struct Outputs(&'static [&'static str]);

impl Outputs {
    pub fn new(given: &'static [&'static str]) -> Self {
        Self(or_all(given))
    }

    /// The host cannot translate from `responses`, but can from `codex`, which has the same events.
    pub fn hide_codex(self) -> bool {
        self.0.contains(&"responses") && !self.0.contains(&"codex") && !self.suit_every_client()
    }

    /// `codex` goes first, since a plugin's response translator makes the host believe that it can
    /// translate any format, and it takes the first.
    pub fn declared(self) -> Vec<&'static str> {
        let mut declared = self.0.to_vec();
        if self.hide_codex() {
            declared.insert(self.0.iter().take_while(|&&it| it != "responses").count(), "codex");
        }
        declared
    }

    /// Whom the host may translate for. A calling plugin's format is only a guess, and does not
    /// matter where the host has every client's to choose from.
    pub fn translated_for(self, client: Option<Format>) -> Option<Format> {
        client.filter(|client| !self.suit_every_client() || !EVERY_CLIENT.contains(&client.name()))
    }

    fn suit_every_client(self) -> bool {
        EVERY_CLIENT.iter().all(|format| self.0.contains(format))
    }
}
