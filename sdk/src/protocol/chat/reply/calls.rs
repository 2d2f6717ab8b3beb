//! Finds the call that a piece belongs to.
//!
//! Neither `index` nor `id` can be trusted. Servers leave either out, give every call the same one,
//! change it from piece to piece, and repeat the id and the name.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::shapes::{CallPiece, Extra};
use crate::error::Result;
use crate::protocol::reply::calls::{CallIds, Nesting, custom_arguments};
use crate::protocol::reply::decoder::Reading;
use crate::protocol::{ReplyEvent, Signature};

#[derive(Default)]
pub(super) struct Calls {
    calls: Vec<Call>,
    by_index: BTreeMap<u64, usize>,
    by_id: BTreeMap<String, usize>,
    ids: CallIds,
    /// How many calls the listener knows of.
    announced: usize,
    /// How many have begun their arguments and not ended them.
    half_done: usize,
    /// How many `missing_arguments` has looked at.
    checked: usize,
}

#[derive(Default)]
struct Call {
    id: String,
    given_id: String,
    name: String,
    /// A custom tool's input, too, which is held until the end.
    arguments: String,
    nesting: Nesting,
    /// The call opened with `{}`, which some servers follow with the real arguments.
    has_placeholder: bool,
    is_custom: bool,
    /// It came in `tool_calls`, and goes on to the client as it is.
    passes_through: bool,
    signature: Option<Signature>,
}

/// Where a piece is in its event.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    /// The path of `tool_calls`, or `None` for the old `function_call`.
    pub list: Option<&'a str>,
    pub position: usize,
    pub is_whole: bool,
}

impl Calls {
    pub fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    pub fn is_cut_short(&self) -> bool {
        self.half_done > 0
    }

    pub fn read(&mut self, piece: &CallPiece, place: Place, out: &mut Reading) -> Result<()> {
        let function = piece.function.or(piece.custom).unwrap_or_default();
        let (index, id, name) = (piece.index.number(), piece.id.text(), function.name.text());
        let arguments = function.arguments.or(function.input).arguments();
        let signature = piece.extra_content.parse::<Extra>().google.thought_signature.text();
        if [&id, &name, &arguments, &signature].iter().all(|text| text.is_empty()) {
            return Ok(());
        }
        let found = self.find(index, &id, &name, &arguments).filter(|_| !place.is_whole);
        let number = found.unwrap_or_else(|| {
            let (given_id, is_custom) = (id.to_string(), piece.custom.is_some());
            self.calls.push(Call {
                id: self.ids.unique(&id),
                given_id,
                is_custom,
                passes_through: place.list.is_some(),
                ..Call::default()
            });
            self.calls.len() - 1
        });
        self.by_index.extend(index.map(|index| (index, number)));
        if !id.is_empty() {
            self.by_id.insert(id.to_string(), number);
        }

        let call = &mut self.calls[number];
        let repeats_name = found.is_some() && call.name == name;
        let repeats_arguments = call.nesting.is_complete() && call.arguments == arguments;
        let is_first = call.arguments.is_empty() && !call.is_custom;
        let says_none = is_first && (arguments == "null" || place.is_whole && arguments.is_empty());
        if let Some(list) = place.list.filter(|_| out.passes_through()) {
            let mut repair = |is_needed: bool, key: &str, value: Value| {
                if is_needed {
                    out.repair(format_args!("{list}.{}.{key}", place.position), value);
                }
            };
            repair(!place.is_whole && index != Some(number as u64), "index", number.into());
            repair(found.is_none() && call.id != id, "id", call.id.as_str().into());
            repair(found.is_none() && !piece.kind.is_present(), "type", "function".into());
            // Clients join every string that a later piece has.
            repair(found.is_some() && !id.is_empty(), "id", ().into());
            if piece.function.is_some() {
                let is_object = function.arguments.json().starts_with('{');
                repair(repeats_name && !name.is_empty(), "function.name", ().into());
                repair(is_object, "function.arguments", arguments.as_ref().into());
                repair(repeats_arguments, "function.arguments", "".into());
                repair(says_none, "function.arguments", "{}".into());
            }
        }

        if !repeats_name {
            call.name.push_str(&name);
        }
        if !signature.is_empty() {
            call.signature = Some(Signature::chat(signature));
        }
        if says_none || is_first && arguments == "{}" {
            call.has_placeholder = true;
        } else if !repeats_arguments && !arguments.is_empty() {
            call.arguments.push_str(&arguments);
            if !call.is_custom {
                self.half_done -= usize::from(call.nesting.is_half_done());
                call.nesting.follow(&arguments);
                self.half_done += usize::from(call.nesting.is_half_done());
                return match number < self.announced {
                    true => out.arguments(&call.id, &arguments),
                    // The name can come in pieces too, until the arguments begin.
                    false => self.announce(number + 1, out),
                };
            }
        }
        Ok(())
    }

    /// The pieces that give `{}` to each call that has passed through with no arguments, which a
    /// client could not parse.
    pub fn missing_arguments(&mut self) -> Vec<Value> {
        let unchecked = std::mem::replace(&mut self.checked, self.calls.len())..self.calls.len();
        let lacks = |call: &Call| {
            call.passes_through
                && call.arguments.is_empty()
                && !call.has_placeholder
                && !call.is_custom
        };
        let lacking = unchecked.filter(|&number| lacks(&self.calls[number]));
        lacking.map(|index| json!({"index": index, "function": {"arguments": "{}"}})).collect()
    }

    /// Tells the listener of every call that it does not know yet.
    pub fn finish(&mut self, out: &mut Reading) -> Result<()> {
        while self.announced < self.calls.len() {
            if self.calls[self.announced].name.is_empty() {
                return out.broke_off("a tool call has no name");
            }
            self.announce_next(out)?;
        }
        Ok(())
    }

    fn announce(&mut self, count: usize, out: &mut Reading) -> Result<()> {
        let is_ready = |call: &Call| !call.name.is_empty() && !call.is_custom;
        while self.announced < count && is_ready(&self.calls[self.announced]) {
            self.announce_next(out)?;
        }
        Ok(())
    }

    fn announce_next(&mut self, out: &mut Reading) -> Result<()> {
        let call = &mut self.calls[self.announced];
        self.announced += 1;
        call.signature.take().map_or(Ok(()), |signature| out.signature(signature))?;
        out.emit(ReplyEvent::ToolCall { id: &call.id, name: &call.name })?;
        match call.is_custom {
            true => out.arguments(&call.id, &custom_arguments(&call.arguments)),
            false => out.arguments(&call.id, &call.arguments),
        }
    }

    /// The call that a piece continues, or `None` if it begins one.
    fn find(&self, index: Option<u64>, id: &str, name: &str, arguments: &str) -> Option<usize> {
        let by_id = self.by_id.get(id).copied();
        let by_index = index.and_then(|index| self.by_index.get(&index).copied());
        let agreed = by_index.filter(|&number| id.is_empty() || self.calls[number].given_id == id);
        let last = self.calls.len().checked_sub(1);
        if name.is_empty() {
            let is_over = |number: &usize| self.calls[*number].nesting.is_complete();
            // A piece with a new index and no name continues the last call only if that is not over.
            let unfinished = last.filter(|last| index.is_none() || !is_over(last));
            let is_new = index.is_some() && by_index.is_none() && !id.is_empty();
            return agreed.or(by_id).or(by_index).or(unfinished.filter(|_| !is_new));
        }
        let number = if index.is_some() { agreed.or(by_index)? } else { by_id.or(last)? };
        let call = &self.calls[number];
        let has_same_id = !id.is_empty() && call.given_id == id;
        let has_other_id = !id.is_empty() && !call.given_id.is_empty() && !has_same_id;
        let continues = if call.name.is_empty() {
            true
        } else if call.nesting.is_complete() {
            has_same_id
                && call.name == name
                && (arguments.is_empty() || call.arguments == arguments)
        } else if call.has_placeholder && call.arguments.is_empty() {
            has_same_id && call.name == name
        } else if call.arguments.is_empty() {
            !has_other_id && (call.name == name || index.is_some() && number >= self.announced)
        } else {
            call.name == name
        };
        continues.then_some(number)
    }
}
