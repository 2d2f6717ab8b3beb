//! JSON that is scanned once, and whose strings are copied as they were written.

mod escaped;
mod output;
mod tree;

pub(crate) use escaped::Escaped;
pub(crate) use output::Output;
pub(crate) use tree::{Json, Tree};
