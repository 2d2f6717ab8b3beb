//! Tool calls and their results, as vendors insist on having them.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use serde::de::IgnoredAny;

use super::Role;
use super::request::{Arguments, Block, Request, Turn};
use crate::error::Result;
use crate::protocol::json::{Escaped, Json, Output};

impl<'a> Request<'a> {
    /// Gives each call an id that is unique and `is_valid`, and each result its call's id and name.
    /// Results then follow their calls' turn directly, in the calls' order.
    pub(super) fn pair_calls(&mut self, is_valid: fn(&str) -> bool) {
        let mut calls = Vec::new();
        let mut used = HashSet::new();
        // Gemini matches by name and order, so a call waits under its name as well as its id.
        let mut by_id = HashMap::<Cow<str>, VecDeque<usize>>::new();
        let mut by_name = by_id.clone();
        let mut places = Vec::with_capacity(self.turns.len());
        // It never goes back, so no id that the client has taken is tried twice.
        let mut serial = 0;

        for (index, turn) in self.turns.iter_mut().enumerate() {
            let mut place = (index, 0);
            let first_call = calls.len();
            for block in &mut turn.blocks {
                match block {
                    Block::Call(call) => {
                        by_id.entry(call.id.clone()).or_default().push_back(calls.len());
                        by_name.entry(call.name.clone()).or_default().push_back(calls.len());
                        serial = serial.max(calls.len());
                        while call.id.is_empty()
                            || !is_valid(&call.id)
                            || !used.insert(call.id.clone())
                        {
                            call.id = format!("call_{index}_{serial}").into();
                            serial += 1;
                        }
                        calls.push(Waiting {
                            id: call.id.clone(),
                            name: call.name.clone(),
                            turn: index,
                            first_call,
                            is_answered: false,
                        });
                    }
                    Block::Outcome(outcome) => {
                        let with_id =
                            by_id.get_mut(&outcome.call_id).filter(|_| !outcome.call_id.is_empty());
                        let number = next_waiting(with_id, &calls)
                            .or_else(|| next_waiting(by_name.get_mut(&outcome.name), &calls));
                        let Some(number) = number else { continue };
                        let call = &mut calls[number];
                        call.is_answered = true;
                        (outcome.call_id, outcome.name) = (call.id.clone(), call.name.clone());
                        place = (call.turn, number + 1);
                    }
                    _ => {}
                }
            }
            if place.1 == 0 {
                turn.demote_result();
            }
            places.push(place);
        }
        if !places.is_sorted() {
            let placed: BTreeMap<_, _> = places.into_iter().zip(self.turns.drain(..)).collect();
            self.turns = placed.into_values().collect();
        }
    }

    /// Moves the media in tool results to a user's turn after them, for a format whose results
    /// are only text.
    pub fn lift_media_from_results(&mut self) {
        let is_media = |block: &Block| matches!(block, Block::Attachment(_));
        let mut lifted = Vec::new();
        let mut turns = std::mem::take(&mut self.turns).into_iter().peekable();
        self.turns.reserve(turns.len());
        while let Some(mut turn) = turns.next() {
            if let Some(Block::Outcome(outcome)) = turn.blocks.first_mut()
                && outcome.blocks.iter().any(is_media)
            {
                let label = format!("Attached to the result of call {}:", outcome.call_id);
                lifted.push(Block::Text(Escaped::new(&label)));
                lifted.extend(outcome.blocks.extract_if(.., |block| is_media(block)));
                if outcome.blocks.is_empty() {
                    outcome.blocks.push(Block::Text(Escaped::new("The result is attached below.")));
                }
            }
            self.turns.push(turn);
            if !lifted.is_empty() && turns.peek().is_none_or(|next| next.role != Role::Tool) {
                let next = turns.next_if(|next| next.role == Role::User);
                lifted.extend(next.into_iter().flat_map(|next| next.blocks));
                self.turns.push(Turn {
                    role: Role::User,
                    blocks: std::mem::take(&mut lifted),
                    origin: None,
                });
            }
        }
    }

    /// Says in words that a tool failed, for a format that has no flag for it.
    pub fn spell_out_failures(&mut self) {
        for turn in &mut self.turns {
            if turn.outcome().is_some_and(|outcome| outcome.is_error) {
                turn.content_mut().insert(0, Block::Text(Escaped::new("Error:")));
            }
        }
    }
}

impl Turn<'_> {
    /// Vendors refuse a result that answers no call, so the user passes it on.
    fn demote_result(&mut self) {
        let Some(outcome) = self.outcome() else { return };
        let tool = if outcome.name.is_empty() { &outcome.call_id } else { &outcome.name };
        let label = format!(
            "The {} of the tool call {tool}:",
            if outcome.is_error { "error" } else { "result" }
        );
        let content = std::mem::take(self.content_mut());
        self.blocks.splice(..1, [Block::Text(Escaped::new(&label))].into_iter().chain(content));
        self.role = Role::User;
    }
}

struct Waiting<'a> {
    id: Cow<'a, str>,
    name: Cow<'a, str>,
    turn: usize,
    first_call: usize,
    is_answered: bool,
}

/// The first unanswered call of the latest turn in the queue. Older ones were abandoned.
fn next_waiting(queue: Option<&mut VecDeque<usize>>, calls: &[Waiting]) -> Option<usize> {
    let queue = queue?;
    let latest = calls[*queue.back()?].first_call;
    std::iter::from_fn(|| queue.pop_front())
        .find(|&number| number >= latest && !calls[number].is_answered)
}

impl<'a> Arguments<'a> {
    /// From a format that has them in a string. Some clients send the object itself.
    pub fn read(json: Json<'_, 'a>) -> Result<Self> {
        Ok(if json.is_string() { Self::Quoted(json.escaped()?) } else { Self::of_object(json) })
    }

    pub fn of_object(json: Json<'_, 'a>) -> Self {
        Self::Json(json.present().map_or("{}", Json::source))
    }

    /// Writes them as a JSON object. Anything else, such as a call that was cut short, is its `input`.
    pub fn write_object(&self, out: &mut Output) {
        match self {
            Self::Json(json) if json.starts_with('{') => out.raw(json),
            Self::Json(json) => out.raw(r#"{"input":"#).raw(json).raw("}"),
            Self::Quoted(text) if text.is_blank() => out.raw("{}"),
            Self::Quoted(text) => match text.decode().trim_ascii() {
                json if json.starts_with('{')
                    && serde_json::from_str::<IgnoredAny>(json).is_ok() =>
                {
                    out.raw(json)
                }
                _ => out.raw(r#"{"input":"#).escaped(text).raw("}"),
            },
            Self::FreeForm(text) => out.raw(r#"{"input":"#).escaped(text).raw("}"),
        };
    }

    /// Writes them as JSON in a string.
    pub fn write_string(&self, out: &mut Output) {
        match self {
            Self::Quoted(text) if !text.is_blank() => out.escaped(text),
            Self::Json(json) if json.starts_with('{') => out.string(json),
            _ => {
                let mut object = Output::default();
                self.write_object(&mut object);
                out.string(&object.finish())
            }
        };
    }
}
