//! Reads a reply, streamed or whole.

use std::fmt;

use serde_json::value::RawValue;

use super::decoder::{self, Decoder, Listener, Reading};
use super::{ReplyEvent, Usage};
use crate::error::Result;
use crate::protocol::failure::{bad_gateway, refuse_reported};
use crate::protocol::sse;
use crate::types::{Event, Format};

/// Reads one reply in any of the four formats, streamed or whole, as the same [events](ReplyEvent).
///
/// A failure that the upstream reports, and a stream that ends early, are errors. Of several choices
/// only the first is read.
///
/// ```
/// use cliproxy_sdk::Format;
/// use cliproxy_sdk::protocol::{ReplyEvent, ReplyReader};
///
/// let body = br#"{"content":[{"type":"text","text":"Hi"}],"usage":{"input_tokens":9,"output_tokens":2}}"#;
/// let (mut text, mut tokens) = (String::new(), 0);
/// ReplyReader::read(&Format::Anthropic, body, |event| {
///     match event {
///         ReplyEvent::Text(piece) => text += piece,
///         ReplyEvent::Usage(usage) => tokens = usage.total(),
///         _ => {}
///     }
///     Ok(())
/// })?;
/// assert_eq!((&*text, tokens), ("Hi", 11));
/// # Ok::<(), cliproxy_sdk::Error>(())
/// ```
pub struct ReplyReader {
    decoder: Box<dyn Decoder>,
    body: BodyReader,
    merges_choices: bool,
    usage: Usage,
    half_character: String,
    is_over: bool,
}

impl ReplyReader {
    /// A reader for one reply. A custom format is an error.
    pub fn new(format: &Format) -> Result<Self> {
        let (decoder, body) = (decoder::of(format)?, BodyReader::default());
        Ok(Self {
            decoder,
            body,
            merges_choices: false,
            usage: Usage::default(),
            half_character: String::new(),
            is_over: false,
        })
    }

    /// Reads a complete body: a whole reply, or the text of a stream.
    pub fn read(
        format: &Format,
        body: &[u8],
        mut on: impl FnMut(ReplyEvent) -> Result<()>,
    ) -> Result<()> {
        let mut reader = Self::new(format)?;
        reader.bytes(body, &mut on)?;
        reader.finish(on)
    }

    /// Reads more of a body, which may be split anywhere. A whole reply is read by `finish`.
    pub fn bytes(
        &mut self,
        mut bytes: &[u8],
        mut on: impl FnMut(ReplyEvent) -> Result<()>,
    ) -> Result<()> {
        while let Some(event) = self.body.next(&mut bytes)? {
            self.event(&event, &mut on)?;
        }
        Ok(())
    }

    /// Reads the next event of a stream.
    pub fn event(
        &mut self,
        event: &Event,
        mut on: impl FnMut(ReplyEvent) -> Result<()>,
    ) -> Result<()> {
        let out = &mut self.reading(&mut on);
        self.decoder.read(event, out)?;
        (self.usage, self.half_character) = (out.usage, std::mem::take(&mut out.half_character));
        self.is_over |= out.is_over;
        Ok(())
    }

    /// Reads what is left, and fails if the reply is not complete.
    pub fn finish(mut self, mut on: impl FnMut(ReplyEvent) -> Result<()>) -> Result<()> {
        let rest = std::mem::take(&mut self.body).finish()?;
        self.finish_with(rest, &mut on)
    }

    /// For a reply to a request that asked for one choice.
    pub(crate) fn merging_choices(self) -> Self {
        Self { merges_choices: true, ..self }
    }

    /// Whether the event that ends the stream has come.
    pub(crate) fn is_over(&self) -> bool {
        self.is_over
    }

    pub(crate) fn finish_with(mut self, rest: Rest, on: Listener) -> Result<()> {
        let out = &mut self.reading(on);
        match rest {
            Rest::Whole(json) => self.decoder.whole(&json, out),
            Rest::Events(events) => {
                events.iter().try_for_each(|event| self.decoder.read(event, out).map(drop))?;
                self.decoder.end(out)
            }
        }
    }

    fn reading<'a>(&mut self, on: Listener<'a>) -> Reading<'a> {
        Reading {
            listener: Some(on),
            merges_choices: self.merges_choices,
            usage: self.usage,
            half_character: std::mem::take(&mut self.half_character),
            ..Reading::default()
        }
    }
}

impl fmt::Debug for ReplyReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReplyReader").finish_non_exhaustive()
    }
}

/// Tells a stream from a whole reply by its first byte, since upstreams ignore `stream` and send
/// the wrong `Content-Type`.
#[derive(Default)]
pub(crate) enum BodyReader {
    #[default]
    Empty,
    /// With the start of what has come since the last event.
    Stream(sse::Reader, Vec<u8>),
    Whole(Vec<u8>),
}

/// Room for an error.
const MAX_TAIL: usize = 64 << 10;

/// What a body still held at its end.
pub(crate) enum Rest {
    Events(Vec<Event>),
    Whole(String),
}

impl BodyReader {
    /// Consumes `bytes` up to the end of the next event. `None` asks for more.
    pub fn next(&mut self, bytes: &mut &[u8]) -> Result<Option<Event>> {
        if let Self::Empty = self {
            *bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
            *self = match bytes.trim_ascii_start().first() {
                None => return Ok(None),
                Some(b'{' | b'[' | b'<') => Self::Whole(Vec::new()),
                Some(_) => Self::Stream(sse::Reader::default(), Vec::new()),
            };
        }
        match self {
            Self::Stream(reader, tail) => {
                let read = *bytes;
                let event = reader.next(bytes)?;
                match event {
                    Some(_) => tail.clear(),
                    None => tail.extend_from_slice(&read[..read.len().min(MAX_TAIL - tail.len())]),
                }
                Ok(event)
            }
            Self::Whole(body) if body.len() + bytes.len() <= sse::MAX_MIB << 20 => {
                body.extend_from_slice(std::mem::take(bytes));
                Ok(None)
            }
            _ => Err(bad_gateway(format!("the upstream's reply is over {} MiB", sse::MAX_MIB))),
        }
    }

    pub fn finish(self) -> Result<Rest> {
        let body = match self {
            Self::Empty => return Ok(Rest::Events(Vec::new())),
            Self::Stream(reader, tail) => {
                // Google, and gateways that begin with a comment, fail in JSON that is no event.
                let tail = format!("\n{}", String::from_utf8_lossy(&tail));
                tail.find("\n{").map_or(Ok(()), |start| refuse_reported(&tail[start + 1..]))?;
                return Ok(Rest::Events(Vec::from_iter(reader.finish()?)));
            }
            Self::Whole(body) => String::from_utf8(body)
                .unwrap_or_else(|invalid| String::from_utf8_lossy(invalid.as_bytes()).into()),
        };
        // Without `alt=sse`, Gemini's stream is one list.
        Ok(match serde_json::from_str::<Vec<&RawValue>>(&body) {
            Ok(list) => Rest::Events(list.iter().map(|json| Event::new(json.get())).collect()),
            Err(_) => Rest::Whole(body),
        })
    }
}
