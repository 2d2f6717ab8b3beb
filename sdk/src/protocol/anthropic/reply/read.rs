//! Reads events and whole messages.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::error::Result;
use crate::protocol::failure::{foreign, refuse_reported};
use crate::protocol::reply::calls::CallIds;
use crate::protocol::reply::decoder::{Decoder, Lane, Reading, cut_off, parse};
use crate::protocol::reply::literal::{Literal, shapes};
use crate::protocol::{FinishReason, ReplyEvent, Signature, Usage};

const FORMAT: &str = "anthropic";

shapes! {
    /// An event, or a whole message.
    struct Event<'a> {
        #[serde(rename = "type")]
        kind: Literal<'a>,
        index: Literal<'a>,
        message: Literal<'a>,
        content_block: Option<Block<'a>>,
        delta: Option<Block<'a>>,
        content: Option<Vec<Block<'a>>>,
        stop_reason: Literal<'a>,
        usage: Option<Counts<'a>>,
        error: Literal<'a>,
    }

    /// A block, or a delta of one or of the message.
    struct Block<'a> {
        #[serde(rename = "type")]
        kind: Literal<'a>,
        text: Literal<'a>,
        thinking: Literal<'a>,
        signature: Literal<'a>,
        data: Literal<'a>,
        id: Literal<'a>,
        name: Literal<'a>,
        input: Literal<'a>,
        partial_json: Literal<'a>,
        stop_reason: Literal<'a>,
    }

    struct Counts<'a> {
        input_tokens: Literal<'a>,
        cache_read_input_tokens: Literal<'a>,
        cache_creation_input_tokens: Literal<'a>,
        output_tokens: Literal<'a>,
        output_tokens_details: Option<Details<'a>>,
    }

    struct Details<'a> {
        thinking_tokens: Literal<'a>,
    }
}

#[derive(Default)]
pub(crate) struct Reader {
    open: BTreeMap<u64, Open>,
    ids: CallIds,
    has_calls: bool,
    /// Uncached, read and written input tokens, which this format counts apart.
    input: [u64; 3],
    thinking: u64,
    has_reason: bool,
    has_stopped: bool,
}

/// What is still to be said of a block.
enum Open {
    Signature(String),
    /// Some gateways put all the input in the opening event. Deltas replace it.
    Call {
        id: String,
        input: String,
    },
}

impl Decoder for Reader {
    fn event<'j>(&mut self, json: &'j str, out: &mut Reading) -> Result<Cow<'j, str>> {
        let event: Event = parse(FORMAT, json)?;
        let (kind, index) = (event.kind.text(), event.index.count());
        if event.error.is_present() {
            refuse_reported(json)?;
        }
        match &*kind {
            "" | "error" => return Err(foreign(FORMAT, "type", json)),
            "message_start" => self.message(&event.message.parse(), out)?,
            "content_block_start" => {
                self.start(index, &event.content_block.unwrap_or_default(), out)?
            }
            "content_block_delta" => self.delta(index, &event.delta.unwrap_or_default(), out)?,
            "content_block_stop" => self.stop(index, out)?,
            "message_delta" => {
                let word = event.delta.unwrap_or_default().stop_reason.text();
                if !word.is_empty() {
                    self.finish(&word, "delta.stop_reason", out)?;
                }
                event.usage.map_or(Ok(()), |counts| self.count(&counts, out))?;
            }
            "message_stop" => {
                (self.has_stopped, out.is_over) = (true, true);
                if !self.has_reason {
                    self.finish("", "", out)?;
                }
            }
            "ping" => out.emit(ReplyEvent::KeepAlive)?,
            _ => {}
        }
        Ok(kind)
    }

    fn whole(&mut self, json: &str, out: &mut Reading) -> Result<()> {
        let message: Event = parse(FORMAT, json)?;
        if message.content.is_none() && !message.stop_reason.is_present() {
            return Err(foreign(FORMAT, "content", json));
        }
        self.message(&message, out)?;
        self.finish(&message.stop_reason.text(), "stop_reason", out)
    }

    fn end(&mut self, out: &mut Reading) -> Result<()> {
        match (self.has_stopped, self.has_reason) {
            (true, _) => {}
            (false, true) => out.supply("message_stop", r#"{"type":"message_stop"}"#.into()),
            (false, false) => return Err(cut_off("`message_stop`")),
        }
        Ok(())
    }
}

impl Reader {
    fn message(&mut self, message: &Event, out: &mut Reading) -> Result<()> {
        message.usage.as_ref().map_or(Ok(()), |counts| self.count(counts, out))?;
        for block in message.content.iter().flatten() {
            self.start(0, block, out)?;
            self.stop(0, out)?;
        }
        Ok(())
    }

    fn start(&mut self, index: u64, block: &Block, out: &mut Reading) -> Result<()> {
        self.stop(index, out)?;
        match &*block.kind.text() {
            "text" | "thinking" => self.delta(index, block, out),
            "redacted_thinking" => out.signature(Signature::redacted(block.data.text())),
            "tool_use" => {
                let id = self.ids.unique(&block.id.text());
                out.emit(ReplyEvent::ToolCall { id: &id, name: &block.name.text() })?;
                self.open.insert(index, Open::Call { id, input: block.input.arguments().into() });
                self.has_calls = true;
                Ok(())
            }
            // The provider runs its own tools, and the text tells what came of them.
            _ => Ok(()),
        }
    }

    fn delta(&mut self, index: u64, delta: &Block, out: &mut Reading) -> Result<()> {
        out.piece(Lane::Reasoning, delta.thinking)?;
        out.piece(Lane::Text, delta.text)?;
        let (signature, json) = (delta.signature.text(), delta.partial_json.text());
        match self.open.get_mut(&index) {
            Some(Open::Call { id, input }) if !json.is_empty() => {
                input.clear();
                out.arguments(id, &json)?;
            }
            Some(Open::Signature(earlier)) => earlier.push_str(&signature),
            None if !signature.is_empty() => {
                self.open.insert(index, Open::Signature(signature.into()));
            }
            _ => {}
        }
        Ok(())
    }

    fn stop(&mut self, index: u64, out: &mut Reading) -> Result<()> {
        match self.open.remove(&index) {
            Some(Open::Signature(signature)) => out.signature(Signature::anthropic(signature)),
            Some(Open::Call { id, input }) => out.arguments(&id, &input),
            None => Ok(()),
        }
    }

    fn finish(&mut self, word: &str, path: &str, out: &mut Reading) -> Result<()> {
        while let Some((&index, _)) = self.open.first_key_value() {
            self.stop(index, out)?;
        }
        if word == "end_turn" && self.has_calls {
            out.repair(format_args!("{path}"), "tool_use");
        }
        self.has_reason = true;
        out.finish(match word {
            "max_tokens" | "model_context_window_exceeded" | "pause_turn" => FinishReason::Length,
            "refusal" => FinishReason::ContentFilter,
            _ => FinishReason::Stop,
        })
    }

    /// The closing counts may leave out the input, or give it as zeros.
    fn count(&mut self, counts: &Counts, out: &mut Reading) -> Result<()> {
        let input = [
            counts.input_tokens,
            counts.cache_read_input_tokens,
            counts.cache_creation_input_tokens,
        ];
        if input.iter().any(|count| count.count() > 0) {
            let given = self.input.iter_mut().zip(input).filter(|(_, count)| count.is_present());
            given.for_each(|(known, count)| *known = count.count());
        }
        if let Some(details) = &counts.output_tokens_details {
            self.thinking = details.thinking_tokens.count();
        }
        let [uncached, read, written] = self.input;
        let usage = Usage::new(uncached + read + written, counts.output_tokens.count());
        out.usage(usage.with_cached(read).with_cache_writes(written).with_reasoning(self.thinking))
    }
}
