//! The official openai, anthropic and google-genai clients.

use serde_json::{Value, json};

use crate::{CLIENT_KEY, Host, python::Worker};

/// An official client, by the API that it uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    /// openai's chat completions.
    Chat,
    /// openai's Responses.
    Responses,
    /// anthropic's Messages.
    Messages,
    /// google-genai.
    Gemini,
}

impl Client {
    /// All four.
    pub const ALL: [Self; 4] = [Self::Chat, Self::Responses, Self::Messages, Self::Gemini];

    /// Each client, for a whole reply and for a stream.
    pub fn each_way() -> impl Iterator<Item = (Self, bool)> {
        Self::ALL.into_iter().flat_map(|client| [(client, false), (client, true)])
    }

    /// `chat`, `responses`, `messages` or `gemini`, as in `tests/recordings`.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// A request with one user message.
    pub fn ask(self, host: &Host, model: &str, prompt: &str) -> Question {
        Question(json!({
            "client": self.name(), "url": host.url(), "key": CLIENT_KEY,
            "model": model, "prompt": prompt, "stream": false, "tools": [], "count": false,
        }))
    }
}

/// A request through an official client.
#[must_use]
pub struct Question(Value);

impl Question {
    /// Whether to stream, through the client's accumulator.
    pub fn stream(mut self, stream: bool) -> Self {
        self.0["stream"] = stream.into();
        self
    }

    /// Adds system text.
    pub fn system(mut self, text: &str) -> Self {
        self.0["system"] = text.into();
        self
    }

    /// Offers tools with these names.
    pub fn tools(mut self, names: &[&str]) -> Self {
        self.0["tools"] = names.into();
        self
    }

    /// Counts tokens instead, and gives `tokens`. Only Messages and Gemini clients can.
    pub fn count(mut self) -> Value {
        self.0["count"] = true.into();
        self.send()
    }

    /// What the client made of the reply: `text`, `reasoning`, `calls` as `[id, name, arguments]`,
    /// `usage` as `[input, output]`, which include `cached` and reasoning tokens, and `finish`.
    /// If it raised: `error` and `status`.
    pub fn send(self) -> Value {
        static CLIENTS: Worker = Worker::new();
        CLIENTS.run("ask", self.0)
    }
}
