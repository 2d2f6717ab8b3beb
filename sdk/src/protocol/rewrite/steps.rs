//! What an event does to the texts of a stream.

use http::StatusCode;

use super::TextKind::{self, Message, Reasoning, ToolArguments};
use super::places::{self, Place};
use super::shapes::{ChatChunk, GeminiChunk, Literal, MessagesEvent, ResponsesEvent};
use super::walk::{self, Found};
use crate::error::{Error, Result};
use crate::types::Format;

/// One text that grows over several events.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Lane {
    /// The choice, candidate, block or item.
    pub group: u64,
    /// Tells apart the texts of a group: the key that has them, and a tool call's index.
    field: (&'static str, u64),
}

pub(super) enum Step<'a> {
    /// More of a text.
    Piece(Lane, Found<'a>),
    /// A text that is complete in this event.
    Whole(Found<'a>),
    /// The texts of one group are complete, or all are.
    End(Option<u64>),
}

pub(super) fn of<'a>(format: &Format, json: &'a str) -> Result<Vec<Step<'a>>> {
    let mut steps = Steps { json, steps: Vec::new() };
    let read = match format {
        Format::ChatCompletions => steps.chat(),
        Format::Responses | Format::Codex => steps.responses(),
        Format::Anthropic => steps.anthropic(),
        Format::Gemini => steps.gemini(),
        Format::Custom(_) => {
            return Err(Error::new(StatusCode::BAD_GATEWAY, super::texts::unknown_format(format)));
        }
    };
    read.map(|()| steps.steps)
        .map_err(|error| crate::protocol::failure::not_in_format(format.name(), &error))
}

struct Steps<'a> {
    json: &'a str,
    steps: Vec<Step<'a>>,
}

impl<'a> Steps<'a> {
    fn piece(&mut self, lane: Lane, kind: TextKind, text: Literal<'a>) -> serde_json::Result<()> {
        let found = text.map(|text| Found::new(self.json, text, kind)).transpose()?;
        let found = found.filter(|found| !found.text.is_empty());
        self.steps.extend(found.map(|found| Step::Piece(lane, found)));
        Ok(())
    }

    fn whole(&mut self, place: &'static Place) -> serde_json::Result<()> {
        self.steps.extend(walk::find(place, self.json)?.into_iter().map(Step::Whole));
        Ok(())
    }

    fn chat(&mut self) -> serde_json::Result<()> {
        let chunk: ChatChunk = serde_json::from_str(self.json)?;
        let choices = chunk.choices.unwrap_or_default();
        if chunk.error.is_some() || (choices.is_empty() && chunk.usage.is_some()) {
            self.steps.push(Step::End(None));
        }
        for choice in choices {
            let (group, delta) = (choice.index.unwrap_or(0), choice.delta.unwrap_or_default());
            let mut piece = |field, kind, text| self.piece(Lane { group, field }, kind, text);
            piece(("reasoning_content", 0), Reasoning, delta.reasoning_content)?;
            piece(("reasoning", 0), Reasoning, delta.reasoning)?;
            for detail in delta.reasoning_details.into_iter().flatten() {
                piece(("reasoning_details", 0), Reasoning, detail.text)?;
            }
            piece(("content", 0), Message, delta.content)?;
            piece(("refusal", 0), Message, delta.refusal)?;
            for call in delta.tool_calls.into_iter().flatten() {
                let arguments = call.function.unwrap_or_default().arguments;
                piece(("tool_calls", call.index.unwrap_or(0)), ToolArguments, arguments)?;
            }
            if !choice.finish_reason.is_empty() {
                self.steps.push(Step::End(Some(group)));
            }
        }
        Ok(())
    }

    fn responses(&mut self) -> serde_json::Result<()> {
        let event: ResponsesEvent = serde_json::from_str(self.json)?;
        let name = event.kind.strip_prefix("response.").unwrap_or(&event.kind);
        let kind = match name {
            "output_text.delta" | "refusal.delta" => Message,
            "reasoning_summary_text.delta" | "reasoning_text.delta" => Reasoning,
            "function_call_arguments.delta" | "custom_tool_call_input.delta" => ToolArguments,
            _ => {
                if name.ends_with(".done") {
                    self.steps.push(Step::End(event.output_index));
                } else if matches!(name, "completed" | "incomplete" | "failed" | "done" | "error") {
                    self.steps.push(Step::End(None));
                }
                return self.whole(match name.starts_with("reasoning") {
                    true => &places::RESPONSES_REASONING_EVENT,
                    false => &places::RESPONSES_EVENT,
                });
            }
        };
        let lane = Lane { group: event.output_index.unwrap_or(0), field: ("delta", kind as u64) };
        self.piece(lane, kind, event.delta)
    }

    fn anthropic(&mut self) -> serde_json::Result<()> {
        let event: MessagesEvent = serde_json::from_str(self.json)?;
        let block = match &*event.kind {
            "content_block_delta" => event.delta,
            "content_block_start" | "message_start" => {
                self.whole(&places::MESSAGES_EVENT)?;
                event.content_block
            }
            "content_block_stop" | "message_delta" | "message_stop" | "error" => {
                self.steps.push(Step::End(event.index));
                return Ok(());
            }
            _ => return Ok(()),
        };
        for (field, kind, text) in [
            ("text", Message, block.text),
            ("thinking", Reasoning, block.thinking),
            ("partial_json", ToolArguments, block.partial_json),
        ] {
            let lane = Lane { group: event.index.unwrap_or(0), field: (field, 0) };
            self.piece(lane, kind, text)?;
        }
        Ok(())
    }

    fn gemini(&mut self) -> serde_json::Result<()> {
        let chunk: GeminiChunk = serde_json::from_str(self.json)?;
        let (mut has_parts, mut has_calls) = (false, false);
        for candidate in chunk.candidates.into_iter().flatten() {
            let group = candidate.index.unwrap_or(0);
            let parts = candidate.content.and_then(|content| content.parts);
            for part in parts.into_iter().flatten() {
                let kind = if part.thought == Some(true) { Reasoning } else { Message };
                self.piece(Lane { group, field: ("text", kind as u64) }, kind, part.text)?;
                has_parts = true;
                if part.function_call.is_some() {
                    has_calls = true;
                    self.steps.push(Step::End(Some(group)));
                }
            }
            if !candidate.finish_reason.is_empty() {
                self.steps.push(Step::End(Some(group)));
            }
        }
        // Translated from Codex, a stream has no finish reason and ends with its usage alone.
        // Where usage has a traffic type, only the last has a total.
        let usage = chunk.usage_metadata.filter(|usage| usage.total_token_count.is_some());
        let is_final = usage.is_some_and(|usage| !has_parts || usage.traffic_type.is_some());
        if chunk.error.is_some() || is_final {
            self.steps.push(Step::End(None));
        }
        if has_calls { self.whole(&places::GEMINI_REPLY) } else { Ok(()) }
    }
}
