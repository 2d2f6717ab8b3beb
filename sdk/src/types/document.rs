//! JSON text that is opened only along the paths that are asked for, so that every other byte can
//! be written back as it was.

use std::{borrow::Cow, collections::BTreeMap, ops::Range};

use http::StatusCode;
use serde::de::{self, IgnoredAny};

use super::body::unusable;
use crate::error::{Error, Result};
use crate::wire::{Text, scan};

/// As deep as `serde_json` parses. It also bounds the recursion in this module.
const MAX_DEPTH: usize = 128;

pub(crate) struct Document<'a> {
    source: &'a str,
    root: Node<'a>,
}

/// Replaces `range` of the source with `text`.
pub(crate) struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

enum Node<'a> {
    Closed(&'a str),
    Open(Container<'a>),
}

struct Container<'a> {
    /// Up to and including the opening bracket.
    head: &'a str,
    entries: Vec<Entry<'a>>,
    /// For an object, where each key is; a key can appear twice.
    keys: BTreeMap<Cow<'a, str>, Vec<usize>>,
    /// From the end of the last value.
    tail: &'a str,
}

struct Entry<'a> {
    /// From the end of the previous value to this one: comma, key, colon and white space.
    lead: Cow<'a, str>,
    value: Node<'a>,
    is_removed: bool,
}

impl<'a> Document<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { source, root: Node::Closed(source) }
    }

    /// Sets `path` to the JSON text `value`, creating missing objects on the way.
    pub fn set(&mut self, path: &str, value: &'a str) -> Result<()> {
        let mut node = &mut self.root;
        for step in steps(path)? {
            if matches!(node, Node::Closed("null")) {
                *node = Node::Closed(if step == "-1" { "[]" } else { "{}" });
            }
            node = node.open()?.and_then(|container| container.entry(&step)).ok_or_else(|| {
                Error::new(
                    StatusCode::BAD_REQUEST,
                    format!("cannot set `{path}`: the body has no place for `{step}`"),
                )
            })?;
        }
        *node = Node::Closed(value);
        Ok(())
    }

    /// Puts the JSON text `value` first in the array at `path`.
    pub fn prepend(&mut self, path: &str, value: &'a str) -> Result<()> {
        self.set(&format!("{path}.-1"), value)?;
        if let Some(Node::Open(array)) = self.root.descend(&steps(path)?)? {
            array.entries.rotate_right(1);
        }
        Ok(())
    }

    pub fn remove(&mut self, path: &str) -> Result<()> {
        let steps = steps(path)?;
        let (last, parents) = steps.split_last().expect("a path has at least one step");
        let Some(parent) = self.root.descend(parents)? else { return Ok(()) };
        if let Some(container) = parent.open()? {
            if !container.is_array() {
                let found = container.keys.remove(&**last).unwrap_or_default();
                found.into_iter().for_each(|index| container.entries[index].is_removed = true);
            } else if let Some(index) = container.position(last) {
                container.entries.remove(index);
            }
        }
        Ok(())
    }

    /// What has changed, in order and without overlaps.
    pub fn splices(&self) -> Vec<Splice> {
        let mut splices = Vec::new();
        let (mut kept_to, mut new_text) = (0, String::new());
        let mut keep = |kept: Range<usize>, new_text: &mut String| {
            if self.source[kept_to..kept.start] != **new_text {
                splices.push(Splice { range: kept_to..kept.start, text: new_text.clone() });
            }
            new_text.clear();
            kept_to = kept.end;
        };
        self.root.write(&mut |piece| match span(self.source, piece) {
            Some(kept) => keep(kept, &mut new_text),
            None => new_text.push_str(piece),
        });
        keep(self.source.len()..self.source.len(), &mut new_text);
        splices
    }
}

/// The source with the splices made.
pub(crate) fn apply(source: &[u8], splices: &[Splice]) -> Vec<u8> {
    let added: usize = splices.iter().map(|splice| splice.text.len()).sum();
    let mut result = Vec::with_capacity(source.len() + added);
    let mut copied_to = 0;
    for splice in splices {
        result.extend_from_slice(&source[copied_to..splice.range.start]);
        result.extend_from_slice(splice.text.as_bytes());
        copied_to = splice.range.end;
    }
    result.extend_from_slice(&source[copied_to..]);
    result
}

/// Where `piece` lies in `source`, if it was cut from it.
pub(crate) fn span(source: &str, piece: &str) -> Option<Range<usize>> {
    let start = piece.as_ptr().addr().checked_sub(source.as_ptr().addr())?;
    (start < source.len() && !piece.is_empty()).then_some(start..start + piece.len())
}

pub(super) fn steps(path: &str) -> Result<Vec<String>> {
    let mut steps = Vec::new();
    let mut step = String::new();
    let mut characters = path.chars();
    while let Some(character) = characters.next() {
        match character {
            '.' => steps.push(std::mem::take(&mut step)),
            '\\' => step.extend(characters.next()),
            _ => step.push(character),
        }
    }
    steps.push(step);
    if steps.len() > MAX_DEPTH {
        return Err(Error::new(
            StatusCode::BAD_REQUEST,
            format!("a JSON path has over {MAX_DEPTH} steps"),
        ));
    }
    Ok(steps)
}

/// The host reads the first and most upstreams the last, so a guard could check the wrong one.
pub(super) fn appears_twice(key: &str) -> Error {
    Error::new(StatusCode::BAD_REQUEST, format!("the body has the key `{key}` twice"))
}

impl<'a> Node<'a> {
    /// The container that this is, or `None` for any other value.
    fn open(&mut self) -> Result<Option<&mut Container<'a>>> {
        if let Self::Closed(json) = *self {
            let Some(container) =
                Container::parse(json).map_err(|error| unusable("the body", &error))?
            else {
                return Ok(None);
            };
            *self = Self::Open(container);
        }
        Ok(match self {
            Self::Open(container) => Some(container),
            Self::Closed(_) => None,
        })
    }

    fn descend(&mut self, steps: &[String]) -> Result<Option<&mut Self>> {
        let Some((step, rest)) = steps.split_first() else { return Ok(Some(self)) };
        let Some(container) = self.open()? else { return Ok(None) };
        if container.keys.get(&**step).is_some_and(|places| places.len() > 1) {
            return Err(appears_twice(step));
        }
        let Some(index) = container.position(step) else { return Ok(None) };
        container.entries[index].value.descend(rest)
    }

    fn write(&self, out: &mut dyn FnMut(&str)) {
        let container = match self {
            Self::Closed(json) => return out(json),
            Self::Open(container) => container,
        };
        out(container.head);
        for (index, entry) in container.entries.iter().filter(|entry| !entry.is_removed).enumerate()
        {
            match (index, entry.lead.trim_start().strip_prefix(',')) {
                (0, Some(after_comma)) => out(after_comma),
                (1.., None) => [",", &entry.lead].into_iter().for_each(&mut *out),
                _ => out(&entry.lead),
            }
            entry.value.write(out);
        }
        out(container.tail);
    }
}

impl<'a> Container<'a> {
    fn parse(json: &'a str) -> serde_json::Result<Option<Self>> {
        let inside = json.trim_start().strip_prefix(['{', '[']);
        let Some(inside) = inside else {
            return serde_json::from_str::<IgnoredAny>(json).map(|_| None);
        };
        let members = members(json)?;

        let mut end = json.len() - inside.len();
        let head = &json[..end];
        let mut keys = BTreeMap::<_, Vec<_>>::new();
        let entries = members.into_iter().enumerate().map(|(index, (key, value))| {
            if head.ends_with('{') {
                keys.entry(key.0).or_default().push(index);
            }
            let found = span(json, value).expect("a member is cut from its input");
            let lead = json[end..found.start].into();
            end = found.end;
            Entry { lead, value: Node::Closed(value), is_removed: false }
        });
        Ok(Some(Self { head, entries: entries.collect(), keys, tail: &json[end..] }))
    }

    fn is_array(&self) -> bool {
        self.head.ends_with('[')
    }

    /// Of a key that appears twice, `set` keeps the last.
    fn position(&self, step: &str) -> Option<usize> {
        match self.is_array() {
            true => step.parse().ok().filter(|&index| index < self.entries.len()),
            false => self.keys.get(step)?.last().copied(),
        }
    }

    /// The value to write at `step`, added as `null` if it is missing.
    fn entry(&mut self, step: &str) -> Option<&mut Node<'a>> {
        let index = match self.position(step) {
            Some(index) => index,
            None => {
                let lead = match self.is_array() {
                    true if step == "-1" || step.parse() == Ok(self.entries.len()) => String::new(),
                    true => return None,
                    false => format!("{}:", serde_json::Value::from(step)),
                };
                self.entries.push(Entry {
                    lead: lead.into(),
                    value: Node::Closed("null"),
                    is_removed: false,
                });
                self.entries.len() - 1
            }
        };
        if !self.is_array() {
            // Some parsers read the first of two equal keys, which would undo the edit.
            let twins = self.keys.insert(step.to_owned().into(), vec![index]).unwrap_or_default();
            twins.into_iter().for_each(|twin| self.entries[twin].is_removed = twin != index);
        }
        Some(&mut self.entries[index].value)
    }
}

/// The keys and values of an object, or with empty keys the elements of an array.
pub(crate) fn members(json: &str) -> serde_json::Result<Vec<(Text<'_>, &str)>> {
    match scan::nodes(json, 1, &[]).as_deref() {
        Some([container, members @ ..]) if container.text.starts_with(['{', '[']) => members
            .iter()
            .map(|member| Ok((serde_json::from_str(member.key)?, member.text)))
            .collect(),
        _ => serde_json::from_str::<IgnoredAny>(json)
            .and_then(|_| Err(de::Error::custom("expected an object or an array"))),
    }
}
