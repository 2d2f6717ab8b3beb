mod gateways;
mod upstreams;
mod writing;

use serde_json::{Value, json};

use super::*;
use crate::error::{Error, Result};
use crate::protocol::Signature;
use crate::types::Event;
use FinishReason::*;
use Format::*;

const FORMATS: [Format; 5] = [ChatCompletions, Responses, Codex, Anthropic, Gemini];

/// A reply, collected.
#[derive(Debug, Default)]
struct Heard {
    text: String,
    reasoning: String,
    refusal: String,
    images: Vec<String>,
    /// Id, name and arguments.
    calls: Vec<[String; 3]>,
    usage: Option<Usage>,
    reason: Option<FinishReason>,
}

impl Heard {
    fn hear(&mut self, event: ReplyEvent) -> Result<()> {
        match event {
            ReplyEvent::Text(text) => self.text += text,
            ReplyEvent::Reasoning(text) => self.reasoning += text,
            ReplyEvent::Refusal(text) => self.refusal += text,
            ReplyEvent::Image { media_type, base64 } => {
                self.images.push(format!("{media_type} {base64}"))
            }
            ReplyEvent::ToolCall { id, name } => {
                assert!(!id.is_empty() && self.calls.iter().all(|call| call[0] != id));
                self.calls.push([id.into(), name.into(), String::new()]);
            }
            ReplyEvent::Arguments { id, json } => {
                self.calls.iter_mut().find(|call| call[0] == id).unwrap()[2] += json;
            }
            ReplyEvent::Usage(usage) => self.usage = Some(usage),
            ReplyEvent::Finish(reason) => self.reason = Some(reason),
            ReplyEvent::Signature(_) | ReplyEvent::KeepAlive => {}
        }
        Ok(())
    }

    fn calls(&self) -> Vec<(&str, &str)> {
        self.calls.iter().map(|[_, name, arguments]| (&**name, &**arguments)).collect()
    }
}

fn heard_from(format: &Format, events: &[Event]) -> Result<Heard> {
    let (mut reader, mut heard) = (ReplyReader::new(format)?, Heard::default());
    events.iter().try_for_each(|event| reader.event(event, |event| heard.hear(event)))?;
    reader.finish(|event| heard.hear(event)).map(|()| heard)
}
