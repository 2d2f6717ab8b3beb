//! Adjusts replies on both sides of the host's translation.

use cliproxy_sdk::{ResponseNormalizer, ResponsePayload, prelude::*, response_normalizer};

#[response_normalizer(phase = "both")]
struct Tidy;

impl ResponseNormalizer for Tidy {
    fn before_translation(&self, _: &Context, response: &ResponsePayload) -> Result<Edit> {
        if response.upstream_format() != Format::ChatCompletions {
            return Ok(Edit::new());
        }
        let part = if response.is_stream() { "delta" } else { "message" };
        let old = format!("choices.0.{part}.reasoning");
        response.edit_objects(|reply| {
            let Some(text) = reply.get::<String>(&old)? else { return Ok(Edit::new()) };
            Ok(Edit::new().remove(&old).set(format!("{old}_content"), text))
        })
    }

    fn after_translation(&self, _: &Context, response: &ResponsePayload) -> Result<Edit> {
        if response.client_format() != Format::ChatCompletions {
            return Ok(Edit::new());
        }
        response.edit_objects(|_| Ok(Edit::new().remove("system_fingerprint")))
    }
}

#[cfg(test)]
mod tests;
