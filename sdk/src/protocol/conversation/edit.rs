//! Changing a conversation, and turning the changes into an [`Edit`] of its body.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::request::{Block, Declaration, Repair, Request, Turn};
use super::schema::Schema;
use super::{Conversation, RequestDialect, Role, unknown_format};
use crate::error::{Error, Result};
use crate::protocol::dialect::dialect;
use crate::protocol::json::{Escaped, Json, Output, Tree};
use crate::types::{Body, Edit};

/// What a format has to find a place for.
pub(crate) struct Additions<'r> {
    pub system: Option<Escaped<'r>>,
    pub messages: Vec<(Role, Escaped<'r>)>,
    /// As the format declares them.
    pub tools: Vec<String>,
    pub request: &'r Request<'r>,
}

impl<'a> Conversation<'a> {
    /// Replaces the system prompt, or adds one.
    pub fn set_system(&mut self, text: &str) {
        let request = self.change();
        let mut is_first = true;
        let mut system: Vec<_> = request.turns.drain(..request.system_len()).collect();
        system.retain(|turn| turn.texts().next().is_none() || std::mem::take(&mut is_first));
        match system.iter_mut().find(|turn| turn.texts().next().is_some()) {
            Some(turn) => turn.set_text(text),
            None => system.insert(0, Turn::of_text(Role::System, Escaped::new(text))),
        }
        request.turns.splice(..0, system);
    }

    /// Adds a paragraph to the end of the system prompt, or makes it the system prompt.
    pub fn add_system(&mut self, text: &str) {
        let request = self.change();
        let system_len = request.system_len();
        let blocks = request.turns[..system_len].iter_mut().flat_map(|turn| &mut turn.blocks);
        match blocks.rev().find(|block| matches!(block, Block::Text(_))) {
            Some(Block::Text(last)) => *last = Escaped::joined([last, &Escaped::new(text)], "\n\n"),
            _ => self.set_system(text),
        }
    }

    /// Adds a message from the user at the end.
    pub fn add_user(&mut self, text: &str) {
        self.change().turns.push(Turn::of_text(Role::User, Escaped::new(text)));
    }

    /// Adds a message from the model at the end.
    pub fn add_assistant(&mut self, text: &str) {
        self.change().turns.push(Turn::of_text(Role::Assistant, Escaped::new(text)));
    }

    /// Replaces the [text](super::Message::text) of the message at `index`, and keeps its other
    /// parts. It is an error if there is no such message, or it has no text.
    pub fn set_text(&mut self, index: usize, text: &str) -> Result<()> {
        let turn = self.change().turns.get_mut(index).filter(|turn| turn.texts().next().is_some());
        let missing = || Error::internal(format_args!("message {index} has no text to replace"));
        turn.ok_or_else(missing)?.set_text(text);
        Ok(())
    }

    /// Adds a function with this JSON Schema, or replaces the tool with this name.
    pub fn set_tool(
        &mut self,
        name: &str,
        description: &str,
        parameters: impl Serialize,
    ) -> Result<()> {
        let schema = Schema::parse(&serde_json::to_string(&parameters)?)?;
        let schema =
            schema.ok_or_else(|| Error::internal("a tool's schema must be a JSON object"))?;
        let new = Declaration {
            name: name.to_owned().into(),
            description: Escaped::new(description),
            schema: Some(schema),
            is_edited: true,
            ..Declaration::default()
        };
        let tools = &mut self.change().tools;
        match tools.iter_mut().find(|tool| tool.name == name) {
            Some(old) => {
                *old = Declaration {
                    namespace: old.namespace.clone(),
                    cache_mark: old.cache_mark,
                    origin: old.origin,
                    ..new
                };
            }
            None => tools.push(new),
        }
        Ok(())
    }

    /// Removes every tool with this name.
    pub fn remove_tool(&mut self, name: &str) {
        self.change().tools.retain(|tool| tool.name != name);
    }

    /// The changes so far, as an edit of the body that was read. It leaves every other byte alone.
    ///
    /// ```
    /// use cliproxy_sdk::{Body, Conversation, Format};
    ///
    /// let body = Body::from(r#"{ "input": "Hi", "top_p": 1.00 }"#);
    /// let mut conversation = Conversation::parse(&Format::Responses, &body)?;
    /// conversation.add_system("Be brief.");
    /// let edited = conversation.edit()?.apply(&body)?;
    /// assert_eq!(edited, r#"{ "input": "Hi", "top_p": 1.00,"instructions":"Be brief." }"#);
    /// # Ok::<(), cliproxy_sdk::Error>(())
    /// ```
    pub fn edit(&self) -> Result<Edit> {
        match &self.source {
            _ if !self.is_changed => Ok(Edit::new()),
            Some((format, body)) => {
                dialect!(format, D => difference::<D>(body, &self.request), name => Err(unknown_format(name)))
            }
            None => Err(Error::internal("this conversation has no body to edit: use `write`")),
        }
    }

    pub(super) fn change(&mut self) -> &mut Request<'a> {
        self.is_changed = true;
        self.messages.take();
        self.tools.take();
        &mut self.request
    }
}

impl Turn<'_> {
    fn set_text(&mut self, text: &str) {
        if let Some(Block::Outcome(outcome)) = self.blocks.first_mut() {
            outcome.object = None;
        }
        let mut new = Some(Block::Text(Escaped::new(text)));
        self.content_mut().retain_mut(|block| {
            !matches!(block, Block::Text(_)) || new.take().map(|new| *block = new).is_some()
        });
    }
}

enum Change {
    Replace(String),
    /// Removes the innermost element of an array that holds the value.
    RemovePart,
    /// Removes the outermost one.
    RemoveMessage,
}

/// By the address of a value in the body.
type Changes = BTreeMap<usize, Change>;

fn address(value: &str) -> usize {
    value.as_ptr().addr()
}

fn difference<D: RequestDialect>(body: &Body, new: &Request) -> Result<Edit> {
    let tree = Tree::parse(body.text()?, D::SHALLOW)?;
    let old = D::read_request(tree.root())?;
    let mut changes = Changes::new();
    let mut additions =
        Additions { system: None, messages: Vec::new(), tools: Vec::new(), request: new };

    let mut kept = vec![None; old.turns.len()];
    for turn in &new.turns {
        match (turn.origin, turn.role) {
            (Some(index), _) => kept[index] = Some(turn),
            (None, Role::System) => additions.system = Some(turn.text()),
            (None, role) => additions.messages.push((role, turn.text())),
        }
    }
    old.turns.iter().zip(kept).for_each(|(old, new)| compare_texts(old, new, &mut changes));

    let mut kept = HashMap::new();
    for tool in &new.tools {
        let mut json = Output::default();
        if tool.is_edited {
            D::write_tool(tool, &mut json)?;
        }
        match tool.origin {
            Some(origin) => _ = kept.insert(address(origin), tool.is_edited.then(|| json.finish())),
            None => additions.tools.push(json.finish()),
        }
    }
    for at in old.tools.iter().filter_map(|tool| tool.origin.map(address)) {
        let change =
            kept.remove(&at).map_or(Some(Change::RemovePart), |json| json.map(Change::Replace));
        changes.extend(change.map(|change| (at, change)));
    }
    D::add(steps(tree.root(), changes)?, tree.root(), additions)
}

fn compare_texts(old: &Turn, new: Option<&Turn>, changes: &mut Changes) {
    let Some(new) = new else {
        return changes
            .extend(old.texts().take(1).map(|text| (address(text.json()), Change::RemoveMessage)));
    };
    let object = |turn: &Turn| turn.outcome().and_then(|outcome| outcome.object.map(address));
    if let (Some(at), None) = (object(old), object(new)) {
        let key = if old.outcome().is_some_and(|old| old.is_error) { "error" } else { "output" };
        changes.insert(at, Change::Replace(format!(r#"{{"{key}":{}}}"#, new.text().json())));
        return;
    }
    let mut new_texts = new.texts();
    for text in old.texts() {
        let change = match new_texts.next() {
            Some(new) if new == text => continue,
            Some(new) => Change::Replace(new.json().into()),
            None => Change::RemovePart,
        };
        changes.insert(address(text.json()), change);
    }
}

pub(super) fn repairing(root: Json, repairs: Vec<Repair>) -> Result<Edit> {
    let change = |repair: Repair| {
        (address(repair.at), repair.with.map_or(Change::RemovePart, Change::Replace))
    };
    steps(root, repairs.into_iter().map(change).collect())
}

/// Goes backwards, so that no removal shifts an index that is still to come.
fn steps(root: Json, mut changes: Changes) -> Result<Edit> {
    let mut edit = Edit::new();
    let mut found = Vec::new();
    locate(root, &mut Vec::new(), &mut changes, &mut found);
    if !changes.is_empty() {
        return Err(Error::internal("a changed message has no text of its own in the body"));
    }
    for (path, json) in found.into_iter().rev() {
        edit = match json {
            Some(json) => edit.set_json(path, json),
            None => edit.remove(path),
        };
    }
    Ok(edit)
}

/// Finds the path of each change under `value`. A step of `path` says whether it is an index.
fn locate(
    value: Json,
    path: &mut Vec<(String, bool)>,
    changes: &mut Changes,
    found: &mut Vec<(String, Option<String>)>,
) {
    if let Some(change) = changes.remove(&address(value.source())) {
        let (last, json) = match change {
            Change::Replace(json) => (path.len().checked_sub(1), Some(json)),
            Change::RemovePart => (path.iter().rposition(|step| step.1), None),
            Change::RemoveMessage => (path.iter().position(|step| step.1), None),
        };
        let steps = path[..last.map_or(path.len(), |last| last + 1)].iter().map(|step| &*step.0);
        found.push((steps.collect::<Vec<_>>().join("."), json));
    }
    for (index, child) in value.children().enumerate() {
        let start = address(child.source());
        if changes.range(start..start + child.source().len()).next().is_some() {
            let step = if value.is_array() { index.to_string() } else { child.key().into() };
            path.push((step, value.is_array()));
            locate(child, path, changes, found);
            path.pop();
        }
    }
}
