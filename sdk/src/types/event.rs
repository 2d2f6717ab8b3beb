//! Events of a stream, apart from how they are framed.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::Result;

/// One event of a stream: its data, which is usually JSON, and its name if it has one.
#[derive(Clone, PartialEq, Eq)]
pub struct Event {
    name: Option<String>,
    data: String,
}

impl Event {
    /// An event with this data.
    pub fn new(data: impl Into<String>) -> Self {
        Self { name: None, data: data.into() }
    }

    /// An event with this value as its data.
    pub fn from_json(value: &impl Serialize) -> Result<Self> {
        Ok(Self::new(serde_json::to_string(value)?))
    }

    /// Names the event. Formats that need a name take the data's `type` by default.
    #[must_use]
    pub fn with_name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    pub(crate) fn from_parts(name: Option<String>, data: String) -> Self {
        Self { name, data }
    }

    pub(crate) fn with_data(&self, data: String) -> Self {
        Self::from_parts(self.name.clone(), data)
    }

    /// The `event:` line's value.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The `data:` lines' values, joined by newlines.
    pub fn data(&self) -> &str {
        &self.data
    }

    /// Parses the data.
    pub fn json<'s, T: Deserialize<'s>>(&'s self) -> Result<T> {
        crate::wire::parse("event", self.data.as_bytes())
    }

    /// Whether this is the `[DONE]` that ends a chat-completions stream, which is not JSON.
    pub fn is_done(&self) -> bool {
        self.data.trim() == "[DONE]"
    }
}

impl From<serde_json::Value> for Event {
    fn from(value: serde_json::Value) -> Self {
        Self::new(value.to_string())
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event").field("name", &self.name).field("bytes", &self.data.len()).finish()
    }
}
