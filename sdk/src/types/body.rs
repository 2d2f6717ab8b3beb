//! Bodies that cost nothing until they are read.

use std::{borrow::Cow, fmt, sync::OnceLock};

use bytes::Bytes;
use http::StatusCode;
use serde::{Deserialize, Deserializer};

use super::{Outline, search};
use crate::error::{Error, Result, without_values};
use crate::wire::Decode;
use crate::wire::base64::{self, Encoded};

/// A request or reply body. It is decoded when first read, and never otherwise.
///
/// `Debug` shows only its length.
#[derive(Clone, Default)]
pub struct Body<'a> {
    encoded: Cow<'a, [u8]>,
    decoded: OnceLock<Result<Bytes>>,
    outline: Outline,
}

impl Body<'_> {
    /// Stands in for a body that the plugin declared it does not need, whether or not the host sent it.
    pub(crate) fn withheld() -> Self {
        let reason = Error::internal("the body was used, but the attribute says `no_body`");
        Self { decoded: Err(reason).into(), ..Self::default() }
    }

    /// The bytes. Cloning them copies nothing.
    pub fn bytes(&self) -> Result<&Bytes> {
        let decoded = self.decoded.get_or_init(|| base64::decode(&self.encoded).map(Bytes::from));
        decoded.as_ref().map_err(Error::clone)
    }

    /// The bytes as text, or a 400 if they are not UTF-8.
    pub fn text(&self) -> Result<&str> {
        as_text(self.bytes()?)
    }

    /// Parses the whole body, or gives a 400 that says what does not fit.
    pub fn json<'s, T: Deserialize<'s>>(&'s self) -> Result<T> {
        serde_json::from_slice(self.bytes()?).map_err(|error| unusable("the body", &error))
    }

    /// Parses the value at a [path](super::Edit#paths). A missing value or `null` is `None`,
    /// and a key on the path that appears twice is a 400. Each object or list is scanned once,
    /// however many paths lead through it.
    ///
    /// ```
    /// let body = cliproxy_sdk::Body::from(r#"{"messages":[{"role":"user"}]}"#);
    /// assert_eq!(body.get::<String>("messages.0.role")?.unwrap(), "user");
    /// # Ok::<(), cliproxy_sdk::Error>(())
    /// ```
    pub fn get<'s, T: Deserialize<'s>>(&'s self, path: &str) -> Result<Option<T>> {
        let Some(json) = self.outline.find(self.bytes()?, path)? else { return Ok(None) };
        serde_json::from_str(json).map_err(|error| unusable(&format!("`{path}`"), &error))
    }

    /// Whether `text` appears anywhere in the body, however JSON's escapes spell it. That includes
    /// JSON inside a string, as a tool call's arguments are, and bodies that are not JSON.
    ///
    /// ```
    /// let body = cliproxy_sdk::Body::from(r#"{"content":"\u673a\u5bc6"}"#);
    /// assert!(body.contains_text("机密")?);
    /// # Ok::<(), cliproxy_sdk::Error>(())
    /// ```
    pub fn contains_text(&self, text: &str) -> Result<bool> {
        Ok(search::contains(self.bytes()?, text))
    }

    /// The number of bytes, known without decoding them.
    pub fn len(&self) -> usize {
        match self.decoded.get() {
            Some(Ok(bytes)) => bytes.len(),
            _ => self
                .encoded
                .iter()
                .rposition(|&byte| byte != b'=')
                .map_or(0, |last| (last + 1) * 3 / 4),
        }
    }

    /// Whether there are no bytes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

pub(super) fn as_text(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|error| {
        Error::new(StatusCode::BAD_REQUEST, format!("the body is not text: {error}"))
    })
}

pub(crate) fn unusable(what: &str, error: &serde_json::Error) -> Error {
    Error::new(
        StatusCode::BAD_REQUEST,
        format!("{what} is not the JSON expected: {}", without_values(error)),
    )
}

impl<B: Into<Bytes>> From<B> for Body<'_> {
    fn from(bytes: B) -> Self {
        Self { decoded: Ok(bytes.into()).into(), ..Self::default() }
    }
}

impl fmt::Debug for Body<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Body({} bytes)", self.len())
    }
}

impl<'de: 'a, 'a> Decode<'de> for Body<'a> {
    fn decode<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let encoded = Option::<Encoded>::deserialize(deserializer)?;
        Ok(Self { encoded: encoded.map(|text| text.0).unwrap_or_default(), ..Self::default() })
    }
}
