//! OpenAI Chat Completions.

mod request;

pub(crate) struct Chat;
