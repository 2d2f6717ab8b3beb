//! What a format's writer does, and where it sends.

use serde::Serialize;

use super::draft::{Block, Draft};
use crate::error::Result;
use crate::protocol::Issuer;

/// Writes one format. Blocks come one at a time: each closes before the next opens.
pub(crate) trait Encoder: Sync {
    fn start(&self, reply: &Draft, sink: &mut Sink) -> Result<()>;
    /// Announces the block, without any content that it already has.
    fn open(&self, reply: &Draft, block: &Block, sink: &mut Sink) -> Result<()>;
    fn delta(&self, reply: &Draft, block: &Block, piece: &str, sink: &mut Sink) -> Result<()>;
    fn close(&self, reply: &Draft, block: &Block, sink: &mut Sink) -> Result<()>;
    fn keep_alive(&self, reply: &Draft, sink: &mut Sink) -> Result<()>;
    fn end(&self, reply: &Draft, sink: &mut Sink) -> Result<()>;
    fn whole(&self, reply: &Draft) -> Result<Vec<u8>>;

    /// Whose signatures the format's clients expect, and where.
    fn signatures(&self) -> (Issuer, Signed);

    /// Whether later events repeat the text, so that a stream has to keep it.
    fn repeats_text(&self) -> bool {
        false
    }
}

/// The block that holds a signature.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Signed {
    Reasoning,
    NextCall,
    NextTextOrCall,
}

/// Takes the events of a stream.
pub(crate) trait EventSink {
    /// `name` is empty in a format whose events have none.
    fn send(&mut self, name: &str, json: &str) -> Result<()>;

    /// Lets events wait for the next `flush`, to go out together.
    fn gather(&mut self) {}

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }
}

impl<F: FnMut(&str, &str) -> Result<()>> EventSink for F {
    fn send(&mut self, name: &str, json: &str) -> Result<()> {
        self(name, json)
    }
}

pub(crate) struct Sink<'a> {
    pub(super) to: &'a mut dyn EventSink,
    /// Reused from event to event.
    json: Vec<u8>,
    pub sent: u64,
}

impl<'a> Sink<'a> {
    pub(super) fn new(to: &'a mut dyn EventSink) -> Self {
        Self { to, json: Vec::new(), sent: 0 }
    }

    pub fn send(&mut self, name: &str, event: &impl Serialize) -> Result<()> {
        self.sent += 1;
        self.json.clear();
        serde_json::to_writer(&mut self.json, event)?;
        self.to.send(name, str::from_utf8(&self.json)?)
    }
}
