//! Sends a draft's blocks one at a time, as clients need them, though their pieces take turns.

use super::draft::{Draft, Kind};
use super::encoder::{Encoder, Sink};
use crate::error::Result;
use crate::protocol::failure::bad_gateway;

pub(super) struct Sequencer<'a> {
    pub encoder: &'static dyn Encoder,
    pub reply: Draft,
    /// `None` for a whole reply.
    pub sink: Option<Sink<'a>>,
    pub has_started: bool,
    /// The blocks before this are closed. Those after it wait.
    current: usize,
    is_open: bool,
}

impl<'a> Sequencer<'a> {
    pub fn new(encoder: &'static dyn Encoder, reply: Draft, sink: Option<Sink<'a>>) -> Self {
        Self { encoder, reply, sink, has_started: false, current: 0, is_open: false }
    }

    /// Lets go of the sink, and gives the way to go on with another.
    pub fn pause(self) -> impl FnOnce(Sink<'_>) -> Sequencer<'_> + Send + Sync + use<> {
        let Self { encoder, reply, has_started, current, is_open, sink: _ } = self;
        move |sink| Sequencer { encoder, reply, sink: Some(sink), has_started, current, is_open }
    }

    /// Adds a block, and gives its index.
    pub fn push(&mut self, kind: Kind, signature: Option<String>) -> Result<usize> {
        self.reply.push(kind, signature);
        self.advance(false).map(|()| self.reply.blocks.len() - 1)
    }

    pub fn append(&mut self, index: usize, piece: &str) -> Result<()> {
        if index < self.current {
            return match piece.trim() {
                "" => Ok(()),
                _ => Err(bad_gateway("a tool call's arguments went on after they were complete")),
            };
        }
        self.extend(index, piece)?;
        self.advance(false)
    }

    pub fn keep_alive(&mut self) -> Result<()> {
        self.start()?;
        self.sink.as_mut().map_or(Ok(()), |sink| self.encoder.keep_alive(&self.reply, sink))
    }

    pub fn end(&mut self) -> Result<()> {
        self.advance(true)?;
        self.sink.as_mut().map_or(Ok(()), |sink| self.encoder.end(&self.reply, sink))
    }

    fn start(&mut self) -> Result<()> {
        match (std::mem::replace(&mut self.has_started, true), &mut self.sink) {
            (false, Some(sink)) => self.encoder.start(&self.reply, sink),
            _ => Ok(()),
        }
    }

    fn extend(&mut self, index: usize, piece: &str) -> Result<()> {
        let block = &mut self.reply.blocks[index];
        let goes_now = index == self.current && self.sink.is_some();
        if let Kind::Call(call) = &mut block.kind {
            call.nesting.follow(piece);
        }
        let is_text = matches!(block.kind, Kind::Text | Kind::Reasoning | Kind::Refusal);
        if !(goes_now && is_text) || self.encoder.repeats_text() {
            block.content.push_str(piece);
        }
        if let Some(sink) = self.sink.as_mut().filter(|_| goes_now && !piece.is_empty()) {
            self.encoder.delta(&self.reply, &self.reply.blocks[index], piece, sink)?;
            self.reply.blocks[index].has_begun = true;
        }
        Ok(())
    }

    /// Closes each block that has another behind it, unless it still waits for arguments.
    fn advance(&mut self, is_end: bool) -> Result<()> {
        self.start()?;
        while let Some(block) = self.reply.blocks.get(self.current) {
            let index = self.current;
            let stays = index + 1 == self.reply.blocks.len() || block.awaits_arguments();
            if let (false, Some(sink)) =
                (std::mem::replace(&mut self.is_open, true), &mut self.sink)
            {
                self.encoder.open(&self.reply, block, sink)?;
                if !block.content.is_empty() {
                    self.encoder.delta(&self.reply, block, &block.content, sink)?;
                    self.reply.blocks[index].has_begun = true;
                }
            }
            if stays && !is_end {
                break;
            }
            let block = &self.reply.blocks[index];
            if block.call().is_some() && block.content.trim().is_empty() {
                self.extend(index, "{}")?;
            }
            if let Some(sink) = &mut self.sink {
                self.encoder.close(&self.reply, &self.reply.blocks[index], sink)?;
            }
            (self.current, self.is_open) = (index + 1, false);
        }
        Ok(())
    }
}
