//! What a plugin declares. The manifest and the dispatch both come from here, so they agree.

use std::sync::Arc;

use cliproxy_abi::feature::Feature;
use serde_json::{Map, Value, json};

use super::auth_provider::Refresher;
use super::{Call, OnError, Reply, ordering, reply};
use crate::error::Error;
use crate::host::Link;
use crate::wire::envelope;

/// What `Cargo.toml` and `#[plugin]` say.
pub struct About {
    pub name: &'static str,
    pub version: &'static str,
    pub author: &'static str,
    pub repository: &'static str,
    pub logo: &'static str,
    /// Never empty. The first names the executor, the models and the credentials.
    pub providers: &'static [&'static str],
}

/// What it means for a plugin when the host is too old for something.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    /// It cannot work at all. A guard stays registered and refuses everything.
    Essential,
    /// It does not register, unless it is a guard: dropping that would let traffic through.
    Feature,
    /// It works without.
    Optional,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Moment {
    /// After every register and reconfigure: the host is using this instance.
    Active,
    SettingsChanged,
    Quiesce,
    Shutdown,
}

type Handler<P> = Box<dyn Fn(&Call<P>) -> Reply + Send + Sync>;
type Around<P> = Box<dyn Fn(&Registry<P>, &Call<P>) -> Reply + Send + Sync>;
type Release<P> = Box<dyn Fn(&P, &str) + Send + Sync>;
type Hook<P> = Box<dyn Fn(&Arc<P>, Moment) + Send + Sync>;

pub struct Registry<P> {
    pub(crate) link: Arc<Link>,
    pub(crate) about: &'static About,
    pub(crate) flags: Map<String, Value>,
    pub(crate) guards_traffic: bool,
    pub(crate) unmet: Vec<(Need, Error)>,
    pub(crate) hook: Option<Hook<P>>,
    pub(super) refresher: Refresher<P>,
    pub(super) takes_model_lists: bool,
    /// Runs in place of the handlers, and calls them.
    pub(super) meter: Option<Around<P>>,
    /// Each frees a request's slots. The meter calls them ahead of the completion.
    pub(super) releases: Vec<Release<P>>,
    /// A pointer, so that a plugin that hears of no completions does not link their ordering.
    dispatch: fn(&Self, &Call<P>) -> Reply,
    handlers: Vec<(&'static str, Handler<P>)>,
}

impl<P> Registry<P> {
    pub(crate) fn new(link: Arc<Link>, about: &'static About) -> Self {
        Self {
            link,
            about,
            flags: Map::new(),
            guards_traffic: false,
            unmet: Vec::new(),
            hook: None,
            refresher: Arc::default(),
            takes_model_lists: false,
            meter: None,
            releases: Vec::new(),
            dispatch: Self::run_handlers,
            handlers: Vec::new(),
        }
    }

    pub(crate) fn host_has(&self, feature: Feature) -> bool {
        self.link.has(feature)
    }

    /// The host compares providers in lower case.
    pub(crate) fn provider(&self) -> String {
        self.about.providers[0].to_lowercase()
    }

    pub(crate) fn flag(&mut self, key: &str) {
        self.set(key, true);
    }

    pub(crate) fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.flags.insert(key.into(), value.into());
    }

    pub(crate) fn guard(&mut self, on_error: OnError) {
        self.guards_traffic |= on_error == OnError::Refuse;
    }

    pub(crate) fn need(&mut self, need: Need, feature: Feature) {
        self.unmet.extend(self.link.ensure_has(feature).err().map(|error| (need, error)));
    }

    pub(crate) fn on(
        &mut self,
        method: &'static str,
        handler: impl Fn(&Call<P>) -> Reply + Send + Sync + 'static,
    ) {
        self.handlers.insert(0, (method, Box::new(handler)));
    }

    /// Adds a handler that runs when the method's others have nothing to say.
    pub(crate) fn fallback(
        &mut self,
        method: &'static str,
        handler: impl Fn(&Call<P>) -> Reply + Send + Sync + 'static,
    ) {
        self.handlers.push((method, Box::new(handler)));
    }

    /// Answers without author code: a frontend auth with no identifier is dropped, opening the proxy.
    pub(crate) fn identify(&mut self, method: &'static str) {
        let identifier = json!({ "identifier": self.provider() });
        self.on(method, move |_| reply(&identifier));
    }

    pub(super) fn follow_requests(&mut self, need: Need, purpose: Feature) {
        self.need(need, purpose);
        self.ask_for_completions();
    }

    /// Each is then the last call that the handlers get for its request.
    pub(super) fn ask_for_completions(&mut self) {
        self.flag("request_lifecycle_plugin");
        self.dispatch = ordering::dispatch;
    }

    pub(crate) fn dispatch(&self, call: &Call<P>) -> Reply {
        (self.dispatch)(self, call)
    }

    pub(super) fn run_handlers(&self, call: &Call<P>) -> Reply {
        self.meter.as_ref().map_or_else(|| self.run_own_handlers(call), |meter| meter(self, call))
    }

    pub(super) fn run_own_handlers(&self, call: &Call<P>) -> Reply {
        let mut answer = None;
        for (_, handler) in self.handlers.iter().filter(|(method, _)| *method == call.method) {
            if answer.insert(handler(call)?) != envelope::EMPTY {
                break;
            }
        }
        Ok(answer.unwrap_or_else(|| envelope::unknown_method(call.method)))
    }
}

impl Need {
    pub(crate) fn feature_unless(optional: bool) -> Self {
        if optional { Self::Optional } else { Self::Feature }
    }
}
