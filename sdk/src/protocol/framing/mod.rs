//! Frames an executor's events as the host needs them for the client at hand.
//!
//! The host passes chunks on untouched when the client speaks the executor's format, and feeds
//! them to a translator otherwise. Each translator wants its own framing, and some lose parts of a
//! valid stream. Every workaround here is harmless on a host that no longer needs it.

mod anthropic;
mod chat;
mod gemini;
mod responses;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use bytes::Bytes;
use http::StatusCode;
use serde::Deserialize;

use crate::error::{Error, ErrorCode, Result, without_values};
use crate::types::{Body, Edit, Event, Format};

/// Takes one chunk to the host.
pub(crate) type Emit<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

/// Frames one stream.
pub(crate) struct Framer {
    protocol: Protocol,
    client: Format,
    /// Reused from chunk to chunk.
    buffer: Vec<u8>,
}

enum Protocol {
    Chat(chat::Progress),
    Responses(responses::Progress),
    Anthropic(anthropic::Progress),
    Gemini(gemini::Progress),
    Custom,
}

impl Framer {
    /// An unknown client is taken to speak `output`.
    pub fn new(output: Format, client: Option<Format>) -> Self {
        let protocol = match output {
            Format::ChatCompletions => Protocol::Chat(Default::default()),
            Format::Responses => Protocol::Responses(responses::Progress::new(false)),
            Format::Codex => Protocol::Responses(responses::Progress::new(true)),
            Format::Anthropic => Protocol::Anthropic(Default::default()),
            Format::Gemini => Protocol::Gemini(Default::default()),
            Format::Custom(_) => Protocol::Custom,
        };
        Self { protocol, client: client.unwrap_or(output), buffer: Vec::new() }
    }

    /// Emits the chunks for `event`. An event that reports a failure becomes the error.
    pub fn event(&mut self, event: &Event, emit: Emit) -> Result<()> {
        let out = &mut Out { client: &self.client, buffer: &mut self.buffer, emit };
        if let Protocol::Custom = self.protocol {
            let data = event.data().replace("\r\n", "\n").replace('\r', "\n");
            return out.sse(event.name(), &data.replace('\n', "\ndata: "));
        }
        let json = &*on_one_line(event.data().trim());
        match &mut self.protocol {
            // The host writes its own `[DONE]` where a client expects one.
            Protocol::Chat(progress) if event.is_done() => progress.done(out),
            _ if event.is_done() || json.is_empty() => Ok(()),
            _ if event.name() == Some("error") => Err(super::failure::reported_in(json)),
            Protocol::Chat(progress) => progress.event(json, out),
            Protocol::Responses(progress) => progress.event(event.name(), json, out),
            Protocol::Anthropic(progress) => progress.event(event.name(), json, out),
            Protocol::Gemini(progress) => progress.event(json, out),
            Protocol::Custom => Ok(()),
        }
    }

    /// Ends the stream. It is an error if the closing event never came, since the host would
    /// make the reply look complete.
    pub fn finish(&mut self, emit: Emit) -> Result<()> {
        if let Protocol::Gemini(progress) = &mut self.protocol {
            progress.finish(&mut Out { client: &self.client, buffer: &mut self.buffer, emit })?;
        }
        let (closed, closing) = match &self.protocol {
            Protocol::Chat(progress) => (progress.is_closed(), "finish_reason"),
            Protocol::Responses(progress) => (progress.closed, "response.completed"),
            Protocol::Anthropic(progress) => (progress.closed, "message_stop"),
            Protocol::Gemini(progress) => (progress.closed, "finishReason"),
            Protocol::Custom => return Ok(()),
        };
        if !closed {
            let message = format!("the reply was cut off: its stream ended before `{closing}`");
            return Err(bad_gateway(message).with_code(ErrorCode::StreamTruncated));
        }
        match (&self.protocol, &self.client) {
            // This translator sends `message_stop` on nothing else.
            (Protocol::Gemini(_), Format::Anthropic) => emit(b"[DONE]"),
            _ => Ok(()),
        }
    }

    /// The chunk that announces a failure ahead of the host's own error event, which Google's
    /// client cannot parse. Before the first chunk the failure still has its status, and needs none.
    pub fn failure(&self, error: &Error) -> Option<Vec<u8>> {
        let has_started = matches!(&self.protocol, Protocol::Gemini(progress) if progress.started);
        (has_started && self.client == Format::Gemini)
            .then(|| super::error_chunk(&self.client, error))
    }
}

/// A reply that is not streamed, in the shape that the host translates for `client`.
pub(crate) fn frame_whole(output: &Format, client: Option<&Format>, body: Bytes) -> Result<Bytes> {
    match output {
        Format::Codex => responses::closing_event(body),
        Format::Custom(_) => Ok(body),
        _ if client.is_none_or(|client| client == output) => Ok(body),
        Format::Anthropic => anthropic::transcript(body),
        _ => refuse_failure(output.name(), &body).map(|()| body),
    }
}

/// Some upstreams answer 200 with an error, which a translator turns into an empty reply.
fn refuse_failure(format: &str, body: &[u8]) -> Result<()> {
    #[derive(Deserialize)]
    struct Reply {
        error: Option<serde::de::IgnoredAny>,
    }
    match read::<Reply>(format, body)?.error {
        Some(_) => Err(super::failure::reported_in(&String::from_utf8_lossy(body))),
        None => Ok(()),
    }
}

struct Out<'a> {
    client: &'a Format,
    buffer: &'a mut Vec<u8>,
    emit: Emit<'a>,
}

impl Out<'_> {
    fn bare(&mut self, json: &str) -> Result<()> {
        (self.emit)(json.as_bytes())
    }

    fn sse(&mut self, name: Option<&str>, data: &str) -> Result<()> {
        self.buffer.clear();
        if let Some(name) = name {
            if name.contains(['\r', '\n']) {
                return Err(bad_gateway("an event's name has a line break"));
            }
            self.push(["event: ", name, "\n"]);
        }
        self.push(["data: ", data, "\n\n"]);
        (self.emit)(self.buffer)
    }

    fn push(&mut self, pieces: [&str; 3]) {
        pieces.iter().for_each(|piece| self.buffer.extend_from_slice(piece.as_bytes()));
    }
}

/// The host writes one `data:` line for a chunk. In JSON a line break is only white space.
fn on_one_line(json: &str) -> Cow<'_, str> {
    match json.as_bytes().contains(&b'\n') || json.as_bytes().contains(&b'\r') {
        true => json.replace(['\r', '\n'], " ").into(),
        false => json.into(),
    }
}

fn read<'a, T: Deserialize<'a>>(format: &str, json: &'a (impl AsRef<[u8]> + ?Sized)) -> Result<T> {
    serde_json::from_slice(json.as_ref()).map_err(|error| not_in_format(format, &error))
}

pub(super) fn not_in_format(format: &str, error: &serde_json::Error) -> Error {
    bad_gateway(format!("the reply is not in the {format} format: {}", without_values(error)))
}

pub(super) fn edited(json: &str, edit: Edit) -> Result<String> {
    Ok(String::from_utf8(edit.apply(&Body::from(json.to_owned()))?.into())?)
}

fn bad_gateway(message: impl Into<String>) -> Error {
    Error::new(StatusCode::BAD_GATEWAY, message)
}
