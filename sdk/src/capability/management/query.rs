//! Reads a route's input from the query, which the host has already decoded.

use std::fmt::Display;

use serde::de::value::{Error, MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;

use crate::types::Query;

type Pair<'a> = (&'a str, &'a str);

pub fn parse<In: DeserializeOwned>(query: &Query) -> Result<In, Error> {
    In::deserialize(Whole(&query.iter().collect::<Vec<_>>()))
}

/// A struct, a map, or a list of pairs.
struct Whole<'a>(&'a [Pair<'a>]);

/// A key, or its values. There is at least one.
struct Field<'a> {
    key: &'a str,
    texts: Vec<&'a str>,
}

fn fields<'a>(
    groups: impl Iterator<Item = &'a [Pair<'a>]>,
) -> MapDeserializer<'a, impl Iterator<Item = (Field<'a>, Field<'a>)>, Error> {
    MapDeserializer::new(groups.map(|pairs| {
        let (key, texts) = (pairs[0].0, pairs.iter().map(|pair| pair.1).collect());
        (Field { key, texts: vec![key] }, Field { key, texts })
    }))
}

impl<'de> Deserializer<'de> for Whole<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        // The host sends a map of lists, so a key's values are neighbours.
        visitor.visit_map(fields(self.0.chunk_by(|one, next| one.0 == next.0)))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(fields(self.0.chunks(1)))
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct newtype_struct tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl Field<'_> {
    /// Several values are joined with commas, as those of a header are.
    fn text(&self) -> String {
        self.texts.join(",")
    }

    fn misfit(&self, cause: impl Display) -> Error {
        de::Error::custom(format_args!("`{}`: {cause}", self.key))
    }
}

macro_rules! parsed {
    ($($method:ident $visit:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            if self.texts.len() > 1 {
                return Err(self.misfit("takes one value"));
            }
            visitor.$visit(self.texts[0].parse().map_err(|cause| self.misfit(cause))?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Field<'de> {
    type Error = Error;

    parsed! {
        deserialize_bool visit_bool deserialize_f32 visit_f32 deserialize_f64 visit_f64
        deserialize_i8 visit_i8 deserialize_i16 visit_i16 deserialize_i32 visit_i32
        deserialize_i64 visit_i64 deserialize_u8 visit_u8 deserialize_u16 visit_u16
        deserialize_u32 visit_u32 deserialize_u64 visit_u64
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let read = match self.texts[..] {
            [text] => visitor.visit_borrowed_str(text),
            _ => visitor.visit_string(self.text()),
        };
        read.map_err(|cause: Error| self.misfit(cause))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let texts = if self.texts == [""] { Vec::new() } else { self.texts };
        let items = texts.into_iter().map(|text| Field { key: self.key, texts: vec![text] });
        visitor.visit_seq(SeqDeserializer::new(items))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor
            .visit_enum(self.text().into_deserializer())
            .map_err(|cause: Error| self.misfit(cause))
    }

    forward_to_deserialize_any! {
        char str string bytes byte_buf unit unit_struct tuple tuple_struct map struct identifier
        ignored_any
    }
}

impl<'de> IntoDeserializer<'de> for Field<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
