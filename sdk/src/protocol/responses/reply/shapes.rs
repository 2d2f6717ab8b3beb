//! An event, and the response that some events hold.

use crate::protocol::Usage;
use crate::protocol::reply::literal::{Literal, shapes};

shapes! {
    pub(super) struct Event<'a> {
        #[serde(rename = "type")]
        pub kind: Literal<'a>,
        pub output_index: Literal<'a>,
        pub summary_index: Literal<'a>,
        pub item_id: Literal<'a>,
        pub delta: Literal<'a>,
        pub text: Literal<'a>,
        pub arguments: Literal<'a>,
        pub item: Option<Item<'a>>,
        pub response: Option<Response<'a>>,
        pub error: Literal<'a>,
    }

    pub(super) struct Response<'a> {
        pub status: Literal<'a>,
        pub incomplete_details: Option<Incomplete<'a>>,
        pub output: Option<Vec<Item<'a>>>,
        pub usage: Option<Counts<'a>>,
        pub error: Literal<'a>,
    }

    pub(super) struct Incomplete<'a> {
        pub reason: Literal<'a>,
    }

    pub(super) struct Item<'a> {
        #[serde(rename = "type")]
        pub kind: Literal<'a>,
        pub id: Literal<'a>,
        pub content: Literal<'a>,
        pub summary: Literal<'a>,
        pub encrypted_content: Literal<'a>,
        pub call_id: Literal<'a>,
        pub name: Literal<'a>,
        pub namespace: Literal<'a>,
        pub arguments: Literal<'a>,
        pub input: Literal<'a>,
        pub result: Literal<'a>,
        pub output_format: Literal<'a>,
    }

    pub(super) struct Part<'a> {
        pub text: Literal<'a>,
        pub refusal: Literal<'a>,
    }

    pub(super) struct Counts<'a> {
        input_tokens: Literal<'a>,
        output_tokens: Literal<'a>,
        total_tokens: Literal<'a>,
        input_tokens_details: Option<Details<'a>>,
        output_tokens_details: Option<Details<'a>>,
    }

    #[derive(Clone, Copy)]
    struct Details<'a> {
        cached_tokens: Literal<'a>,
        cache_write_tokens: Literal<'a>,
        reasoning_tokens: Literal<'a>,
    }
}

impl Counts<'_> {
    pub fn usage(&self) -> Usage {
        let input = self.input_tokens_details.unwrap_or_default();
        let prompt = self.input_tokens.count();
        // Gateways to Gemini leave reasoning out of the output. The total gives them away.
        let rest = if prompt > 0 { self.total_tokens.count().saturating_sub(prompt) } else { 0 };
        Usage::new(prompt, self.output_tokens.count().max(rest))
            .with_cached(input.cached_tokens.count())
            .with_cache_writes(input.cache_write_tokens.count())
            .with_reasoning(self.output_tokens_details.unwrap_or_default().reasoning_tokens.count())
    }
}
