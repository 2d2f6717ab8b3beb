//! The texts of a whole request or reply.

use std::fmt;

use http::StatusCode;

use super::cursor::Cursor;
use super::passage::{About, Rewrite};
use super::places::{Content, Place};
use super::walk::{Changes, Found, Walk};
use super::{Passage, TextDialect, TextKind};
use crate::error::{Error, Result};
use crate::protocol::conversation::signature::{Carried, rewrite_wrapped};
use crate::protocol::dialect::dialect;
use crate::protocol::json::Tree;
use crate::types::{Body, Edit, Format};

/// Every text of a request or a whole reply.
///
/// Every string is text, unless its place is known to hold structure: a role, a type, an id, the
/// name of a tool or a model, a setting, a signature, encrypted content or base64 media.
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
    walk: Walk<'a>,
}

impl<'a> Texts<'a> {
    /// The texts of a request. A custom format or a body that is not JSON gives a 400.
    pub fn of_request(format: &Format, body: &'a Body) -> Result<Self> {
        let place = dialect!(format, D => D::REQUEST, name => return Err(unknown_format(name)));
        Self::find(place, body.text()?)
    }

    /// The texts of a whole reply. A custom format or a body that is not JSON gives a 502.
    pub fn of_reply(format: &Format, body: &'a Body) -> Result<Self> {
        let place = dialect!(format, D => Ok(D::REPLY), name => Err(unknown_format(name)));
        let texts = place.and_then(|place| Self::find(place, body.text()?));
        texts.map_err(|error| error.with_status(StatusCode::BAD_GATEWAY))
    }

    /// Calls `rewrite` with each text as one passage, and returns the changes.
    pub fn rewrite(&self, mut rewrite: impl FnMut(&mut Passage) -> Result<()>) -> Result<Edit> {
        Ok(self.rewritten(&mut rewrite)?.map_or_else(Edit::new, Edit::replace))
    }

    fn find(place: &'static Place, json: &'a str) -> Result<Self> {
        Ok(Self { json, walk: Walk::new(place, Tree::parse(json, &[])?.root())? })
    }

    fn rewritten(&self, rewrite: Rewrite) -> Result<Option<String>> {
        let mut changes = Changes::new(self.json);
        for found in &self.walk.found {
            found.rewrite(&mut changes, rewrite)?;
        }
        Ok(changes.finish(&self.walk.logprobs))
    }
}

pub(super) fn unknown_format(name: &str) -> Error {
    let message = format!("a plugin has to read the text, and cannot in the format `{name}`");
    Error::new(StatusCode::BAD_REQUEST, message)
}

impl Found<'_> {
    pub(super) fn rewrite(&self, changes: &mut Changes, rewrite: Rewrite) -> Result<()> {
        let new = match self.content {
            Content::Arguments => rewritten_arguments(&self.text, rewrite)?,
            Content::Structure => rewrite_wrapped(&self.text, |carried, text| {
                let about = match carried {
                    Carried::Summary => TextKind::Message.into(),
                    Carried::Reasoning { is_signed } => {
                        About { kind: TextKind::Reasoning, is_signed }
                    }
                };
                Cursor::whole(about, text, rewrite)
            })?,
            _ => Cursor::whole(self.about, &self.text, rewrite)?,
        };
        if let Some(new) = new {
            changes.set(self.literal, new);
        }
        Ok(())
    }
}

/// Rewrites the strings inside `json`, so that it stays valid. Arguments that were cut short, or
/// are not JSON, are one passage.
pub(super) fn rewritten_arguments(json: &str, rewrite: Rewrite) -> Result<Option<String>> {
    static INSIDE_ARGUMENTS: Place = Place { kind: Some(TextKind::ToolArguments), ..Place::TEXT };
    match Texts::find(&INSIDE_ARGUMENTS, json) {
        Ok(texts) => texts.rewritten(rewrite),
        Err(_) => Cursor::whole(TextKind::ToolArguments.into(), json, rewrite),
    }
}

impl fmt::Debug for Texts<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Texts").field("count", &self.walk.found.len()).finish()
    }
}
