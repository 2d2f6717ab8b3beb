//! OpenAI Responses, and its Codex flavour.

mod request;

pub(crate) struct Responses;
