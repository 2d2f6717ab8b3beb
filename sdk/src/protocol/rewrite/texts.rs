//! The texts of a whole request or reply.

use std::fmt;

use http::StatusCode;

use super::passage::Rewrite;
use super::places::{self, Place};
use super::steps::{self, Step};
use super::walk::{self, Found};
use super::{Passage, TextKind};
use crate::error::{Error, Result, without_values};
use crate::types::{Body, Edit, Format};

/// Every text of a request or a whole reply, wherever its format keeps them.
///
/// That is prompts, answers, reasoning, tools' descriptions and results, and the strings in tool
/// calls' arguments. Names, ids, schemas and attachments are left out.
///
/// ```
/// use cliproxy_sdk::{Body, Format, Texts};
///
/// let body = Body::from(r#"{"model":"cat","messages":[{"role":"user","content":"a cat"}]}"#);
/// let edit = Texts::of_request(&Format::Anthropic, &body)?.rewrite(|passage| {
///     for (start, word) in passage.text().match_indices("cat") {
///         passage.replace(start..start + word.len(), "dog");
///     }
///     Ok(())
/// })?;
/// assert_eq!(edit.apply(&body)?, r#"{"model":"cat","messages":[{"role":"user","content":"a dog"}]}"#);
/// # Ok::<(), cliproxy_sdk::Error>(())
/// ```
pub struct Texts<'a> {
    json: &'a str,
    found: Vec<Found<'a>>,
}

impl<'a> Texts<'a> {
    /// The texts of a request. A custom format or a body that is not JSON gives a 400.
    pub fn of_request(format: &Format, body: &'a Body) -> Result<Self> {
        Self::find(places::of_request(format), format, body)
    }

    /// The texts of a whole reply. A custom format or a body that is not JSON gives a 502.
    pub fn of_reply(format: &Format, body: &'a Body) -> Result<Self> {
        let texts = Self::find(places::of_reply(format), format, body);
        let mut texts = texts.map_err(|error| error.with_status(StatusCode::BAD_GATEWAY))?;
        if *format == Format::Gemini {
            let steps = steps::of(format, body.text()?)?;
            texts.found.extend(steps.into_iter().filter_map(|step| match step {
                Step::Piece(_, found) => Some(found),
                _ => None,
            }));
        }
        Ok(texts)
    }

    /// Calls `rewrite` with each text as one passage, and returns the changes.
    pub fn rewrite(&self, mut rewrite: impl FnMut(&mut Passage) -> Result<()>) -> Result<Edit> {
        Ok(self
            .rewritten(&mut rewrite)?
            .map(walk::without_logprobs)
            .map_or_else(Edit::new, Edit::replace))
    }

    fn rewritten(&self, rewrite: Rewrite) -> Result<Option<String>> {
        let mut splices = Vec::new();
        for found in &self.found {
            splices
                .extend(found.rewritten(rewrite)?.map(|new| walk::splice(found.span.clone(), new)));
        }
        Ok((!splices.is_empty()).then(|| walk::spliced(self.json, splices)))
    }

    fn find(place: Option<&'static Place>, format: &Format, body: &'a Body) -> Result<Self> {
        let bad = |message| Error::new(StatusCode::BAD_REQUEST, message);
        let place = place.ok_or_else(|| bad(unknown_format(format)))?;
        let json = body.text()?;
        let found = walk::find(place, json);
        found
            .map(|found| Self { json, found })
            .map_err(|error| bad(format!("the body is not JSON: {}", without_values(&error))))
    }
}

pub(super) fn unknown_format(format: &Format) -> String {
    format!("a plugin has to read the text, and cannot in the format `{format}`")
}

impl Found<'_> {
    /// The new text, or `None` if it stays.
    pub(super) fn rewritten(&self, rewrite: Rewrite) -> Result<Option<String>> {
        match self.is_encoded {
            true => rewritten_arguments(&self.text, rewrite),
            false => rewritten_text(&self.text, self.kind, rewrite),
        }
    }
}

fn rewritten_text(text: &str, kind: TextKind, rewrite: Rewrite) -> Result<Option<String>> {
    if text.is_empty() {
        return Ok(None);
    }
    Ok(Passage::rewritten(text, kind, None, true, rewrite)?.render(0..text.len()))
}

/// Rewrites the strings inside `json`, so that it stays valid. Arguments that were cut short, or
/// are not JSON, are one passage.
pub(super) fn rewritten_arguments(json: &str, rewrite: Rewrite) -> Result<Option<String>> {
    match walk::find(&places::ARGUMENTS, json) {
        Ok(found) => Texts { json, found }.rewritten(rewrite),
        Err(_) => rewritten_text(json, TextKind::ToolArguments, rewrite),
    }
}

impl fmt::Debug for Texts<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Texts").field("count", &self.found.len()).finish()
    }
}
