//! What the code from `#[derive(Config)]` calls.

use std::marker::PhantomData;

pub use serde::Deserialize;
use serde::Serialize;

pub use super::{
    Fingerprint, UnknownKeys, parse,
    probe::{Probe, Shape},
    show::{Show, show_map},
};

/// One entry of the manifest's `ConfigFields`.
#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Field {
    name: &'static str,
    r#type: &'static str,
    enum_values: &'static [&'static str],
    description: String,
}

/// What a field is when its key is left out.
pub enum Absent {
    /// An error, unless the field is an `Option`.
    NoDefault,
    /// The default, if it can be shown.
    Default(Option<String>),
}

impl Field {
    /// The form has nowhere but the description to state a default.
    pub fn new(
        name: &'static str,
        doc: &str,
        shape: Option<Shape>,
        choices: Option<&'static [&'static str]>,
        absent: Absent,
    ) -> Self {
        let shape = shape.unwrap_or(Shape::of("string"));
        let (r#type, enum_values) = match (shape.kind, choices) {
            ("enum", Some([])) => ("object", &[][..]),
            ("enum", Some(choices)) => ("enum", choices),
            (kind, _) => (kind, shape.choices),
        };
        let note = match absent {
            Absent::Default(Some(default)) => format!("Default: {default}."),
            Absent::NoDefault if !shape.optional => "Required.".to_owned(),
            _ => String::new(),
        };
        let stop = if doc.ends_with(char::is_alphanumeric) && !note.is_empty() { "." } else { "" };
        let description = format!("{doc}{stop} {note}").trim().to_owned();
        Self { name, r#type, enum_values, description }
    }
}

/// [`Show`] for a type that has it. For any other, name lookup falls through to [`Opaque`].
pub struct Shown<T>(PhantomData<T>);

impl<T: Show> Shown<T> {
    /// See [`Show::CHOICES`].
    pub const CHOICES: Option<&'static [&'static str]> = T::CHOICES;

    /// See [`Show::show`].
    pub fn show(value: &T) -> Option<String> {
        value.show()
    }
}

/// Says nothing about a type.
pub trait Opaque<T> {
    /// Unknown.
    const CHOICES: Option<&'static [&'static str]> = None;

    /// Nothing.
    fn show(_: &T) -> Option<String> {
        None
    }
}

impl<T> Opaque<T> for Shown<T> {}

/// Never implemented. A struct `S` that declares one of the host's keys is a `Config` only if `()`
/// has this, so that it can still be nested in another.
#[diagnostic::on_unimplemented(
    message = "`{S}` declares `enabled`, `priority` or `store`, which are the host's keys; rename that field",
    label = "cannot be a plugin's top-level settings"
)]
pub trait LeavesHostKeys<'a, S> {}
