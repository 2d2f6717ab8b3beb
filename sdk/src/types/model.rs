//! Models, as the proxy lists them.

use serde::{Deserialize, Serialize};

use crate::wire::{is_default, nullable};

/// A model. Only the id is needed: `Model::from("my-model")`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
#[non_exhaustive]
pub struct Model {
    /// The name that clients ask for.
    #[serde(rename = "ID")]
    pub id: String,
    /// The provider that serves it, if not the plugin's first. Several providers need host v8.0.48.
    #[serde(skip)]
    pub provider: Option<String>,
    /// `model`.
    pub object: String,
    /// When it was released, in Unix seconds.
    pub created: i64,
    /// Its maker. The provider by default.
    pub owned_by: String,
    /// Its family.
    #[serde(rename = "Type")]
    pub kind: String,
    /// The name shown to people.
    pub display_name: String,
    /// Its name in Gemini's listing.
    pub name: String,
    /// Its version.
    pub version: String,
    /// What it is for.
    pub description: String,
    /// The most input tokens, in Gemini's listing.
    pub input_token_limit: i64,
    /// The most output tokens, in Gemini's listing.
    pub output_token_limit: i64,
    /// The size of its context, in tokens.
    pub context_length: i64,
    /// The most tokens in a reply.
    pub max_completion_tokens: i64,
    /// Gemini's methods that it answers.
    #[serde(deserialize_with = "nullable")]
    pub supported_generation_methods: Vec<String>,
    /// The request parameters that it takes.
    #[serde(deserialize_with = "nullable")]
    pub supported_parameters: Vec<String>,
    /// What it reads, such as `text` and `image`.
    #[serde(deserialize_with = "nullable")]
    pub supported_input_modalities: Vec<String>,
    /// What it writes.
    #[serde(deserialize_with = "nullable")]
    pub supported_output_modalities: Vec<String>,
    /// How it reasons, if it does.
    pub thinking: Option<ThinkingSupport>,
    /// Whether the host passes thinking settings on unchecked. It is set for a model made from an
    /// id, until [`with_thinking`](Self::with_thinking). With neither, v8 hosts strip them.
    pub user_defined: bool,
}

impl Model {
    /// Sets the name shown to people.
    #[must_use]
    pub fn with_display_name(mut self, name: impl Into<String>) -> Self {
        self.display_name = name.into();
        self
    }

    /// Sets the size of the context and of the longest reply, for every client's listing.
    #[must_use]
    pub fn with_limits(mut self, context: u32, output: u32) -> Self {
        (self.context_length, self.max_completion_tokens) = (context.into(), output.into());
        (self.input_token_limit, self.output_token_limit) = (context.into(), output.into());
        self
    }

    /// Says how the model reasons.
    #[must_use]
    pub fn with_thinking(mut self, thinking: ThinkingSupport) -> Self {
        (self.thinking, self.user_defined) = (Some(thinking), false);
        self
    }
}

impl From<String> for Model {
    fn from(id: String) -> Self {
        Self { id, object: "model".into(), user_defined: true, ..Self::default() }
    }
}

impl From<&str> for Model {
    fn from(id: &str) -> Self {
        id.to_owned().into()
    }
}

/// The thinking settings that a model takes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
#[non_exhaustive]
pub struct ThinkingSupport {
    /// The smallest budget, in tokens.
    pub min: i64,
    /// The largest budget, in tokens.
    pub max: i64,
    /// Whether thinking can be switched off.
    pub zero_allowed: bool,
    /// Whether the model can choose its own budget.
    pub dynamic_allowed: bool,
    /// Its named levels.
    #[serde(deserialize_with = "nullable")]
    pub levels: Vec<String>,
    /// The Messages `thinking.type` that switches it off, if not `disabled`. Read by v8 hosts.
    #[serde(skip_serializing_if = "is_default")]
    pub disable_type: String,
}

impl ThinkingSupport {
    /// A model that takes a budget in this range.
    pub fn budget(tokens: std::ops::RangeInclusive<u32>) -> Self {
        let (min, max) = tokens.into_inner();
        Self { min: min.into(), max: max.into(), zero_allowed: min == 0, ..Self::default() }
    }

    /// A model that takes these levels.
    pub fn levels(levels: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { levels: levels.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}
