//! Joins an answer that reasoning has cut into two blocks, so that a word split between them is found.
//!
//! A block takes no text once it is closed. So while it holds some back, its closing event waits for
//! the next one. If reasoning follows, the held text moves on to the next block of text.

use super::lanes::Lanes;
use crate::types::Event;

/// What a format knows of its blocks.
pub(crate) struct Blocks {
    pub boundary: fn(&Event) -> Option<Boundary>,
    /// The events that open, fill and close a block of this number with this text.
    pub of_text: fn(u64, &str) -> [Event; 3],
}

#[derive(Clone, Copy)]
pub(crate) enum Boundary {
    Opens(u64, Block),
    Closes(u64),
    EndsReply,
}

#[derive(Clone, Copy)]
pub(crate) enum Block {
    /// With no text yet.
    Text,
    Reasoning,
    Other,
}

pub(super) struct Bridge {
    blocks: &'static Blocks,
    closing: Option<(u64, Event)>,
    carried: String,
    next_block: u64,
}

/// The events to send around one, or in its place if it `waits`.
#[derive(Default)]
pub(super) struct Crossing {
    pub before: Vec<Event>,
    pub waits: bool,
    pub after: Option<Event>,
}

impl Bridge {
    pub fn new(blocks: &'static Blocks) -> Self {
        Self { blocks, closing: None, carried: String::new(), next_block: 0 }
    }

    pub fn held(&self) -> usize {
        self.carried.len()
    }

    pub fn cross(&mut self, event: &Event, lanes: &mut Lanes) -> Crossing {
        let mut crossing = Crossing::default();
        let Some(boundary) = (self.blocks.boundary)(event) else { return crossing };
        if let Some((number, closing)) = self.closing.take() {
            if let Boundary::Opens(_, Block::Reasoning) = boundary {
                self.carried += &lanes.take_answer(number);
            }
            crossing.before.push(closing);
        }
        if let Boundary::Opens(number, _) = boundary {
            self.next_block = self.next_block.max(number.saturating_add(1));
        }
        match boundary {
            Boundary::Closes(number) if lanes.holds_answer(number) => {
                self.closing = Some((number, event.clone()));
                crossing.waits = true;
            }
            _ if self.carried.is_empty() => {}
            Boundary::Opens(number, Block::Text) => {
                let [_, piece, _] = self.release(number);
                crossing.after = Some(piece);
            }
            Boundary::EndsReply => crossing.before.extend(self.release(self.next_block)),
            _ => {}
        }
        crossing
    }

    fn release(&mut self, number: u64) -> [Event; 3] {
        (self.blocks.of_text)(number, &std::mem::take(&mut self.carried))
    }
}
