//! The protocols that clients and upstreams speak.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::wire::{Text, View};

/// A protocol. The host has two names for most of them; both parse to the same value.
///
/// ```
/// use cliproxy_sdk::Format;
///
/// assert_eq!(Format::from("claude"), Format::from("anthropic"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// OpenAI Chat Completions: `chat-completions`, or `openai` inside the host.
    ChatCompletions,
    /// OpenAI Responses: `responses`, or `openai-response` inside the host.
    Responses,
    /// The Codex flavour of Responses, which the host can translate for every client: `codex`.
    Codex,
    /// Anthropic Messages: `anthropic`, or `claude` inside the host.
    Anthropic,
    /// Google Gemini: `gemini`.
    Gemini,
    /// Any other format, by the host's name for it.
    Custom(String),
}

impl Format {
    /// The name that attributes and manifests use.
    pub fn name(&self) -> &str {
        match self {
            Self::ChatCompletions => "chat-completions",
            Self::Responses => "responses",
            Self::Codex => "codex",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
            Self::Custom(name) => name,
        }
    }

    /// The name in requests and host calls, where the other one silently skips translation.
    pub(crate) fn wire_name(&self) -> &str {
        match self {
            Self::ChatCompletions => "openai",
            Self::Responses => "openai-response",
            Self::Anthropic => "claude",
            _ => self.name(),
        }
    }
}

impl From<&str> for Format {
    fn from(name: &str) -> Self {
        [Self::ChatCompletions, Self::Responses, Self::Codex, Self::Anthropic, Self::Gemini]
            .into_iter()
            .find(|format| name == format.wire_name() || name == format.name())
            .unwrap_or_else(|| Self::Custom(name.to_owned()))
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Format {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Format {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::from(&*Text::deserialize(deserializer)?))
    }
}

impl View<'_, Format> for Text<'_> {
    fn view(&self) -> Format {
        Format::from(&**self)
    }
}

impl View<'_, Option<Format>> for Text<'_> {
    fn view(&self) -> Option<Format> {
        (!self.is_empty()).then(|| Format::from(&**self))
    }
}
