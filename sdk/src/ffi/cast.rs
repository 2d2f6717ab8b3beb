//! The one cast that is not the ABI's.

use std::{borrow::Borrow, ptr};

use crate::credential::CredentialIndex;

/// Lets a map whose keys are strings be asked for an index.
impl Borrow<CredentialIndex> for String {
    fn borrow(&self) -> &CredentialIndex {
        // SAFETY: an index is a `repr(transparent)` `String`, and may hold any text.
        unsafe { &*ptr::from_ref(self).cast() }
    }
}
