//! Writes the host's thinking setting as a `reasoning` object.

use cliproxy_sdk::{Thinking, ThinkingApplier, ThinkingRequest, prelude::*, thinking_applier};

#[thinking_applier(provider = "example-thinking")]
struct Reasoning;

impl ThinkingApplier for Reasoning {
    fn apply_thinking(&self, _: &Context, request: &ThinkingRequest) -> Result<Edit> {
        let reasoning = match request.thinking() {
            Thinking::Off => json!({"enabled": false}),
            Thinking::Auto => json!({"enabled": true}),
            Thinking::Budget(tokens) => json!({"max_tokens": tokens}),
            Thinking::Level(level) => json!({"effort": level}),
            _ => return Ok(Edit::new()),
        };
        Ok(Edit::new().set("reasoning", reasoning))
    }
}

#[cfg(test)]
mod tests;
