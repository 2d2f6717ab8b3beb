//! What the host needs around an event.
//!
//! The host passes chunks on untouched when the client speaks the executor's format, and feeds
//! them to a translator otherwise.

mod finished;
pub(super) mod splitter;
#[cfg(test)]
mod tests;
mod translators;
mod whole;

use std::borrow::Cow;

pub(crate) use finished::finished_reply;
use splitter::BETWEEN_BARE;
use translators::Translator;
pub(crate) use whole::frame_whole;

use super::failure::bad_gateway;
use super::{EventSink, sse};
use crate::error::{Error, Result};
use crate::types::{Body, Edit, Format};

/// Takes one chunk to the host.
pub(crate) type Emit<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

/// Frames one stream.
pub(crate) struct Framer {
    /// As the host knows it.
    output: Format,
    translator: Option<Translator>,
    /// What goes between two events of one chunk, if they may share one.
    joint: Option<&'static str>,
    /// The chunk in the making.
    buffer: Vec<u8>,
    is_gathering: bool,
    has_started: bool,
}

impl Framer {
    /// An unknown client is taken to speak `output`.
    pub fn new(output: Format, client: Option<Format>) -> Self {
        let translator = client.and_then(|client| Translator::between(&output, client));
        let (joint, buffer, is_gathering, has_started) = Default::default();
        Self { output, translator, joint, buffer, is_gathering, has_started }
    }

    /// Lets events share a chunk, for a client to whom the host writes chunks as they are. Bare
    /// events do so only if `may_join_bare`: the chunk is then neither JSON nor whole SSE.
    pub fn joining(self, may_join_bare: bool) -> Self {
        let joint = match self.output {
            Format::Anthropic | Format::Responses => Some(""),
            Format::ChatCompletions | Format::Gemini if may_join_bare => Some(BETWEEN_BARE),
            _ => None,
        };
        Self { joint, ..self }
    }

    pub fn joint(&self) -> Option<&'static str> {
        self.joint
    }

    pub fn output(&self) -> &Format {
        &self.output
    }

    pub fn to<'a>(&'a mut self, emit: Emit<'a>) -> Framing<'a> {
        Framing { framer: self, emit }
    }

    /// Follows the last event of a complete reply.
    pub fn finish(&mut self, emit: Emit) -> Result<()> {
        self.translator.as_ref().map_or(Ok(()), |translator| translator.finish(emit))
    }

    /// The chunk that announces a failure ahead of the host's own error event, which Google's
    /// client cannot parse. Before the first chunk the failure still has its status, and needs none.
    pub fn failure(&self, error: &Error) -> Option<Vec<u8>> {
        (self.has_started && self.output == Format::Gemini && self.translator.is_none())
            .then(|| super::error_chunk(&self.output, error))
    }

    pub fn has_started(&self) -> bool {
        self.has_started
    }
}

/// A framer with the way to the host.
pub(crate) struct Framing<'a> {
    framer: &'a mut Framer,
    emit: Emit<'a>,
}

impl EventSink for Framing<'_> {
    fn send(&mut self, name: &str, json: &str) -> Result<()> {
        let Framer { output, translator, joint, buffer, is_gathering, has_started } = self.framer;
        if name.contains(['\r', '\n']) {
            return Err(bad_gateway("an event's name has a line break"));
        }
        let is_first = !std::mem::replace(has_started, true);
        if !buffer.is_empty() {
            buffer.extend_from_slice(joint.unwrap_or("").as_bytes());
        }
        match (translator, &*output) {
            (_, Format::Custom(_)) => sse::write(buffer, name, json),
            (Some(translator), _) => return translator.event(name, &on_one_line(json), self.emit),
            // The host writes the `data:` line for these, and its own `[DONE]`.
            (None, Format::ChatCompletions | Format::Gemini) => {
                buffer.extend_from_slice(on_one_line(json).as_bytes());
            }
            (None, Format::Codex) => sse::write(buffer, "", &on_one_line(json)),
            (None, Format::Anthropic | Format::Responses) => {
                sse::write(buffer, name, &on_one_line(json));
            }
        }
        if *is_gathering && joint.is_some() && !is_first { Ok(()) } else { self.emit_buffer() }
    }

    fn gather(&mut self) {
        self.framer.is_gathering = true;
    }

    fn flush(&mut self) -> Result<()> {
        self.framer.is_gathering = false;
        self.emit_buffer()
    }
}

impl Framing<'_> {
    fn emit_buffer(&mut self) -> Result<()> {
        let buffer = &mut self.framer.buffer;
        let outcome = if buffer.is_empty() { Ok(()) } else { (self.emit)(buffer) };
        buffer.clear();
        outcome
    }
}

/// The host reads an event's data from one line. In JSON a line break is only white space.
pub(super) fn on_one_line(json: &str) -> Cow<'_, str> {
    match memchr::memchr2(b'\r', b'\n', json.as_bytes()) {
        Some(_) => json.replace(['\r', '\n'], " ").into(),
        None => json.into(),
    }
}

pub(super) fn edited(json: &str, edit: Edit) -> Result<String> {
    Ok(String::from_utf8(edit.apply(&Body::from(json.to_owned()))?.into())?)
}
