//! The rest of a relayed stream, which follows once the handler has let go of its request.

use bytes::Bytes;

use super::{Audience, EventSink, Sink, Writer};
use crate::error::Result;

pub(super) type Sequel = Box<dyn FnOnce(&mut Writer) -> Result<()> + Send + Sync>;

/// A stream's writer with a sequel to run. It borrows nothing, and leaves a `Stream` free to go to
/// another thread.
pub(crate) struct Unfinished(Box<End>);

type End = dyn FnOnce(Sink) -> Result<()> + Send + Sync;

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
        let Writer { format, out, calls, carrier, tools, finished, sequel, read_tools: _ } = writer;
        let resume = out.pause();
        Ok(Some(Unfinished(Box::new(move |mut sink| {
            sink.sent = sent;
            let (out, read_tools) = (resume(sink), None);
            Writer { format, out, calls, carrier, tools, finished, sequel, read_tools }
                .end()
                .map(drop)
        }))))
    }
}

impl Unfinished {
    pub fn end(self, sink: &mut dyn EventSink) -> Result<()> {
        (self.0)(Sink::new(sink))
    }
}

impl Writer<'_> {
    /// Leaves the rest of the reply to `sequel`, for which the request can no longer be read.
    pub(crate) fn continue_with(
        &mut self,
        sequel: impl FnOnce(&mut Writer) -> Result<()> + Send + Sync + 'static,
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
}
