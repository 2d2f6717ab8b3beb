//! Anthropic Messages.

mod reply;
mod request;
mod texts;

pub(crate) struct Anthropic;
