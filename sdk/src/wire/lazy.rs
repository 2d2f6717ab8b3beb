//! Objects that most handlers never read.

use std::sync::OnceLock;

use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;

/// A JSON object that is parsed on first use. `null` reads as empty.
#[derive(Clone, Default)]
pub(crate) struct Lazy<'a, T> {
    json: Option<&'a RawValue>,
    parsed: OnceLock<T>,
}

impl<'a, T: Default + Deserialize<'a>> Lazy<'a, T> {
    pub fn get(&self) -> &T {
        self.parsed.get_or_init(|| {
            self.json.and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default()
        })
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.get();
        self.parsed.get_mut().expect("`get` has filled it")
    }
}

impl<T> From<T> for Lazy<'_, T> {
    fn from(parsed: T) -> Self {
        Self { json: None, parsed: parsed.into() }
    }
}

impl<'de: 'a, 'a, T> Deserialize<'de> for Lazy<'a, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Option::<&RawValue>::deserialize(deserializer)?;
        if json.is_some_and(|json| !json.get().starts_with('{')) {
            return Err(de::Error::invalid_type(de::Unexpected::Other("value"), &"an object"));
        }
        Ok(Self { json, parsed: OnceLock::new() })
    }
}
