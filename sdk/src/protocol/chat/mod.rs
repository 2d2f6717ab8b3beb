//! OpenAI Chat Completions.

mod reply;
mod request;

pub(crate) struct Chat;
