//! Replies as a client gets them, whole and streamed.

use std::io::{BufRead, BufReader};

use http::HeaderMap;
use serde_json::Value;
use ureq::BodyReader;

/// A reply that was read to its end.
#[derive(Clone, Debug)]
pub struct Reply {
    /// The HTTP status.
    pub status: u16,
    /// The headers.
    pub headers: HeaderMap,
    /// The body, as it came.
    pub body: String,
}

impl Reply {
    /// Asserts a 200.
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.status, 200, "{}", self.body);
        self
    }

    /// A header's first value.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    /// Each value of a header.
    pub fn header_values(&self, name: &str) -> Vec<&str> {
        self.headers.get_all(name).iter().map(|value| value.to_str().unwrap()).collect()
    }

    /// The body as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        parse(&self.body)
    }

    /// The body as server-sent events.
    pub fn events(&self) -> Vec<Event> {
        let mut body = self.body.as_bytes();
        std::iter::from_fn(|| next_event(&mut body)).collect()
    }

    /// The text of a chat-completions reply, streamed or whole.
    #[track_caller]
    pub fn chat_text(&self) -> String {
        let events = self.events();
        if events.is_empty() {
            return self.json()["choices"][0]["message"]["content"].as_str().unwrap_or("").into();
        }
        events.iter().map(Event::chat_text).collect()
    }
}

/// A reply that is still arriving, as an iterator of events. Drop it to hang up.
pub struct Streaming {
    /// The HTTP status.
    pub status: u16,
    /// The headers.
    pub headers: HeaderMap,
    pub(super) reader: BufReader<BodyReader<'static>>,
}

impl Iterator for Streaming {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        next_event(&mut self.reader)
    }
}

/// One server-sent event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// The `event:` field.
    pub name: Option<String>,
    /// The `data:` fields, joined by newlines.
    pub data: String,
}

impl Event {
    /// The data as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        parse(&self.data)
    }

    /// The text of a chat-completions chunk; empty if it has none.
    pub fn chat_text(&self) -> String {
        if self.data == "[DONE]" {
            return String::new();
        }
        self.json()["choices"][0]["delta"]["content"].as_str().unwrap_or("").into()
    }
}

// Not the SDK's parser, which is among the things tested.
fn next_event(reader: &mut impl BufRead) -> Option<Event> {
    let (mut name, mut data) = (None, Vec::new());
    for line in reader.lines() {
        let line = line.expect("the stream neither breaks nor hangs");
        let value = |value: &str| value.strip_prefix(' ').unwrap_or(value).to_owned();
        match line.split_once(':') {
            Some(("event", text)) => name = Some(value(text)),
            Some(("data", text)) => data.push(value(text)),
            None if line.is_empty() && !data.is_empty() => break,
            _ => {}
        }
    }
    (!data.is_empty()).then(|| Event { name, data: data.join("\n") })
}

#[track_caller]
pub(super) fn parse(text: &str) -> Value {
    match serde_json::from_str(text) {
        Ok(value) => value,
        Err(error) => panic!("not JSON ({error}): {text}"),
    }
}
