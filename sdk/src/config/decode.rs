//! A serde deserializer over the tree, which reads each scalar as the type that asks for it.

use std::{cell::Cell, collections::HashSet, marker::PhantomData, ptr};

use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, Visitor,
    value::SeqDeserializer,
};

use super::{
    access::{Entries, Items, Variant},
    duration,
    keys::{self, Unknown, UnknownKeys},
    problem::{Place, Problem},
    scalar,
    tree::{self, Entry, Node},
};

pub type Result<T> = std::result::Result<T, Problem>;

/// The settings, and the warnings about their keys.
///
/// `""` is unset for an enum or a duration. But serde shows a key's type only once it has taken the
/// key, too late for a default, so each such value starts the reading again without it.
pub fn decode<S: DeserializeOwned>(node: &Node, rule: UnknownKeys) -> (Result<S>, Vec<String>) {
    let mut unset = HashSet::new();
    loop {
        let reading = Reading { unknown: Unknown::new(rule), unset, blank: Cell::new(None) };
        let settings = Value { node, place: Place::Top, reading: &reading }.read(PhantomData);
        unset = reading.unset;
        if settings.is_ok() || !reading.blank.get().is_some_and(|node| unset.insert(node)) {
            return (settings, reading.unknown.warnings());
        }
    }
}

/// One pass over the tree. Nodes are known by their address.
pub struct Reading {
    unknown: Unknown,
    unset: HashSet<*const Node>,
    blank: Cell<Option<*const Node>>,
}

impl Reading {
    pub fn is_unset(&self, node: &Node) -> bool {
        matches!(node, Node::Null) || self.unset.contains(&ptr::from_ref(node))
    }
}

/// Whether serde is asking for a `std::time::Duration`.
pub fn is_duration(name: &str, fields: &[&str]) -> bool {
    name == "Duration" && fields == ["secs", "nanos"]
}

#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub node: &'a Node,
    pub place: Place<'a>,
    pub reading: &'a Reading,
}

impl<'a> Value<'a> {
    /// Places errors here rather than in the deserializer, since `try_from` runs after that.
    pub fn read<'de, T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value> {
        seed.deserialize(self).map_err(|problem| problem.place(&self.place, self.node))
    }

    fn expected(&self, what: &str) -> Problem {
        let hint = if matches!(self.node, Node::Null) { ", but it has no value" } else { "" };
        Problem::Plain(format!("expected {what}{hint}"))
    }

    fn text(&self) -> Result<&'a str> {
        self.node.text().ok_or_else(|| self.expected("text"))
    }

    fn integer(&self, min: i128, max: i128) -> Result<i128> {
        match self.node.text().and_then(scalar::integer) {
            Some(number) if (min..=max).contains(&number) => Ok(number),
            Some(_) => Err(self.expected(&format!("a whole number from {min} to {max}"))),
            None => Err(self.expected("a whole number")),
        }
    }

    fn float(&self) -> Result<f64> {
        self.node.text().and_then(scalar::float).ok_or_else(|| self.expected("a number"))
    }

    fn items(&self) -> Result<&'a [Node]> {
        match self.node {
            Node::List(items) => Ok(items),
            Node::Null => Ok(&[]),
            _ => Err(self.expected("a list, written in square brackets")),
        }
    }

    fn entries(&self) -> Result<&'a [Entry]> {
        match self.node {
            Node::Map(entries) => Ok(entries),
            Node::Null => Ok(&[]),
            _ => Err(self.expected("keys with values")),
        }
    }

    fn list(&'a self, skips_blanks: bool) -> Result<Items<'a>> {
        Ok(Items { list: self, rest: self.items()?.iter().enumerate(), skips_blanks })
    }

    fn map(&'a self) -> Result<Entries<'a>> {
        let entries = self.entries()?.iter().map(|entry| (&*entry.key, &entry.value));
        Ok(Entries::new(self, entries.collect()))
    }
}

macro_rules! integers {
    ($($method:ident $visit:ident $type:ty,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            let max = i128::try_from(<$type>::MAX).unwrap_or(i128::MAX);
            visitor.$visit(self.integer(<$type>::MIN as i128, max)? as $type)
        }
    )*};
}

macro_rules! forward {
    ($($method:ident => $target:ident,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            self.$target(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Value<'_> {
    type Error = Problem;

    integers! {
        deserialize_i8 visit_i8 i8,
        deserialize_i16 visit_i16 i16,
        deserialize_i32 visit_i32 i32,
        deserialize_i64 visit_i64 i64,
        deserialize_i128 visit_i128 i128,
        deserialize_u8 visit_u8 u8,
        deserialize_u16 visit_u16 u16,
        deserialize_u32 visit_u32 u32,
        deserialize_u64 visit_u64 u64,
        deserialize_u128 visit_u128 u128,
    }

    forward! {
        deserialize_f32 => deserialize_f64,
        deserialize_char => deserialize_str,
        deserialize_string => deserialize_str,
        deserialize_bytes => deserialize_str,
        deserialize_byte_buf => deserialize_str,
        deserialize_identifier => deserialize_str,
        deserialize_unit => deserialize_any,
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.node {
            Node::Null => visitor.visit_unit(),
            Node::Text(text) => visitor.visit_str(text),
            Node::Literal(text) => {
                let whole = scalar::integer(text).filter(|_| !text.contains('.'));
                match (scalar::boolean(text), whole.map(|n| (u64::try_from(n), i64::try_from(n)))) {
                    (Some(boolean), _) => visitor.visit_bool(boolean),
                    (_, Some((Ok(number), _))) => visitor.visit_u64(number),
                    (_, Some((_, Ok(number)))) => visitor.visit_i64(number),
                    _ => visitor.visit_f64(self.float()?),
                }
            }
            Node::List(_) => visitor.visit_seq(self.list(false)?),
            Node::Map(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let boolean = self.node.text().and_then(scalar::boolean);
        visitor.visit_bool(boolean.ok_or_else(|| self.expected("true or false"))?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_f64(self.float()?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_str(self.text()?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.node {
            Node::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_seq(self.list(true)?)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value> {
        if self.items()?.len() != length {
            return Err(self.expected(&format!("a list of {length}")));
        }
        visitor.visit_seq(self.list(false)?)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_map(self.map()?)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        if is_duration(name, fields) {
            if self.node.text().is_some_and(|text| text.trim().is_empty()) {
                self.reading.blank.set(Some(self.node));
            }
            let duration = duration::parse(self.node.text().unwrap_or_default())
                .map_err(|message| Problem::Plain(message.to_owned()))?;
            let parts = [duration.as_secs(), duration.subsec_nanos().into()];
            return visitor.visit_seq(SeqDeserializer::new(parts.into_iter()));
        }
        let Self { place, reading, .. } = &self;
        let is_unset = |node: &Node| reading.is_unset(node);
        let entries =
            keys::match_fields(self.entries()?, fields, place, &reading.unknown, is_unset)?;
        visitor.visit_map(Entries::new(&self, entries))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let is_field = matches!(self.place, Place::Key(Place::Top, _));
        match (self.node, self.node.text()) {
            // The panel saves a variant with data as text.
            (_, Some(text)) if is_field && text.contains(':') && !variants.contains(&text) => {
                let Ok(node @ Node::Map(_)) = tree::document(text.as_bytes()) else {
                    return Err(de::Error::unknown_variant("", variants));
                };
                let read = Value { node: &node, ..self }.deserialize_enum("", variants, visitor);
                // A second reading would not know this node by its address.
                self.reading.blank.set(None);
                read
            }
            (_, Some(name)) => {
                if name.trim().is_empty() && !variants.contains(&"") {
                    self.reading.blank.set(Some(self.node));
                }
                visitor.visit_enum(keys::variant(name, variants).into_deserializer())
            }
            (Node::Map(entries), _) if entries.len() == 1 => {
                let Entry { key, value: node, .. } = &entries[0];
                let data = Value { node, place: Place::Key(&self.place, key), ..self };
                visitor.visit_enum(Variant(data, keys::variant(key, variants)))
            }
            _ => Err(de::Error::unknown_variant("", variants)),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }
}
