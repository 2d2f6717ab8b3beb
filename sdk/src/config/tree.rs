//! YAML to a tree whose scalars are still the text that was typed: only the field's type can tell
//! whether `007` or `off` is a number, a boolean or a name.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StrInput, Tag};

use super::{
    problem::{Place, Problem},
    scalar,
};

const HOST_KEYS: [&str; 3] = ["enabled", "priority", "store"];
pub const MAX_BYTES: usize = 4 << 20;
pub const MAX_DEPTH: usize = 64;
/// The limit with every alias written out, where a value counts as its text and `NODE_BYTES`.
const MAX_EXPANDED_BYTES: usize = 16 << 20;
const NODE_BYTES: usize = 16;

/// Cheap to clone, so an alias shares its anchor's memory.
#[derive(Clone, Hash)]
pub enum Node {
    Null,
    /// A scalar that YAML reads as a string.
    Text(Rc<str>),
    /// An unquoted scalar that YAML reads as a boolean or a number.
    Literal(Rc<str>),
    List(Rc<[Node]>),
    Map(Rc<[Entry]>),
}

#[derive(Clone, Hash)]
pub struct Entry {
    pub key: Rc<str>,
    /// It came through `<<`, so it yields to an earlier entry for the same field.
    pub merged: bool,
    pub value: Node,
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Literal(text) => Some(text),
            _ => None,
        }
    }

    fn depth(&self) -> usize {
        match self {
            Self::List(items) => 1 + items.iter().map(Self::depth).max().unwrap_or(0),
            Self::Map(entries) => 1 + entries.iter().map(|e| e.value.depth()).max().unwrap_or(0),
            _ => 0,
        }
    }
}

/// Gives a map without the host's keys, its own sorted so that their order is not a change.
pub fn parse(yaml: &[u8]) -> Result<Node, Problem> {
    let mut entries = match document(yaml)? {
        Node::Null => Vec::new(),
        Node::Map(entries) => entries.to_vec(),
        _ => return Err(Place::Top.problem("expected keys with values")),
    };
    entries.retain(|entry| !HOST_KEYS.contains(&&*entry.key));
    let own = entries.partition_point(|entry| !entry.merged);
    entries[..own].sort_unstable_by(|a, b| a.key.cmp(&b.key));
    Ok(Node::Map(entries.into()))
}

pub fn document(yaml: &[u8]) -> Result<Node, Problem> {
    let top = Place::Top;
    if yaml.len() > MAX_BYTES {
        return Err(top.problem(format_args!("larger than {} MiB", MAX_BYTES >> 20)));
    }
    let yaml = str::from_utf8(yaml).map_err(|_| top.problem("not UTF-8"))?;
    let options = granit_parser::options! { emit_unresolved_aliases: true };
    let parser = Parser::new_from_str_with_options(yaml, options);
    let mut builder = Builder { parser, anchors: HashMap::new(), expanded: 0 };
    let mut root = None;
    loop {
        match builder.next()? {
            Event::StreamEnd { .. } => break,
            Event::DocumentStart { .. } if root.is_some() => {
                return Err(top.problem("more than one YAML document"));
            }
            event if event.is_node() => root = Some(builder.node(event, &top, 0)?),
            _ => {}
        }
    }
    Ok(root.unwrap_or(Node::Null))
}

struct Builder<'y> {
    parser: Parser<'y, StrInput<'y>>,
    /// Each anchor's node and expanded size.
    anchors: HashMap<usize, (Node, usize)>,
    expanded: usize,
}

impl<'y> Builder<'y> {
    fn next(&mut self) -> Result<Event<'y>, Problem> {
        match self.parser.next() {
            Some(Ok((event, _))) => Ok(event),
            Some(Err(error)) => Err(syntax(&error)),
            None => Err(Place::Top.problem("the YAML ends early")),
        }
    }

    fn grow(&mut self, bytes: usize) -> Result<(), Problem> {
        self.expanded += bytes;
        if self.expanded > MAX_EXPANDED_BYTES {
            let limit = MAX_EXPANDED_BYTES >> 20;
            let message = format!("too many values: over {limit} MiB with aliases written out");
            return Err(Place::Top.problem(message));
        }
        Ok(())
    }

    fn node(&mut self, event: Event<'y>, place: &Place, depth: usize) -> Result<Node, Problem> {
        let (anchor, before) = (event.anchor_id(), self.expanded);
        self.grow(NODE_BYTES)?;
        let node = match event {
            Event::Scalar { value, style, tag, .. } => {
                self.grow(value.len())?;
                resolve(&value, style, tag.as_deref(), place)?
            }
            Event::Alias { anchor_id, .. } => {
                let anchored = self.anchors.get(&anchor_id).cloned();
                let (node, bytes) =
                    anchored.ok_or_else(|| place.problem("an alias inside its own anchor"))?;
                self.grow(bytes)?;
                if depth + node.depth() > MAX_DEPTH {
                    return Err(too_deep());
                }
                node
            }
            Event::UnresolvedAlias { .. } if is_the_hosts(place) => Node::Null,
            Event::UnresolvedAlias { .. } => {
                return Err(place.problem(
                    "an alias to an anchor outside this plugin's block, which the host cannot \
                     pass on; write the value here",
                ));
            }
            _ if depth == MAX_DEPTH => return Err(too_deep()),
            Event::SequenceStart { .. } => self.list(place, depth + 1)?,
            _ => self.map(place, depth + 1)?,
        };
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, (node.clone(), self.expanded - before));
        }
        Ok(node)
    }

    fn list(&mut self, place: &Place, depth: usize) -> Result<Node, Problem> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd { .. } => return Ok(Node::List(items.into())),
                event => items.push(self.node(event, &Place::Item(place, items.len()), depth)?),
            }
        }
    }

    fn map(&mut self, place: &Place, depth: usize) -> Result<Node, Problem> {
        let (mut entries, mut seen, mut merge) = (Vec::new(), HashSet::new(), None);
        loop {
            let event = self.next()?;
            if matches!(event, Event::MappingEnd { .. }) {
                break;
            }
            let is_merge = matches!(event.scalar(), Some(("<<", ScalarStyle::Plain { .. })));
            let typed = event.scalar().map(|(text, _)| Rc::<str>::from(text));
            let key = self.node(event, place, depth)?;
            let key = typed.or_else(|| key.text().map(Rc::from));
            let key = key.ok_or_else(|| place.problem("has a key that is not text"))?;
            let place = Place::Key(place, &key);
            if !seen.insert(key.clone()) {
                return Err(place.problem("is given twice"));
            }
            let event = self.next()?;
            let value = self.node(event, &place, depth)?;
            if is_merge {
                merge = Some(value);
            } else {
                entries.push(Entry { key, merged: false, value });
            }
        }
        let sources = match &merge {
            Some(Node::List(sources)) => sources,
            one => one.as_slice(),
        };
        for source in sources {
            let Node::Map(source) = source else {
                return Err(Place::Key(place, "<<").problem("expected a map or a list of maps"));
            };
            let new = source.iter().filter(|entry| seen.insert(entry.key.clone()));
            entries.extend(new.map(|entry| Entry { merged: true, ..entry.clone() }));
        }
        Ok(Node::Map(entries.into()))
    }
}

fn resolve(
    text: &str,
    style: ScalarStyle,
    tag: Option<&Tag>,
    place: &Place,
) -> Result<Node, Problem> {
    let tag = tag.map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:").unwrap_or_default());
    let plain = match tag.as_deref() {
        None => matches!(style, ScalarStyle::Plain { .. }),
        Some("str" | "merge" | "timestamp") => false,
        Some("null" | "bool" | "int" | "float") => true,
        // Otherwise the password `!abc` would be a tag on nothing, and give the default.
        Some(_) => return Err(place.problem("starts with `!`, a YAML tag; put it in quotes")),
    };
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" if plain => Node::Null,
        _ if plain && scalar::is_literal(text) => Node::Literal(text.into()),
        _ => Node::Text(text.into()),
    })
}

fn is_the_hosts(place: &Place) -> bool {
    match place {
        Place::Top => false,
        Place::Key(Place::Top, key) => HOST_KEYS.contains(key),
        Place::Key(parent, _) | Place::Item(parent, _) => is_the_hosts(parent),
    }
}

fn too_deep() -> Problem {
    Place::Top.problem(format_args!("nested more than {MAX_DEPTH} levels deep"))
}

fn syntax(error: &ScanError) -> Problem {
    let cause = match error.kind() {
        ErrorKind::RecursionLimitExceeded => return too_deep(),
        // The only message that repeats its input.
        ErrorKind::UnexpectedCharacter { .. } => "unexpected character".to_owned(),
        kind => kind.to_string(),
    };
    let line = error.marker().line();
    Place::Top.problem(format_args!("not valid YAML at line {line} of the block: {cause}"))
}
