//! What the host notes about a client's request.

use std::ops::Deref;

use serde::Deserializer;

use super::Fields;
use crate::wire::Decode;

/// What the host notes about a client's request. Its other keys are read as [`Fields`].
#[derive(Clone, Debug, Default)]
pub struct RequestMetadata<'a>(Fields<'a>);

impl RequestMetadata<'_> {
    /// Tells clients apart without showing their keys, wherever in the request the key was.
    pub fn caller_scope(&self) -> Option<&str> {
        self.text("caller_scope")
    }

    /// The route that the client called, such as `/v1/messages`.
    pub fn path(&self) -> Option<&str> {
        self.text("request_path")
    }

    /// Whether this is a plugin's own [model request](crate::Context::models), made while it serves
    /// a client. The path and the scope are then that client's.
    pub fn is_nested(&self) -> bool {
        self.text("source") == Some("plugin_host_model_callback")
    }

    /// Whether the client wants only a token count, with a body that can equal a real request's.
    /// `None` where the path does not tell, as for all of Gemini's actions.
    pub fn is_token_count(&self) -> Option<bool> {
        let path = self.path().filter(|path| !path.contains('*'))?;
        Some(path.ends_with("/count_tokens") && !self.is_nested())
    }
}

impl<'de: 'a, 'a> Decode<'de> for RequestMetadata<'a> {
    fn decode<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Fields::decode(deserializer).map(Self)
    }
}

impl<'a> Deref for RequestMetadata<'a> {
    type Target = Fields<'a>;

    fn deref(&self) -> &Fields<'a> {
        &self.0
    }
}

/// The scope that the host derives from a client's key.
pub(crate) fn caller_scope(key: &str) -> Option<String> {
    let key = Some(key.trim()).filter(|key| !key.is_empty())?;
    Some(super::sha256(&["cli-proxy-api:caller-scope:v1\0", key]))
}
