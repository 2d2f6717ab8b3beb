//! A YAML tree that remembers its source text.
//!
//! The proxy hands a plugin its block as the user spelled it, so a decoded value will not do. No
//! error here quotes the document, which holds keys.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
    rc::Rc,
};

use anyhow::{Result, anyhow, bail};
use granit_parser::{Event, Parser, ScalarStyle, Span};

pub const TAB: &str = "it is indented with a tab; use spaces";

pub struct Node {
    pub value: Value,
    pub line: usize,
    column: usize,
    bytes: Range<usize>,
}

pub enum Value {
    Scalar { text: String, plain: bool },
    List(Vec<Rc<Node>>),
    Map(Vec<(Rc<Node>, Rc<Node>)>),
}

/// Parses the first document, if there is one.
pub fn parse(source: &str) -> Result<Option<Rc<Node>>> {
    let mut anchors = HashMap::new();
    let mut open: Vec<(Span, usize, Vec<Rc<Node>>)> = Vec::new();
    for event in Parser::new_from_str(source) {
        let (event, end) = event.map_err(|e| explain(source, e.marker().line(), &e.info()))?;
        let node = |value, start: Span| {
            let bytes = start.start.byte_offset().unwrap_or(0)..end.end.byte_offset().unwrap_or(0);
            Rc::new(Node { value, line: start.start.line(), column: start.start.col(), bytes })
        };
        let (node, anchor) = match event {
            Event::MappingStart { anchor_id, .. } | Event::SequenceStart { anchor_id, .. } => {
                open.push((end, anchor_id, Vec::new()));
                continue;
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                let Some((start, anchor, items)) = open.pop() else { continue };
                let value = match event {
                    Event::MappingEnd { .. } => map(&items),
                    _ => Value::List(items),
                };
                (node(value, start), anchor)
            }
            Event::Scalar { value, style, anchor_id, .. } => {
                let plain = matches!(style, ScalarStyle::Plain { .. });
                (node(Value::Scalar { text: value.into_owned(), plain }, end), anchor_id)
            }
            Event::Alias { anchor_id, .. } => match anchors.get(&anchor_id) {
                Some(node) => (Rc::clone(node), 0),
                None => bail!("line {}: an anchor contains itself", end.start.line()),
            },
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, Rc::clone(&node));
        }
        match open.last_mut() {
            Some((.., items)) => items.push(node),
            None => return Ok(Some(node)),
        }
    }
    Ok(None)
}

/// Says `symptom`, unless a line nearby has a cause that is easy to overlook.
pub fn explain(source: &str, line: usize, symptom: &str) -> anyhow::Error {
    // The parser notices some of these a line or two late, and others a line early.
    let near = source.lines().zip(1..).filter(|(_, number)| line.abs_diff(*number) <= 2);
    let mut hidden = near.filter_map(|(text, number)| {
        let margin = &text[..text.len() - text.trim_start().len()];
        let cause = match () {
            () if margin.contains('\t') && symptom.contains("tab") => TAB,
            () if margin.contains('\u{a0}') || text.contains(":\u{a0}") => {
                "it has a no-break space, as text from a web page does; type a plain space"
            }
            () if text.starts_with("```") => "it is a Markdown fence; delete it",
            () => return None,
        };
        Some(anyhow!("line {number}: {cause}"))
    });
    hidden.next().unwrap_or_else(|| anyhow!("line {line}: {symptom}"))
}

fn map(items: &[Rc<Node>]) -> Value {
    let pairs = items.chunks_exact(2).map(|pair| (Rc::clone(&pair[0]), Rc::clone(&pair[1])));
    Value::Map(pairs.collect())
}

impl Node {
    /// A scalar's text, unless it is null.
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar { text, plain: true } if is_null(text) => None,
            Value::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    pub fn is_plain(&self) -> bool {
        matches!(self.value, Value::Scalar { plain: true, .. })
    }

    /// A map's own entries, without those it merges.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Node)> {
        let pairs = if let Value::Map(pairs) = &self.value { &pairs[..] } else { &[] };
        pairs.iter().filter_map(|(key, value)| Some((key.text()?, &**value)))
    }

    pub fn own(&self, key: &str) -> Option<&Node> {
        self.entries().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    /// A map's entries, with those that `<<` merges. Fails on a repeated key, as the proxy does.
    pub fn merged(&self) -> Result<HashMap<&str, &Node>> {
        let mut entries = HashMap::new();
        for (key, value) in self.entries() {
            if entries.insert(key, value).is_some() {
                bail!("the key `{key}` appears twice; its second value is on line {}", value.line);
            }
        }
        let sources = match entries.remove("<<") {
            Some(Node { value: Value::List(maps), .. }) => maps.iter().map(|map| &**map).collect(),
            single => Vec::from_iter(single),
        };
        for source in sources {
            for (key, value) in source.merged()? {
                entries.entry(key).or_insert(value);
            }
        }
        Ok(entries)
    }

    /// This node as a document of its own, on the lines and columns that it has in `source`.
    pub fn excerpt(&self, source: &str) -> String {
        let text = source.get(self.bytes.clone()).unwrap_or_default().trim_end_matches(' ');
        format!("{}{}{text}\n", "\n".repeat(self.line - 1), " ".repeat(self.column))
    }

    /// Every scalar below this node, keys apart.
    pub fn values(&self) -> Vec<&str> {
        let mut seen = HashSet::new();
        let (mut found, mut pending) = (Vec::new(), vec![self]);
        while let Some(node) = pending.pop() {
            // Aliases share nodes, so a small document can have very many paths.
            if !seen.insert(std::ptr::from_ref(node)) {
                continue;
            }
            match &node.value {
                Value::Scalar { text, .. } => found.push(text.as_str()),
                Value::List(items) => pending.extend(items.iter().map(|item| &**item)),
                Value::Map(pairs) => pending.extend(pairs.iter().map(|(_, value)| &**value)),
            }
        }
        found
    }
}

fn is_null(text: &str) -> bool {
    matches!(text, "" | "~" | "null" | "Null" | "NULL")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excerpt(source: &str) -> String {
        parse(source).unwrap().unwrap().own("b").unwrap().excerpt(source)
    }

    #[test]
    fn an_excerpt_keeps_its_spelling_and_its_lines() {
        let block = excerpt("a: é\nb:\n  x: 007 # why\n  y: |\n    text\nc: 1\n");
        assert_eq!(block.trim_end(), "\n\n  x: 007 # why\n  y: |\n    text");
        assert_eq!(excerpt("b: {x: off, y: [1]} # end\nc: 1").trim_end(), "   {x: off, y: [1]}");
        assert_eq!(excerpt("a: &a\n  x: 1\nb: *a").trim_end(), "\n  x: 1");
        assert_eq!(excerpt("b: &b\r\n  'x': 1").trim_end(), "\n  'x': 1");
    }

    #[test]
    fn own_keys_win_over_merged_ones() {
        let root = parse("a: &a {x: 1, y: 2}\nb: {<<: [*a], y: 3}").unwrap().unwrap();
        let merged = root.own("b").unwrap().merged().unwrap();
        assert_eq!((merged["x"].text(), merged["y"].text()), (Some("1"), Some("3")));
    }
}
