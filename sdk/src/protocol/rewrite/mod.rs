//! Rewrites the text of requests, whole replies and streams.

mod backlog;
mod join;
mod passage;
mod places;
mod shapes;
mod steps;
#[cfg(test)]
mod tests;
mod texts;
mod walk;

use backlog::Backlog;
use join::Joint;
pub use passage::{Passage, TextKind};
use steps::Step;
pub use texts::Texts;

use super::framing::edited;
use super::framing::splitter::{self, Frame, Splitter};
use crate::error::Result;
use crate::types::{Edit, Event, Format};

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
    format: Format,
    joint: Joint,
    splitter: Splitter,
    backlog: Backlog,
}

impl Rewriter {
    /// `is_parsed` says that a bare chunk is read as JSON before any client gets it.
    pub fn new(format: Format, is_parsed: bool) -> Self {
        let joint = Joint::new(&format, is_parsed);
        Self { format, joint, splitter: Splitter::default(), backlog: Backlog::default() }
    }

    /// Whether events are still waiting.
    pub fn is_holding(&self) -> bool {
        !self.backlog.is_empty()
    }

    /// What to send in place of `chunk`, which may be nothing.
    pub fn chunk(&mut self, chunk: &[u8], hooks: &mut Hooks) -> Result<Vec<u8>> {
        let frames = match self.joint {
            Joint::Sse => self.splitter.frames(chunk)?,
            Joint::Bare | Joint::Merged => splitter::bare_frames(chunk)?,
        };
        for frame in frames {
            let Some(event) = frame.event.as_ref().filter(|event| !event.is_done()) else {
                self.queue(frame, hooks)?;
                continue;
            };
            let events = match (hooks.event)(event)? {
                EventChange::Keep => {
                    self.queue(frame, hooks)?;
                    continue;
                }
                EventChange::Edit(edit) => vec![event.with_data(edited(event.data(), edit)?)],
                EventChange::Replace(events) => events,
                EventChange::Drop => Vec::new(),
            };
            // Nothing else will end the texts, should the author have removed the closing event.
            let mut ends = steps::of(&self.format, event.data())?;
            ends.retain(|step| matches!(step, Step::End(_)));
            for event in events {
                self.queue(self.joint.frame(event), hooks)?;
            }
            self.backlog.add(ends, hooks.arguments, hooks.text)?;
        }
        let mut ready = Vec::new();
        while let Some((frame, splices)) = self.backlog.release() {
            match &frame.event {
                Some(event) if !splices.is_empty() => {
                    let changed = event
                        .with_data(walk::without_logprobs(walk::spliced(event.data(), splices)));
                    ready.push(self.joint.frame(changed));
                }
                _ if frame.raw.is_empty() => {}
                _ => ready.push(frame),
            }
        }
        self.joint.join(ready)
    }

    fn queue(&mut self, frame: Frame, hooks: &mut Hooks) -> Result<()> {
        let steps = match &frame.event {
            Some(event) if event.is_done() => vec![Step::End(None)],
            Some(event) => steps::of(&self.format, event.data())?,
            None => Vec::new(),
        };
        self.backlog.add(steps, hooks.arguments, hooks.text)?;
        self.backlog.fill(frame);
        Ok(())
    }
}
