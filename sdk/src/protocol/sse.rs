//! Server-sent events: the one reader and the one writer.

use std::num::NonZeroUsize;

use bytes::Buf;
use serde::de::IgnoredAny;
use sse_core::{SseDecoder, SseEvent};

use super::failure::bad_gateway;
use crate::error::Result;
use crate::types::Event;

/// Room for an event that carries several inline images.
pub(super) const MAX_MIB: usize = 64;

/// Reads events from bytes that may be split anywhere.
#[derive(Clone)]
pub(crate) struct Reader(SseDecoder);

impl Default for Reader {
    fn default() -> Self {
        Self(SseDecoder::with_limit(const { NonZeroUsize::new(MAX_MIB << 20).unwrap() }))
    }
}

impl Reader {
    /// Consumes `input` up to the end of the next event. `None` asks for more input.
    pub fn next(&mut self, input: &mut impl Buf) -> Result<Option<Event>> {
        loop {
            match self.0.next(input) {
                None => return Ok(None),
                Some(Ok(SseEvent::Message(event))) => {
                    let name = (event.event != "message").then(|| event.event.into_owned());
                    return Ok(Some(Event::from_parts(name, event.data)));
                }
                Some(Ok(SseEvent::Retry(_))) => {}
                Some(Err(_)) => {
                    let message =
                        format!("an event of the upstream's stream is over {MAX_MIB} MiB");
                    return Err(bad_gateway(message));
                }
            }
        }
    }

    /// The last event, if its data is complete and only the blank line after it is missing.
    pub fn finish(mut self) -> Result<Option<Event>> {
        let last = self.next(&mut &b"\n\n"[..])?;
        Ok(last.filter(|event| event.is_done() || event.json::<IgnoredAny>().is_ok()))
    }
}

/// Appends an event. An empty `name` is left out.
pub(crate) fn write(out: &mut Vec<u8>, name: &str, data: &str) {
    let mut line = |field: &str, value: &str| {
        [field, value, "\n"].iter().for_each(|piece| out.extend_from_slice(piece.as_bytes()));
    };
    if !name.is_empty() {
        line("event: ", name.split(['\r', '\n']).next().unwrap_or(name));
    }
    match memchr::memchr2(b'\r', b'\n', data.as_bytes()) {
        None => line("data: ", data),
        Some(_) => data.replace("\r\n", "\n").split(['\r', '\n']).for_each(|it| line("data: ", it)),
    }
    out.push(b'\n');
}
