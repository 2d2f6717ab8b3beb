//! What the code from `#[derive(Config)]` calls.

use std::marker::PhantomData;

pub use serde::Deserialize;

pub use super::{
    Fingerprint, UnknownKeys,
    form::{Absent, Field},
    parse,
    probe::{Probe, Shape},
    show::{Show, show_map},
};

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
