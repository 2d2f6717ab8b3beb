//! Writes a reply once, for any format, streamed or whole.

mod blocks;
mod sequel;

use std::collections::BTreeMap;
use std::fmt;

use bytes::Bytes;

use sequel::Sequel;
pub(crate) use sequel::Unfinished;

use super::draft::{Draft, Kind, Purpose};
use super::encoder::{Encoder, EventSink, Sink};
use super::sequencer::Sequencer;
use super::{FinishReason, ReplyEvent, Usage};
use crate::error::{Error, Result};
use crate::protocol::dialect::dialect;
use crate::protocol::{Carrier, ClientTools, Signature, is_same_dialect};
use crate::types::{Event, Format};

/// Writes a reply in whichever declared format the host asks for, streamed or whole.
///
/// Nothing is sent before the first content or keep-alive, so an error until then reaches the
/// client with its status. The reply ends when the handler returns `Ok`. Once the client has left,
/// writing to a stream fails.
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
    format: Format,
    out: Sequencer<'a>,
    /// The block of each call, by id.
    calls: BTreeMap<String, usize>,
    carrier: Carrier,
    read_tools: Option<&'a dyn Fn() -> Result<ClientTools>>,
    tools: Option<ClientTools>,
    /// Set once the reply has ended: its body, which is empty for a stream.
    finished: Option<Bytes>,
    sequel: Option<Sequel>,
}

/// Who a reply is for.
pub(crate) struct Audience<'a> {
    pub format: Format,
    pub model: &'a str,
    pub purpose: Purpose,
    /// Asked at the first tool call, since it reads the whole request.
    pub tools: Option<&'a dyn Fn() -> Result<ClientTools>>,
}

impl<'a> Audience<'a> {
    pub fn plain(format: &Format, model: &'a str) -> Self {
        Self { format: format.clone(), model, purpose: Purpose::Answer, tools: None }
    }

    /// Gives the body of a whole reply, or an empty one after sending a stream to `sink`.
    pub fn write(
        self,
        sink: Option<&'a mut dyn EventSink>,
        write: impl FnOnce(&mut Writer) -> Result<()>,
    ) -> Result<Bytes> {
        let mut writer = Writer::new(self, sink)?;
        write(&mut writer)?;
        writer.end()
    }
}

impl<'a> Writer<'a> {
    /// A whole reply outside an executor, such as one that is collected from a stream.
    pub fn whole(
        format: &Format,
        model: &str,
        write: impl FnOnce(&mut Writer) -> Result<()>,
    ) -> Result<Bytes> {
        Audience::plain(format, model).write(None, write)
    }

    /// A streamed reply outside an executor. `send` gets each event, but no `[DONE]`.
    pub fn stream(
        format: &Format,
        model: &str,
        mut send: impl FnMut(Event) -> Result<()>,
        write: impl FnOnce(&mut Writer) -> Result<()>,
    ) -> Result<()> {
        let mut sink = |name: &str, json: &str| {
            send(Event::from_parts((!name.is_empty()).then(|| name.into()), json.into()))
        };
        Audience::plain(format, model).write(Some(&mut sink), write).map(drop)
    }

    fn new(audience: Audience<'a>, sink: Option<&'a mut dyn EventSink>) -> Result<Self> {
        let Audience { format, model, purpose, tools: read_tools } = audience;
        let encoder: &dyn Encoder = dialect!(&format, D => &D {}, name => {
            return Err(Error::internal(format_args!(
                "`Writer` cannot write the format `{name}`: implement `execute` and \
                 `execute_stream` for it"
            )));
        });
        let reply = Draft { purpose, ..Draft::new(model) };
        let out = Sequencer::new(encoder, reply, sink.map(Sink::new));
        let (calls, carrier, tools, finished, sequel) = Default::default();
        Ok(Self { format, out, calls, carrier, read_tools, tools, finished, sequel })
    }

    /// Adds to the answer's text.
    pub fn text(&mut self, text: impl AsRef<str>) -> Result<()> {
        self.event(ReplyEvent::Text(text.as_ref()))
    }

    /// Adds to the reasoning, which clients show apart from the answer.
    pub fn reasoning(&mut self, text: impl AsRef<str>) -> Result<()> {
        self.event(ReplyEvent::Reasoning(text.as_ref()))
    }

    /// Signs the reasoning so far. The client returns the signature with its next request.
    pub fn signature(&mut self, signature: Signature) -> Result<()> {
        self.event(ReplyEvent::Signature(signature))
    }

    /// Adds to the model's explanation of why it will not answer.
    pub fn refusal(&mut self, text: impl AsRef<str>) -> Result<()> {
        self.event(ReplyEvent::Refusal(text.as_ref()))
    }

    /// Adds an image, such as an `image/png`, whose bytes are in base64.
    pub fn image(&mut self, media_type: &str, base64: &str) -> Result<()> {
        self.event(ReplyEvent::Image { media_type, base64 })
    }

    /// Starts a tool call. The client sends `id` back with the result, so it must be unique.
    pub fn tool_call(&mut self, id: impl Into<String>, name: impl Into<String>) -> Result<()> {
        self.event(ReplyEvent::ToolCall { id: &id.into(), name: &name.into() })
    }

    /// Adds to the arguments of the call just started. Together the pieces are a JSON object; a
    /// call with none gets `{}`.
    pub fn arguments(&mut self, json: impl AsRef<str>) -> Result<()> {
        match self.out.reply.blocks.last() {
            _ if self.is_compacting() => Ok(()),
            Some(block) if block.call().is_some() => self.out.append(block.index, json.as_ref()),
            _ => Err(Error::internal("`Writer::arguments` must directly follow `tool_call`")),
        }
    }

    /// Adds to the arguments of an earlier call, for a backend whose calls take turns. What follows
    /// a call waits until its arguments are complete.
    pub fn arguments_for(&mut self, id: &str, json: impl AsRef<str>) -> Result<()> {
        self.event(ReplyEvent::Arguments { id, json: json.as_ref() })
    }

    /// Sets the token counts, at any time before the handler returns.
    pub fn usage(&mut self, usage: Usage) {
        self.out.reply.usage = Some(usage);
    }

    /// Sets why the reply ends. The default is [`FinishReason::Stop`].
    pub fn finish_reason(&mut self, reason: FinishReason) {
        self.out.reply.reason = reason;
    }

    /// Sends an event with no content, so that a client's idle timeout starts again. It begins the
    /// stream, after which an error has no status. In a whole reply it does nothing.
    pub fn keep_alive(&mut self) -> Result<()> {
        self.ensure_unfinished()?;
        self.out.keep_alive()
    }

    /// Writes what a [`ReplyReader`](super::ReplyReader) has read. An upstream's keep-alive does
    /// not begin the stream.
    pub fn event(&mut self, event: ReplyEvent) -> Result<()> {
        self.ensure_unfinished()?;
        match event {
            ReplyEvent::Usage(usage) => self.usage(usage),
            ReplyEvent::Finish(reason) => self.finish_reason(reason),
            ReplyEvent::KeepAlive if self.out.has_started => self.keep_alive()?,
            ReplyEvent::KeepAlive => {}
            ReplyEvent::Text(text) if self.is_compacting() => self.write(Kind::Summary, text)?,
            _ if self.is_compacting() => {}
            ReplyEvent::Text(text) => self.write(Kind::Text, text)?,
            ReplyEvent::Refusal(text) => self.write(Kind::Refusal, text)?,
            ReplyEvent::Reasoning(text) => {
                self.write(Kind::Reasoning, text)?;
                self.carrier.reasoning(text);
            }
            ReplyEvent::Signature(signature) => self.sign(signature)?,
            ReplyEvent::Image { media_type, base64 } => {
                let number = self.out.reply.images;
                self.out.reply.images += 1;
                let index = self.open(Kind::Image { media_type: media_type.into(), number })?;
                self.out.append(index, base64)?;
            }
            ReplyEvent::ToolCall { id, name } => self.open_call(id, name)?,
            ReplyEvent::Arguments { id, json } => match self.calls.get(id) {
                Some(&index) => self.out.append(index, json)?,
                None => {
                    return Err(Error::internal(format_args!("no tool call has the id `{id}`")));
                }
            },
        }
        Ok(())
    }

    fn ensure_unfinished(&self) -> Result<()> {
        match self.finished.is_some() || self.sequel.is_some() {
            true => Err(Error::internal("nothing can be written after `Writer::relay`")),
            false => Ok(()),
        }
    }

    fn is_compacting(&self) -> bool {
        self.out.reply.purpose != Purpose::Answer
    }
}

/// For a relay.
impl Writer<'_> {
    pub(crate) fn is_stream(&self) -> bool {
        self.out.sink.is_some()
    }

    /// Whether a reply in `format` could go to the client as it is.
    pub(crate) fn can_pass(&self, format: &Format) -> bool {
        !self.has_started() && is_same_dialect(&self.format, format)
    }

    pub(crate) fn has_started(&self) -> bool {
        self.out.has_started || self.ensure_unfinished().is_err()
    }

    pub(crate) fn sink(&mut self) -> Option<&mut dyn EventSink> {
        self.out.sink.as_mut().map(|sink| &mut *sink.to as _)
    }

    pub(crate) fn use_tools(&mut self, tools: ClientTools) {
        // An executor's narrow output is translated by the host, which maps the tools itself.
        self.tools = self.read_tools.map(|_| tools);
    }

    /// Ends the reply with this body, or with the events that went to the sink.
    pub(crate) fn finish_with(&mut self, body: Bytes) {
        self.finished = Some(body);
    }
}

impl fmt::Debug for Writer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer").field("streamed", &self.is_stream()).finish_non_exhaustive()
    }
}
