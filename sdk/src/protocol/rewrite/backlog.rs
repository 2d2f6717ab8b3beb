//! Events that wait for their text to be settled.
//!
//! Holding back text holds back the events that it came in. So where nothing is replaced in the
//! end, the client gets the very same events.

use std::{collections::VecDeque, ops::Range};

use super::passage::Rewrite;
use super::steps::{Lane, Step};
use super::texts::rewritten_arguments;
use super::walk::{Found, splice};
use super::{Passage, TextKind};
use crate::error::Result;
use crate::protocol::framing::splitter::Frame;
use crate::types::document::Splice;

#[derive(Default)]
pub(super) struct Backlog {
    queue: Queue,
    open: Vec<OpenText>,
}

#[derive(Default)]
struct Queue {
    entries: VecDeque<Entry>,
    /// How many have left. Entries are numbered from the stream's first.
    released: usize,
}

#[derive(Default)]
struct Entry {
    frame: Frame,
    splices: Vec<Splice>,
    unsettled: usize,
}

struct OpenText {
    lane: Lane,
    kind: TextKind,
    held: String,
    preceding: Option<char>,
    /// Where `held` came from, in order.
    pieces: VecDeque<Piece>,
}

struct Piece {
    entry: usize,
    span: Range<usize>,
    /// How many of its bytes are still held.
    held: usize,
    settled: String,
    is_changed: bool,
}

impl Backlog {
    pub fn is_empty(&self) -> bool {
        self.queue.entries.is_empty()
    }

    /// Queues an event that takes these steps. The event itself follows in `fill`.
    pub fn add(&mut self, steps: Vec<Step>, arguments: bool, rewrite: Rewrite) -> Result<()> {
        let entry = self.queue.released + self.queue.entries.len();
        self.queue.entries.push_back(Entry::default());
        let wanted = |found: &Found| arguments || found.kind != TextKind::ToolArguments;
        for step in steps {
            match step {
                Step::End(group) => {
                    self.end(|text| group.is_none_or(|group| group == text.lane.group), rewrite)?;
                }
                Step::Whole(found) if wanted(&found) => {
                    if let Some(new) = found.rewritten(rewrite)? {
                        self.queue.entry(entry).splices.push(splice(found.span, new));
                    }
                }
                Step::Whole(_) => {}
                Step::Piece(lane, found) => {
                    // The model has moved on, as from reasoning to its answer. Calls may interleave.
                    let is_past = |text: &OpenText| {
                        text.lane.group == lane.group
                            && ![found.kind, TextKind::ToolArguments].contains(&text.kind)
                    };
                    self.end(is_past, rewrite)?;
                    if wanted(&found) {
                        self.extend(entry, lane, found, rewrite)?;
                    }
                }
            }
        }
        Ok(())
    }

    pub fn fill(&mut self, frame: Frame) {
        self.queue.entries.back_mut().expect("`add` comes first").frame = frame;
    }

    /// The oldest event and its changes, once nothing in it is held.
    pub fn release(&mut self) -> Option<(Frame, Vec<Splice>)> {
        self.queue.entries.front().filter(|entry| entry.unsettled == 0)?;
        self.queue.released += 1;
        self.queue.entries.pop_front().map(|entry| (entry.frame, entry.splices))
    }

    fn extend(&mut self, entry: usize, lane: Lane, found: Found, rewrite: Rewrite) -> Result<()> {
        let at = self.open.iter().position(|text| text.lane == lane).unwrap_or_else(|| {
            let (held, pieces) = Default::default();
            self.open.push(OpenText { lane, kind: found.kind, held, preceding: None, pieces });
            self.open.len() - 1
        });
        let text = &mut self.open[at];
        text.held.push_str(&found.text);
        let (span, held) = (found.span, found.text.len());
        text.pieces.push_back(Piece {
            entry,
            span,
            held,
            settled: String::new(),
            is_changed: false,
        });
        self.queue.entry(entry).unsettled += 1;
        match text.kind {
            // Only whole JSON can be changed and stay valid.
            TextKind::ToolArguments => Ok(()),
            _ => text.settle(false, &mut self.queue, rewrite),
        }
    }

    fn end(&mut self, is_meant: impl Fn(&OpenText) -> bool, rewrite: Rewrite) -> Result<()> {
        let ended = self.open.extract_if(.., |text| is_meant(text));
        for mut text in ended.filter(|text| !text.held.is_empty()) {
            if text.kind == TextKind::ToolArguments {
                let new = rewritten_arguments(&text.held, rewrite)?;
                text.settle(true, &mut self.queue, &mut |passage| {
                    new.iter().for_each(|new| passage.replace(0..passage.text().len(), new));
                    Ok(())
                })?;
            } else {
                text.settle(true, &mut self.queue, rewrite)?;
            }
        }
        Ok(())
    }
}

impl OpenText {
    /// Asks the author, and hands what is no longer held to the pieces that it came from.
    fn settle(&mut self, is_last: bool, queue: &mut Queue, rewrite: Rewrite) -> Result<()> {
        let passage = Passage::rewritten(&self.held, self.kind, self.preceding, is_last, rewrite)?;
        let (mut start, settled) = (0, passage.settled());
        while let Some(piece) = self.pieces.front_mut().filter(|_| start < settled) {
            let end = settled.min(start + piece.held);
            let new = passage.render(start..end);
            piece.is_changed |= new.is_some();
            piece.settled.push_str(new.as_deref().unwrap_or(&self.held[start..end]));
            piece.held -= end - start;
            start = end;
            if piece.held == 0
                && let Some(piece) = self.pieces.pop_front()
            {
                let entry = queue.entry(piece.entry);
                entry.unsettled -= 1;
                if piece.is_changed {
                    entry.splices.push(splice(piece.span, piece.settled));
                }
            }
        }
        self.preceding = self.held.drain(..settled).next_back().or(self.preceding);
        Ok(())
    }
}

impl Queue {
    fn entry(&mut self, number: usize) -> &mut Entry {
        &mut self.entries[number - self.released]
    }
}
