//! A reply apart from its format.

use std::hash::{BuildHasher, RandomState};
use std::time::SystemTime;

use http::StatusCode;
use serde_json::value::RawValue;

use crate::error::{Error, Result};

/// The tokens that a reply took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub(super) input: u64,
    pub(super) output: u64,
    pub(super) cached: u64,
    pub(super) reasoning: u64,
}

impl Usage {
    /// All input tokens, cached ones included, and all output tokens, reasoning included.
    pub fn new(input: u64, output: u64) -> Self {
        Self { input, output, ..Self::default() }
    }

    /// How many of the input tokens came from a cache.
    #[must_use]
    pub fn with_cached(self, tokens: u64) -> Self {
        Self { cached: tokens.min(self.input), ..self }
    }

    /// How many of the output tokens were reasoning.
    #[must_use]
    pub fn with_reasoning(self, tokens: u64) -> Self {
        Self { reasoning: tokens.min(self.output), ..self }
    }

    pub(super) fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }
}

/// Why a reply ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FinishReason {
    /// The reply is complete. If it has tool calls, the client is told to run them.
    #[default]
    Stop,
    /// The token limit was reached.
    Length,
    /// A filter withheld the rest.
    ContentFilter,
}

pub(super) struct Reply {
    /// Each format puts its own prefix before this.
    pub id: String,
    pub model: String,
    pub created: u64,
    pub blocks: Vec<Block>,
    pub calls: usize,
    pub usage: Option<Usage>,
    pub reason: FinishReason,
}

pub(super) struct Block {
    pub index: usize,
    pub kind: Kind,
    /// The text or the arguments so far.
    pub content: String,
}

#[derive(PartialEq)]
pub(super) enum Kind {
    Text,
    Reasoning,
    Call { id: String, name: String, number: usize },
}

impl Reply {
    pub fn new(model: &str) -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let random = || RandomState::new().hash_one(now);
        Self {
            id: format!("{:016x}{:016x}", random(), random()),
            model: model.to_owned(),
            created: now.as_secs(),
            blocks: Vec::new(),
            calls: 0,
            usage: None,
            reason: FinishReason::Stop,
        }
    }

    pub fn push(&mut self, kind: Kind) {
        self.blocks.push(Block { index: self.blocks.len(), kind, content: String::new() });
    }

    /// A call's arguments, for formats that hold them as an object. `None` leaves out a call that
    /// the reply's early end cut short.
    pub fn arguments<'a>(&self, call: &'a Block) -> Result<Option<&'a RawValue>> {
        match serde_json::from_str::<&RawValue>(&call.content) {
            Ok(json) if json.get().starts_with('{') => Ok(Some(json)),
            _ if self.reason != FinishReason::Stop => Ok(None),
            _ => Err(Error::new(
                StatusCode::BAD_GATEWAY,
                "the arguments of the model's tool call are not a JSON object",
            )),
        }
    }
}

impl Block {
    pub fn is_call(&self) -> bool {
        matches!(self.kind, Kind::Call { .. })
    }
}
