//! Fields of a plugin that the SDK looks after.

mod baton;
mod per_request;
mod saved;

pub(crate) use baton::{Baton, private_file};
pub use per_request::PerRequest;
pub use saved::{Saved, State};
