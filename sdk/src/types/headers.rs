//! Headers and query strings. Not `http::HeaderMap`, which refuses values that Go passes on.

use std::fmt;

use serde::de::{DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::wire::{Decode, Lazy, Text};

/// HTTP headers. Names match in any case. Values may be keys, so `Debug` shows only the names.
#[derive(Clone, Default)]
pub struct Headers<'a>(Lazy<'a, Pairs<'a>>);

impl Headers<'_> {
    /// The first value of `name`.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.get_all(name).next()
    }

    /// Each value of `name`, in order: one for each time that the header was sent.
    pub fn get_all<'h>(&'h self, name: &str) -> impl Iterator<Item = &'h str> {
        self.iter().filter(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// The items of a header that is a list, such as `anthropic-beta`, whether they were sent apart
    /// or with commas between them. A comma in quotes is part of its item.
    ///
    /// ```
    /// let reply = cliproxy_sdk::Response::new("")
    ///     .with_header("if-match", r#""a,b", "c""#)
    ///     .append_header("if-match", "*");
    /// assert_eq!(reply.headers().get_all("if-match").count(), 2);
    /// assert!(reply.headers().get_list("if-match").eq([r#""a,b""#, r#""c""#, "*"]));
    /// ```
    pub fn get_list<'h>(&'h self, name: &str) -> impl Iterator<Item = &'h str> {
        self.get_all(name).flat_map(items)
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

    pub(crate) fn remove(&mut self, name: &str) {
        self.0.get_mut().0.retain(|(key, _)| !key.eq_ignore_ascii_case(name));
    }

    pub(crate) fn set(&mut self, name: &str, value: &str) {
        self.remove(name);
        self.append(name, value);
    }

    /// Control characters become spaces, so that text cannot start another header.
    pub(crate) fn append(&mut self, name: &str, value: &str) {
        let value = value.replace(|character: char| character.is_ascii_control(), " ");
        let pairs = &mut self.0.get_mut().0;
        let last = pairs.iter().rposition(|(key, _)| key.eq_ignore_ascii_case(name));
        let name = last.map_or_else(|| Text(canonical(name).into()), |last| pairs[last].0.clone());
        pairs.insert(last.map_or(pairs.len(), |last| last + 1), (name, Text(value.into())));
    }

    pub(crate) fn to_static(&self) -> Headers<'static> {
        let pairs = self.0.get().0.iter().cloned();
        Headers(
            Pairs(pairs.map(|(name, value)| (name.into_owned(), value.into_owned())).collect())
                .into(),
        )
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let separates = move |character| {
        match character {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = is_quoted,
            '"' => is_quoted = !is_quoted,
            _ => {}
        }
        character == ',' && !is_quoted
    };
    list.split(separates).map(str::trim).filter(|item| !item.is_empty())
}

/// Go looks headers up by this spelling only, such as `Content-Type`.
fn canonical(name: &str) -> String {
    let mut starts_word = true;
    let letters =
        name.chars().map(|letter| match std::mem::replace(&mut starts_word, letter == '-') {
            true => letter.to_ascii_uppercase(),
            false => letter.to_ascii_lowercase(),
        });
    letters.collect()
}

impl<'de: 'a, 'a> Decode<'de> for Headers<'a> {
    fn decode<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Lazy::decode(deserializer).map(Self)
    }
}

impl Serialize for Headers<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // The values of one name are neighbours, both as they are parsed and as they are set.
        let groups = self.0.get().0.chunk_by(|(one, _), (next, _)| one == next);
        serializer.collect_map(groups.map(|group| {
            (&*group[0].0, group.iter().map(|(_, value)| &**value).collect::<Vec<_>>())
        }))
    }
}

impl fmt::Debug for Headers<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter().map(|(name, _)| name)).finish()
    }
}

/// A URL's query, decoded. Values may be keys, so `Debug` shows only the names.
#[derive(Clone, Default)]
pub struct Query<'a>(Lazy<'a, Pairs<'a>>);

impl Query<'_> {
    /// The first value of `name`.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.get_all(name).next()
    }

    /// Each value of `name`, in order.
    pub fn get_all<'q>(&'q self, name: &str) -> impl Iterator<Item = &'q str> {
        self.iter().filter(move |(key, _)| *key == name).map(|(_, value)| value)
    }

    /// Every name and value. A name with several values comes several times.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.get().iter()
    }
}

impl<'de: 'a, 'a> Decode<'de> for Query<'a> {
    fn decode<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Lazy::decode(deserializer).map(Self)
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
        deserializer.deserialize_map(Pairs(Vec::with_capacity(16)))
    }
}

impl<'de> Visitor<'de> for Pairs<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of lists")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(name) = map.next_key()? {
            map.next_value_seed(Values { name, pairs: &mut self })?;
        }
        Ok(self)
    }
}

/// Adds one name's list to the pairs, with no list of its own in between.
struct Values<'p, 'a> {
    name: Text<'a>,
    pairs: &'p mut Pairs<'a>,
}

impl<'de> DeserializeSeed<'de> for Values<'_, 'de> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Values<'_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut values: A) -> Result<(), A::Error> {
        while let Some(value) = values.next_element()? {
            self.pairs.0.push((self.name.clone(), value));
        }
        Ok(())
    }
}
