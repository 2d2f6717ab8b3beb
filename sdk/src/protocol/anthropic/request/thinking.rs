//! Reasoning effort in Anthropic's terms.

use crate::protocol::{Effort, Target};

const MIN_BUDGET: u64 = 1024;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Thinking {
    Off,
    Budget(u64),
    /// With its `output_config.effort`.
    Adaptive(Option<&'static str>),
}

impl Thinking {
    pub fn new(effort: Effort, max_tokens: u64, to: &Target) -> Self {
        let version = to.version_of("claude");
        match effort {
            Effort::None => Self::Off,
            _ if version.is_some_and(|version| version < (3, 7)) => Self::Off,
            Effort::Minimal if version >= Some((4, 6)) => Self::Adaptive(Some("low")),
            Effort::ExtraHigh if version == Some((4, 6)) => Self::Adaptive(Some("max")),
            Effort::Budget(_) if version >= Some((4, 7)) => Self::Adaptive(effort.level()),
            // A budget has a minimum, and must be under the limit.
            _ if max_tokens <= MIN_BUDGET && version < Some((4, 6)) => Self::Off,
            Effort::Budget(tokens) if max_tokens > MIN_BUDGET => {
                Self::Budget(tokens.clamp(MIN_BUDGET, max_tokens - 1))
            }
            _ if version >= Some((4, 6)) => Self::Adaptive(effort.level()),
            // A level says nothing of the limit, so half of that is kept for the answer.
            _ => Self::Budget(effort.budget().unwrap_or(8192).min(max_tokens / 2).max(MIN_BUDGET)),
        }
    }

    pub fn json(self) -> String {
        match self {
            Self::Off => r#"{"type":"disabled"}"#.into(),
            Self::Budget(tokens) => format!(r#"{{"type":"enabled","budget_tokens":{tokens}}}"#),
            Self::Adaptive(_) => r#"{"type":"adaptive","display":"summarized"}"#.into(),
        }
    }
}
