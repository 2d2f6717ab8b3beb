//! Values that are fetched for a credential, and kept in memory for a while.

use std::collections::HashMap;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, atomic::Ordering::SeqCst};
use std::time::{Duration, Instant, SystemTime};

use http::StatusCode;

use crate::error::{ErrorContext, ErrorKind, Result};
use crate::host::Context;
use crate::sync::lock;
use crate::types::Credential;

/// A value for each credential, such as a short-lived token that its stored one buys, or its catalog
/// of models. Make it a field of the plugin.
///
/// A value is fetched again when its lifetime has passed, or the credential's file or the settings
/// have changed. Calls that come during a fetch wait for it and share its result. No failure is kept.
///
/// ```
/// use std::time::Duration;
///
/// use cliproxy_sdk::{Credential, cache::PerCredential, prelude::*};
///
/// #[executor(models = ["acme-large"], scope = "oauth")]
/// struct Acme {
///     sessions: PerCredential<Secret>,
/// }
///
/// fn open_session(cx: &Context, credential: Credential) -> Result<(Secret, Duration)> {
///     let key = credential.metadata().text("api_key").context("the file has no key")?;
///     let post = cx.http().post("https://api.example.com/sessions").bearer(&key.into());
///     let reply = post.timeout(Duration::from_secs(15)).send()?.error_for_status()?;
///     Ok((reply.json()?, Duration::from_secs(20 * 60)))
/// }
///
/// impl Executor for Acme {
///     fn reply(&self, cx: &Context, request: &ExecuteRequest, out: &mut Writer) -> Result<()> {
///         self.sessions.using(cx, request.credential(), open_session, |token| {
///             let post = cx.http().post("https://api.example.com/v1/chat/completions");
///             out.relay(request, Format::ChatCompletions, post.bearer(token))
///         })
///     }
/// }
/// ```
pub struct PerCredential<T> {
    /// By the credential's id. A slot's lock is held during its fetch.
    slots: Mutex<HashMap<String, Arc<Slot<T>>>>,
    hasher: RandomState,
}

type Slot<T> = Mutex<Option<Fetched<T>>>;

struct Fetched<T> {
    /// A hash of the file and the settings that it was made from.
    source: u64,
    outcome: Result<Arc<T>>,
    ended: Instant,
    /// `None` for a lifetime that no clock reaches.
    expires: Option<SystemTime>,
}

impl<T> PerCredential<T> {
    /// The credential's value. If there is none, `fetch` gives it and how long to keep it.
    ///
    /// `fetch` must not ask this cache again, and should set a timeout, since other requests wait for it.
    pub fn get<'r, 'a: 'r>(
        &self,
        cx: &Context,
        credential: impl Into<Option<Credential<'r, 'a>>>,
        fetch: impl FnOnce(&Context, Credential) -> Result<(T, Duration)>,
    ) -> Result<Arc<T>> {
        self.other_than(None, cx, credential.into(), fetch)
    }

    /// Runs `call` with the value from [`get`](Self::get). If that fails with a 401, it runs once
    /// more with a new value, before the host can cool the credential down.
    pub fn using<'r, 'a: 'r, R>(
        &self,
        cx: &Context,
        credential: impl Into<Option<Credential<'r, 'a>>>,
        fetch: impl Fn(&Context, Credential) -> Result<(T, Duration)>,
        mut call: impl FnMut(&T) -> Result<R>,
    ) -> Result<R> {
        let credential = credential.into();
        let value = self.get(cx, credential, &fetch)?;
        match call(&value) {
            Err(error) if error.status() == Some(StatusCode::UNAUTHORIZED) => {
                call(&*self.other_than(Some(&value), cx, credential, fetch)?)
            }
            outcome => outcome,
        }
    }

    fn other_than(
        &self,
        refused: Option<&Arc<T>>,
        cx: &Context,
        credential: Option<Credential>,
        fetch: impl FnOnce(&Context, Credential) -> Result<(T, Duration)>,
    ) -> Result<Arc<T>> {
        let credential = credential.context("the request has no credential")?;
        let asked = Instant::now();
        let slot = self.slot(credential.id(), cx.now());
        let mut slot = lock(&slot);
        let settings = cx.link.settings_changes.load(SeqCst);
        let source = self.hasher.hash_one((credential.storage.bytes()?, settings));

        if let Some(last) = slot.as_ref().filter(|last| last.source == source) {
            let is_usable = match &last.outcome {
                Ok(value) if refused.is_some_and(|refused| Arc::ptr_eq(refused, value)) => false,
                Ok(_) => last.ended > asked || last.is_fresh(cx.now()),
                // A fetch is canceled when its own client leaves.
                Err(error) => last.ended > asked && error.kind() != ErrorKind::Canceled,
            };
            if is_usable {
                return last.outcome.clone();
            }
        }
        let began = cx.now();
        let (outcome, lifetime) = match fetch(cx, credential) {
            Ok((value, lifetime)) => (Ok(value.into()), lifetime),
            Err(error) => (Err(error), Duration::ZERO),
        };
        let expires = began.checked_add(lifetime);
        slot.insert(Fetched { source, outcome, ended: Instant::now(), expires }).outcome.clone()
    }

    fn slot(&self, id: &str, now: SystemTime) -> Arc<Slot<T>> {
        let mut slots = lock(&self.slots);
        if let Some(slot) = slots.get(id) {
            return slot.clone();
        }
        // Nothing tells of a deleted credential, so each new one clears out what has expired.
        slots.retain(|_, slot| {
            Arc::strong_count(slot) > 1 || lock(slot).iter().any(|last| last.is_fresh(now))
        });
        slots.entry(id.into()).or_default().clone()
    }
}

impl<T> Fetched<T> {
    fn is_fresh(&self, now: SystemTime) -> bool {
        self.expires.is_none_or(|expires| now < expires)
    }
}

impl<T> Default for PerCredential<T> {
    fn default() -> Self {
        Self { slots: Mutex::default(), hasher: RandomState::new() }
    }
}

impl<T> fmt::Debug for PerCredential<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PerCredential").finish_non_exhaustive()
    }
}
