//! Go's JSON, as the host writes and reads it: nulls for empty values, base64 for bytes.

pub(crate) mod base64;
pub(crate) mod cooling;
mod decode;
pub(crate) mod envelope;
mod lazy;
mod message;
mod prose;
pub(crate) mod scan;
#[cfg(feature = "record")]
pub(crate) mod tap;
mod text;
pub(crate) mod time;

pub(crate) use self::base64::{Base64, to_json};
pub(crate) use decode::{Blank, Decode, Decoded, Object};
pub(crate) use lazy::Lazy;
pub(crate) use message::{List, View, message};
pub(crate) use prose::Prose;
pub(crate) use text::Text;

use crate::error::{Error, Result, without_values};

/// Parses JSON. The error names `what` and never quotes the input.
pub(crate) fn parse<'a, T: Decode<'a>>(what: &str, json: &'a [u8]) -> Result<T> {
    described(what, serde_json::from_slice(json))
}

/// For all but a body that may go unread: checking UTF-8 once beats checking each short string. A
/// plugin that calls only this links one parser, not two.
pub(crate) fn parse_text<'a, T: Decode<'a>>(what: &str, json: &'a [u8]) -> Result<T> {
    described(what, serde_json::from_str(str::from_utf8(json)?))
}

fn described<T>(what: &str, parsed: serde_json::Result<Decoded<T>>) -> Result<T> {
    parsed.map(|parsed| parsed.0).map_err(|error| {
        Error::internal(format_args!("malformed {what}: {}", without_values(&error)))
    })
}

/// For `skip_serializing_if`: the host pays for every byte that it has to decode.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// For `deserialize_with`: Go writes an empty list or map as `null`.
pub(crate) fn nullable<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: serde::Deserializer<'de>,
    T: Default + serde::Deserialize<'de>,
{
    serde::Deserialize::deserialize(deserializer).map(Option::unwrap_or_default)
}
