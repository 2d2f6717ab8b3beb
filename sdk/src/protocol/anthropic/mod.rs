//! Anthropic Messages.

mod request;

pub(crate) struct Anthropic;
