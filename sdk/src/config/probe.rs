//! Learns a field's type in the form from what its `Deserialize` first asks for, so that a type
//! from any crate can be a setting.

use serde::de::{Deserializer, Expected, IntoDeserializer, Unexpected, Visitor};

use super::decode::is_duration;

/// A deserializer that fails with the [`Shape`] that was asked of it.
pub struct Probe {
    variant: Option<&'static str>,
}

impl Probe {
    pub(super) const TYPE: Self = Self { variant: None };

    /// Gives an enum this name alone, which is not enough for a variant with data.
    pub(super) fn variant(name: &'static str) -> Self {
        Self { variant: Some(name) }
    }
}

/// What a type asked of the [`Probe`].
#[derive(Debug)]
pub struct Shape {
    pub(super) kind: &'static str,
    pub(super) choices: &'static [&'static str],
    pub(super) optional: bool,
}

impl Shape {
    pub(super) fn of(kind: &'static str) -> Self {
        Self { kind, choices: &[], optional: false }
    }

    pub(super) fn is_data(&self) -> bool {
        self.kind == "data"
    }
}

impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.kind)
    }
}

impl std::error::Error for Shape {}

impl serde::de::Error for Shape {
    fn custom<T>(_: T) -> Self {
        Self::of("string")
    }

    fn invalid_type(found: Unexpected, _: &dyn Expected) -> Self {
        Self::of(if found == Unexpected::UnitVariant { "data" } else { "string" })
    }
}

macro_rules! kinds {
    ($($kind:literal: $($method:ident $(($($argument:ty),*))?)*;)*) => {$($(
        fn $method<V: Visitor<'de>>(self, $($(_: $argument,)*)? _: V) -> Result<V::Value, Shape> {
            Err(Shape::of($kind))
        }
    )*)*};
}

impl<'de> Deserializer<'de> for Probe {
    type Error = Shape;

    kinds! {
        "boolean": deserialize_bool;
        "integer": deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
            deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128;
        "number": deserialize_f32 deserialize_f64;
        "string": deserialize_char deserialize_str deserialize_string deserialize_bytes
            deserialize_byte_buf deserialize_identifier;
        "array": deserialize_seq deserialize_tuple(usize) deserialize_tuple_struct(&str, usize);
        "object": deserialize_map deserialize_any deserialize_ignored_any deserialize_unit
            deserialize_unit_struct(&str);
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Shape> {
        visitor.visit_some(self).map_err(|shape| Shape { optional: true, ..shape })
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Shape> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &str,
        fields: &[&str],
        _: V,
    ) -> Result<V::Value, Shape> {
        Err(Shape::of(if is_duration(name, fields) { "string" } else { "object" }))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        choices: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Shape> {
        let variant = self.variant.ok_or(Shape { choices, ..Shape::of("enum") })?;
        visitor.visit_enum(variant.into_deserializer())
    }
}
