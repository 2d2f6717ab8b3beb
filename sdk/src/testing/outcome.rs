//! What came of a call.

use std::fmt;

use serde_json::Value;

use super::go::{self, Pairs, Struct};

/// A plugin's error as the host reads it, or the host's reason for not calling the plugin.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// The HTTP status, if the error had one.
    pub status: Option<u16>,
    /// The error's code. Empty when the host found the fault.
    pub code: String,
    /// The text that the client or the host's log gets.
    pub message: String,
    /// When to try again.
    pub retry_after_seconds: Option<u64>,
}

impl Failure {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    pub(super) fn with_status(self, status: u16) -> Self {
        Self { status: Some(status), ..self }
    }

    pub(super) fn from_wire(error: &Value) -> Self {
        let message = Some(error.text("message").trim()).filter(|text| !text.is_empty());
        Self {
            status: error.status("http_status"),
            code: error.text("code").to_owned(),
            message: message.unwrap_or("plugin call failed").to_owned(),
            retry_after_seconds: error.field("retry_after_seconds").as_u64(),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

/// A reply, or a request or body as the host would pass it on.
#[derive(Clone)]
pub struct Outcome {
    pub(super) status: u16,
    pub(super) headers: Pairs,
    pub(super) body: Vec<u8>,
    pub(super) chunks: Vec<String>,
    pub(super) error: Option<Failure>,
    pub(super) refused: bool,
    pub(super) next_credential: bool,
    pub(super) path: Option<String>,
    pub(super) cools: bool,
    pub(super) tokens: Option<(u64, u64)>,
}

impl Outcome {
    pub(super) fn new(headers: Pairs, body: Vec<u8>) -> Self {
        let (chunks, error, path, cools, tokens) = Default::default();
        let (refused, next_credential) = (false, false);
        Self {
            status: 200,
            headers,
            body,
            chunks,
            error,
            refused,
            next_credential,
            path,
            cools,
            tokens,
        }
    }

    /// An error that reaches the client.
    pub(super) fn failed(error: Failure) -> Self {
        let (status, body) = (error.status.unwrap_or(500), error.message.clone().into_bytes());
        Self { status, error: Some(error), ..Self::new(Pairs::new(), body) }
    }

    /// The reply of a method that answers as an HTTP server does.
    pub(super) fn from_http(reply: &Value) -> Result<Self, Failure> {
        let status = reply.status("StatusCode").unwrap_or(200);
        Ok(Self { status, ..Self::new(reply.pairs("Headers"), reply.bytes("Body")?) })
    }

    pub(super) fn push_chunk(&mut self, chunk: String) {
        self.body.extend(chunk.as_bytes());
        self.chunks.push(chunk);
    }

    /// The status that the client gets. It is 200 for a request that goes on.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// The first value of a header.
    pub fn header(&self, name: &str) -> Option<&str> {
        go::header(&self.headers, name)
    }

    /// Each value of a header.
    pub fn header_values(&self, name: &str) -> Vec<&str> {
        go::header_values(&self.headers, name)
    }

    /// Every header.
    pub fn headers(&self) -> &[(String, String)] {
        &self.headers
    }

    /// The body. For a stream it is all chunks joined; for an error, its message.
    pub fn bytes(&self) -> &[u8] {
        &self.body
    }

    /// The body as text.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// The body as JSON. Panics, showing the outcome, if it is not.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_slice(&self.body) {
            Ok(json) => json,
            Err(error) => panic!("the body is not JSON ({error}): {self:?}"),
        }
    }

    /// The chunks of a stream, as they were framed.
    pub fn chunks(&self) -> &[String] {
        &self.chunks
    }

    /// The JSON events of a stream, whether bare or in `data:` lines.
    pub fn events(&self) -> Vec<Value> {
        let mut events = Vec::new();
        let mut framed = String::new();
        for chunk in &self.chunks {
            // A stream rewriter can put several bare events in one chunk.
            match chunk.split("\n\ndata: ").map(serde_json::from_str).collect::<Result<Vec<_>, _>>()
            {
                Ok(bare) if framed.is_empty() => events.extend::<Vec<Value>>(bare),
                _ => framed.push_str(chunk),
            }
            // Chat chunks for a Messages client are `data:` lines with no line end.
            if framed.ends_with('\n') || !data_lines(&framed).is_empty() && framed.ends_with('}') {
                events.extend(data_lines(&std::mem::take(&mut framed)));
            }
        }
        events.extend(data_lines(&framed));
        events
    }

    /// The assistant's text in a reply of any built-in format, streamed or whole.
    pub fn content(&self) -> String {
        if !self.chunks.is_empty() {
            return self.events().iter().flat_map(delta_text).collect();
        }
        match serde_json::from_slice::<Value>(&self.body) {
            Ok(reply) => whole_text(reply.get("response").unwrap_or(&reply)).collect(),
            Err(_) => data_lines(&self.text()).iter().flat_map(delta_text).collect(),
        }
    }

    /// The plugin's error, even where the host ignores it and carries on.
    pub fn error(&self) -> Option<&Failure> {
        self.error.as_ref()
    }

    /// Whether the host, with its default settings, cools the request's credential down for an
    /// executor's failure. It is judged by the status, the code and the error's type.
    pub fn cools_credential(&self) -> bool {
        self.cools
    }

    /// The input and output tokens that a v8 host records for a whole reply through a credential.
    pub fn recorded_tokens(&self) -> Option<(u64, u64)> {
        self.tokens
    }

    /// Whether an interceptor ended the request. The status, headers and body are then its reply.
    pub fn is_refused(&self) -> bool {
        self.refused
    }

    /// Whether the refusal is for this credential only.
    pub fn tries_next_credential(&self) -> bool {
        self.next_credential
    }

    /// The request path that an interceptor set.
    pub fn path(&self) -> Option<&str> {
        self.path.as_deref()
    }
}

impl fmt::Debug for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Outcome")
            .field("status", &self.status)
            .field("refused", &self.refused)
            .field("error", &self.error)
            .field("headers", &self.headers)
            .field("body", &self.text())
            .finish()
    }
}

fn data_lines(text: &str) -> Vec<Value> {
    text.lines().filter_map(|line| serde_json::from_str(line.strip_prefix("data:")?).ok()).collect()
}

fn delta_text(event: &Value) -> impl Iterator<Item = &str> {
    let responses = (event["type"] == "response.output_text.delta").then(|| &event["delta"]);
    [&event["choices"][0]["delta"]["content"], &event["delta"]["text"]]
        .into_iter()
        .chain(responses)
        .filter_map(Value::as_str)
        .chain(parts_text(&event["candidates"][0]["content"], "parts"))
}

fn whole_text(reply: &Value) -> impl Iterator<Item = &str> {
    let messages = reply.list("output").iter().filter(|item| item["type"] == "message");
    (reply["choices"][0]["message"]["content"].as_str().into_iter())
        .chain(parts_text(reply, "content"))
        .chain(messages.flat_map(|message| parts_text(message, "content")))
        .chain(parts_text(&reply["candidates"][0]["content"], "parts"))
}

fn parts_text<'a>(owner: &'a Value, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    owner.list(key).iter().filter(|part| !part.flag("thought")).map(|part| part.text("text"))
}
