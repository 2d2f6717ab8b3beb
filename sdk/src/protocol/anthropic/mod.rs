//! Anthropic Messages.

mod reply;
mod request;

pub(crate) struct Anthropic;
