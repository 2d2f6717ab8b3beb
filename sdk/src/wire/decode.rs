//! Reads the host's JSON into public types, which would show users a `Deserialize` and a `Default`.

use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::Text;

/// `Deserialize`, for this crate alone.
pub(crate) trait Decode<'de>: Sized {
    fn decode<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error>;
}

impl<'de, T: Deserialize<'de>> Decode<'de> for T {
    fn decode<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer)
    }
}

/// Lets serde read what is only [`Decode`].
#[derive(Debug)]
pub(crate) struct Decoded<T>(pub T);

impl<'de, T: Decode<'de>> Deserialize<'de> for Decoded<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::decode(deserializer).map(Self)
    }
}

/// `Default`, for this crate alone: the value of a key that the host did not send.
pub(crate) trait Blank {
    fn blank() -> Self;
}

impl<T: Default> Blank for T {
    fn blank() -> Self {
        T::default()
    }
}

/// An object that is read key by key, in place. [`message!`](super::message) implements it.
pub(crate) trait Object<'de>: Blank + Sized {
    fn read_value<A: MapAccess<'de>>(&mut self, key: &str, map: &mut A) -> Result<(), A::Error>;

    fn read<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut object = Self::blank();
        deserializer.deserialize_map(Filling(&mut object))?;
        Ok(object)
    }
}

struct Filling<'o, T>(&'o mut T);

impl<'de, T: Object<'de>> Visitor<'de> for Filling<'_, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<Text>()? {
            self.0.read_value(&key, &mut map)?;
        }
        Ok(())
    }
}
