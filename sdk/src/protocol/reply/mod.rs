//! One model of a reply's events. Each format reads into it and writes from it.

pub(super) mod calls;
pub(super) mod decoder;
pub(super) mod draft;
pub(super) mod encoder;
mod event;
pub(super) mod literal;
mod passthrough;
mod reader;
mod sequencer;
#[cfg(test)]
mod tests;
mod usage;
mod writer;

use bytes::Bytes;
use serde_json::Value;

use super::dialect::dialect;
use super::failure::Failure;
use crate::types::Format;
use decoder::Decoder;
pub(crate) use draft::Purpose;
use encoder::Encoder;
pub(crate) use encoder::EventSink;
pub use event::{FinishReason, ReplyEvent};
pub(crate) use passthrough::Passthrough;
pub use reader::ReplyReader;
pub(crate) use reader::{BodyReader, Rest};
pub use usage::Usage;
pub use writer::Writer;
pub(crate) use writer::{Audience, Unfinished};

/// What a format knows of replies and errors.
pub(crate) trait ReplyDialect: Encoder + 'static {
    type Decoder: Decoder + Default + 'static;

    /// The body of a refusal.
    fn error_body(failure: &Failure) -> Value;

    /// The name and data of the event that fails a stream. Bare events have no name.
    fn error_event(failure: &Failure) -> (&'static str, Value) {
        ("", Self::error_body(failure))
    }

    /// The reply to a request for a token count.
    fn token_count(tokens: u64) -> Value;
}

/// The body that answers a request for a token count.
pub(crate) fn token_count(format: &Format, tokens: u64) -> Bytes {
    let count = dialect!(format, D => D::token_count, _ => super::chat::Chat::token_count);
    count(tokens).to_string().into()
}
