//! Spells out a Responses request's text input as a message.

use cliproxy_sdk::{RequestPayload, RequestTranslator, prelude::*, request_translator};

#[request_translator]
struct ListInput;

impl RequestTranslator for ListInput {
    fn translate_request(&self, _: &Context, request: &RequestPayload) -> Result<Edit> {
        if (request.client_format(), request.upstream_format())
            != (Format::Responses, Format::Responses)
        {
            return Ok(Edit::new());
        }
        let Some(Value::String(text)) = request.body().get("input")? else {
            return Ok(Edit::new());
        };
        let content = json!([{"type": "input_text", "text": text}]);
        Ok(Edit::new()
            .set("input", [json!({"type": "message", "role": "user", "content": content})]))
    }
}

#[cfg(test)]
mod tests;
