//! How serde walks the lists, maps and variants of the tree.

use std::{iter::Enumerate, marker::PhantomData, slice, vec};

use serde::de::{self, DeserializeSeed, Deserializer, IntoDeserializer, Visitor};

use super::{
    decode::{Result, Value},
    problem::{Place, Problem},
    tree::Node,
};

pub struct Items<'a> {
    pub list: &'a Value<'a>,
    pub rest: Enumerate<slice::Iter<'a, Node>>,
    pub skips_blanks: bool,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Problem;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let is_blank = |node: &Node| matches!(node, Node::Null) || node.text() == Some("");
        let next = self.rest.find(|(_, node)| !(self.skips_blanks && is_blank(node)));
        let Some((index, node)) = next else { return Ok(None) };
        let place = Place::Item(&self.list.place, index);
        Value { node, place, ..*self.list }.read(seed).map(Some)
    }
}

pub struct Entries<'a> {
    map: &'a Value<'a>,
    rest: vec::IntoIter<(&'a str, &'a Node)>,
    current: (&'a str, &'a Node),
}

impl<'a> Entries<'a> {
    pub fn new(map: &'a Value<'a>, entries: Vec<(&'a str, &'a Node)>) -> Self {
        Self { map, rest: entries.into_iter(), current: ("", &Node::Null) }
    }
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
        let node = if self.map.reading.is_unset(node) { &Node::Null } else { node };
        Value { node, place: Place::Key(&self.map.place, key), ..*self.map }.read(seed)
    }
}

/// A variant with data, written `name: data`.
pub struct Variant<'a>(pub Value<'a>, pub &'a str);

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
