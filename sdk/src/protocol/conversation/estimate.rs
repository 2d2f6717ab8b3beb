//! A token count for when no upstream gives one.

use super::media::Meaning;
use super::request::{Arguments, Block};
use super::{Conversation, MediaKind};
use crate::error::Result;
use crate::types::{Body, Format};

/// What vendors put around each message, call and tool.
const FRAME: u64 = 4;
/// An image of about a megapixel, which is what most vendors scale a larger one down to.
const IMAGE: u64 = 1200;
/// A page of a PDF, or a minute of sound, is about 50 kB and 1,500 tokens.
const BASE64_PER_TOKEN: u64 = 45;

/// [`Conversation::estimate_tokens`] of a request in `format`.
pub fn estimate_tokens(format: &Format, body: &Body) -> Result<u64> {
    Ok(Conversation::parse(format, body)?.estimate_tokens())
}

impl Conversation<'_> {
    /// Roughly how many input tokens it is: one for four bytes of ASCII, one for any other
    /// character, and 1,200 for an image. No vendor's tokenizer is used.
    pub fn estimate_tokens(&self) -> u64 {
        let turns = self.request.turns.iter().map(|turn| FRAME + of_blocks(&turn.blocks));
        let tools = self.request.tools.iter().map(|tool| {
            let prose = tool
                .notes
                .iter()
                .chain([&tool.description])
                .map(|text| text_tokens(&text.decode()));
            let schema = tool.schema.as_ref().map_or(0, |schema| text_tokens(&schema.json));
            FRAME + text_tokens(&tool.name) + schema + prose.sum::<u64>()
        });
        turns.chain(tools).sum::<u64>() + self.response_schema().map_or(0, text_tokens)
    }
}

fn of_blocks(blocks: &[Block]) -> u64 {
    let tokens = blocks.iter().map(|block| match block {
        Block::Text(text) | Block::Reasoning(text) => text_tokens(&text.decode()),
        Block::Call(call) => {
            let arguments = match &call.arguments {
                Arguments::Json(json) => text_tokens(json),
                Arguments::Quoted(text) | Arguments::FreeForm(text) => text_tokens(&text.decode()),
            };
            FRAME + text_tokens(&call.name) + arguments
        }
        Block::Outcome(outcome) => of_blocks(&outcome.blocks),
        Block::Attachment(attachment) => match &attachment.meaning {
            Meaning::Text(text) => text_tokens(&text.decode()),
            Meaning::Media(media) if media.kind() == MediaKind::Image => IMAGE,
            Meaning::Media(media) => match (media.text(), media.base64()) {
                (Some(text), _) => text_tokens(&text),
                (None, data) => {
                    IMAGE.max(data.map_or(0, |data| data.len() as u64 / BASE64_PER_TOKEN))
                }
            },
            Meaning::Record | Meaning::Unknown => FRAME,
        },
        Block::Signature(_) | Block::CacheMark(_) => 0,
    });
    tokens.sum()
}

/// For a request of unknown shape. An upload, or a long string with no space, is taken for an image.
pub(crate) fn tokens_by_size(body: &[u8]) -> u64 {
    let tokens = |piece: &str| match text_tokens(piece) {
        IMAGE.. if piece.bytes().all(|byte| byte.is_ascii_graphic()) => IMAGE,
        tokens => tokens,
    };
    str::from_utf8(body).map_or(IMAGE, |text| text.split('"').map(tokens).sum())
}

pub(crate) fn text_tokens(text: &str) -> u64 {
    let ascii = text.bytes().filter(u8::is_ascii).count();
    (ascii.div_ceil(4) + text.chars().count() - ascii) as u64
}
