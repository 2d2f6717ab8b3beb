//! OpenAI Chat Completions.

mod reply;
mod request;
mod texts;

pub(crate) struct Chat;
