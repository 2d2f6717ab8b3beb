//! Bytes on the wire: padded base64 in a JSON string.

use std::{borrow::Cow, cell::RefCell, io, sync::LazyLock};

use base64::engine::{Engine, general_purpose::PAD};
use serde::{Deserialize, Serialize, Serializer};

use crate::error::{Error, Result};

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
static ENGINE: LazyLock<base64::engine::Simd> =
    LazyLock::new(|| base64::engine::Simd::standard(PAD));
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
static ENGINE: LazyLock<base64::engine::GeneralPurpose> =
    LazyLock::new(|| base64::engine::GeneralPurpose::new(&base64::alphabet::STANDARD, PAD));

/// Base64 text as it arrived. Asking serde for bytes lets it find the end with `memchr`.
#[derive(Deserialize)]
#[serde(transparent)]
pub(crate) struct Encoded<'a>(#[serde(borrow)] pub Cow<'a, [u8]>);

/// Bytes that nobody reads. Skipping them this way is faster than as an unknown field.
#[derive(Debug, Default)]
pub(crate) struct Skipped;

impl<'de> Deserialize<'de> for Skipped {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Option::<Encoded>::deserialize(deserializer).map(|_| Self)
    }
}

pub(crate) fn decode(encoded: &[u8]) -> Result<Vec<u8>> {
    ENGINE.decode(encoded).map_err(|_| Error::internal("malformed request: a body is not base64"))
}

/// For replies that are built as a `Value`, which would turn bytes into a list of numbers.
pub(crate) fn encode(bytes: impl AsRef<[u8]>) -> String {
    ENGINE.encode(bytes)
}

/// Bytes that [`to_json`] writes as base64.
#[derive(Default, PartialEq)]
pub(crate) struct Base64<B>(pub B);

impl<B: AsRef<[u8]>> Serialize for Base64<B> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0.as_ref())
    }
}

/// Serializes for the host, encoding bytes straight into the output.
pub(crate) fn to_json(value: &impl Serialize) -> Result<Vec<u8>> {
    let json = RefCell::new(Vec::with_capacity(SMALL_MESSAGE));
    value.serialize(&mut serde_json::Serializer::with_formatter(Output(&json), Output(&json)))?;
    Ok(json.into_inner())
}

const SMALL_MESSAGE: usize = 256;

/// Both writer and formatter, since a formatter cannot reach the `Vec` behind its generic writer.
struct Output<'a>(&'a RefCell<Vec<u8>>);

impl io::Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.borrow_mut().extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl serde_json::ser::Formatter for Output<'_> {
    fn write_byte_array<W: ?Sized + io::Write>(
        &mut self,
        _: &mut W,
        bytes: &[u8],
    ) -> io::Result<()> {
        let mut json = self.0.borrow_mut();
        let length = bytes.len().div_ceil(3) * 4;
        json.reserve(length + SMALL_MESSAGE);
        let start = json.len() + 1;
        json.resize(start + length + 1, b'"');
        ENGINE.encode_slice(bytes, &mut json[start..start + length]).map_err(io::Error::other)?;
        Ok(())
    }
}
