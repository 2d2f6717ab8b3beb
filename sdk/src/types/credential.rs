//! The credential that the host chose for a call.

use serde::Deserialize;

use super::{Body, Fields};
use crate::error::Result;

/// The credential that the host chose. It is borrowed from the request, so nothing of it outlives
/// the call, and `Debug` shows no value.
#[derive(Clone, Copy, Debug)]
pub struct Credential<'r, 'a> {
    pub(crate) id: &'r str,
    pub(crate) provider: &'r str,
    pub(crate) storage: &'r Body<'a>,
    pub(crate) metadata: &'r Fields<'a>,
    pub(crate) attributes: &'r Fields<'a>,
}

/// Gives a message with the five credential fields its `credential` accessor.
macro_rules! credential_of {
    ($request:expr) => {
        $crate::types::Credential {
            id: &$request.auth_id,
            provider: &$request.auth_provider,
            storage: &$request.auth_storage,
            metadata: &$request.auth_metadata,
            attributes: &$request.auth_attributes,
        }
    };
}
pub(crate) use credential_of;

impl<'r, 'a> Credential<'r, 'a> {
    /// The id, which for a file is its name.
    pub fn id(self) -> &'r str {
        self.id
    }

    /// The provider, which is the file's `type`.
    pub fn provider(self) -> &'r str {
        self.provider
    }

    /// Parses the credential's file. Use [`Secret`](crate::Secret) for its tokens.
    pub fn storage<T: Deserialize<'r>>(self) -> Result<T> {
        crate::wire::parse(&format!("credential `{}`", self.id), self.storage.bytes()?)
    }

    /// The host's copy of the file's fields.
    pub fn metadata(self) -> &'r Fields<'a> {
        self.metadata
    }

    /// What the host and the auth provider noted about it, such as `path` and `api_key`.
    pub fn attributes(self) -> &'r Fields<'a> {
        self.attributes
    }
}
