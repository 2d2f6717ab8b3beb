//! Google Gemini.

mod request;

pub(crate) struct Gemini;
