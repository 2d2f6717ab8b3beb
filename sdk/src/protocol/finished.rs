//! A reply that goes straight to the client, with no host to frame it.

use super::Writer;
use crate::error::Result;
use crate::types::{Body, Event, Format, Response};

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
        // Messages and Responses events are named after their type, and the others have none.
        let name = Body::from(event.data().to_owned()).get("type")?;
        body.push_str(&Event::from_parts(name, event.data().into()).to_sse());
        Ok(())
    };
    Writer::stream(format, model, &mut send, write)?;
    if *format == Format::ChatCompletions {
        body.push_str(&Event::new("[DONE]").to_sse());
    }
    Ok(Response::new(body).with_header("content-type", "text/event-stream"))
}
