//! The parts of each format's events that have to do with text.

use serde::{Deserialize, de::IgnoredAny};

use crate::wire::Text;

/// A text as it stands in the event, so that its place is known.
pub(super) type Literal<'a> = Option<&'a serde_json::value::RawValue>;

#[derive(Deserialize)]
pub(super) struct ChatChunk<'a> {
    #[serde(borrow)]
    pub choices: Option<Vec<Choice<'a>>>,
    pub usage: Option<IgnoredAny>,
    pub error: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Choice<'a> {
    pub index: Option<u64>,
    #[serde(borrow)]
    pub delta: Option<Delta<'a>>,
    pub finish_reason: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Delta<'a> {
    #[serde(borrow)]
    pub content: Literal<'a>,
    pub refusal: Literal<'a>,
    pub reasoning_content: Literal<'a>,
    pub reasoning: Literal<'a>,
    pub reasoning_details: Option<Vec<Block<'a>>>,
    pub tool_calls: Option<Vec<Call<'a>>>,
}

#[derive(Deserialize)]
pub(super) struct Call<'a> {
    pub index: Option<u64>,
    #[serde(borrow)]
    pub function: Option<Function<'a>>,
}

#[derive(Default, Deserialize)]
pub(super) struct Function<'a> {
    #[serde(borrow, default)]
    pub arguments: Literal<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ResponsesEvent<'a> {
    #[serde(borrow, rename = "type")]
    pub kind: Text<'a>,
    pub output_index: Option<u64>,
    pub delta: Literal<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct MessagesEvent<'a> {
    #[serde(borrow, rename = "type")]
    pub kind: Text<'a>,
    pub index: Option<u64>,
    pub delta: Block<'a>,
    pub content_block: Block<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Block<'a> {
    #[serde(borrow)]
    pub text: Literal<'a>,
    pub thinking: Literal<'a>,
    pub partial_json: Literal<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct GeminiChunk<'a> {
    #[serde(borrow)]
    pub candidates: Option<Vec<Candidate<'a>>>,
    pub usage_metadata: Option<GeminiUsage>,
    pub error: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Candidate<'a> {
    pub index: Option<u64>,
    #[serde(borrow)]
    pub content: Option<Content<'a>>,
    pub finish_reason: Text<'a>,
}

#[derive(Deserialize)]
pub(super) struct Content<'a> {
    #[serde(borrow)]
    pub parts: Option<Vec<Part<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Part<'a> {
    #[serde(borrow)]
    pub text: Literal<'a>,
    pub thought: Option<bool>,
    pub function_call: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct GeminiUsage {
    pub total_token_count: Option<IgnoredAny>,
    pub traffic_type: Option<IgnoredAny>,
}
