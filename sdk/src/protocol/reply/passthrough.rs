//! A reply that is already in the client's format. It keeps its bytes, unknown fields included,
//! except where the format's reader says that a client would misread them.

use super::EventSink;
use super::decoder::{self, Decoder, Reading};
use crate::error::Result;
use crate::protocol::framing::edited;
use crate::types::{Event, Format};

pub(crate) struct Passthrough {
    decoder: Box<dyn Decoder>,
    is_over: bool,
}

impl Passthrough {
    pub fn new(format: &Format) -> Result<Self> {
        Ok(Self { decoder: decoder::of(format)?, is_over: false })
    }

    /// Sends `event` on. One that reports a failure becomes the error.
    pub fn event(&mut self, event: &Event, sink: &mut dyn EventSink) -> Result<()> {
        let mut reading = Reading::default();
        if let Some(kind) = self.decoder.read(event, &mut reading)? {
            let (name, json) = (event.name().unwrap_or(&kind), event.data().trim());
            match reading.repairs.take() {
                Some(repairs) => sink.send(name, &edited(json, repairs)?)?,
                None => sink.send(name, json)?,
            }
        }
        self.is_over |= reading.is_over;
        send_missing(reading, sink)
    }

    /// Whether the event that ends the stream has come.
    pub fn is_over(&self) -> bool {
        self.is_over
    }

    /// Ends the stream, and fails if the reply is not complete.
    pub fn finish(mut self, sink: &mut dyn EventSink) -> Result<()> {
        let mut reading = Reading::default();
        self.decoder.end(&mut reading)?;
        send_missing(reading, sink)
    }

    pub fn whole(mut self, json: String) -> Result<String> {
        let mut reading = Reading::default();
        self.decoder.whole(&json, &mut reading)?;
        match reading.repairs {
            Some(repairs) => edited(&json, repairs),
            None => Ok(json),
        }
    }
}

fn send_missing(reading: Reading, sink: &mut dyn EventSink) -> Result<()> {
    reading.missing.iter().try_for_each(|(name, json)| sink.send(name, json))
}
