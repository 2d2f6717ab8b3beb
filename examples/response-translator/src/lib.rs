//! Turns an executor's plain text into chat completions.

use cliproxy_sdk::{ResponsePayload, ResponseTranslator, prelude::*, response_translator};

#[response_translator]
struct PlainText;

impl ResponseTranslator for PlainText {
    fn translate_response(&self, _: &Context, response: &ResponsePayload) -> Result<Edit> {
        let ours = (Format::from("plain-text"), Format::ChatCompletions);
        if (response.upstream_format(), response.client_format()) != ours {
            return Ok(Edit::new());
        }
        let message = json!({"role": "assistant", "content": response.body().text()?});
        let (object, choice) = match response.is_stream() {
            true => ("chat.completion.chunk", json!({"index": 0, "delta": message})),
            false => (
                "chat.completion",
                json!({"index": 0, "message": message, "finish_reason": "stop"}),
            ),
        };
        let reply = json!({"object": object, "model": response.model(), "choices": [choice]});
        Ok(Edit::replace(reply.to_string()))
    }
}

#[cfg(test)]
mod tests;
