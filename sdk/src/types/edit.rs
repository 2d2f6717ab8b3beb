//! Changes to a body.

use std::fmt;

use bytes::Bytes;
use serde::Serialize;

use super::Body;
use super::document::{self, Document, Splice};
use crate::error::{Error, Result};

/// Changes to a body. The default changes nothing, and costs the host nothing.
///
/// Steps apply in order, and leave every other byte as it was.
///
/// ```
/// use cliproxy_sdk::{Body, Edit};
///
/// let body = Body::from(r#"{ "user": "u-7", "temperature": 1.00 }"#);
/// let edit = Edit::new().remove("user").set("reasoning.effort", "low");
/// assert_eq!(edit.apply(&body)?, r#"{ "temperature": 1.00,"reasoning":{"effort":"low"} }"#);
/// # Ok::<(), cliproxy_sdk::Error>(())
/// ```
///
/// # Paths
///
/// Keys and array indexes are joined by dots, as in `messages.0.content`. Write `\.` for a dot in a
/// key. `set` creates missing objects, and appends to an array at index `-1`.
#[derive(Clone, Default)]
#[must_use]
pub struct Edit {
    replacement: Option<Body<'static>>,
    steps: Vec<Step>,
}

#[derive(Clone)]
enum Step {
    Set(String, Result<String>),
    Prepend(String, String),
    Remove(String),
}

impl Edit {
    /// No change.
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces the whole body. The host cannot be given an empty one, so that is an error.
    pub fn replace(body: impl Into<Bytes>) -> Self {
        Self { replacement: Some(Body::from(body)), steps: Vec::new() }
    }

    /// Sets the value at `path`.
    pub fn set(mut self, path: impl Into<String>, value: impl Serialize) -> Self {
        self.steps.push(Step::Set(path.into(), serde_json::to_string(&value).map_err(Error::from)));
        self
    }

    /// Removes the value at `path`, if there is one.
    pub fn remove(mut self, path: impl Into<String>) -> Self {
        self.steps.push(Step::Remove(path.into()));
        self
    }

    /// [`set`](Self::set), for a value that is JSON text already.
    pub(crate) fn set_json(mut self, path: impl Into<String>, json: String) -> Self {
        self.steps.push(Step::Set(path.into(), Ok(json)));
        self
    }

    pub(crate) fn append_json(self, array: &str, items: impl IntoIterator<Item = String>) -> Self {
        items.into_iter().fold(self, |edit, json| edit.set_json(format!("{array}.-1"), json))
    }

    pub(crate) fn prepend_json(mut self, array: &str, json: String) -> Self {
        self.steps.push(Step::Prepend(array.into(), json));
        self
    }

    /// This edit, and then `next`.
    pub(crate) fn then(mut self, next: Self) -> Self {
        if next.replacement.is_some() {
            return next;
        }
        self.steps.extend(next.steps);
        self
    }

    /// The edited body. A handler returns the `Edit` itself; this is for bodies sent elsewhere.
    pub fn apply(&self, body: &Body) -> Result<Bytes> {
        self.changed(body)?.map_or_else(|| body.bytes().cloned(), Ok)
    }

    /// The new body, or `None` if it is the old one.
    pub(crate) fn changed(&self, body: &Body) -> Result<Option<Bytes>> {
        let base = self.replacement.as_ref().unwrap_or(body);
        let splices = self.splices_of(base)?;
        if !splices.is_empty() {
            return Ok(Some(document::apply(base.bytes()?, &splices).into()));
        }
        match &self.replacement {
            Some(new) if new.is_empty() => {
                Err(Error::internal("a body cannot be replaced with an empty one"))
            }
            Some(new) => new.bytes().cloned().map(Some),
            None => Ok(None),
        }
    }

    /// The change as byte ranges of `body`, or `None` if it is replaced whole.
    pub(crate) fn splices(&self, body: &Body) -> Result<Option<Vec<Splice>>> {
        self.replacement.is_none().then(|| self.splices_of(body)).transpose()
    }

    fn splices_of(&self, body: &Body) -> Result<Vec<Splice>> {
        if self.steps.is_empty() {
            return Ok(Vec::new());
        }
        let mut document = Document::new(body.text()?);
        for step in &self.steps {
            match step {
                Step::Set(path, value) => {
                    document.set(path, value.as_ref().map_err(Error::clone)?)?
                }
                Step::Prepend(path, value) => document.prepend(path, value)?,
                Step::Remove(path) => document.remove(path)?,
            }
        }
        Ok(document.splices())
    }
}

impl fmt::Debug for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let paths = self
            .steps
            .iter()
            .map(|(Step::Set(path, _) | Step::Prepend(path, _) | Step::Remove(path))| path);
        f.debug_struct("Edit")
            .field("replacement", &self.replacement)
            .field("paths", &paths.collect::<Vec<_>>())
            .finish()
    }
}
