//! One pass that finds where each value is, and decodes nothing.
//!
//! `serde_json` skips the strings and numbers. It cannot do the rest: it tells a value's type only by
//! decoding it, and it scans a `RawValue` twice, and again for each level that is opened.

use serde::de::IgnoredAny;

pub(crate) struct Node<'a> {
    /// With its quotes. An element has its array's.
    pub key: &'a str,
    pub text: &'a str,
    /// The number of nodes from this one to its next sibling.
    pub size: usize,
}

/// Each value before those in it, or `None` if `source` is not JSON. Values below `depth` stay
/// closed.
pub(crate) fn nodes<'a>(source: &'a str, depth: usize, shallow: &[&str]) -> Option<Vec<Node<'a>>> {
    let mut scan = Scan { rest: source, shallow, nodes: Vec::new() };
    scan.value("\"\"", depth)?;
    scan.peek().is_none().then_some(scan.nodes)
}

struct Scan<'s, 'a> {
    rest: &'a str,
    shallow: &'s [&'s str],
    nodes: Vec<Node<'a>>,
}

impl<'a> Scan<'_, 'a> {
    fn value(&mut self, key: &'a str, depth: usize) -> Option<()> {
        let (closer, depth) = match self.peek()? {
            b'{' if self.shallow.contains(&&key[1..key.len() - 1]) => (b'}', depth.min(1)),
            b'{' => (b'}', depth),
            b'[' => (b']', depth),
            _ => (0, 0),
        };
        if depth == 0 {
            let text = self.skip()?;
            self.nodes.push(Node { key, text, size: 1 });
            return Some(());
        }
        let (start, index) = (self.rest, self.nodes.len());
        self.nodes.push(Node { key, text: "", size: 0 });
        self.rest = &self.rest[1..];
        while self.take(closer).is_none() {
            if self.nodes.len() > index + 1 {
                self.take(b',')?;
            }
            let key = if closer == b'}' { self.key()? } else { key };
            self.value(key, depth - 1)?;
        }
        let text = &start[..start.len() - self.rest.len()];
        self.nodes[index] = Node { key, text, size: self.nodes.len() - index };
        Some(())
    }

    fn key(&mut self) -> Option<&'a str> {
        self.peek().filter(|&byte| byte == b'"')?;
        let key = self.skip()?;
        self.take(b':').map(|()| key)
    }

    fn skip(&mut self) -> Option<&'a str> {
        let mut values = serde_json::Deserializer::from_str(self.rest).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        let (value, rest) = self.rest.split_at(values.byte_offset());
        self.rest = rest;
        Some(value)
    }

    fn take(&mut self, token: u8) -> Option<()> {
        (self.peek()? == token).then(|| self.rest = &self.rest[1..])
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        while let Some(b' ' | b'\n' | b'\r' | b'\t') = self.rest.as_bytes().first() {
            self.rest = &self.rest[1..];
        }
        self.rest.bytes().next()
    }
}
