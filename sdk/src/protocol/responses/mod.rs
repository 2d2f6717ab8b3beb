//! OpenAI Responses, and its Codex flavour.

mod reply;
mod request;
pub(super) mod texts;

pub(crate) struct Responses;
