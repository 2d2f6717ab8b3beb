//! A chunk or a whole completion, with the fields that compatible servers add.

use crate::protocol::Usage;
use crate::protocol::reply::literal::{Literal, shapes};

shapes! {
    pub(super) struct Completion<'a> {
        pub choices: Option<Vec<Choice<'a>>>,
        pub usage: Option<Counts<'a>>,
        pub error: Literal<'a>,
    }

    pub(super) struct Choice<'a> {
        pub index: Literal<'a>,
        pub delta: Option<Message<'a>>,
        pub message: Option<Message<'a>>,
        pub finish_reason: Literal<'a>,
        /// Moonshot puts it here.
        pub usage: Option<Counts<'a>>,
        pub error: Literal<'a>,
    }

    pub(super) struct Message<'a> {
        pub content: Literal<'a>,
        pub refusal: Literal<'a>,
        pub reasoning_content: Literal<'a>,
        pub reasoning: Literal<'a>,
        pub reasoning_text: Literal<'a>,
        pub reasoning_details: Literal<'a>,
        pub images: Literal<'a>,
        pub tool_calls: Option<Vec<CallPiece<'a>>>,
        pub function_call: Option<Function<'a>>,
    }

    /// An entry of `content`, `reasoning_details` or `images`.
    pub(super) struct Part<'a> {
        pub text: Literal<'a>,
        pub summary: Literal<'a>,
        pub refusal: Literal<'a>,
        /// Mistral's: a string, or more parts.
        pub thinking: Literal<'a>,
        pub image_url: Option<Url<'a>>,
    }

    pub(super) struct Url<'a> {
        pub url: Literal<'a>,
    }

    pub(super) struct CallPiece<'a> {
        pub index: Literal<'a>,
        pub id: Literal<'a>,
        #[serde(rename = "type")]
        pub kind: Literal<'a>,
        pub function: Option<Function<'a>>,
        pub custom: Option<Function<'a>>,
        pub extra_content: Literal<'a>,
    }

    #[derive(Clone, Copy)]
    pub(super) struct Function<'a> {
        pub name: Literal<'a>,
        pub arguments: Literal<'a>,
        pub input: Literal<'a>,
    }

    pub(super) struct Extra<'a> {
        pub google: Google<'a>,
    }

    pub(super) struct Google<'a> {
        pub thought_signature: Literal<'a>,
    }

    pub(super) struct Counts<'a> {
        prompt_tokens: Literal<'a>,
        completion_tokens: Literal<'a>,
        total_tokens: Literal<'a>,
        prompt_tokens_details: Option<Details<'a>>,
        completion_tokens_details: Option<Details<'a>>,
        prompt_cache_hit_tokens: Literal<'a>,
        cached_tokens: Literal<'a>,
        cache_read_input_tokens: Literal<'a>,
        cache_creation_input_tokens: Literal<'a>,
        reasoning_tokens: Literal<'a>,
    }

    #[derive(Clone, Copy)]
    struct Details<'a> {
        cached_tokens: Literal<'a>,
        cache_write_tokens: Literal<'a>,
        cached_creation_tokens: Literal<'a>,
        reasoning_tokens: Literal<'a>,
    }
}

impl Counts<'_> {
    pub fn usage(&self) -> Usage {
        let most = |counts: &[Literal]| counts.iter().map(|count| count.count()).max().unwrap_or(0);
        let input = self.prompt_tokens_details.unwrap_or_default();
        let output = self.completion_tokens_details.unwrap_or_default();
        let cached = most(&[
            input.cached_tokens,
            self.prompt_cache_hit_tokens,
            self.cached_tokens,
            self.cache_read_input_tokens,
        ]);
        let written = most(&[
            input.cache_write_tokens,
            input.cached_creation_tokens,
            self.cache_creation_input_tokens,
        ]);
        let reasoning = most(&[output.reasoning_tokens, self.reasoning_tokens]);
        let [prompt, completion, total] =
            [self.prompt_tokens, self.completion_tokens, self.total_tokens].map(Literal::count);

        // Gateways to Anthropic leave the cache out of the prompt, and xAI and Google leave
        // reasoning out of the completion. The total gives them away.
        let (cache, unexplained) = (cached + written, total.saturating_sub(prompt + completion));
        let lacks_cache = cache > prompt || cache == unexplained && cache != reasoning;
        let input = if lacks_cache { prompt + cache } else { prompt };
        let output = if reasoning > completion { completion + reasoning } else { completion };
        let output = if prompt > 0 { output.max(total.saturating_sub(input)) } else { output };
        Usage::new(input, output)
            .with_cached(cached)
            .with_cache_writes(written)
            .with_reasoning(reasoning)
    }
}
