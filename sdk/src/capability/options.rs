//! What an attribute can say. The macros check which of these each attribute takes.

use crate::types::Model;

pub struct Options<P> {
    pub input: &'static [&'static str],
    pub output: &'static [&'static str],
    pub scope: Scope,
    pub models: Option<fn(&P) -> Vec<Model>>,
    pub home_providers: &'static [&'static str],
    pub file_types: &'static [&'static str],
    pub phase: Phase,
    pub on_error: OnError,
    pub no_body: bool,
    pub exclusive: bool,
    pub deny: bool,
    pub all_priorities: bool,
    pub model_lists: bool,
    pub optional: bool,
}

impl<P> Options<P> {
    pub const DEFAULT: Self = Self {
        input: &[],
        output: &[],
        scope: Scope::Both,
        models: None,
        home_providers: &[],
        file_types: &[],
        phase: Phase::Before,
        on_error: OnError::Refuse,
        no_body: false,
        exclusive: false,
        deny: false,
        all_priorities: false,
        model_lists: false,
        optional: false,
    };
}

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Static,
    Oauth,
    Both,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Before,
    After,
    Both,
}

impl Phase {
    pub(crate) fn includes(self, phase: Self) -> bool {
        self == Self::Both || self == phase
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnError {
    Refuse,
    Pass,
}

/// The default body of a method that an option needs. It fails the build of a plugin that calls it.
macro_rules! required {
    ($message:literal) => {{
        // Never true. A constant that did not depend on `Self` would fail an optimized SDK's build.
        const { assert!(size_of::<Self>() == usize::MAX, $message) };
        unreachable!()
    }};
}
pub(super) use required;
