//! Finds the events in chunks that are framed for a client.
//!
//! This is not quite SSE. Chat and Gemini chunks are bare JSON, and the host may leave it to its
//! HTTP handlers to end a line or an event. Each event also keeps the bytes that it came in.

use serde::de::IgnoredAny;

use crate::error::Result;
use crate::types::Event;

/// What the host writes between two bare chunks.
pub(super) const BETWEEN_BARE: &str = "\n\ndata: ";

/// An event as it came, or bytes between events.
#[derive(Default)]
pub(super) struct Frame {
    pub raw: Vec<u8>,
    pub event: Option<Event>,
}

/// The events of a chat or Gemini chunk. A rewriter may have put several in it.
pub(super) fn bare_frames(chunk: &[u8]) -> Result<Vec<Frame>> {
    let frame = |json: &str| Frame { raw: json.into(), event: Some(Event::new(json)) };
    Ok(str::from_utf8(chunk)?.split(BETWEEN_BARE).map(frame).collect())
}

#[derive(Default)]
pub(crate) struct Splitter {
    /// The bytes of the event in progress, of which `scanned` are whole lines already read.
    raw: Vec<u8>,
    scanned: usize,
    name: Option<String>,
    data: Option<String>,
}

impl Splitter {
    /// The events that `chunk` completes.
    pub fn events(&mut self, chunk: &[u8]) -> Result<impl Iterator<Item = Event> + use<>> {
        let is_bare = self.raw.is_empty() && chunk.starts_with(b"{");
        let frames = if is_bare { bare_frames(chunk)? } else { self.frames(chunk)? };
        Ok(frames.into_iter().filter_map(|frame| frame.event))
    }

    pub(super) fn frames(&mut self, chunk: &[u8]) -> Result<Vec<Frame>> {
        let mut frames = Vec::new();
        let unread = &self.raw[self.scanned..];
        let is_unended = starts_with_any(unread, &["event:", "id:", "retry:", ":"]);
        if is_unended && starts_with_any(chunk, &["event:", "id:", "retry:", "data:"]) {
            self.raw.push(b'\n');
            if self.read_line()? {
                frames.push(self.take());
            }
        }
        for line in chunk.split_inclusive(|&byte| byte == b'\n') {
            self.raw.extend_from_slice(line);
            if line.ends_with(b"\n") && self.read_line()? {
                frames.push(self.take());
            }
        }
        if self.is_complete_without_its_end() {
            self.read_line()?;
            frames.push(self.take());
        }
        Ok(frames)
    }

    /// Reads the last line, and says whether it ends a frame.
    fn read_line(&mut self) -> Result<bool> {
        let line = str::from_utf8(&self.raw[self.scanned..])?.trim_end_matches(['\r', '\n']);
        let is_first = std::mem::replace(&mut self.scanned, self.raw.len()) == 0;
        // A Responses client on a WebSocket gets bare JSON too.
        if is_first && line.starts_with('{') {
            self.data = Some(line.into());
            return Ok(true);
        }
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match (field, &mut self.data) {
            ("", _) => return Ok(line.is_empty() || is_first),
            ("event", _) => self.name = Some(value.into()),
            ("data", Some(data)) => data.extend(["\n", value]),
            ("data", None) => self.data = Some(value.into()),
            _ => {}
        }
        Ok(false)
    }

    /// No call follows a stream's last chunk, so whole data cannot wait for its blank line.
    fn is_complete_without_its_end(&self) -> bool {
        let raw = self.raw.trim_ascii_end();
        if !raw.ends_with(b"}") {
            return raw.ends_with(b"data: [DONE]");
        }
        let unread = &self.raw[self.scanned..];
        let unread = unread.strip_prefix(b"data:").unwrap_or(unread);
        let data = [self.data.as_deref().unwrap_or("").as_bytes(), unread].concat();
        serde_json::from_slice::<IgnoredAny>(&data).is_ok()
    }

    fn take(&mut self) -> Frame {
        let Self { raw, name, data, .. } = std::mem::take(self);
        let event =
            data.filter(|data| !data.trim().is_empty()).map(|data| Event::from_parts(name, data));
        Frame { raw, event }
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
