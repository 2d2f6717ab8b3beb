//! The host's free-form maps.

use std::fmt;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::wire::Lazy;

/// A map of metadata or attributes. Values may be tokens, so `Debug` shows only the keys.
#[derive(Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Fields<'a>(#[serde(borrow)] Lazy<'a, Map<String, Value>>);

impl Fields<'_> {
    /// The value of `key`.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.get().get(key)
    }

    /// The value of `key`, if it is a string.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    /// Every key and value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.get().iter().map(|(key, value)| (key.as_str(), value))
    }

    pub(crate) fn to_map(&self) -> Map<String, Value> {
        self.0.get().clone()
    }
}

impl fmt::Debug for Fields<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.get().keys()).finish()
    }
}
