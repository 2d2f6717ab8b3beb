//! Fields of a plugin that the SDK looks after.

pub(crate) mod baton;
pub(crate) mod disk;
pub(crate) mod journal;
mod owner;
mod per_request;
mod saved;

pub use per_request::PerRequest;
pub use saved::{Saved, State};
