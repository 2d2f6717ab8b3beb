//! JSON written in fragments, since `serde_json` can copy a piece only after scanning it again.

use serde::Serialize;

use super::Escaped;

#[derive(Default)]
pub(crate) struct Output(String);

impl Output {
    pub fn with_capacity(bytes: usize) -> Self {
        Self(String::with_capacity(bytes))
    }

    pub fn finish(self) -> String {
        self.0
    }

    pub fn raw(&mut self, fragment: &str) -> &mut Self {
        self.0.push_str(fragment);
        self
    }

    /// Begins an element or a member, after a comma unless it is the first.
    pub fn item(&mut self, fragment: &str) -> &mut Self {
        if !matches!(self.0.as_bytes().last(), None | Some(b'{' | b'[' | b':')) {
            self.0.push(',');
        }
        self.raw(fragment)
    }

    pub fn key(&mut self, key: &'static str) -> &mut Self {
        self.item("\"").raw(key).raw("\":")
    }

    /// A small member, left out if it is `None`.
    pub fn field(&mut self, key: &'static str, value: Option<impl Serialize>) -> &mut Self {
        let Some(value) = value else { return self };
        self.key(key).raw(&serde_json::to_string(&value).expect("plain values serialize"))
    }

    /// Adds members to the object that has just been closed.
    pub fn reopen(&mut self) -> &mut Self {
        self.0.pop();
        self
    }

    pub fn escaped(&mut self, text: &Escaped) -> &mut Self {
        self.raw(text.json())
    }

    pub fn string(&mut self, text: &str) -> &mut Self {
        self.raw("\"").inside_string(text).raw("\"")
    }

    pub fn inside_string(&mut self, text: &str) -> &mut Self {
        // With no early exit this is vectorised, which matters for base64.
        let is_special = |byte| (byte < b' ') | (byte == b'"') | (byte == b'\\');
        if !text.bytes().fold(false, |found, byte| found | is_special(byte)) {
            return self.raw(text);
        }
        let json = serde_json::to_string(text).expect("strings serialize");
        self.raw(&json[1..json.len() - 1])
    }

    /// One string made of several.
    pub fn joined<'p>(
        &mut self,
        pieces: impl IntoIterator<Item = &'p Escaped<'p>>,
        separator: &str,
    ) -> &mut Self {
        self.raw("\"");
        for (index, piece) in pieces.into_iter().enumerate() {
            if index > 0 {
                self.inside_string(separator);
            }
            self.raw(piece.inside());
        }
        self.raw("\"")
    }
}
