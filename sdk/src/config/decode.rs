//! A serde deserializer over the tree, which reads each scalar as the type that asks for it.

use std::{marker::PhantomData, vec};

use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, Visitor,
    value::SeqDeserializer,
};

use super::{
    keys::{self, Unknown},
    problem::{Place, Problem},
    scalar,
    tree::{Entry, Node},
};

type Result<T> = std::result::Result<T, Problem>;

pub fn decode<S: DeserializeOwned>(node: &Node, unknown: &Unknown) -> Result<S> {
    Value { node, place: Place::Top, unknown }.read(PhantomData)
}

/// Whether serde is asking for a `std::time::Duration`.
pub fn is_duration(name: &str, fields: &[&str]) -> bool {
    name == "Duration" && fields == ["secs", "nanos"]
}

#[derive(Clone, Copy)]
struct Value<'a> {
    node: &'a Node,
    place: Place<'a>,
    unknown: &'a Unknown,
}

impl<'a> Value<'a> {
    /// Places errors here rather than in the deserializer, since `try_from` runs after that.
    fn read<'de, T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value> {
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

    fn access(&'a self, entries: Vec<(&'a str, &'a Node)>) -> Entries<'a> {
        Entries { map: self, rest: entries.into_iter(), current: ("", &Node::Null) }
    }

    fn map(&'a self) -> Result<Entries<'a>> {
        Ok(self.access(self.entries()?.iter().map(|entry| (&*entry.key, &entry.value)).collect()))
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
            Node::List(_) => self.deserialize_seq(visitor),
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
        visitor.visit_seq(Items { list: &self, items: self.items()?, next: 0 })
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value> {
        if self.items()?.len() != length {
            return Err(self.expected(&format!("a list of {length}")));
        }
        self.deserialize_seq(visitor)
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
            let duration = scalar::duration(self.node.text().unwrap_or_default())
                .map_err(|message| Problem::Plain(message.to_owned()))?;
            let parts = [duration.as_secs(), duration.subsec_nanos().into()];
            return visitor.visit_seq(SeqDeserializer::new(parts.into_iter()));
        }
        let entries = keys::match_fields(self.entries()?, fields, &self.place, self.unknown)?;
        visitor.visit_map(self.access(entries))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        match (self.node, self.node.text()) {
            (_, Some(name)) => visitor.visit_enum(name.into_deserializer()),
            (Node::Map(entries), _) if entries.len() == 1 => visitor.visit_enum(Variant(
                Value {
                    node: &entries[0].value,
                    place: Place::Key(&self.place, &entries[0].key),
                    unknown: self.unknown,
                },
                &entries[0].key,
            )),
            _ => Err(de::Error::unknown_variant("", variants)),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }
}

struct Items<'a> {
    list: &'a Value<'a>,
    items: &'a [Node],
    next: usize,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Problem;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let Some(node) = self.items.get(self.next) else { return Ok(None) };
        let place = Place::Item(&self.list.place, self.next);
        self.next += 1;
        Value { node, place, ..*self.list }.read(seed).map(Some)
    }
}

struct Entries<'a> {
    map: &'a Value<'a>,
    rest: vec::IntoIter<(&'a str, &'a Node)>,
    current: (&'a str, &'a Node),
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Problem;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        let Some(entry) = self.rest.next() else { return Ok(None) };
        self.current = entry;
        let place = Place::Key(&self.map.place, entry.0);
        Value { node: &Node::Text(entry.0.into()), place, ..*self.map }.read(seed).map(Some)
    }

    fn next_value_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<T::Value> {
        let (key, node) = self.current;
        Value { node, place: Place::Key(&self.map.place, key), ..*self.map }.read(seed)
    }
}

/// A variant with data, written `name: data`.
struct Variant<'a>(Value<'a>, &'a str);

impl<'de> de::EnumAccess<'de> for Variant<'_> {
    type Error = Problem;
    type Variant = Self;

    fn variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<(T::Value, Self)> {
        seed.deserialize(self.1.into_deserializer()).map(|name| (name, self))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'_> {
    type Error = Problem;

    fn unit_variant(self) -> Result<()> {
        self.0.read(PhantomData)
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value> {
        self.0.read(seed)
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value> {
        self.0.deserialize_tuple(length, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let Value { node, place, .. } = self.0;
        self.0.deserialize_struct("", fields, visitor).map_err(|error| error.place(&place, node))
    }
}
