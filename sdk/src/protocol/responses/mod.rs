//! OpenAI Responses, and its Codex flavour.

mod reply;
mod request;

pub(crate) struct Responses;
