//! Writes a reply once, for any format, streamed or whole.

mod anthropic;
mod chat;
mod gemini;
mod reply;
mod responses;
#[cfg(test)]
mod tests;

use std::fmt;

use bytes::Bytes;
use serde::Serialize;
use serde_json::json;

use crate::error::{Error, Result};
use crate::types::{Event, Format};
use reply::{Block, Kind, Reply};
pub use reply::{FinishReason, Usage};

/// Writes a reply in whichever declared format the host asks for, streamed or whole.
///
/// Nothing is sent before the first text, reasoning or tool call, so an error until then reaches
/// the client with its status. The reply ends when the handler returns `Ok`. Once the client has
/// left, writing to a stream fails.
///
/// ```
/// use cliproxy_sdk::{Result, Usage, Writer};
///
/// fn answer(out: &mut Writer) -> Result<()> {
///     out.text("Let me look.")?;
///     out.tool_call("call_1", "weather")?;
///     out.arguments(r#"{"city":"#)?;
///     out.arguments(r#""Oslo"}"#)?;
///     out.usage(Usage::new(12, 9));
///     Ok(())
/// }
/// ```
pub struct Writer<'a> {
    encoder: &'static dyn Encoder,
    reply: Reply,
    /// `None` for a whole reply.
    sink: Option<Sink<'a>>,
}

/// One format. The block that is meant is the reply's last.
trait Encoder {
    fn start(&self, reply: &Reply, sink: &mut Sink) -> Result<()>;
    fn open(&self, reply: &Reply, block: &Block, sink: &mut Sink) -> Result<()>;
    fn delta(&self, reply: &Reply, block: &Block, piece: &str, sink: &mut Sink) -> Result<()>;
    fn close(&self, reply: &Reply, block: &Block, sink: &mut Sink) -> Result<()>;
    fn end(&self, reply: &Reply, sink: &mut Sink) -> Result<()>;
    fn whole(&self, reply: &Reply) -> Result<Vec<u8>>;

    /// Whether later events repeat the text, so that a stream has to keep it.
    fn repeats_text(&self) -> bool {
        false
    }
}

struct Sink<'a> {
    send: &'a mut dyn FnMut(Event) -> Result<()>,
    sent: u64,
}

impl Sink<'_> {
    fn send(&mut self, event: &impl Serialize) -> Result<()> {
        self.sent += 1;
        (self.send)(Event::from_json(event)?)
    }
}

impl<'a> Writer<'a> {
    pub(crate) fn stream(
        format: &Format,
        model: &str,
        send: &'a mut dyn FnMut(Event) -> Result<()>,
        write: impl FnOnce(&mut Writer) -> Result<()>,
    ) -> Result<()> {
        let mut writer = Self::new(format, model, Some(Sink { send, sent: 0 }))?;
        write(&mut writer)?;
        writer.end()
    }

    pub(crate) fn whole(
        format: &Format,
        model: &str,
        write: impl FnOnce(&mut Writer) -> Result<()>,
    ) -> Result<Bytes> {
        let mut writer = Self::new(format, model, None)?;
        write(&mut writer)?;
        writer.end()?;
        Ok(writer.encoder.whole(&writer.reply)?.into())
    }

    fn new(format: &Format, model: &str, sink: Option<Sink<'a>>) -> Result<Self> {
        let encoder: &dyn Encoder = match format {
            Format::ChatCompletions => &chat::Chat,
            Format::Responses | Format::Codex => &responses::Responses,
            Format::Anthropic => &anthropic::Anthropic,
            Format::Gemini => &gemini::Gemini,
            Format::Custom(name) => {
                return Err(Error::internal(format_args!(
                    "`Writer` cannot write the format `{name}`: implement `execute` and \
                     `execute_stream` for it"
                )));
            }
        };
        Ok(Self { encoder, reply: Reply::new(model), sink })
    }

    /// Adds to the answer's text.
    pub fn text(&mut self, text: impl AsRef<str>) -> Result<()> {
        self.write(Kind::Text, text.as_ref())
    }

    /// Adds to the reasoning, which clients show apart from the answer.
    pub fn reasoning(&mut self, text: impl AsRef<str>) -> Result<()> {
        self.write(Kind::Reasoning, text.as_ref())
    }

    /// Starts a tool call. The client sends `id` back with the result, so it must be unique.
    pub fn tool_call(&mut self, id: impl Into<String>, name: impl Into<String>) -> Result<()> {
        self.open(Kind::Call { id: id.into(), name: name.into(), number: self.reply.calls })?;
        self.reply.calls += 1;
        Ok(())
    }

    /// Adds to the arguments of the call just started. Together the pieces are a JSON object; a
    /// call with none gets `{}`.
    pub fn arguments(&mut self, json: impl AsRef<str>) -> Result<()> {
        match self.reply.blocks.last() {
            Some(block) if block.is_call() => self.append(json.as_ref()),
            _ => Err(Error::internal("`Writer::arguments` must directly follow `tool_call`")),
        }
    }

    /// Sets the token counts, at any time before the handler returns.
    pub fn usage(&mut self, usage: Usage) {
        self.reply.usage = Some(usage);
    }

    /// Sets why the reply ends. The default is [`FinishReason::Stop`].
    pub fn finish_reason(&mut self, reason: FinishReason) {
        self.reply.reason = reason;
    }

    fn write(&mut self, kind: Kind, text: &str) -> Result<()> {
        if !text.is_empty() && self.reply.blocks.last().is_none_or(|block| block.kind != kind) {
            self.open(kind)?;
        }
        self.append(text)
    }

    fn open(&mut self, kind: Kind) -> Result<()> {
        self.start_or_close()?;
        self.reply.push(kind);
        match (&mut self.sink, self.reply.blocks.last()) {
            (Some(sink), Some(block)) => self.encoder.open(&self.reply, block, sink),
            _ => Ok(()),
        }
    }

    fn append(&mut self, piece: &str) -> Result<()> {
        let Some(block) = self.reply.blocks.last_mut().filter(|_| !piece.is_empty()) else {
            return Ok(());
        };
        if self.sink.is_none() || block.is_call() || self.encoder.repeats_text() {
            block.content.push_str(piece);
        }
        match (&mut self.sink, self.reply.blocks.last()) {
            (Some(sink), Some(block)) => self.encoder.delta(&self.reply, block, piece, sink),
            _ => Ok(()),
        }
    }

    fn start_or_close(&mut self) -> Result<()> {
        if self.reply.blocks.last().is_some_and(|last| last.is_call() && last.content.is_empty()) {
            self.append("{}")?;
        }
        match (&mut self.sink, self.reply.blocks.last()) {
            (Some(sink), Some(block)) => self.encoder.close(&self.reply, block, sink),
            (Some(sink), None) => self.encoder.start(&self.reply, sink),
            (None, _) => Ok(()),
        }
    }

    fn end(&mut self) -> Result<()> {
        self.start_or_close()?;
        self.sink.as_mut().map_or(Ok(()), |sink| self.encoder.end(&self.reply, sink))
    }
}

impl fmt::Debug for Writer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer").field("streamed", &self.sink.is_some()).finish_non_exhaustive()
    }
}

/// The reply to a request for a token count.
pub(crate) fn token_count(format: &Format, tokens: u64) -> Bytes {
    let reply = match format {
        Format::Gemini => json!({"totalTokens": tokens}),
        Format::Responses => json!({"object": "response.input_tokens", "input_tokens": tokens}),
        _ => json!({"input_tokens": tokens}),
    };
    reply.to_string().into()
}
