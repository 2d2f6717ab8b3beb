//! Collects the texts of a JSON document in one pass.

use std::{borrow::Cow, fmt, fmt::Write};

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::{TextKind, places::Place};
use crate::wire::Text;

/// A text, and its [path](crate::Edit#paths).
pub(super) struct Found<'a> {
    pub path: String,
    pub text: Cow<'a, str>,
    pub kind: TextKind,
    /// Whether the text is itself JSON.
    pub is_encoded: bool,
}

pub(super) fn find<'a>(place: &'static Place, json: &'a str) -> serde_json::Result<Vec<Found<'a>>> {
    let mut found = Vec::new();
    let mut parser = serde_json::Deserializer::from_str(json);
    Walk { place, path: &mut String::new(), found: &mut found }.deserialize(&mut parser)?;
    parser.end().map(|()| found)
}

struct Walk<'w, 'a> {
    place: &'static Place,
    /// Each step so far, with a dot before it.
    path: &'w mut String,
    found: &'w mut Vec<Found<'a>>,
}

impl<'a> Walk<'_, 'a> {
    fn string(self, text: impl FnOnce() -> Cow<'a, str>) {
        let (kind, is_encoded) = match *self.place {
            Place::Text(kind, _) | Place::All(kind) => (kind, false),
            Place::EncodedArguments => (TextKind::ToolArguments, true),
            Place::Inside(_) => return,
        };
        if let Some(path) = self.path.strip_prefix('.') {
            self.found.push(Found { path: path.into(), text: text(), kind, is_encoded });
        }
    }

    fn place_of(&self, key: &str) -> Option<&'static Place> {
        match self.place {
            Place::Text(_, keys) | Place::Inside(keys) => {
                keys.iter().find(|(known, _)| *known == key).map(|(_, place)| *place)
            }
            Place::All(_) => Some(self.place),
            Place::EncodedArguments => Some(&super::places::ARGUMENTS),
        }
    }
}

impl<'a> DeserializeSeed<'a> for Walk<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for Walk<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<(), E> {
        self.string(|| text.into());
        Ok(())
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        self.string(|| text.to_owned().into());
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<(), A::Error> {
        let start = self.path.len();
        for index in 0.. {
            let _ = write!(self.path, ".{index}");
            let item =
                items.next_element_seed(Walk { path: self.path, found: self.found, ..self })?;
            self.path.truncate(start);
            if item.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
        let start = self.path.len();
        while let Some(key) = map.next_key::<Text>()? {
            let Some(place) = self.place_of(&key) else {
                map.next_value::<IgnoredAny>()?;
                continue;
            };
            self.path.push('.');
            for character in key.chars() {
                self.path.extend(matches!(character, '.' | '\\').then_some('\\'));
                self.path.push(character);
            }
            map.next_value_seed(Walk { place, path: self.path, found: self.found })?;
            self.path.truncate(start);
        }
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }
}
