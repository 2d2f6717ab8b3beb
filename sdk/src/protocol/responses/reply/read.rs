//! Reads events and whole responses.
//!
//! A stream says everything up to three times: in deltas, in the finished item and in the closing
//! event. Servers leave out any of them, so each is read for what the earlier ones lacked.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::shapes::{Event, Item, Part, Response};
use crate::error::Result;
use crate::protocol::failure::{error_in, foreign, refuse_reported};
use crate::protocol::reply::calls::{CallIds, custom_arguments};
use crate::protocol::reply::decoder::{Decoder, Lane, Reading, cut_off, parse};
use crate::protocol::reply::literal::Literal;
use crate::protocol::{FinishReason, ReplyEvent, Signature, flat_tool_name};

const FORMAT: &str = "responses";

#[derive(Default)]
pub(crate) struct Reader {
    /// The calls that are not done, by output index or else by item id.
    open: BTreeMap<String, Call>,
    /// The key in `open` of each, by the upstream's id for it.
    keys: BTreeMap<String, String>,
    ids: CallIds,
    /// The upstream's ids for the calls that are done.
    done: BTreeSet<String>,
    /// Whether the item in progress has had deltas.
    has_text: bool,
    has_reasoning: bool,
    /// The types of item that the stream has told of.
    told: BTreeSet<String>,
    has_closed: bool,
}

struct Call {
    id: String,
    given_id: String,
    /// How many bytes of the arguments have come.
    received: usize,
}

impl Decoder for Reader {
    fn event<'j>(&mut self, json: &'j str, out: &mut Reading) -> Result<Cow<'j, str>> {
        let event: Event = parse(FORMAT, json)?;
        let kind = event.kind.text();
        if event.error.or(event.response.as_ref().map_or(event.error, |it| it.error)).is_present() {
            refuse_reported(json)?;
        }
        let item_id = event.item.as_ref().map_or(event.item_id, |item| item.id);
        let key = event.output_index.or(item_id).json();
        match kind.strip_prefix("response.").unwrap_or(&kind) {
            "" => return Err(foreign(FORMAT, "type", json)),
            "error" | "failed" => return Err(error_in(json)),
            name @ ("completed" | "incomplete" | "done") => {
                (self.has_closed, out.is_over) = (true, true);
                self.close(&event.response.unwrap_or_default(), name == "incomplete", json, out)?;
            }
            _ if out.passes_through() => {}
            "output_text.delta" => self.delta(Lane::Text, event.delta, out)?,
            "output_text.done" if !self.has_text => self.delta(Lane::Text, event.text, out)?,
            "refusal.delta" => self.delta(Lane::Refusal, event.delta, out)?,
            "reasoning_summary_text.delta" | "reasoning_text.delta" | "reasoning.delta" => {
                self.delta(Lane::Reasoning, event.delta, out)?;
            }
            "reasoning_summary_part.added" if event.summary_index.count() > 0 => {
                self.has_reasoning.then(|| out.emit(ReplyEvent::Reasoning("\n\n"))).transpose()?;
            }
            "function_call_arguments.delta" => {
                if let Some(call) = self.call(key) {
                    let json = event.delta.text();
                    call.received += json.len();
                    out.arguments(&call.id, &json)?;
                }
            }
            "function_call_arguments.done" => {
                self.call(key)
                    .map(|call| call.complete(&event.arguments.arguments(), out))
                    .transpose()?;
            }
            "output_item.added" => {
                let item = event.item.unwrap_or_default();
                if item.kind.text() == "function_call" && !item.name.text().is_empty() {
                    let call = self.announce(&item, out)?;
                    self.keys.insert(call.given_id.clone(), key.into());
                    self.done.extend(self.open.insert(key.into(), call).map(|it| it.given_id));
                }
            }
            "output_item.done" => self.item(&event.item.unwrap_or_default(), key, out)?,
            "keepalive" | "ping" | "in_progress" => out.emit(ReplyEvent::KeepAlive)?,
            _ => {}
        }
        Ok(kind)
    }

    fn whole(&mut self, json: &str, out: &mut Reading) -> Result<()> {
        let response: Response = parse(FORMAT, json)?;
        match response.output {
            Some(_) => self.close(&response, false, json, out),
            // A whole Codex reply is the event that would close its stream.
            None => match self.event(json, out) {
                Ok(_) if !self.has_closed => Err(foreign(FORMAT, "output", json)),
                outcome => outcome.map(drop),
            },
        }
    }

    fn end(&mut self, _: &mut Reading) -> Result<()> {
        if self.has_closed { Ok(()) } else { Err(cut_off("`response.completed`")) }
    }
}

impl Reader {
    fn delta(&mut self, lane: Lane, text: Literal, out: &mut Reading) -> Result<()> {
        let (has_begun, item) = match lane {
            Lane::Reasoning => (&mut self.has_reasoning, "reasoning"),
            Lane::Text | Lane::Refusal => (&mut self.has_text, "message"),
        };
        if !*has_begun && !text.text().is_empty() {
            *has_begun = true;
            self.told.insert(item.into());
        }
        out.piece(lane, text)
    }

    /// With one call open, a piece is that call's whatever it says.
    fn call(&mut self, key: &str) -> Option<&mut Call> {
        if self.open.len() == 1 { self.open.values_mut().next() } else { self.open.get_mut(key) }
    }

    /// Gateways number an item differently, or not at all, when it is done.
    fn take_open(&mut self, item: &Item, key: &str) -> Option<Call> {
        let id = item.call_id.or(item.id).text();
        let by_id = self.keys.remove(&*id);
        let by_id = by_id.filter(|key| self.open.get(key).is_some_and(|call| call.given_id == id));
        self.open.remove(key).or_else(|| self.open.remove(&by_id?))
    }

    fn announce(&mut self, item: &Item, out: &mut Reading) -> Result<Call> {
        let given_id = item.call_id.or(item.id).text().into_owned();
        let id = self.ids.unique(&given_id);
        let name = flat_tool_name(&item.namespace.text(), &item.name.text());
        out.emit(ReplyEvent::ToolCall { id: &id, name: &name })?;
        Ok(Call { id, given_id, received: 0 })
    }

    /// Reads a finished item.
    fn item(&mut self, item: &Item, key: &str, out: &mut Reading) -> Result<()> {
        let kind = item.kind.text();
        match &*kind {
            "message" if !std::mem::take(&mut self.has_text) => {
                out.piece(Lane::Text, item.content)?;
                for part in item.content.parse::<Vec<Part>>() {
                    out.piece(Lane::Text, part.text)?;
                    out.piece(Lane::Refusal, part.refusal)?;
                }
            }
            "reasoning" => {
                if !std::mem::take(&mut self.has_reasoning) {
                    let parts = [item.summary, item.content].map(Literal::parse::<Vec<Part>>);
                    for (position, part) in parts.iter().flatten().enumerate() {
                        (position > 0)
                            .then(|| out.emit(ReplyEvent::Reasoning("\n\n")))
                            .transpose()?;
                        out.piece(Lane::Reasoning, part.text)?;
                    }
                }
                out.signature(Signature::responses(item.id.text(), item.encrypted_content.text()))?;
            }
            "function_call" | "custom_tool_call" => {
                let mut call =
                    self.take_open(item, key).map_or_else(|| self.announce(item, out), Ok)?;
                match &*kind {
                    "function_call" => call.complete(&item.arguments.arguments(), out)?,
                    _ => call.complete(&custom_arguments(&item.input.text()), out)?,
                }
                self.done.insert(call.given_id);
                return Ok(());
            }
            "image_generation_call" if item.result.is_present() => {
                let format = item.output_format.text();
                let media_type =
                    &format!("image/{}", if format.is_empty() { "png" } else { &format });
                out.emit(ReplyEvent::Image { media_type, base64: &item.result.text() })?;
            }
            _ => {}
        }
        self.told.insert(kind.into());
        Ok(())
    }

    fn close(
        &mut self,
        response: &Response,
        is_incomplete: bool,
        json: &str,
        out: &mut Reading,
    ) -> Result<()> {
        let status = response.status.text();
        if status == "failed" {
            return Err(error_in(json));
        } else if response.error.is_present() {
            refuse_reported(json)?;
        }
        let (told, done) = (std::mem::take(&mut self.told), std::mem::take(&mut self.done));
        let open = std::mem::take(&mut self.open).into_values();
        self.open = open.map(|call| (call.given_id.clone(), call)).collect();
        for item in response.output.iter().flatten() {
            let id = item.call_id.or(item.id).text();
            let is_call = matches!(&*item.kind.text(), "function_call" | "custom_tool_call");
            let is_known =
                if is_call { done.contains(&*id) } else { told.contains(&*item.kind.text()) };
            if !is_known && !out.passes_through() {
                self.item(item, &id, out)?;
            }
        }
        response.usage.as_ref().map_or(Ok(()), |counts| out.usage(counts.usage()))?;
        let why = response.incomplete_details.as_ref().map(|details| details.reason.text());
        out.finish(match why.as_deref() {
            _ if !is_incomplete && status != "incomplete" => FinishReason::Stop,
            Some("content_filter") => FinishReason::ContentFilter,
            _ => FinishReason::Length,
        })
    }
}

impl Call {
    fn complete(&mut self, arguments: &str, out: &mut Reading) -> Result<()> {
        let rest = arguments.get(self.received..).unwrap_or("");
        self.received += rest.len();
        out.arguments(&self.id, rest)
    }
}
