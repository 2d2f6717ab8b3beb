//! Finds the events in chunks that are framed for a client.
//!
//! This is not quite SSE. Chat and Gemini chunks are bare JSON, and the host may leave it to its
//! HTTP handlers to end a line or an event. Each event also keeps the bytes that it came in.

use serde::de::IgnoredAny;

use crate::error::Result;
use crate::protocol::sse;
use crate::types::Event;

/// What the host writes between two bare chunks.
pub(crate) const BETWEEN_BARE: &str = "\n\ndata: ";

/// An event as it came, or bytes between events.
#[derive(Default)]
pub(in crate::protocol) struct Frame {
    pub raw: Vec<u8>,
    pub event: Option<Event>,
}

/// The events of a chat or Gemini chunk. A rewriter may have put several in it.
pub(in crate::protocol) fn bare_frames(chunk: &[u8]) -> Result<Vec<Frame>> {
    let frame = |json: &str| Frame { raw: json.into(), event: Some(Event::new(json)) };
    Ok(str::from_utf8(chunk)?.split(BETWEEN_BARE).map(frame).collect())
}

#[derive(Default)]
pub(crate) struct Splitter {
    /// The bytes of the event in progress, of which `scanned` are whole lines already read.
    raw: Vec<u8>,
    scanned: usize,
    reader: sse::Reader,
}

impl Splitter {
    /// The events that `chunk` completes.
    pub fn events(&mut self, chunk: &[u8]) -> Result<impl Iterator<Item = Event> + use<>> {
        let is_bare = self.raw.is_empty() && chunk.starts_with(b"{");
        let frames = if is_bare { bare_frames(chunk)? } else { self.frames(chunk)? };
        Ok(frames.into_iter().filter_map(|frame| frame.event))
    }

    pub(in crate::protocol) fn frames(&mut self, chunk: &[u8]) -> Result<Vec<Frame>> {
        let mut frames = Vec::new();
        let unread = &self.raw[self.scanned..];
        let is_unended = starts_with_any(unread, &["event:", "id:", "retry:", ":"]);
        if is_unended && starts_with_any(chunk, &["event:", "id:", "retry:", "data:"]) {
            self.raw.push(b'\n');
            frames.extend(self.read_line()?);
        }
        for line in chunk.split_inclusive(|&byte| byte == b'\n') {
            self.raw.extend_from_slice(line);
            if line.ends_with(b"\n") {
                frames.extend(self.read_line()?);
            }
        }
        if let Some(event) = self.complete_without_its_end()? {
            self.reader = sse::Reader::default();
            frames.push(self.take(Some(event)));
        }
        Ok(frames)
    }

    /// Reads the last line, and gives the frame that it ends.
    fn read_line(&mut self) -> Result<Option<Frame>> {
        let start = std::mem::replace(&mut self.scanned, self.raw.len());
        let mut line = &self.raw[start..];
        let text = str::from_utf8(line)?.trim_end_matches(['\r', '\n']);
        let event = match text.bytes().next() {
            // A Responses client on a WebSocket gets bare JSON too.
            Some(b'{') if start == 0 => Some(Event::new(text)),
            Some(b':') if start == 0 => None,
            None => self.reader.next(&mut line)?,
            Some(_) => match self.reader.next(&mut line)? {
                None => return Ok(None),
                event => event,
            },
        };
        Ok(Some(self.take(event)))
    }

    /// No call follows a stream's last chunk, so whole data cannot wait for its blank line.
    fn complete_without_its_end(&self) -> Result<Option<Event>> {
        let raw = self.raw.trim_ascii_end();
        if !raw.ends_with(b"}") && !raw.ends_with(b"[DONE]") {
            return Ok(None);
        }
        if raw.starts_with(b"{") {
            let is_whole = serde_json::from_slice::<IgnoredAny>(raw).is_ok();
            return Ok(is_whole.then(|| Event::new(String::from_utf8_lossy(raw))));
        }
        let mut reader = self.reader.clone();
        reader
            .next(&mut &self.raw[self.scanned..])?
            .map_or_else(|| reader.finish(), |it| Ok(Some(it)))
    }

    fn take(&mut self, event: Option<Event>) -> Frame {
        self.scanned = 0;
        let event = event.filter(|event| !event.data().trim().is_empty());
        Frame { raw: std::mem::take(&mut self.raw), event }
    }
}

fn starts_with_any(bytes: &[u8], starts: &[&str]) -> bool {
    starts.iter().any(|start| bytes.starts_with(start.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn events<C: AsRef<[u8]>>(chunks: impl IntoIterator<Item = C>) -> Vec<Event> {
        let mut splitter = Splitter::default();
        chunks.into_iter().flat_map(|chunk| splitter.events(chunk.as_ref()).unwrap()).collect()
    }

    #[test]
    fn every_framing_of_the_host_gives_the_same_events() {
        let named = [Event::new("{}").with_name("a"), Event::new("{}").with_name("b")];
        assert_eq!(events(["event: a\ndata: {}\n\n\nevent: b\ndata: {}\n\n"]), named);
        assert_eq!(events(["event: a\n", "data: {}\n", "\n", "event: b\n", "data: {}\n"]), named);
        assert_eq!(events(["event: a", "data: {}", "event: b\ndata: {}"]), named);
        let unnamed = [Event::new("{}"), Event::new("{}")];
        assert_eq!(events(["{}", "{}"]), unnamed);
        assert_eq!(events(["{}\n\ndata: {}"]), unnamed);
        assert_eq!(events(["data: {}", ": ping", "id: 1", "data:{}"]), unnamed);
    }

    #[test]
    fn a_stream_split_anywhere_keeps_its_events_and_bytes() {
        let stream = ": hi\r\n\r\nevent: a\r\ndata: {\"é\":\r\ndata: {}}\r\n\r\ndata: [DONE]\n\n";
        for size in 1..stream.len() {
            let chunks = stream.as_bytes().chunks(size);
            let expected = [Event::new("{\"é\":\n{}}").with_name("a"), Event::new("[DONE]")];
            assert_eq!(events(chunks.clone()), expected, "{size}");
            let mut splitter = Splitter::default();
            let frames = chunks.flat_map(|chunk| splitter.frames(chunk).unwrap());
            assert_eq!(frames.flat_map(|frame| frame.raw).collect::<Vec<_>>(), stream.as_bytes());
        }
    }
}
