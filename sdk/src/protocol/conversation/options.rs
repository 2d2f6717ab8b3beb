//! How the client wants the model to answer.

use super::schema::Schema;

#[derive(Clone, Default)]
pub(crate) struct Options<'a> {
    pub max_output_tokens: Option<u64>,
    pub sampling: Sampling,
    pub stop: Vec<String>,
    pub tool_choice: ToolChoice,
    /// The namespace of the tool that `tool_choice` names.
    pub chosen_namespace: String,
    /// The only tools that may be called, by namespace and name. Empty allows all.
    pub allowed_tools: Vec<(String, String)>,
    pub one_call_at_most: bool,
    pub wants_json: bool,
    pub response_schema: Option<ResponseSchema<'a>>,
    pub effort: Option<Effort>,
}

#[derive(Clone)]
pub(crate) struct ResponseSchema<'a> {
    pub schema: Schema<'a>,
    pub name: Option<String>,
    pub description: Option<String>,
    pub is_strict: bool,
}

impl<'a> From<Schema<'a>> for ResponseSchema<'a> {
    fn from(schema: Schema<'a>) -> Self {
        Self { schema, name: None, description: None, is_strict: false }
    }
}

/// The sampling settings that a client sent.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Sampling {
    /// The temperature.
    pub temperature: Option<f64>,
    /// The share of probability to sample from.
    pub top_p: Option<f64>,
    /// The number of likeliest tokens to sample from.
    pub top_k: Option<u64>,
    /// The seed.
    pub seed: Option<i64>,
    /// The penalty on a token that has appeared.
    pub presence_penalty: Option<f64>,
    /// The penalty for each time that a token has appeared.
    pub frequency_penalty: Option<f64>,
}

/// Whether the model has to call a tool.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolChoice {
    /// The model decides.
    #[default]
    Auto,
    /// It calls none.
    None,
    /// It calls at least one.
    Required,
    /// It calls the one with this name.
    Tool(String),
}

impl ToolChoice {
    pub(crate) fn is_forced(&self) -> bool {
        matches!(self, Self::Required | Self::Tool(_))
    }
}

/// How long a vendor should cache the prompt up to the marked place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CacheMark {
    /// The default.
    FiveMinutes,
    /// `"ttl": "1h"`.
    OneHour,
}

/// How much the model should reason.
///
/// ```
/// use cliproxy_sdk::protocol::Effort;
///
/// assert_eq!(Effort::parse("HIGH"), Some(Effort::High));
/// assert_eq!(Effort::parse("8192"), Some(Effort::Budget(8192)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effort {
    /// Not at all.
    None,
    /// As much as it sees fit.
    Auto,
    /// `minimal`.
    Minimal,
    /// `low`.
    Low,
    /// `medium`.
    Medium,
    /// `high`.
    High,
    /// `xhigh`.
    ExtraHigh,
    /// `max`.
    Max,
    /// For up to this many tokens.
    Budget(u64),
}

impl Effort {
    /// The budgets are the host's.
    const LEVELS: [(Self, &str, u64); 7] = [
        (Self::None, "none", 0),
        (Self::Minimal, "minimal", 512),
        (Self::Low, "low", 1024),
        (Self::Medium, "medium", 8192),
        (Self::High, "high", 24_576),
        (Self::ExtraHigh, "xhigh", 32_768),
        (Self::Max, "max", 128_000),
    ];

    /// Reads a level or a budget, such as a [thinking suffix](crate::ExecuteRequest::thinking_suffix).
    pub fn parse(text: &str) -> Option<Self> {
        let level = Self::LEVELS.iter().find(|level| level.1.eq_ignore_ascii_case(text));
        let auto = text.eq_ignore_ascii_case("auto").then_some(Self::Auto);
        level.map(|level| level.0).or(auto).or_else(|| text.parse().ok().map(Self::of_budget))
    }

    pub(crate) fn of_budget(tokens: i64) -> Self {
        match tokens {
            ..0 => Self::Auto,
            0 => Self::None,
            1.. => Self::Budget(tokens.unsigned_abs()),
        }
    }

    /// OpenAI's word for it. A budget is `low`, `medium` or `high`, which every reasoning model has.
    pub fn level(self) -> Option<&'static str> {
        match self {
            Self::Budget(..=1024) => Some("low"),
            Self::Budget(..=8192) => Some("medium"),
            Self::Budget(_) => Some("high"),
            _ => Self::LEVELS.iter().find(|level| level.0 == self).map(|level| level.1),
        }
    }

    /// The same in tokens.
    pub fn budget(self) -> Option<u64> {
        match self {
            Self::Budget(tokens) => Some(tokens),
            _ => Self::LEVELS.iter().find(|level| level.0 == self).map(|level| level.2),
        }
    }
}
