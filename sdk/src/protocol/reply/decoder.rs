//! What a format's reader does, and where it reports.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::literal::Literal;
use super::{FinishReason, ReplyDialect, ReplyEvent, Usage};
use crate::error::{Error, ErrorCode, Result};
use crate::protocol::Signature;
use crate::protocol::dialect::dialect;
use crate::protocol::failure::{self, bad_gateway, not_in_format};
use crate::types::{Edit, Event, Format};

/// Reads one reply. An event that reports a failure gives that error.
pub(crate) trait Decoder: Send + Sync {
    /// Reads an event of a stream, and gives its type, which is empty in a format that has none.
    fn event<'j>(&mut self, json: &'j str, out: &mut Reading) -> Result<Cow<'j, str>>;

    fn whole(&mut self, json: &str, out: &mut Reading) -> Result<()>;

    /// The upstream has sent `[DONE]`.
    fn done(&mut self, _: &mut Reading) -> Result<()> {
        Ok(())
    }

    /// The stream has ended. That is an error unless the reply is complete.
    fn end(&mut self, out: &mut Reading) -> Result<()>;
}

pub(super) fn of(format: &Format) -> Result<Box<dyn Decoder>> {
    dialect!(format, D => Ok(Box::new(<D as ReplyDialect>::Decoder::default())), name => {
        Err(Error::internal(format_args!("the SDK cannot read replies in the format `{name}`")))
    })
}

impl dyn Decoder {
    /// The event's type, or `None` for one that carries no JSON.
    pub(super) fn read<'j>(
        &mut self,
        event: &'j Event,
        out: &mut Reading,
    ) -> Result<Option<Cow<'j, str>>> {
        match (event.name(), event.data().trim()) {
            (_, "") => Ok(None),
            (_, "[DONE]") => {
                out.is_over = true;
                self.done(out).map(|()| None)
            }
            (Some("error"), json) => Err(failure::error_in(json)),
            (Some("ping" | "keepalive"), text) if !text.starts_with('{') => Ok(None),
            (_, json) => self.event(json, out).map(Some),
        }
    }
}

pub(super) type Listener<'a> = &'a mut dyn FnMut(ReplyEvent) -> Result<()>;

/// What a decoder found in one event.
#[derive(Default)]
pub(crate) struct Reading<'a> {
    /// `None` when the event itself goes on to the client, and so may need repairs.
    pub(super) listener: Option<Listener<'a>>,
    /// Only one choice was asked for, so any others are parts of it.
    pub(super) merges_choices: bool,
    /// The choice or candidate that is being read.
    pub choice: u64,
    /// Nothing can follow this event.
    pub is_over: bool,
    /// The counts so far.
    pub(super) usage: Usage,
    /// See [`Literal::text_after`].
    pub(super) half_character: String,
    pub(super) repairs: Option<Edit>,
    /// The names and data of events that the upstream left out.
    pub(super) missing: Vec<(&'static str, String)>,
}

impl Reading<'_> {
    pub fn emit(&mut self, event: ReplyEvent) -> Result<()> {
        match &mut self.listener {
            Some(listener) if self.choice == 0 || self.merges_choices => listener(event),
            _ => Ok(()),
        }
    }

    /// More of a text.
    pub fn piece(&mut self, kind: Lane, text: Literal) -> Result<()> {
        if self.passes_through() || matches!(text.json(), "" | "\"\"") {
            return Ok(());
        }
        let text = text.text_after(&mut self.half_character);
        self.emit(match (kind, &text) {
            (_, text) if text.is_empty() => return Ok(()),
            (Lane::Text, text) => ReplyEvent::Text(text),
            (Lane::Reasoning, text) => ReplyEvent::Reasoning(text),
            (Lane::Refusal, text) => ReplyEvent::Refusal(text),
        })
    }

    pub fn arguments(&mut self, id: &str, json: &str) -> Result<()> {
        if json.is_empty() { Ok(()) } else { self.emit(ReplyEvent::Arguments { id, json }) }
    }

    pub fn signature(&mut self, signature: Signature) -> Result<()> {
        let mut signed = signature.unpack().into_iter().filter(|one| !one.value().is_empty());
        signed.try_for_each(|one| self.emit(ReplyEvent::Signature(one)))
    }

    /// Counts are of the whole reply. All zeros is how some upstreams say that they have none yet.
    pub fn usage(&mut self, usage: Usage) -> Result<()> {
        if usage.total() == 0 {
            return Ok(());
        }
        (self.choice, self.usage) = (0, usage.after(self.usage));
        self.emit(ReplyEvent::Usage(self.usage))
    }

    pub fn finish(&mut self, reason: FinishReason) -> Result<()> {
        self.emit(ReplyEvent::Finish(reason))
    }

    /// The model stopped for a reason that only a client of this format would see as a failure.
    pub fn broke_off(&mut self, reason: &str) -> Result<()> {
        match self.passes_through() {
            true => Ok(()),
            false => Err(bad_gateway(format!("the upstream gave up its reply: {reason}"))
                .with_code(ErrorCode::StreamTruncated)),
        }
    }

    pub fn passes_through(&self) -> bool {
        self.listener.is_none()
    }

    /// Corrects a value that a client would misread.
    pub fn repair(&mut self, path: std::fmt::Arguments, value: impl Serialize) {
        if self.passes_through() {
            self.repairs =
                Some(self.repairs.take().unwrap_or_default().set(path.to_string(), value));
        }
    }

    /// Supplies an event that a client waits for.
    pub fn supply(&mut self, name: &'static str, json: String) {
        self.missing.push((name, json));
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Lane {
    Text,
    Reasoning,
    Refusal,
}

pub(crate) fn parse<'j, T: Deserialize<'j>>(format: &str, json: &'j str) -> Result<T> {
    serde_json::from_str(json)
        .map_err(|error| failure::reported(json).unwrap_or_else(|| not_in_format(format, &error)))
}

/// The host would make such a reply look complete.
pub(crate) fn cut_off(closing: &str) -> Error {
    bad_gateway(format!("the reply was cut off: its stream ended before {closing}"))
        .with_code(ErrorCode::StreamTruncated)
}
