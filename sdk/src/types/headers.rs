//! Headers and query strings. Not `http::HeaderMap`, which refuses values that Go passes on.

use std::{collections::BTreeMap, fmt};

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::wire::{Lazy, List, Text};

/// HTTP headers. Names match in any case. Values may be keys, so `Debug` shows only the names.
#[derive(Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Headers<'a>(#[serde(borrow)] Lazy<'a, Pairs<'a>>);

impl Headers<'_> {
    /// The first value of `name`.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// Every name and value. A name with several values comes several times.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.get().iter()
    }

    /// The token of an `Authorization: Bearer` header.
    pub fn bearer(&self) -> Option<&str> {
        let (scheme, token) = self.get("authorization")?.trim().split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
    }

    /// Whether there are no headers.
    pub fn is_empty(&self) -> bool {
        self.0.get().0.is_empty()
    }

    /// Adds a value. Control characters become spaces, so that text cannot start another header.
    pub(crate) fn append(&mut self, name: &str, value: &str) {
        let value = value.replace(|character: char| character.is_ascii_control(), " ");
        self.0.get_mut().0.push((Text(name.to_owned().into()), Text(value.into())));
    }

    pub(crate) fn remove(&mut self, name: &str) {
        self.0.get_mut().0.retain(|(key, _)| !key.eq_ignore_ascii_case(name));
    }

    pub(crate) fn set(&mut self, name: &str, value: &str) {
        self.remove(name);
        self.append(name, value);
    }

    pub(crate) fn to_static(&self) -> Headers<'static> {
        let pairs = self.0.get().0.iter().cloned();
        Headers(
            Pairs(pairs.map(|(name, value)| (name.into_owned(), value.into_owned())).collect())
                .into(),
        )
    }
}

/// Go looks headers up by their canonical spelling only, such as `Content-Type`.
impl Serialize for Headers<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut grouped = BTreeMap::<String, Vec<&str>>::new();
        for (name, value) in self.iter() {
            let mut starts_word = true;
            let canonical = name.chars().map(|letter| {
                match std::mem::replace(&mut starts_word, letter == '-') {
                    true => letter.to_ascii_uppercase(),
                    false => letter.to_ascii_lowercase(),
                }
            });
            grouped.entry(canonical.collect()).or_default().push(value);
        }
        grouped.serialize(serializer)
    }
}

impl fmt::Debug for Headers<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter().map(|(name, _)| name)).finish()
    }
}

/// A URL's query, decoded. Values may be keys, so `Debug` shows only the names.
#[derive(Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Query<'a>(#[serde(borrow)] Lazy<'a, Pairs<'a>>);

impl Query<'_> {
    /// The first value of `name`.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find(|(key, _)| *key == name).map(|(_, value)| value)
    }

    /// Every name and value. A name with several values comes several times.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.get().iter()
    }
}

impl fmt::Debug for Query<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter().map(|(name, _)| name)).finish()
    }
}

/// Go's `map[string][]string`, flattened.
#[derive(Clone, Default)]
struct Pairs<'a>(Vec<(Text<'a>, Text<'a>)>);

impl Pairs<'_> {
    fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }
}

impl<'de> Deserialize<'de> for Pairs<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Pairs::default())
    }
}

impl<'de> Visitor<'de> for Pairs<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of lists")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((name, List(values))) = map.next_entry::<Text, List<Text>>()? {
            self.0.extend(values.into_iter().map(|value| (name.clone(), value)));
        }
        Ok(self)
    }
}
