//! Puts several events into the one chunk that an interceptor can answer with.

use serde_json::Value;

use crate::error::Result;
use crate::protocol::framing::on_one_line;
use crate::protocol::framing::splitter::{BETWEEN_BARE, Frame};
use crate::protocol::sse;
use crate::types::{Event, Format};

/// How the host treats a chunk on its way to the client.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Joint {
    /// It writes the chunk as it is.
    Sse,
    /// It writes the chunk as the data of one event, which can then hold the start of the next.
    Bare,
    /// Someone parses the chunk as one JSON object.
    Merged,
}

impl Joint {
    pub fn new(format: &Format, is_parsed: bool) -> Self {
        match format {
            Format::ChatCompletions | Format::Gemini if is_parsed => Self::Merged,
            Format::ChatCompletions | Format::Gemini => Self::Bare,
            _ => Self::Sse,
        }
    }

    /// Frames a new or changed event, whose data is JSON.
    pub fn frame(self, event: Event) -> Frame {
        let (mut raw, json) = (Vec::new(), on_one_line(event.data()));
        match self {
            Self::Sse => sse::write(&mut raw, event.name().unwrap_or(""), &json),
            Self::Bare | Self::Merged => raw.extend_from_slice(json.as_bytes()),
        }
        Frame { raw, event: Some(event) }
    }

    pub fn join(self, mut frames: Vec<Frame>) -> Result<Vec<u8>> {
        if frames.len() < 2 {
            return Ok(frames.pop().unwrap_or_default().raw);
        }
        let mut chunk = Vec::new();
        match self {
            Self::Sse => {
                let mut follows_event = false;
                for frame in frames {
                    let is_blank = frame.raw.trim_ascii().is_empty();
                    if !is_blank && std::mem::replace(&mut follows_event, frame.event.is_some()) {
                        end_event(&mut chunk);
                    }
                    chunk.extend(frame.raw);
                }
            }
            Self::Bare => {
                let events: Vec<_> = frames.into_iter().map(|frame| frame.raw).collect();
                chunk = events.join(BETWEEN_BARE.as_bytes());
            }
            Self::Merged => {
                let mut merged = Value::Null;
                for event in frames.iter().filter_map(|frame| frame.event.as_ref()) {
                    merge(&mut merged, "", event.json()?);
                }
                serde_json::to_writer(&mut chunk, &merged)?;
            }
        }
        Ok(chunk)
    }
}

/// Adds the blank line that the host would have put between two chunks.
fn end_event(chunk: &mut Vec<u8>) {
    while !chunk.ends_with(b"\n\n") && !chunk.ends_with(b"\n\r\n") {
        chunk.push(b'\n');
    }
}

/// Adds a later chat or Gemini chunk to an earlier one, as a client's accumulator would.
fn merge(earlier: &mut Value, key: &str, later: Value) {
    let grows =
        ["content", "reasoning_content", "reasoning", "refusal", "arguments"].contains(&key);
    match (earlier, later) {
        (_, Value::Null) => {}
        (Value::String(earlier), Value::String(later)) if grows => earlier.push_str(&later),
        (Value::Object(earlier), Value::Object(later)) => {
            for (key, value) in later {
                merge(earlier.entry(&key).or_insert(Value::Null), &key, value);
            }
        }
        (Value::Array(earlier), Value::Array(later)) => {
            let is_indexed = ["choices", "candidates", "tool_calls"].contains(&key);
            let index = |item: &Value| item["index"].as_u64().unwrap_or(0);
            for item in later {
                match earlier.iter_mut().find(|other| is_indexed && index(other) == index(&item)) {
                    Some(same) => merge(same, "", item),
                    None => earlier.push(item),
                }
            }
        }
        (earlier, later) => *earlier = later,
    }
}
