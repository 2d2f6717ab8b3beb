//! A credential's two names.
//!
//! Its id, a plain string, is what schedulers, executors and hooks see. Its [`CredentialIndex`] is
//! what the calls of [`Credentials`](crate::Credentials) take.

use std::{borrow::Borrow, fmt, ops::Deref};

use serde::{Deserialize, Serialize};

use crate::wire::View;

/// The host's handle for a credential, its `auth_index`. An id in its place does not compile.
///
/// It reads, compares, hashes and serializes as its text.
///
/// ```
/// use cliproxy_sdk::{prelude::*, testing::*};
///
/// #[scheduler]
/// struct Paying;
///
/// impl Scheduler for Paying {
///     fn pick(&self, cx: &Context, request: &PickRequest) -> Result<Pick> {
///         for candidate in request.candidates() {
///             let Some(info) = cx.credentials().find(candidate.id())? else { continue };
///             if cx.credentials().file(&info.index)?.json::<Value>()?["plan"] == "pro" {
///                 return Ok(candidate.into());
///             }
///         }
///         Ok(Pick::Pass)
///     }
/// }
///
/// let host = Harness::new::<Paying>("");
/// host.add_credential("a.json").add_credential(TestCredential::new("b.json", json!({"plan": "pro"})));
/// assert_eq!(host.serve(&TestRequest::chat("hi")).credential_id(), Some("b.json"));
/// ```
// Not `AsRef<str>`, which is what the calls that take an id ask for.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CredentialIndex(String);

impl CredentialIndex {
    /// An index that was kept as text.
    pub fn new(index: impl Into<String>) -> Self {
        Self(index.into())
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for &CredentialIndex {
    fn default() -> Self {
        static EMPTY: CredentialIndex = CredentialIndex(String::new());
        &EMPTY
    }
}

impl Deref for CredentialIndex {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for CredentialIndex {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for CredentialIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}

impl fmt::Display for CredentialIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl From<CredentialIndex> for String {
    fn from(index: CredentialIndex) -> Self {
        index.0
    }
}

impl From<&CredentialIndex> for String {
    fn from(index: &CredentialIndex) -> Self {
        index.0.clone()
    }
}

macro_rules! comparisons {
    ($($left:ty, $right:ty;)*) => {$(
        impl PartialEq<$right> for $left {
            fn eq(&self, other: &$right) -> bool {
                self[..] == other[..]
            }
        }

        impl PartialEq<$left> for $right {
            fn eq(&self, other: &$left) -> bool {
                self[..] == other[..]
            }
        }
    )*};
}

comparisons! {
    CredentialIndex, str;
    CredentialIndex, &str;
    CredentialIndex, String;
    CredentialIndex, &CredentialIndex;
    &CredentialIndex, String;
}

impl<'r> View<'r, &'r CredentialIndex> for Option<CredentialIndex> {
    fn view(&'r self) -> &'r CredentialIndex {
        self.as_ref().unwrap_or_default()
    }
}

impl<'r> View<'r, Option<&'r CredentialIndex>> for Option<CredentialIndex> {
    fn view(&'r self) -> Option<&'r CredentialIndex> {
        self.as_ref().filter(|index| !index.is_empty())
    }
}
