//! The texts of a stream that have not ended, and what is held back of each.
//!
//! No event waits here. It goes on with what is settled, and the rest follows in the text's next piece or
//! in an event of its own.

use std::ops::Range;

use serde::de::IgnoredAny;

use super::cursor::{Cursor, Settled};
use super::passage::Rewrite;
use super::places::Place;
use super::steps::{End, Lane, Step, Steps};
use super::texts::rewritten_arguments;
use super::walk::{Changes, Walk};
use super::{Hooks, TextDialect, TextKind};
use crate::error::Result;
use crate::protocol::failure::bad_gateway;
use crate::protocol::json::{Json, Tree};
use crate::protocol::reply::calls::Nesting;
use crate::types::{Event, Format, document};

pub(super) struct Lanes {
    format: Format,
    place: &'static Place,
    read_event: for<'a> fn(Json<'_, 'a>, &mut Steps<'a>) -> Result<()>,
    continuation: fn(Json, &str, &str) -> Event,
    open: Vec<OpenText>,
}

struct OpenText {
    lane: Lane<'static>,
    cursor: Cursor,
    held: String,
    /// Of a tool call's arguments.
    nesting: Nesting,
    /// While something is held: an event that had a piece of this text, and where.
    origin: Option<(Event, Range<usize>)>,
}

impl Lanes {
    pub fn new<D: TextDialect>(format: Format) -> Self {
        let (read_event, continuation) = (D::read_event, D::continuation);
        Self { format, place: D::EVENT, read_event, continuation, open: Vec::new() }
    }

    pub fn held(&self) -> usize {
        self.open.iter().map(|text| text.held.len()).sum()
    }

    pub fn holds_answer(&self, group: u64) -> bool {
        self.open.iter().any(|text| text.is_answer_of(group) && !text.held.is_empty())
    }

    /// Ends a group's answer without rewriting what it holds, and gives that.
    pub fn take_answer(&mut self, group: u64) -> String {
        self.open.extract_if(.., |text| text.is_answer_of(group)).map(|text| text.held).collect()
    }

    /// The events that must go ahead of `event`, and its new data if that has changed.
    pub fn rewrite(
        &mut self,
        event: &Event,
        hooks: &mut Hooks,
    ) -> Result<(Vec<Event>, Option<String>)> {
        let (steps, walk) = self.read(event)?;
        let (mut released, mut changes) = (Vec::new(), Changes::new(event.data()));
        let has_arguments = hooks.arguments;
        let is_wanted = |kind| has_arguments || kind != TextKind::ToolArguments;
        for (position, step) in steps.0.iter().enumerate() {
            match step {
                Step::End(end) => self.end(*end, hooks.text, &mut released)?,
                Step::Piece(lane, piece, literal) if is_wanted(lane.kind) => {
                    let text = self.text_of(lane);
                    let settled = text.extend(piece, steps.is_last(position, lane), hooks.text)?;
                    if settled != *piece {
                        changes.set(literal, settled);
                    }
                    if !text.held.is_empty() && text.origin.is_none() {
                        text.origin =
                            document::span(event.data(), literal).map(|at| (event.clone(), at));
                    }
                }
                Step::Piece(..) => {}
            }
        }
        for found in &walk.found {
            if is_wanted(found.about.kind) && !steps.has_piece(found.literal) {
                found.rewrite(&mut changes, hooks.text)?;
            }
        }
        Ok((released, changes.finish(&walk.logprobs)))
    }

    /// Ends the texts that `event` would end, and gives the events with what they held.
    pub fn end_as(&mut self, event: &Event, rewrite: Rewrite) -> Result<Vec<Event>> {
        let mut released = Vec::new();
        for step in self.read(event)?.0.0 {
            if let Step::End(end) = step {
                self.end(end, rewrite, &mut released)?;
            }
        }
        Ok(released)
    }

    pub(super) fn read<'a>(&self, event: &'a Event) -> Result<(Steps<'a>, Walk<'a>)> {
        let mut steps = Steps::default();
        if event.is_done() {
            steps.end(End::All);
            return Ok((steps, Walk::default()));
        }
        let walk = Tree::parse(event.data(), &[]).and_then(|tree| {
            (self.read_event)(tree.root(), &mut steps)?;
            Walk::new(self.place, tree.root())
        });
        let format = &self.format;
        let foreign =
            |error| bad_gateway(format!("the reply is not in the {format} format: {error}"));
        Ok((steps, walk.map_err(foreign)?))
    }

    fn text_of(&mut self, lane: &Lane) -> &mut OpenText {
        let position = self.open.iter().rposition(|text| text.lane == *lane).unwrap_or_else(|| {
            let &Lane { group, kind, ref name, index } = lane;
            self.open.push(OpenText {
                lane: Lane { group, kind, name: name.to_string().into(), index },
                cursor: Cursor::new(kind.into()),
                held: String::new(),
                nesting: Nesting::default(),
                origin: None,
            });
            self.open.len() - 1
        });
        &mut self.open[position]
    }

    fn end(&mut self, end: End, rewrite: Rewrite, released: &mut Vec<Event>) -> Result<()> {
        for mut text in self.open.extract_if(.., |text| end.covers(&text.lane)) {
            let rest = text.extend("", true, rewrite)?;
            if let Some((origin, at)) = text.origin.filter(|_| !rest.is_empty()) {
                let tree = Tree::parse(origin.data(), &[])?;
                let event = (self.continuation)(tree.root(), &origin.data()[at], &rest);
                let name = origin.name().map(|name| event.name().unwrap_or(name).into());
                released.push(Event::from_parts(name, event.data().into()));
            }
        }
        Ok(())
    }
}

impl OpenText {
    fn is_answer_of(&self, group: u64) -> bool {
        self.lane.group == group && self.lane.kind == TextKind::Message
    }

    /// Adds a piece, and gives what can be sent now.
    fn extend(&mut self, piece: &str, is_last: bool, rewrite: Rewrite) -> Result<String> {
        self.held.push_str(piece);
        let kind = self.lane.kind;
        let Settled { length, new } = match kind {
            TextKind::ToolArguments if is_last || self.completes_arguments(piece) => {
                Settled { length: self.held.len(), new: rewritten_arguments(&self.held, rewrite)? }
            }
            TextKind::ToolArguments => Settled { length: 0, new: None },
            _ => self.cursor.advance(&self.held, is_last, rewrite)?,
        };
        let old = self.held.drain(..length);
        Ok(new.unwrap_or_else(|| old.as_str().into()))
    }

    /// A custom tool's input need not be JSON, and then only its closing event completes it.
    fn completes_arguments(&mut self, piece: &str) -> bool {
        self.nesting.follow(piece);
        self.nesting.is_complete() && serde_json::from_str::<IgnoredAny>(&self.held).is_ok()
    }
}
