//! A reply that is being written, apart from its format.

use std::time::SystemTime;

use serde_json::value::RawValue;

use super::calls::Nesting;
use super::{FinishReason, Usage};
use crate::error::Result;
use crate::protocol::ToolKind;
use crate::protocol::failure::bad_gateway;
use crate::types::random_id;

pub(crate) struct Draft {
    /// Each format puts its own prefix before this.
    pub id: String,
    pub model: String,
    pub created: u64,
    pub blocks: Vec<Block>,
    pub calls: usize,
    pub images: usize,
    pub usage: Option<Usage>,
    pub reason: FinishReason,
    pub purpose: Purpose,
}

/// What the client asked for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Answer,
    /// A summary to stand for the conversation, as an item of an ordinary reply.
    Compaction,
    /// The same, from the route that does nothing else.
    CompactRoute,
}

pub(crate) struct Block {
    pub index: usize,
    pub kind: Kind,
    /// The text, the arguments or an image's base64 so far.
    pub content: String,
    /// Whether a piece of the content has gone out.
    pub has_begun: bool,
    pub signature: Option<String>,
    /// The id that the signature was made for, if the vendor has one.
    pub signed_id: String,
}

#[derive(PartialEq)]
pub(crate) enum Kind {
    Text,
    Reasoning,
    /// Reasoning that only its vendor can read. It is all in the signature.
    Redacted,
    Refusal,
    Summary,
    Image {
        media_type: String,
        number: usize,
    },
    Call(Call),
}

#[derive(PartialEq)]
pub(crate) struct Call {
    pub id: String,
    pub name: String,
    pub namespace: Option<String>,
    pub tool: ToolKind,
    pub number: usize,
    pub nesting: Nesting,
}

impl Draft {
    pub fn new(model: &str) -> Self {
        Self {
            id: random_id(),
            model: model.to_owned(),
            created: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
            blocks: Vec::new(),
            calls: 0,
            images: 0,
            usage: None,
            reason: FinishReason::Stop,
            purpose: Purpose::Answer,
        }
    }

    pub fn push(&mut self, kind: Kind, signature: Option<String>) {
        let (index, content, signed_id) = (self.blocks.len(), String::new(), String::new());
        self.blocks.push(Block { index, kind, content, has_begun: false, signature, signed_id });
    }

    /// The finish reason, for formats in which nothing else marks a refusal.
    pub fn reason_with_refusal(&self) -> FinishReason {
        match self.blocks.iter().any(|block| block.kind == Kind::Refusal) {
            true => FinishReason::ContentFilter,
            false => self.reason,
        }
    }

    /// A call's arguments, for formats that hold them as an object. `None` leaves out a call that
    /// the reply's early end cut short.
    pub fn arguments<'a>(&self, call: &'a Block) -> Result<Option<&'a RawValue>> {
        match serde_json::from_str::<&RawValue>(&call.content) {
            Ok(json) if json.get().starts_with('{') => Ok(Some(json)),
            _ if self.reason != FinishReason::Stop => Ok(None),
            _ => Err(bad_gateway("the arguments of the model's tool call are not a JSON object")),
        }
    }
}

impl Block {
    pub fn call(&self) -> Option<&Call> {
        match &self.kind {
            Kind::Call(call) => Some(call),
            _ => None,
        }
    }

    pub fn awaits_arguments(&self) -> bool {
        self.call().is_some_and(|call| !call.nesting.is_complete())
    }

    pub fn data_url(&self, media_type: &str) -> String {
        format!("data:{media_type};base64,{}", self.content)
    }
}
