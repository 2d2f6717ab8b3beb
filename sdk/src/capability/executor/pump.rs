//! Moves an upstream's reply to the client, one read at a time.

use bytes::Bytes;

use crate::error::{Error, Result};
use crate::host::HttpStream;
use crate::protocol::{
    self, BodyReader, EventSink, Passthrough, ReplyEvent, ReplyReader, Rest, Writer,
};
use crate::types::{Event, Format};

pub(super) struct Pump {
    upstream: HttpStream,
    format: Format,
    client: Format,
    body: BodyReader,
    /// Chosen at the first event, since only the body tells a stream from a whole reply.
    route: Option<Route>,
}

impl Pump {
    pub fn new(upstream: HttpStream, format: Format, client: Format) -> Self {
        Self { upstream, format, client, body: BodyReader::default(), route: None }
    }

    /// Runs until a stream has begun, after which no handler could try another upstream.
    pub fn start(mut self, out: &mut Writer) -> Result<()> {
        while self.step(out)? {
            match self.route {
                Some(Route::AsItIs(_)) => {}
                Some(Route::Converted(_)) if out.is_stream() && out.has_started() => {
                    // While the request is still there to read them from.
                    out.tools();
                }
                _ => continue,
            }
            return out.continue_with(move |out| {
                while self.step(out)? {}
                self.finish(out)
            });
        }
        self.finish(out)
    }

    /// Relays one read, and says whether more is to come. An upstream may keep the connection
    /// open, or break it, after its last event.
    fn step(&mut self, out: &mut Writer) -> Result<bool> {
        let stepped = self.upstream.chunk().and_then(|chunk| {
            let Some(mut bytes) = chunk.as_deref() else { return Ok(false) };
            in_one_chunk(out, |out| {
                while let Some(event) = self.body.next(&mut bytes)? {
                    let route = match &mut self.route {
                        Some(route) => route,
                        none => none.insert(Route::new(out, &self.format, true)?),
                    };
                    if route.event(&event, out)? {
                        return Ok(false);
                    }
                }
                Ok(true)
            })
        });
        stepped.map_err(|error| self.for_client(error))
    }

    fn finish(mut self, out: &mut Writer) -> Result<()> {
        let finished = std::mem::take(&mut self.body).finish().and_then(|rest| {
            let is_stream = matches!(rest, Rest::Events(_));
            let new = || Route::new(out, &self.format, is_stream);
            let route = self.route.take().map_or_else(new, Ok)?;
            in_one_chunk(out, |out| route.finish(rest, out))
        });
        finished.map_err(|error| self.for_client(error))?;
        self.upstream.finish();
        Ok(())
    }

    fn for_client(&self, error: Error) -> Error {
        protocol::error_for_client(self.upstream.redact(error), &self.format, &self.client)
    }
}

/// Each chunk is a call to the host, which costs more than converting an event.
fn in_one_chunk<T>(out: &mut Writer, write: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
    out.sink().map(EventSink::gather);
    let written = write(out);
    let flushed = out.sink().map_or(Ok(()), EventSink::flush);
    written.and_then(|value| flushed.map(|()| value))
}

/// How a reply gets to the client.
enum Route {
    AsItIs(Passthrough),
    Converted(Box<ReplyReader>),
}

impl Route {
    fn new(out: &Writer, format: &Format, is_stream: bool) -> Result<Self> {
        match out.can_pass(format) {
            true if out.is_stream() == is_stream => Passthrough::new(format).map(Self::AsItIs),
            // This client may have asked for several choices, which are no parts of one reply.
            true => Ok(Self::Converted(ReplyReader::new(format)?.into())),
            false => Ok(Self::Converted(ReplyReader::new(format)?.merging_choices().into())),
        }
    }

    /// Whether that was the last event.
    fn event(&mut self, event: &Event, out: &mut Writer) -> Result<bool> {
        match self {
            Self::AsItIs(passthrough) => {
                out.sink().map_or(Ok(()), |sink| passthrough.event(event, sink))?;
                Ok(passthrough.is_over())
            }
            Self::Converted(reader) => {
                reader.event(event, |event| out.event(event))?;
                Ok(reader.is_over())
            }
        }
    }

    fn finish(self, rest: Rest, out: &mut Writer) -> Result<()> {
        let body = match (self, rest) {
            (Self::Converted(reader), rest) => {
                reader.finish_with(rest, &mut |event: ReplyEvent| out.event(event))?;
                return out.finish();
            }
            (Self::AsItIs(passthrough), Rest::Whole(json)) => passthrough.whole(json)?.into(),
            (Self::AsItIs(mut passthrough), Rest::Events(events)) => {
                if let Some(sink) = out.sink() {
                    events.iter().try_for_each(|event| passthrough.event(event, sink))?;
                    passthrough.finish(sink)?;
                }
                Bytes::new()
            }
        };
        out.finish_with(body);
        Ok(())
    }
}
