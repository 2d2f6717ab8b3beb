//! A mock model that speaks all four protocols, through the SDK's own readers and writers.

use super::{Answer, Received, Upstream};
use crate::error::Result;
use crate::protocol::{self, Conversation, Usage, Writer, sse};
use crate::types::{Body, Format};

impl Upstream {
    /// A model that answers `You said: ` and the last user message, in the protocol of the
    /// request's path: whole or word by word, with usage. It also counts tokens.
    ///
    /// ```
    /// use cliproxy_sdk::testing::proxy::{Call, Upstream, chat_request};
    ///
    /// let model = Upstream::echoing();
    /// let call = Call::new("POST", &format!("{}/v1/chat/completions", model.url()));
    /// assert_eq!(call.json(&chat_request("m", "hi", true)).send().chat_text(), "You said: hi");
    /// ```
    pub fn echoing() -> Self {
        Self::new(|request| {
            let path = request.path.split('?').next().unwrap_or_default();
            let format = match path {
                _ if path.contains("/models/") => Format::Gemini,
                _ if path.contains("/messages") => Format::Anthropic,
                _ if path.contains("/responses") => Format::Responses,
                _ if path.ends_with("/chat/completions") => Format::ChatCompletions,
                _ => return Answer::status(404),
            };
            answer(&format, path, request).unwrap_or_else(|error| {
                let error = serde_json::json!({"type": "invalid_request_error", "message": error.to_string()});
                Answer::json(400, serde_json::json!({"error": error}))
            })
        })
    }
}

fn answer(format: &Format, path: &str, request: &Received) -> Result<Answer> {
    let body = Body::from(request.body.clone());
    let whole = |json| Answer::status(200).header("content-type", "application/json").raw(json);
    if path.ends_with("/count_tokens") || path.ends_with(":countTokens") {
        return Ok(whole(protocol::token_count(format, protocol::estimate_tokens(format, &body)?)));
    }
    let fields: serde_json::Value = serde_json::from_str(&request.body)?;
    let in_path = path.rsplit(['/', ':']).nth(1).unwrap_or_default();
    let model = fields["model"].as_str().unwrap_or(in_path);
    let write = |out: &mut Writer| echo(format, &body, out);
    if fields["stream"] != true && !path.ends_with(":streamGenerateContent") {
        return Writer::whole(format, model, write).map(whole);
    }
    let mut events = Vec::new();
    let send = |event: crate::Event| {
        sse::write(&mut events, event.name().unwrap_or_default(), event.data());
        Ok(())
    };
    Writer::stream(format, model, send, write)?;
    let answer = Answer::sse().raw(events);
    Ok(if *format == Format::ChatCompletions { answer.data("[DONE]") } else { answer })
}

pub(in crate::testing) fn echo(format: &Format, request: &Body, out: &mut Writer) -> Result<()> {
    let conversation = Conversation::parse(format, request)?;
    let text = format!("You said: {}", conversation.last_user_text());
    let words = text.split_inclusive(' ');
    out.usage(Usage::new(conversation.estimate_tokens(), words.clone().count() as u64));
    words.into_iter().try_for_each(|word| out.text(word))
}
