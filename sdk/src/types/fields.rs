//! The host's free-form maps.

use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, value::RawValue};

use crate::wire::{Decode, Lazy, Text};

/// A map of metadata or attributes. Values may be tokens, so `Debug` shows only the keys.
#[derive(Clone, Default)]
pub struct Fields<'a>(Lazy<'a, Entries<'a>>);

impl Fields<'_> {
    /// The value of `key`.
    pub fn get(&self, key: &str) -> Option<Value> {
        self.entry(key).map(Entry::value)
    }

    /// The value of `key`, if it is a string.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.entry(key)?.text.as_deref()
    }

    /// A copy of every key and value.
    pub fn to_map(&self) -> Map<String, Value> {
        self.0.get().0.iter().map(|entry| (entry.key.to_string(), entry.value())).collect()
    }

    fn entry(&self, key: &str) -> Option<&Entry<'_>> {
        self.0.get().0.iter().find(|entry| *entry.key == *key)
    }
}

impl<'de: 'a, 'a> Decode<'de> for Fields<'a> {
    fn decode<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Lazy::decode(deserializer).map(Self)
    }
}

impl fmt::Debug for Fields<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.get().0.iter().map(|entry| &entry.key)).finish()
    }
}

/// Borrowed, since a scheduler may read one attribute of each of a thousand candidates.
#[derive(Clone, Default)]
struct Entries<'a>(Vec<Entry<'a>>);

#[derive(Clone)]
struct Entry<'a> {
    key: Text<'a>,
    json: &'a str,
    text: Option<Text<'a>>,
}

impl Entry<'_> {
    /// A value that is nested too deeply to parse reads as `null`.
    fn value(&self) -> Value {
        serde_json::from_str(self.json).unwrap_or_default()
    }
}

impl<'de> Deserialize<'de> for Entries<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries(Vec::with_capacity(12)))
    }
}

impl<'de> Visitor<'de> for Entries<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, json)) = map.next_entry::<Text, &RawValue>()? {
            let json = json.get();
            let text = match json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
                Some(escaped) if escaped.contains('\\') => serde_json::from_str(json).ok(),
                plain => plain.map(|plain| Text(plain.into())),
            };
            self.0.push(Entry { key, json, text });
        }
        Ok(self)
    }
}
