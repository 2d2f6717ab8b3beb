//! What every conversion does to a request before a format writes it.

use super::media::Meaning;
use super::request::{Block, Request, Turn, inexpressible};
use super::{ClientTools, Role, Target, ToolChoice};
use crate::error::Result;
use crate::protocol::json::Escaped;

const SUMMARIZE: &str = "Summarize the conversation so far for a model that will carry on the work \
    with nothing but your summary. Keep the goal, the user's instructions, the decisions, what is \
    done, what remains, and the exact names and values that it needs. Reply with the summary alone.";

/// Claude Code's note to Anthropic's billing. It differs between requests, and so spoils any cache.
const BILLING: &str = "x-anthropic-billing-header:";

impl<'a> Request<'a> {
    /// Leaves plain functions, paired calls, no empty turns but a last prompt, no two turns in a row
    /// from one side, and no attachments but media.
    pub(super) fn prepare(
        &mut self,
        target: &Target,
        is_valid_id: fn(&str) -> bool,
    ) -> Result<ClientTools> {
        if let Some(refusal) = self.refusal.take() {
            return Err(refusal);
        }
        self.options.effort = target.effort.or(self.options.effort);
        self.wants_compaction |= target.is_compaction;
        if self.wants_compaction {
            self.turns.push(Turn::of_text(Role::User, Escaped::new(SUMMARIZE)));
            self.options.tool_choice = ToolChoice::None;
            (self.options.wants_json, self.options.response_schema) = (false, None);
        }
        let client_tools = self.flatten_names().with_calls_of(self);
        self.flatten_tools()?;
        // Agents offer the search on every turn, and most models cannot have it beside functions.
        if !self.tools.is_empty() || self.options.tool_choice == ToolChoice::None {
            self.web_search = None;
        }
        if self.options.tool_choice.is_forced()
            && self.tools.is_empty()
            && self.web_search.is_none()
        {
            return Err(inexpressible("a `tool_choice` that requires a call, with no tools"));
        }
        if let ToolChoice::Tool(name) = &self.options.tool_choice
            && self.tools.iter().all(|tool| tool.name != *name)
        {
            return Err(inexpressible("a `tool_choice` that is none of the client's own tools"));
        }
        self.options.stop.retain(|stop| !stop.is_empty());
        for turn in &mut self.turns {
            turn.simplify()?;
        }
        if self.remove_turns(|turn| turn.blocks.is_empty()) {
            self.turns.push(Turn::of_text(Role::User, Escaped::default()));
        }
        self.merge_turns();
        if self.has_answers_in_pieces {
            self.turns
                .iter_mut()
                .filter(|turn| turn.role == Role::Assistant)
                .for_each(Turn::join_pieces);
        }
        self.pair_calls(is_valid_id);
        self.merge_turns();
        Ok(client_tools)
    }

    /// Gives whether that took the last prompt, so that the model would carry on its own answer.
    pub fn remove_turns(&mut self, is_empty: impl Fn(&Turn) -> bool) -> bool {
        let had_prompt = self.turns.last().is_some_and(|last| last.role == Role::User);
        self.turns.retain(|turn| !is_empty(turn));
        had_prompt && self.turns.last().is_none_or(|last| last.role == Role::Assistant)
    }

    fn merge_turns(&mut self) {
        self.turns.dedup_by(|next, turn| {
            let is_same = next.role == turn.role && turn.role != Role::Tool;
            if is_same {
                turn.blocks.append(&mut next.blocks);
            }
            is_same
        });
    }

    /// Makes later system messages the user's, for a format that has room for one only at the
    /// start. Moving them there would lose their place, and spoil the cache on every turn.
    pub fn demote_late_system(&mut self) {
        // A system prompt alone is no conversation.
        let first = usize::from(self.turns.len() > 1);
        for turn in self.turns.iter_mut().skip(first).filter(|turn| turn.role == Role::System) {
            turn.role = Role::User;
            for block in &mut turn.blocks {
                if let Block::Text(text) = block {
                    let tags = ["<system-reminder>", "</system-reminder>"].map(Escaped::new);
                    *text = Escaped::joined([&tags[0], text, &tags[1]], "\n");
                }
            }
        }
        self.merge_turns();
    }

    /// The system prompt, and the turns after it.
    pub fn split_system(&self) -> (Option<&Turn<'a>>, &[Turn<'a>]) {
        let (system, rest) = self.turns.split_at(self.system_len());
        (system.first(), rest)
    }
}

impl Turn<'_> {
    fn join_pieces(&mut self) {
        self.blocks.dedup_by(|next, block| match (block, next) {
            (Block::Text(text), Block::Text(piece))
            | (Block::Reasoning(text), Block::Reasoning(piece)) => {
                text.push(piece);
                true
            }
            _ => false,
        });
    }

    fn simplify(&mut self) -> Result<()> {
        if self.role == Role::Tool && self.outcome().is_none() {
            self.role = Role::User;
        }
        let role = self.role;
        if role != Role::Assistant && self.calls().next().is_some() {
            return Err(inexpressible("a tool call outside an assistant message"));
        }
        for block in self.content_mut() {
            let Block::Attachment(attachment) = block else { continue };
            *block = Block::Text(match &attachment.meaning {
                Meaning::Text(text) => text.clone(),
                Meaning::Record => Escaped::default(),
                _ => match (attachment.convertible()?.text(), role) {
                    // The prompt may speak of the file by its name.
                    (Some(text), _) => match attachment.convertible()?.file_name() {
                        Some(name) => Escaped::new(&format!("{name}\n\n{text}")),
                        None => Escaped::new(&text),
                    },
                    (None, Role::System) => return Err(inexpressible("media in a system prompt")),
                    (None, _) => continue,
                },
            });
        }
        self.retain(|block| match block {
            Block::Text(text) => {
                !(text.is_empty() || role == Role::System && text.inside().starts_with(BILLING))
            }
            _ => true,
        });
        Ok(())
    }
}
