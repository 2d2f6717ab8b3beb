//! The one model of a request, which each format reads into and writes from. Its long strings are
//! still escaped, so that converting them is a copy.

use std::borrow::Cow;

use http::StatusCode;

use super::schema::Schema;
use super::{Attachment, CacheMark, Options, Role, Signature, ToolKind};
use crate::error::{Error, Result};
use crate::protocol::json::{Escaped, Json, Output};

#[derive(Clone, Default)]
pub(crate) struct Request<'a> {
    pub turns: Vec<Turn<'a>>,
    pub tools: Vec<Declaration<'a>>,
    pub options: Options<'a>,
    /// The vendor's own web search, with the only domains that it may use, if any are named.
    pub web_search: Option<Vec<String>>,
    /// Whether the client asks for a summary to replace the conversation.
    pub wants_compaction: bool,
    /// Whether the client keeps an answer in the pieces that it was streamed in.
    pub has_answers_in_pieces: bool,
    /// The first reason why only the client's own format can express it.
    pub refusal: Option<Error>,
    /// Where the SDK's wrappers are, which the client's own vendor would reject.
    pub repairs: Vec<Repair<'a>>,
}

#[derive(Clone)]
pub(crate) struct Turn<'a> {
    pub role: Role,
    pub blocks: Vec<Block<'a>>,
    /// Its index when it was read, or `None` if it has been added since.
    pub origin: Option<usize>,
}

#[derive(Clone)]
pub(crate) enum Block<'a> {
    Text(Escaped<'a>),
    Reasoning(Escaped<'a>),
    /// Signs the reasoning before it, and belongs on the text or call after it.
    Signature(Box<Signature>),
    Call(Call<'a>),
    Outcome(Outcome<'a>),
    Attachment(Box<Attachment<'a>>),
    /// Marks the block before it.
    CacheMark(CacheMark),
}

#[derive(Clone)]
pub(crate) struct Call<'a> {
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub namespace: Cow<'a, str>,
    pub arguments: Arguments<'a>,
}

#[derive(Clone)]
pub(crate) enum Arguments<'a> {
    Json(&'a str),
    /// A string that should hold JSON.
    Quoted(Escaped<'a>),
    /// A custom tool's input.
    FreeForm(Escaped<'a>),
}

/// What a tool answered.
#[derive(Clone, Default)]
pub(crate) struct Outcome<'a> {
    pub call_id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub blocks: Vec<Block<'a>>,
    pub is_error: bool,
    /// The JSON object that the text came from, in a format whose results are objects.
    pub object: Option<&'a str>,
}

#[derive(Clone, Default)]
pub(crate) struct Declaration<'a> {
    pub kind: ToolKind,
    pub name: Cow<'a, str>,
    pub namespace: Cow<'a, str>,
    pub description: Escaped<'a>,
    /// What the model must also be told where the tool becomes a plain function.
    pub notes: Vec<Escaped<'a>>,
    pub schema: Option<Schema<'a>>,
    pub is_strict: bool,
    pub cache_mark: Option<CacheMark>,
    /// Its JSON in the body, or `None` if it has been added since.
    pub origin: Option<&'a str>,
    pub is_edited: bool,
}

/// Replaces a value of the body with this JSON, or else removes the element that holds it.
#[derive(Clone)]
pub(crate) struct Repair<'a> {
    pub at: &'a str,
    pub with: Option<String>,
}

impl<'a> Request<'a> {
    /// Adds one turn, with its tool results taken out ahead of it.
    pub fn add(&mut self, role: Role, mut blocks: Vec<Block<'a>>) {
        let before = self.turns.len();
        if !matches!(blocks[..], [Block::Outcome(_)]) {
            let mut is_result = false;
            for block in blocks.extract_if(.., |block| {
                is_result = matches!(
                    (block, is_result),
                    (Block::Outcome(_), _) | (Block::CacheMark(_), true)
                );
                is_result
            }) {
                match (&block, self.turns.last_mut()) {
                    (Block::CacheMark(_), Some(result)) => result.blocks.push(block),
                    _ => self.push(Role::Tool, vec![block]),
                }
            }
        }
        match blocks.first() {
            Some(Block::Outcome(_)) => self.push(Role::Tool, blocks),
            None if self.turns.len() > before || role == Role::System => {}
            _ => self.push(role, blocks),
        }
    }

    fn push(&mut self, role: Role, blocks: Vec<Block<'a>>) {
        self.turns.push(Turn { role, blocks, origin: Some(self.turns.len()) });
    }

    pub fn add_tool(&mut self, tool: Declaration<'a>) {
        match tool.name.is_empty() {
            true => self.refuse("a tool with no name"),
            false => self.tools.push(tool),
        }
    }

    /// The number of turns in the system prompt.
    pub fn system_len(&self) -> usize {
        self.turns.iter().take_while(|turn| turn.role == Role::System).count()
    }

    pub fn refuse(&mut self, what: impl std::fmt::Display) {
        self.refusal.get_or_insert_with(|| inexpressible(what));
    }

    /// Refuses conversion if any of these members is set.
    pub fn refuse_any<const N: usize>(&mut self, object: Json, names: [&str; N]) -> Result<()> {
        if let Some(member) = object.fields(names)?.into_iter().find(|member| member.is_set()) {
            self.refuse(format_args!("`{}`", member.key()));
        }
        Ok(())
    }

    /// Reads what only a conversion depends on, so that a fault in it fails nothing else.
    pub fn leniently(&mut self, read: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = read(self) {
            self.refusal.get_or_insert(error);
        }
    }
}

pub(crate) fn inexpressible(what: impl std::fmt::Display) -> Error {
    Error::new(StatusCode::BAD_REQUEST, format!("the upstream's protocol cannot express {what}"))
}

/// A name that the client chose, for an error. The host suspends a credential over phrases such as
/// `model_not_found` in a 400, so a client must not be able to put one there.
pub(crate) fn quoted(name: &str) -> String {
    let is_plain = name.len() <= 48
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-/.+".contains(&byte));
    let lower = name.to_ascii_lowercase();
    let is_safe = is_plain
        && !["model", "grant", "cloudflare", "challenge", "cf-"]
            .iter()
            .any(|word| lower.contains(word));
    if is_safe && !name.is_empty() { format!("`{name}`") } else { "that it does not know".into() }
}

impl Declaration<'_> {
    /// Writes its name and description, which every format calls the same.
    pub fn write_heading(&self, out: &mut Output) {
        out.key("name").string(&self.name);
        if !self.description.is_empty() {
            out.key("description").escaped(&self.description);
        }
    }
}

impl<'a> Turn<'a> {
    pub fn of_text(role: Role, text: Escaped<'a>) -> Self {
        Self { role, blocks: vec![Block::Text(text)], origin: None }
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call<'a>> {
        self.blocks.iter().filter_map(|block| match block {
            Block::Call(call) => Some(call),
            _ => None,
        })
    }

    pub fn outcome(&self) -> Option<&Outcome<'a>> {
        match self.blocks.first() {
            Some(Block::Outcome(outcome)) => Some(outcome),
            _ => None,
        }
    }

    /// Its blocks, or those of its tool result.
    pub fn content(&self) -> &[Block<'a>] {
        self.outcome().map_or(&self.blocks, |outcome| &outcome.blocks)
    }

    pub fn content_mut(&mut self) -> &mut Vec<Block<'a>> {
        if self.outcome().is_none() {
            return &mut self.blocks;
        }
        let Block::Outcome(outcome) = &mut self.blocks[0] else {
            unreachable!("it has an outcome")
        };
        &mut outcome.blocks
    }

    pub fn texts(&self) -> impl Iterator<Item = &Escaped<'a>> {
        texts(self.content())
    }

    pub fn reasoning(&self) -> impl Iterator<Item = &Escaped<'a>> {
        reasoning(&self.blocks)
    }

    /// The reasoning that the signature at `index` signs.
    pub fn reasoning_before(&self, index: usize) -> impl Iterator<Item = &Escaped<'a>> {
        let start =
            self.blocks[..index].iter().rposition(|block| !matches!(block, Block::Reasoning(_)));
        reasoning(&self.blocks[start.map_or(0, |other| other + 1)..index])
    }

    /// What goes between its texts, where a format takes only one.
    pub fn separator(&self) -> &'static str {
        if self.role == Role::Tool { "\n" } else { "\n\n" }
    }

    /// Drops the content that `keep` refuses, and its cache marks.
    pub fn retain(&mut self, keep: impl Fn(&Block) -> bool) {
        let mut is_kept = false;
        self.content_mut().retain(|block| {
            is_kept = if matches!(block, Block::CacheMark(_)) { is_kept } else { keep(block) };
            is_kept
        });
    }

    pub fn text(&self) -> Escaped<'a> {
        Escaped::joined(self.texts(), "\n")
    }
}

fn reasoning<'b, 'a>(blocks: &'b [Block<'a>]) -> impl Iterator<Item = &'b Escaped<'a>> {
    blocks.iter().filter_map(|block| match block {
        Block::Reasoning(text) => Some(text),
        _ => None,
    })
}

pub(crate) fn texts<'b, 'a>(blocks: &'b [Block<'a>]) -> impl Iterator<Item = &'b Escaped<'a>> {
    blocks.iter().filter_map(|block| match block {
        Block::Text(text) => Some(text),
        _ => None,
    })
}
