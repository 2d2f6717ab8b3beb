//! Puts several events into the one chunk that an interceptor can answer with.

use serde_json::Value;

use crate::error::Result;
use crate::protocol::framing::on_one_line;
use crate::protocol::framing::splitter::{BETWEEN_BARE, Frame};
use crate::protocol::sse;
use crate::types::Event;

/// How the host treats a chunk on its way to the client.
#[derive(Clone, Copy)]
pub(super) enum Joint {
    /// It writes the chunk as it is.
    Sse,
    /// It writes the chunk as the data of one event, which can then hold the start of the next.
    Bare,
    /// Someone parses the chunk as one JSON object.
    Merged(&'static Merging),
}

/// How a client adds up the events of a format whose chunks are bare JSON.
pub(crate) struct Merging {
    /// The keys of strings that are joined.
    pub joined: &'static [&'static str],
    /// The keys of lists whose items are matched by their `index`.
    pub indexed: &'static [&'static str],
}

impl Joint {
    pub fn new(bare: Option<&'static Merging>, is_parsed: bool) -> Self {
        bare.map_or(Self::Sse, |merging| if is_parsed { Self::Merged(merging) } else { Self::Bare })
    }

    /// Frames a new or changed event, whose data is JSON.
    pub fn frame(self, event: Event) -> Frame {
        let (mut raw, json) = (Vec::new(), on_one_line(event.data()));
        match self {
            Self::Sse => sse::write(&mut raw, event.name().unwrap_or(""), &json),
            Self::Bare | Self::Merged(_) => raw.extend_from_slice(json.as_bytes()),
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
            Self::Merged(merging) => {
                let mut merged = Value::Null;
                for event in frames.iter().filter_map(|frame| frame.event.as_ref()) {
                    merge(merging, &mut merged, "", event.json()?);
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

/// Adds a later event to an earlier one, as a client's accumulator would.
fn merge(how: &Merging, earlier: &mut Value, key: &str, later: Value) {
    match (earlier, later) {
        (_, Value::Null) => {}
        (Value::String(earlier), Value::String(later))
            if later.is_empty() || how.joined.contains(&key) =>
        {
            earlier.push_str(&later)
        }
        (Value::Object(earlier), Value::Object(later)) => {
            for (key, value) in later {
                merge(how, earlier.entry(&key).or_insert(Value::Null), &key, value);
            }
        }
        (Value::Array(earlier), Value::Array(later)) => {
            let is_indexed = how.indexed.contains(&key);
            let index = |item: &Value| item["index"].as_u64().unwrap_or(0);
            for item in later {
                match earlier.iter_mut().find(|other| is_indexed && index(other) == index(&item)) {
                    Some(same) => merge(how, same, "", item),
                    None => earlier.push(item),
                }
            }
        }
        (earlier, later) => *earlier = later,
    }
}
