//! A reply that goes straight to the client, with no host to frame it.

use crate::error::Result;
use crate::protocol::{Audience, Writer, sse};
use crate::types::{Format, Response};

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
    let mut body = Vec::new();
    let mut sink = |name: &str, json: &str| {
        sse::write(&mut body, name, json);
        Ok(())
    };
    Audience::plain(format, model).write(Some(&mut sink), write)?;
    if *format == Format::ChatCompletions {
        sse::write(&mut body, "", "[DONE]");
    }
    Ok(Response::new(body).with_header("content-type", "text/event-stream"))
}
