//! Rewrites the text of requests, whole replies and streams. Nothing here knows a format.

pub(super) mod blocks;
mod cursor;
pub(super) mod join;
mod lanes;
#[cfg(feature = "matcher")]
mod matcher;
mod passage;
pub(super) mod places;
mod quoting;
pub(super) mod steps;
#[cfg(test)]
mod tests;
mod texts;
mod walk;

use http::StatusCode;

use blocks::{Blocks, Bridge, Crossing};
use join::{Joint, Merging};
use lanes::Lanes;
#[cfg(feature = "matcher")]
pub use matcher::Matcher;
pub use passage::{Passage, TextKind};
use places::Place;
use steps::Steps;
pub use texts::Texts;

use super::dialect::dialect;
use super::framing::edited;
use super::framing::splitter::{self, Frame, Splitter};
use super::json::Json;
use crate::error::Result;
use crate::types::{Edit, Event, Format};

/// What a format knows of its texts.
pub(crate) trait TextDialect {
    const REQUEST: &Place;
    const REPLY: &Place;
    const EVENT: &Place;
    /// Set if the host's chunks are bare JSON.
    const BARE: Option<&Merging> = None;
    /// Set if reasoning in the middle of an answer starts a new block.
    const BLOCKS: Option<&Blocks> = None;

    /// Notes the pieces of text in an event, and the texts that it ends. Any other text in it is
    /// taken to be whole.
    fn read_event<'a>(event: Json<'_, 'a>, steps: &mut Steps<'a>) -> Result<()>;

    /// An event that adds `text` to the same text as `piece` did in `event`, and does nothing else.
    fn continuation(event: Json, piece: &str, text: &str) -> Event;
}

/// What becomes of an event.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum EventChange {
    /// It goes on as it is.
    #[default]
    Keep,
    /// Its data is edited.
    Edit(Edit),
    /// These go in its place. Messages and Responses events need their [name](Event::with_name).
    Replace(Vec<Event>),
    /// The client does not get it.
    Drop,
}

/// The author's side of a rewrite.
pub(crate) struct Hooks<'a> {
    pub event: &'a mut dyn FnMut(&Event) -> Result<EventChange>,
    pub text: &'a mut dyn FnMut(&mut Passage) -> Result<()>,
    /// Whether `text` is given the arguments of tool calls.
    pub arguments: bool,
}

/// Rewrites one stream, chunk by chunk.
pub(crate) struct Rewriter {
    joint: Joint,
    splitter: Splitter,
    lanes: Lanes,
    bridge: Option<Bridge>,
}

impl Rewriter {
    /// `is_parsed` says that a bare chunk is read as JSON before any client gets it.
    pub fn new(format: Format, is_parsed: bool) -> Result<Self> {
        let (bare, blocks, lanes) = dialect!(&format, D => (D::BARE, D::BLOCKS, Lanes::new::<D>(format)), name => {
            return Err(texts::unknown_format(name).with_status(StatusCode::BAD_GATEWAY));
        });
        let (joint, bridge) = (Joint::new(bare, is_parsed), blocks.map(Bridge::new));
        Ok(Self { joint, splitter: Splitter::default(), lanes, bridge })
    }

    /// How many bytes of text are held back.
    pub fn held(&self) -> usize {
        self.lanes.held() + self.bridge.as_ref().map_or(0, Bridge::held)
    }

    /// What to send in place of `chunk`, which may be nothing.
    pub fn chunk(&mut self, chunk: &[u8], hooks: &mut Hooks) -> Result<Vec<u8>> {
        let frames = match self.joint {
            Joint::Sse => self.splitter.frames(chunk)?,
            Joint::Bare | Joint::Merged(_) => splitter::bare_frames(chunk)?,
        };
        let mut out = Vec::new();
        for frame in frames {
            let Some(event) = frame.event.as_ref().filter(|event| !event.is_done()) else {
                self.send(frame, hooks, &mut out)?;
                continue;
            };
            let events = match (hooks.event)(event)? {
                EventChange::Keep => {
                    self.send(frame, hooks, &mut out)?;
                    continue;
                }
                EventChange::Edit(edit) => vec![event.with_data(edited(event.data(), edit)?)],
                EventChange::Replace(events) => events,
                EventChange::Drop => Vec::new(),
            };
            for event in events {
                self.send(self.joint.frame(event), hooks, &mut out)?;
            }
            // Nothing else will end the texts, should the author have removed the closing event.
            let released = self.lanes.end_as(event, hooks.text)?;
            out.extend(released.into_iter().map(|event| self.joint.frame(event)));
        }
        self.joint.join(out)
    }

    fn send(&mut self, frame: Frame, hooks: &mut Hooks, out: &mut Vec<Frame>) -> Result<()> {
        let Crossing { before, waits, after } = match (&mut self.bridge, &frame.event) {
            (Some(bridge), Some(event)) => bridge.cross(event, &mut self.lanes),
            _ => Crossing::default(),
        };
        let joint = self.joint;
        let frames = before.into_iter().map(|event| joint.frame(event));
        let frames = frames.chain((!waits).then_some(frame));
        let mut frames = frames.chain(after.map(|event| joint.frame(event)));
        frames.try_for_each(|frame| self.rewrite(frame, hooks, out))
    }

    fn rewrite(&mut self, mut frame: Frame, hooks: &mut Hooks, out: &mut Vec<Frame>) -> Result<()> {
        if let Some(event) = &frame.event {
            let (released, changed) = self.lanes.rewrite(event, hooks)?;
            out.extend(released.into_iter().map(|event| self.joint.frame(event)));
            if let Some(data) = changed {
                frame = self.joint.frame(event.with_data(data));
            }
        }
        out.push(frame);
        Ok(())
    }
}
