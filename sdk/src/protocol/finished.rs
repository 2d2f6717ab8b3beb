//! A reply that goes straight to the client, with no host to frame it.

use super::Writer;
use crate::error::Result;
use crate::types::{Event, Format, Response};

pub(crate) fn finished_reply(
    format: &Format,
    model: &str,
    is_stream: bool,
    write: impl FnOnce(&mut Writer) -> Result<()>,
) -> Result<Response> {
    if !is_stream {
        let body = Writer::whole(format, model, write)?;
        return Ok(Response::new(body).with_header("content-type", "application/json"));
    }
    let mut body = String::new();
    let mut send = |event: Event| {
        body.push_str(&event.to_sse());
        Ok(())
    };
    Writer::stream(format, model, &mut send, write)?;
    if *format == Format::ChatCompletions {
        send(Event::new("[DONE]"))?;
    }
    Ok(Response::new(body).with_header("content-type", "text/event-stream"))
}
