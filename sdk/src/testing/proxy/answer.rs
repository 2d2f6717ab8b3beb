//! What a mock upstream sends, step by step.

use std::{
    io::{self, Read, Write},
    net::TcpStream,
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use super::Received;
use crate::testing::go::{self, Pairs};

type Step = Box<dyn FnOnce(&mut Sender) -> io::Result<()> + Send>;

/// A chat-completions chunk.
pub fn chat_chunk(delta: Value, finish_reason: Option<&str>) -> Value {
    json!({
        "id": "chatcmpl-mock", "object": "chat.completion.chunk", "created": 1,
        "model": "mock-upstream-model",
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
    })
}

/// A reply, as a script: the status and headers, then each step in the order it was added.
#[must_use]
pub struct Answer {
    status: u16,
    headers: Pairs,
    steps: Vec<Step>,
    cut: bool,
}

impl Answer {
    /// A reply with no body yet.
    pub fn status(status: u16) -> Self {
        Self { status, headers: Pairs::new(), steps: Vec::new(), cut: false }
    }

    /// A whole JSON reply.
    pub fn json(status: u16, body: Value) -> Self {
        Self::status(status).header("content-type", "application/json").raw(body.to_string())
    }

    /// A stream with no events yet.
    pub fn sse() -> Self {
        Self::status(200).header("content-type", "text/event-stream")
    }

    /// A complete chat-completions reply with usage: a chunk a piece if `request` asks for a stream.
    pub fn chat(request: &Received, pieces: &[impl AsRef<str>]) -> Self {
        let pieces = pieces.iter().map(AsRef::as_ref);
        let usage = json!({"prompt_tokens": 3, "completion_tokens": 5, "total_tokens": 8});
        if !serde_json::from_str::<Value>(&request.body).is_ok_and(|body| body["stream"] == true) {
            let message = json!({"role": "assistant", "content": pieces.collect::<String>()});
            let body = json!({
                "id": "chatcmpl-mock", "object": "chat.completion", "created": 1,
                "model": "mock-upstream-model", "usage": usage,
                "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            });
            return Self::json(200, body);
        }
        let mut last = chat_chunk(json!({}), Some("stop"));
        last["usage"] = usage;
        let opening = Self::sse().data(chat_chunk(json!({"role": "assistant"}), None));
        pieces
            .fold(opening, |answer, text| answer.data(chat_chunk(json!({"content": text}), None)))
            .data(last)
            .data("[DONE]")
    }

    /// Sets a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        go::set_header(&mut self.headers, name, value);
        self
    }

    /// Adds a value to a header, after those that it has.
    pub fn append_header(mut self, name: &str, value: &str) -> Self {
        go::append_header(&mut self.headers, name, value);
        self
    }

    /// Sends these bytes in one write.
    pub fn raw(self, bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        self.then(move |out| out.send(&bytes))
    }

    /// Sends an event with no name.
    pub fn data(self, data: impl ToString) -> Self {
        self.raw(format!("data: {}\n\n", data.to_string()))
    }

    /// Sends a named event.
    pub fn event(self, name: &str, data: impl ToString) -> Self {
        self.raw(format!("event: {name}\ndata: {}\n\n", data.to_string()))
    }

    /// Sends nothing for a while.
    pub fn pause(self, time: Duration) -> Self {
        self.then(move |_| {
            thread::sleep(time);
            Ok(())
        })
    }

    /// Sends nothing more until the caller hangs up, which [`abandoned`](super::Upstream::abandoned) then counts.
    pub fn hang(self) -> Self {
        self.then(|out| out.0.read_exact(&mut [0]))
    }

    /// Closes the connection after the last step, with the body unfinished.
    pub fn cut(self) -> Self {
        Self { cut: true, ..self }
    }

    /// Runs any code, such as a loop of sends or a wait on a channel.
    pub fn then(
        mut self,
        step: impl FnOnce(&mut Sender) -> io::Result<()> + Send + 'static,
    ) -> Self {
        self.steps.push(Box::new(step));
        self
    }

    pub(super) fn write(self, socket: TcpStream) -> io::Result<()> {
        let mut out = Sender(socket);
        let Self { status, headers, steps, cut } = self;
        let headers: String =
            headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let framing = "connection: close\r\ntransfer-encoding: chunked\r\n\r\n";
        out.0.write_all(format!("HTTP/1.1 {status} Mock\r\n{headers}{framing}").as_bytes())?;
        steps.into_iter().try_for_each(|step| step(&mut out))?;
        if !cut {
            // A caller may well leave once it has the last event.
            let _ = out.0.write_all(b"0\r\n\r\n");
        }
        Ok(())
    }
}

/// The body of a reply in progress.
pub struct Sender(TcpStream);

impl Sender {
    /// Sends these bytes in one write. Fails once the caller has left.
    pub fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        if bytes.is_empty() {
            return Ok(()); // An empty HTTP chunk would end the body.
        }
        self.0.write_all(&[format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat())
    }
}
