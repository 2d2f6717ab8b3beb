//! The values that requests and replies are made of.

mod body;
mod credential;
pub(crate) mod document;
mod edit;
mod event;
pub(crate) mod failure;
mod fields;
mod format;
mod headers;
mod host_settings;
mod metadata;
mod model;
mod outline;
mod random;
mod response;
mod search;
mod secret;

pub use body::Body;
pub(crate) use body::unusable;
pub use credential::Credential;
pub(crate) use credential::credential_of;
pub use edit::Edit;
pub use event::Event;
pub use fields::Fields;
pub use format::Format;
pub use headers::{Headers, Query};
pub use host_settings::HostSettings;
pub use metadata::RequestMetadata;
pub(crate) use metadata::caller_scope;
pub use model::{Model, ThinkingSupport};
pub(crate) use outline::Outline;
pub(crate) use random::random_id;
pub use response::Response;
pub(crate) use response::upstream_error;
pub use secret::Secret;
pub(crate) use secret::{Hidden, sha256};
