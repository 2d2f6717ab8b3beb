//! Google Gemini.

mod reply;
mod request;

pub(crate) struct Gemini;
