//! Google Gemini.

mod reply;
mod request;
mod texts;

pub(crate) struct Gemini;
