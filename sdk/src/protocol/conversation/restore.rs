//! Making up for the host's request translators.

use super::request::{Block, Turn};
use super::{Conversation, Role};
use crate::protocol::json::Escaped;

impl Conversation<'_> {
    /// Takes from the client's own request what the host lost in translating it to this one. What is
    /// here but differs is left alone, since a plugin may have changed it on purpose.
    pub(crate) fn restore_from(&mut self, original: Self) {
        if self.texts_of(Role::System).next().is_none() {
            let system: Vec<_> =
                original.texts_of(Role::System).map(|text| text.decode()).collect();
            // v7.2.102 passes it off as the user's.
            if let [only] = &*system
                && original.texts_of(Role::User).all(|text| text.decode() != *only)
            {
                self.remove_user(|text| text.decode() == *only);
            }
            system.iter().for_each(|text| self.add_system(text));
        }
        if self.texts_of(Role::User).next().is_none()
            && original.texts_of(Role::User).next().is_some()
        {
            self.remove_user(|text| text.is_empty());
            original.texts_of(Role::User).for_each(|text| self.add_user(&text.decode()));
        }

        let (ours, theirs) = (&mut self.request.options, original.request.options);
        ours.sampling.temperature = ours.sampling.temperature.or(theirs.sampling.temperature);
        ours.sampling.top_p = ours.sampling.top_p.or(theirs.sampling.top_p);
        ours.max_output_tokens = ours.max_output_tokens.or(theirs.max_output_tokens);
        if ours.stop.is_empty() {
            ours.stop = theirs.stop;
        }
        ours.wants_json |= theirs.wants_json;
        ours.response_schema = ours.response_schema.take().or(theirs.response_schema);
    }

    fn texts_of(&self, role: Role) -> impl Iterator<Item = Escaped<'_>> {
        let turns = self.request.turns.iter().filter(move |turn| turn.role == role);
        turns.map(Turn::text).filter(|text| !text.is_empty())
    }

    /// Removes the user's messages that hold nothing but such a text.
    fn remove_user(&mut self, is_stand_in: impl Fn(&Escaped) -> bool) {
        let is_text = |block: &Block| matches!(block, Block::Text(_) | Block::CacheMark(_));
        self.change().turns.retain(|turn| {
            !(turn.role == Role::User
                && turn.blocks.iter().all(is_text)
                && is_stand_in(&turn.text()))
        });
    }
}
