//! The plain functions that an upstream sees, and the client's own tools behind them.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::request::{Block, Declaration, Request, Turn};
use super::schema::Schema;
use super::{Conversation, ToolChoice};
use crate::error::Result;
use crate::protocol::json::Escaped;
use crate::protocol::reply::calls::new_call_id;
use crate::types::{Body, Format};
use crate::wire::{Prose, Text};

/// The shortest limit among the vendors.
const MAX_NAME: usize = 64;

const FREE_FORM: &str = r#"{"type":"object","properties":{"input":{"type":"string","description":"The whole input, as plain text."}},"required":["input"],"additionalProperties":false}"#;

/// How a tool takes its input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolKind {
    /// As JSON arguments.
    #[default]
    Function,
    /// As free-form text.
    Custom,
    /// It is a Responses client's `tool_search`, which takes JSON and finds more tools.
    Search,
}

/// What a reply's writer needs to know of the request.
#[derive(Clone, Debug, Default)]
pub(crate) struct ClientTools {
    /// Only the tools that a conversion changed.
    by_flat_name: BTreeMap<String, (String, String, ToolKind)>,
    /// The ids of the earlier calls, as [`digest`]s.
    earlier_calls: HashSet<u64>,
    wants_compaction: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ClientTool<'t> {
    pub name: &'t str,
    pub namespace: Option<&'t str>,
    pub kind: ToolKind,
}

impl ClientTools {
    pub fn of(format: &Format, body: &Body) -> Result<Self> {
        Ok(Conversation::parse(format, body)?.request.flatten_names())
    }

    pub(super) fn with_calls_of(self, request: &Request) -> Self {
        let calls = request.turns.iter().flat_map(Turn::calls);
        Self { earlier_calls: calls.map(|call| digest(&call.id)).collect(), ..self }
    }

    /// The id that the client gets for an upstream's call. Some upstreams number each reply's calls
    /// from 0, and Claude Code throws away a call whose id it has seen, with its result.
    pub fn call_id(&self, given: &str) -> String {
        if self.earlier_calls.contains(&digest(given)) { new_call_id() } else { given.into() }
    }

    /// The tool that the model means by `flat`. An unknown name comes back as it is.
    pub fn resolve<'t>(&'t self, flat: &'t str) -> ClientTool<'t> {
        match self.by_flat_name.get(flat) {
            Some((namespace, name, kind)) => ClientTool {
                name,
                namespace: Some(&**namespace).filter(|n| !n.is_empty()),
                kind: *kind,
            },
            None => ClientTool { name: flat, namespace: None, kind: ToolKind::Function },
        }
    }

    pub fn wants_compaction(&self) -> bool {
        self.wants_compaction
    }

    /// A custom tool's input, from the arguments of the function that stood for it.
    pub fn custom_input(arguments: &str) -> String {
        #[derive(Deserialize)]
        struct Wrapped<'a> {
            #[serde(borrow, deserialize_with = "Prose::read")]
            input: Text<'a>,
        }
        let wrapped =
            arguments.trim_start().starts_with('{').then(|| serde_json::from_str(arguments));
        match wrapped {
            Some(Ok(Wrapped { input })) => input.0.into(),
            _ => arguments.into(),
        }
    }
}

fn digest(id: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(id)
}

impl<'a> Request<'a> {
    /// Gives every tool, and every mention of one, a name that all vendors take.
    pub(super) fn flatten_names(&mut self) -> ClientTools {
        let ungrouped = self.tools.iter().filter(|tool| tool.namespace.is_empty());
        let taken: HashSet<_> = ungrouped.map(|tool| tool.name.clone()).collect();
        let flat = |namespace: &str, name: &str| flat_name(namespace, name, &taken);

        let mut by_flat_name = BTreeMap::new();
        for tool in &mut self.tools {
            let renamed = flat(&tool.namespace, &tool.name);
            if renamed.is_none() && tool.kind == ToolKind::Function {
                continue;
            }
            let own = (tool.namespace.to_string(), tool.name.to_string(), tool.kind);
            // A model may leave out the namespace, and an author's `Tool::name` has none.
            if !taken.contains(&tool.name) {
                by_flat_name.entry(own.1.clone()).or_insert_with(|| own.clone());
            }
            tool.name = renamed.map_or(tool.name.clone(), Cow::Owned);
            by_flat_name.insert(tool.name.to_string(), own);
        }
        for block in self.turns.iter_mut().flat_map(|turn| &mut turn.blocks) {
            let (namespace, name) = match block {
                Block::Call(call) => (&*call.namespace, &mut call.name),
                Block::Outcome(outcome) if !outcome.name.is_empty() => ("", &mut outcome.name),
                _ => continue,
            };
            if let Some(renamed) = flat(namespace, name) {
                *name = renamed.into();
            }
        }
        let options = &mut self.options;
        let allowed = options.allowed_tools.iter_mut().map(|(namespace, name)| (&*namespace, name));
        let chosen = match &mut options.tool_choice {
            ToolChoice::Tool(name) => Some((&options.chosen_namespace, name)),
            _ => None,
        };
        for (namespace, name) in allowed.chain(chosen) {
            if let Some(renamed) = flat(namespace, name) {
                *name = renamed;
            }
        }
        ClientTools { by_flat_name, wants_compaction: self.wants_compaction, ..Default::default() }
    }

    /// Leaves each tool that may be called once, as a plain function.
    pub(super) fn flatten_tools(&mut self) -> Result<()> {
        let allowed: HashSet<_> = self.options.allowed_tools.iter().map(|tool| &*tool.1).collect();
        let mut seen = HashSet::new();
        self.tools.retain(|tool| {
            (allowed.is_empty() || allowed.contains(&*tool.name)) && seen.insert(tool.name.clone())
        });
        self.tools.iter_mut().try_for_each(Declaration::flatten)
    }
}

impl Declaration<'_> {
    fn flatten(&mut self) -> Result<()> {
        if self.kind == ToolKind::Custom {
            self.schema = Schema::parse(FREE_FORM)?;
            let note = "Pass the free-form input as the string argument `input`.";
            self.notes.insert(0, Escaped::new(note));
        }
        if !self.notes.is_empty() {
            let pieces = [&self.description].into_iter().chain(&self.notes);
            self.description = Escaped::joined(pieces.filter(|piece| !piece.is_empty()), "\n\n");
        }
        Ok(())
    }
}

/// The name under which [`ClientTools`] knows a tool of this namespace.
pub(crate) fn flat_tool_name(namespace: &str, name: &str) -> String {
    let flat = (!namespace.is_empty()).then(|| flat_name(namespace, name, &HashSet::new()));
    flat.flatten().unwrap_or_else(|| name.into())
}

/// The name for an upstream, unless it is `name` with no namespace. It does not depend on a tool's
/// place in the list, so it stays the same from turn to turn.
fn flat_name(namespace: &str, name: &str, taken: &HashSet<Cow<str>>) -> Option<String> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    let starts_well = |name: &str| name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    let fits =
        |name: &str| name.len() <= MAX_NAME && starts_well(name) && name.bytes().all(is_plain);
    let joined = match namespace {
        "" if fits(name) => return None,
        // Codex's default group, whose tools its prompts mention by their bare names.
        "" | "functions" => name.to_owned(),
        _ => format!("{}__{name}", namespace.strip_suffix("__").unwrap_or(namespace)),
    };
    if fits(&joined) && !taken.contains(&*joined) && !name.contains("__") {
        return Some(joined);
    }
    let hash =
        Sha256::new().chain_update(namespace).chain_update([0]).chain_update(name).finalize();
    let suffix = format!("_{:08x}", u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]));
    // The end of a long name says more than its start.
    let kept = joined.bytes().skip(joined.len().saturating_sub(MAX_NAME - suffix.len() - 1));
    let kept: String = kept.map(|byte| if is_plain(byte) { byte as char } else { '_' }).collect();
    Some(format!("{}{kept}{suffix}", if starts_well(&kept) { "" } else { "_" }))
}
