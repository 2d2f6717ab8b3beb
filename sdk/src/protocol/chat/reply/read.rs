//! Reads chunks and whole completions.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::json;

use super::calls::{Calls, Place};
use super::finish_reason;
use super::shapes::{CallPiece, Completion, Message, Part};
use crate::error::Result;
use crate::protocol::failure::{foreign, refuse_reported};
use crate::protocol::framing::edited;
use crate::protocol::reply::decoder::{Decoder, Lane, Reading, cut_off, parse};
use crate::protocol::{FinishReason, ReplyEvent};
use crate::types::Edit;

const FORMAT: &str = "chat-completions";

#[derive(Default)]
pub(crate) struct Reader {
    choices: BTreeMap<u64, Choice>,
    /// The chunk that a closing one is made from: the last with usage, which clients take from a
    /// stream's last chunk, or else the first.
    pattern: Option<String>,
}

#[derive(Default)]
struct Choice {
    calls: Calls,
    /// The reason that the upstream gave.
    reason: Option<FinishReason>,
}

impl Decoder for Reader {
    fn event<'j>(&mut self, json: &'j str, out: &mut Reading) -> Result<Cow<'j, str>> {
        self.read(json, false, out).map(|()| "".into())
    }

    fn whole(&mut self, json: &str, out: &mut Reading) -> Result<()> {
        self.read(json, true, out)
    }

    /// Some upstreams end with `[DONE]` alone, but clients wait for a finish reason.
    fn done(&mut self, out: &mut Reading) -> Result<()> {
        for (&index, choice) in self.choices.iter_mut().filter(|(_, one)| one.reason.is_none()) {
            out.choice = index;
            let reason = finish_reason(choice.finish("stop", out)?, !choice.calls.is_empty());
            if let Some(pattern) = &self.pattern {
                let mut closing = json!({"index": index, "delta": {}, "finish_reason": reason});
                if let pieces @ [_, ..] = &*choice.calls.missing_arguments() {
                    closing["delta"]["tool_calls"] = pieces.into();
                }
                out.supply("", edited(pattern, Edit::new().set("choices", [closing]))?);
            }
        }
        Ok(())
    }

    fn end(&mut self, out: &mut Reading) -> Result<()> {
        if self.choices.is_empty() || self.choices.values().any(|choice| choice.reason.is_none()) {
            return Err(cut_off("`finish_reason`"));
        }
        self.choices.iter_mut().try_for_each(|(&index, choice)| {
            out.choice = index;
            choice.calls.finish(out)
        })
    }
}

impl Reader {
    fn read(&mut self, json: &str, is_whole: bool, out: &mut Reading) -> Result<()> {
        let completion: Completion = parse(FORMAT, json)?;
        let choices = completion.choices.as_deref().unwrap_or_default();
        if choices.is_empty() && is_whole {
            return Err(foreign(FORMAT, "choices", json));
        }
        if completion.error.is_present() || choices.first().is_none_or(|it| it.error.is_present()) {
            refuse_reported(json)?;
        }
        let is_pattern =
            completion.usage.is_some() || self.pattern.is_none() && !choices.is_empty();
        if is_pattern && out.passes_through() && !is_whole {
            json.clone_into(self.pattern.get_or_insert_default());
        }
        let counts = completion.usage.as_ref().or(choices.first().and_then(|it| it.usage.as_ref()));
        counts.map_or(Ok(()), |counts| out.usage(counts.usage()))?;
        for (position, given) in choices.iter().enumerate() {
            out.choice = given.index.number().unwrap_or(0);
            let choice = self.choices.entry(out.choice).or_default();
            let (delta, whole) = (("delta", &given.delta), ("message", &given.message));
            let either = if is_whole { [whole, delta] } else { [delta, whole] };
            if let Some((key, Some(message))) = either.into_iter().find(|(_, it)| it.is_some()) {
                let path = &|field: &str| format!("choices.{position}.{key}.{field}");
                texts(message, path, out)?;
                choice.read_calls(message, path, is_whole, out)?;
            }
            let word = given.finish_reason.text();
            if is_whole || !matches!(&*word, "" | "null") {
                let reason = choice.finish(&word, out)?;
                let has_calls = !choice.calls.is_empty();
                if word.is_empty() || word == "stop" && has_calls {
                    let path = format_args!("choices.{position}.finish_reason");
                    out.repair(path, finish_reason(reason, has_calls));
                }
                let pieces = given.delta.as_ref().and_then(|delta| delta.tool_calls.as_ref());
                if reason == FinishReason::Stop
                    && pieces.is_none_or(Vec::is_empty)
                    && let pieces @ [_, ..] = &*choice.calls.missing_arguments()
                {
                    out.repair(format_args!("choices.{position}.delta.tool_calls"), pieces);
                }
            }
        }
        Ok(())
    }
}

/// Gives the path of a message's field.
type Path<'a> = &'a dyn Fn(&str) -> String;

impl Choice {
    fn read_calls(
        &mut self,
        message: &Message,
        path: Path,
        is_whole: bool,
        out: &mut Reading,
    ) -> Result<()> {
        match message.tool_calls.as_deref() {
            Some(pieces @ [_, ..]) => {
                let list = out.passes_through().then(|| path("tool_calls"));
                pieces.iter().enumerate().try_for_each(|(position, piece)| {
                    self.calls.read(piece, Place { list: list.as_deref(), position, is_whole }, out)
                })
            }
            _ if message.function_call.is_some() => {
                let piece = CallPiece { function: message.function_call, ..CallPiece::default() };
                self.calls.read(&piece, Place { list: None, position: 0, is_whole }, out)
            }
            _ => Ok(()),
        }
    }

    fn finish(&mut self, word: &str, out: &mut Reading) -> Result<FinishReason> {
        let given = match &*word.to_ascii_lowercase() {
            "length" | "max_tokens" | "model_length" => FinishReason::Length,
            "content_filter" | "sensitive" | "safety" | "refusal" => FinishReason::ContentFilter,
            "error" | "abort" | "network_error" | "insufficient_system_resource" => {
                out.broke_off(word).map(|()| FinishReason::Stop)?
            }
            // A last chunk can say `stop` after the real reason.
            _ => self.reason.unwrap_or_default(),
        };
        self.reason = Some(given);
        // Servers say `tool_calls` of a call that the token limit cut.
        let is_cut = given == FinishReason::Stop && self.calls.is_cut_short();
        let reason = if is_cut { FinishReason::Length } else { given };
        self.calls.finish(out)?;
        out.finish(reason).map(|()| reason)
    }
}

fn texts(message: &Message, path: Path, out: &mut Reading) -> Result<()> {
    let Message { content, reasoning_content, reasoning, reasoning_text, .. } = *message;
    let mut thoughts = Vec::new();
    // Servers that have several of these fields put the same text in each.
    match reasoning_content.or(reasoning).or(reasoning_text) {
        text if text.json().starts_with('"') && text.json() != r#""""# => thoughts.push(text),
        _ => {
            let details: Vec<Part> = message.reasoning_details.parse();
            thoughts.extend(details.iter().map(|detail| detail.text.or(detail.summary)));
        }
    }
    let is_list = content.json().starts_with('[');
    let parts: Vec<Part> = if is_list { content.parse() } else { Vec::new() };
    for part in &parts {
        let inner: Vec<Part> = part.thinking.parse();
        thoughts.extend(inner.iter().map(|inner| inner.text).chain([part.thinking]));
    }

    if out.passes_through() && reasoning_content.json().len() <= r#""""#.len() {
        let text: String = thoughts.iter().map(|thought| thought.text()).collect();
        if !text.is_empty() {
            out.repair(format_args!("{}", path("reasoning_content")), text);
        }
    }
    if is_list && parts.iter().all(|part| part.image_url.is_none() && !part.refusal.is_present()) {
        let text: String = parts.iter().map(|part| part.text.text()).collect();
        out.repair(format_args!("{}", path("content")), text);
    }

    thoughts.into_iter().try_for_each(|text| out.piece(Lane::Reasoning, text))?;
    out.piece(Lane::Text, content)?;
    out.piece(Lane::Refusal, message.refusal)?;
    for part in parts.iter().chain(&message.images.parse::<Vec<Part>>()) {
        out.piece(Lane::Text, part.text)?;
        out.piece(Lane::Refusal, part.refusal)?;
        let Some(url) = part.image_url.as_ref().map(|image| image.url.text()) else { continue };
        match url.strip_prefix("data:").and_then(|data| data.split_once(";base64,")) {
            Some((media_type, base64)) => out.emit(ReplyEvent::Image { media_type, base64 })?,
            None => out.emit(ReplyEvent::Text(&format!("![image]({url})")))?,
        }
    }
    Ok(())
}
