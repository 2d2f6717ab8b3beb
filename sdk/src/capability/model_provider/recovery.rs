//! Gets a credential its models after a listing has failed. The host would not ask again until
//! something else changes, and takes a 401 there for no reason to refresh.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use cliproxy_abi::method;
use http::StatusCode;

use super::{ModelList, ModelProvider};
use crate::capability::Call;
use crate::capability::auth_provider::{AccountFile, Content, CredentialRequest, Refresher};
use crate::capability::model_registrar::LISTING_TIMEOUT;
use crate::error::{Error, ErrorKind, Result};
use crate::host::Link;
use crate::sync::lock;
use crate::types::Headers;
use crate::wire::{self, base64, time};

const RETRY_INTERVAL: Duration = Duration::from_secs(10);
const SHUTDOWN_POLL: Duration = Duration::from_millis(250);

pub(super) struct Recovery<P> {
    refresher: Refresher<P>,
    /// Credentials that a listing has refreshed, and none has succeeded for since. Each refresh
    /// makes the host list again, so a second could go on for ever.
    refreshed: Mutex<HashSet<String>>,
    /// A credential is in here while a thread retries for it.
    retrying: Mutex<HashMap<String, Option<Arc<Failed>>>>,
}

struct Failed {
    frame: Vec<u8>,
    storage: Bytes,
    error: Error,
    file: AccountFile,
    content: Content,
}

impl<P: ModelProvider> Recovery<P> {
    pub fn new(refresher: Refresher<P>) -> Arc<Self> {
        Arc::new(Self { refresher, refreshed: Mutex::default(), retrying: Mutex::default() })
    }

    /// Answers the host, and has a failure retried.
    pub fn list(
        self: &Arc<Self>,
        call: &Call<P>,
        request: &CredentialRequest,
    ) -> Result<ModelList> {
        let (id, storage) = (request.credential().id(), request.auth_storage.bytes()?.clone());
        // The host lists every credential after each change to any, and must not wait each time.
        let hung = lock(&self.retrying).get(id).cloned().flatten();
        let hung =
            hung.filter(|last| last.error.kind() == ErrorKind::TimedOut && last.storage == storage);
        let outcome = match hung {
            Some(last) => Err(last.error.clone()),
            None => self.attempt(call, request, &request.callback_id),
        };

        let failed = outcome.as_ref().err().filter(|error| may_pass(error)).and_then(|error| {
            let file = AccountFile::of(request.credential())?;
            let (content, frame) = (file.read().ok()?, call.frame.to_vec());
            Some(Arc::new(Failed { frame, storage, error: error.clone(), file, content }))
        });
        let mut retrying = lock(&self.retrying);
        if failed.is_some() && !retrying.contains_key(id) {
            let (recovery, id) = (self.clone(), id.to_owned());
            let (link, plugin) = (call.link.clone(), Arc::downgrade(call.plugin()?));
            call.link.spawn("model listing", move || {
                recovery.retry(&link, &plugin, &id);
                Ok(())
            })?;
        } else if !retrying.contains_key(id) {
            return outcome;
        }
        retrying.insert(id.into(), failed);
        outcome
    }

    fn attempt(
        &self,
        call: &Call<P>,
        request: &CredentialRequest,
        callback_id: &str,
    ) -> Result<ModelList> {
        let list = |request: &CredentialRequest| {
            let cx =
                call.context(callback_id).acting_for(&request.auth_storage, &Headers::default());
            let models = call
                .plugin()?
                .credential_models(&cx.with_default_timeout(LISTING_TIMEOUT), request)?;
            lock(&self.refreshed).remove(request.credential().id());
            Ok::<_, Error>(models)
        };
        let id = request.credential().id();
        let renew = match (list(request), self.refresher.get()) {
            (Err(error), Some(renew))
                if error.status() == Some(StatusCode::UNAUTHORIZED)
                    && !lock(&self.refreshed).contains(id) =>
            {
                renew
            }
            (outcome, _) => return outcome,
        };
        let renewed = renew.renew(call, request);
        if !renewed.as_ref().is_err_and(may_pass) {
            lock(&self.refreshed).insert(id.into());
        }
        let renewed = renewed?;
        let frame = with_content(call.frame, renewed.applied_to(request.credential())?)?;
        let mut models = list(&wire::parse("request", &frame)?)?;
        // The host reads the new tokens from the file. An update of ours would also put back its
        // record as it was before, which can delay the next refresh by a minute.
        models.update = models.update.map(|update| renewed.then(update));
        Ok(models)
    }

    fn retry(&self, link: &Arc<Link>, plugin: &Weak<P>, id: &str) {
        loop {
            let failed = lock(&self.retrying).get(id).cloned().flatten();
            let limited =
                failed.filter(|last| last.error.status() == Some(StatusCode::TOO_MANY_REQUESTS));
            let asked = limited.and_then(|failed| failed.error.retry_after());
            if !sleep(link, asked.unwrap_or_default().max(RETRY_INTERVAL)) {
                return;
            }
            let failed = lock(&self.retrying).get(id).cloned().flatten();
            let outcome =
                failed.as_ref().map(|failed| Error::catch(|| self.probe(link, plugin, failed)));
            if outcome.as_ref().is_some_and(|outcome| outcome.as_ref().is_err_and(may_pass)) {
                continue;
            }
            let mut retrying = lock(&self.retrying);
            let current = retrying.get(id).cloned().flatten();
            if current.as_ref().map(Arc::as_ptr) != failed.as_ref().map(Arc::as_ptr) {
                continue;
            }
            retrying.remove(id);
            drop(retrying);
            if let (Some(failed), Some(Ok(true))) = (failed, outcome) {
                failed.ask_for_listing().unwrap_or_else(|error| error.report("model listing"));
            }
            return;
        }
    }

    /// Whether there are models to tell the host about.
    fn probe(&self, link: &Arc<Link>, plugin: &Weak<P>, failed: &Failed) -> Result<bool> {
        // A changed file may name another proxy, and the host lists it anew anyway.
        if failed.file.read().ok().as_ref() != Some(&failed.content) {
            return Ok(false);
        }
        let plugin = plugin.upgrade();
        let call = Call {
            plugin: plugin.as_ref(),
            link,
            method: method::MODEL_FOR_AUTH,
            frame: &failed.frame,
        };
        self.attempt(&call, &call.parse()?, "").map(|_| true)
    }
}

impl Failed {
    /// Only a change to the file makes the host ask.
    fn ask_for_listing(&self) -> Result<()> {
        let now = time::format(SystemTime::now())?;
        self.file.update(Content::from_iter([("models_listed_at".into(), now.into())]))
    }
}

/// The host's request, as it would be for a file with this content.
fn with_content(frame: &[u8], content: Content) -> Result<Vec<u8>> {
    let mut request: Content = wire::parse("request", frame)?;
    request.insert("StorageJSON".into(), base64::encode(serde_json::to_vec(&content)?).into());
    request.insert("Metadata".into(), content.into());
    Ok(serde_json::to_vec(&request)?)
}

/// Whether waiting can help. A gateway says 404 while the service behind it is down.
fn may_pass(error: &Error) -> bool {
    !matches!(error.status().map(|status| status.as_u16()), Some(400 | 401 | 403))
}

/// `false` if the plugin shuts down first.
fn sleep(link: &Link, time: Duration) -> bool {
    let start = link.clock.instant();
    while let Some(nap) = link.clock.nap(start, time).filter(|_| !link.is_closing()) {
        std::thread::sleep(nap.min(SHUTDOWN_POLL));
    }
    !link.is_closing()
}
