//! Renames `max_tokens` for chat-completions upstreams that take only the newer name.

use cliproxy_sdk::{RequestNormalizer, RequestPayload, prelude::*, request_normalizer};

#[request_normalizer]
struct NewerLimit;

impl RequestNormalizer for NewerLimit {
    fn normalize_request(&self, _: &Context, request: &RequestPayload) -> Result<Edit> {
        if request.upstream_format() != Format::ChatCompletions {
            return Ok(Edit::new());
        }
        let body = request.body();
        let Some(old) = body.get::<u64>("max_tokens")? else { return Ok(Edit::new()) };
        let limit = body.get("max_completion_tokens")?.unwrap_or(old);
        Ok(Edit::new().remove("max_tokens").set("max_completion_tokens", limit))
    }
}

#[cfg(test)]
mod tests;
