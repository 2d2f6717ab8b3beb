//! The rest of a relayed stream, which follows once the handler has let go of its request.

use bytes::Bytes;

use super::{Audience, EventSink, Sink, Writer};
use crate::error::Result;

pub(super) type Sequel = Box<dyn FnOnce(&mut Writer) -> Result<()>>;

/// A stream's writer with a sequel to run. It borrows nothing.
pub(crate) struct Unfinished {
    writer: Writer<'static>,
    sent: u64,
}

impl<'a> Audience<'a> {
    /// Like [`write`](Self::write) for a stream, but leaves any sequel to the caller.
    pub fn begin(
        self,
        sink: &'a mut dyn EventSink,
        write: impl FnOnce(&mut Writer) -> Result<()>,
    ) -> Result<Option<Unfinished>> {
        let mut writer = Writer::new(self, Some(sink))?;
        write(&mut writer)?;
        if writer.sequel.is_none() {
            return writer.finish().map(|()| None);
        }
        let sent = writer.out.sink.as_ref().map_or(0, |sink| sink.sent);
        Ok(Some(Unfinished { writer: writer.with_sink(None), sent }))
    }
}

impl Unfinished {
    pub fn end(self, sink: &mut dyn EventSink) -> Result<()> {
        let mut sink = Sink::new(sink);
        sink.sent = self.sent;
        self.writer.with_sink(Some(sink)).end().map(drop)
    }
}

impl Writer<'_> {
    /// Leaves the rest of the reply to `sequel`, for which the request can no longer be read.
    pub(crate) fn continue_with(
        &mut self,
        sequel: impl FnOnce(&mut Writer) -> Result<()> + 'static,
    ) -> Result<()> {
        self.ensure_unfinished()?;
        self.sequel = Some(Box::new(sequel));
        Ok(())
    }

    pub(super) fn end(mut self) -> Result<Bytes> {
        self.sequel.take().map_or(Ok(()), |sequel| sequel(&mut self))?;
        self.finish()?;
        Ok(self.finished.unwrap_or_default())
    }

    fn with_sink(self, sink: Option<Sink<'_>>) -> Writer<'_> {
        let Self { format, out, calls, carrier, tools, finished, sequel, read_tools: _ } = self;
        let out = out.with_sink(sink);
        Writer { format, out, calls, carrier, tools, finished, sequel, read_tools: None }
    }
}
