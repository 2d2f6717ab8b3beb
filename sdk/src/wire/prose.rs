//! Strings that a client wrote.

use std::{borrow::Cow, fmt};

use serde::{Deserializer, de::Visitor};

use super::Text;

/// A string that may hold half of a surrogate pair, as when a JavaScript client cuts an emoji in two.
/// Go reads that as a replacement character, and `serde_json` does only when asked for bytes.
#[derive(Clone, Copy)]
pub(crate) struct Prose;

impl Prose {
    /// For `deserialize_with`. `null` reads as empty.
    pub fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Text<'de>, D::Error> {
        deserializer.deserialize_option(Self)
    }
}

impl<'de> Visitor<'de> for Prose {
    type Value = Text<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_none<E>(self) -> Result<Self::Value, E> {
        Ok(Text::default())
    }

    fn visit_some<D: Deserializer<'de>>(self, string: D) -> Result<Self::Value, D::Error> {
        string.deserialize_bytes(self)
    }

    fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
        Ok(Text(lossy(bytes)))
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        Ok(Text(lossy(bytes).into_owned().into()))
    }
}

/// `from_utf8_lossy` alone checks valid text several times more slowly.
fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}
