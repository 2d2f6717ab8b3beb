//! What an event does to the texts of a stream.

use std::borrow::Cow;

use super::TextKind;
use crate::protocol::json::{Json, Output};
use crate::types::document;

/// One text that grows over several events.
#[derive(Clone, PartialEq)]
pub(crate) struct Lane<'a> {
    /// The choice, candidate, block or item.
    pub group: u64,
    pub kind: TextKind,
    /// These two tell apart the texts of a group, such as by their key and a tool call's index.
    pub name: Cow<'a, str>,
    pub index: u64,
}

impl<'a> Lane<'a> {
    pub fn new(group: u64, kind: TextKind, name: impl Into<Cow<'a, str>>) -> Self {
        Self { group, kind, name: name.into(), index: 0 }
    }
}

/// Texts that are complete.
#[derive(Clone, Copy)]
pub(crate) enum End {
    All,
    Group(u64),
    /// The answer and the reasoning of a group whose tool calls have begun.
    BeforeCalls(u64),
}

impl End {
    pub(super) fn covers(self, lane: &Lane) -> bool {
        match self {
            Self::All => true,
            Self::Group(group) => lane.group == group,
            Self::BeforeCalls(group) => lane.group == group && lane.kind != TextKind::ToolArguments,
        }
    }
}

pub(super) enum Step<'a> {
    /// More of a text, and its string as it was written in the event.
    Piece(Lane<'a>, Cow<'a, str>, &'a str),
    End(End),
}

#[derive(Default)]
pub(crate) struct Steps<'a>(pub(super) Vec<Step<'a>>);

impl<'a> Steps<'a> {
    /// Does nothing unless `text` is a string with something in it.
    pub fn piece(&mut self, lane: Lane<'a>, text: Json<'_, 'a>) {
        if let Some(decoded) = text.is_string().then(|| text.text().ok()).flatten()
            && !decoded.is_empty()
        {
            self.0.push(Step::Piece(lane, decoded, text.source()));
        }
    }

    pub fn end(&mut self, end: End) {
        self.0.push(Step::End(end));
    }

    /// Whether the string at `literal` is one of the pieces.
    pub(super) fn has_piece(&self, literal: &str) -> bool {
        self.0.iter().any(|step| matches!(step, Step::Piece(.., it) if std::ptr::eq(*it, literal)))
    }

    /// Whether `lane` ends after the step at `position`, with no more pieces.
    pub(super) fn is_last(&self, position: usize, lane: &Lane) -> bool {
        let next = self.0[position + 1..].iter().find_map(|step| match step {
            Step::Piece(other, ..) => (other == lane).then_some(false),
            Step::End(end) => end.covers(lane).then_some(true),
        });
        next.unwrap_or(false)
    }
}

/// An index, which some servers leave out or write as a string.
pub(crate) fn index(value: Json) -> u64 {
    value.source().trim_matches('"').parse().unwrap_or(0)
}

/// `event` with `text` in place of `piece`, and cut down to what leads there. It also keeps the
/// keys in `outermost` at its top, and those in `inner` below that.
pub(crate) fn pruned(
    event: Json,
    piece: &str,
    text: &str,
    outermost: &[&str],
    inner: &[&str],
) -> String {
    fn write(value: Json, piece: &str, text: &str, keys: [&[&str]; 2], out: &mut Output) {
        if value.is_string() {
            out.string(text);
            return;
        }
        out.raw(&value.source()[..1]);
        for child in value.children() {
            let leads_there = document::span(child.source(), piece).is_some();
            if leads_there || value.is_object() && keys[0].contains(&&*child.key()) {
                out.item("");
                if value.is_object() {
                    out.string(&child.key()).raw(":");
                }
                match leads_there {
                    true => write(child, piece, text, [keys[1]; 2], out),
                    false => _ = out.raw(child.source()),
                }
            }
        }
        out.raw(if value.is_object() { "}" } else { "]" });
    }
    let mut out = Output::default();
    write(event, piece, text, [outermost, inner], &mut out);
    out.finish()
}
