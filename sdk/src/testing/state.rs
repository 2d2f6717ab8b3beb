//! The embedded host's state: one lock, and one condition that every change signals.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, SystemTime};

use serde_json::Value;

use super::clock::TestClock;
use super::upstream::{Operation, Upstream};
use super::{Failure, TestCredential, TestReply};

/// How long to wait where the real host would wait for good.
pub const PATIENCE: Duration = Duration::from_secs(30);

pub type Answer = Arc<dyn Fn(Value) -> Result<Value, String> + Send + Sync>;

pub struct Host {
    pub schema: u32,
    pub clock: Arc<TestClock>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
pub struct State {
    last_id: u64,
    /// By `host_callback_id`. A closed scope is absent.
    pub scopes: HashMap<String, Scope>,
    /// Executors' streams, by `stream_id`.
    pub queues: HashMap<String, Queue>,
    pub upstreams: HashMap<String, Upstream>,
    pub operations: HashMap<String, Operation>,
    pub http: Vec<Script>,
    pub models: Vec<Script>,
    pub answers: HashMap<String, Answer>,
    pub credentials: Vec<TestCredential>,
    pub callbacks: Vec<(String, Value)>,
    pub late: Vec<String>,
    /// Models can be called only once the plugin has registered.
    pub serving: bool,
    pub quiesced: bool,
    pub stopping: bool,
    pub stopped: bool,
}

#[derive(Default)]
pub struct Scope {
    pub canceled: bool,
}

pub struct Queue {
    pub scope: String,
    pub chunks: VecDeque<Result<Vec<u8>, Failure>>,
    /// The thread that is still in `execute_stream`. Nobody reads until it returns.
    pub caller: Option<thread::ThreadId>,
    pub closed: bool,
    pub deadlocked: bool,
}

#[derive(Clone)]
pub struct Script {
    pattern: String,
    reply: TestReply,
    used: bool,
}

impl Script {
    pub fn new(pattern: &str, reply: TestReply) -> Self {
        Self { pattern: pattern.to_owned(), reply, used: false }
    }

    /// The first unused reply for `subject`, or else the last one.
    pub fn next(scripts: &mut [Self], subject: &str) -> Option<TestReply> {
        let mut last = None;
        for script in scripts.iter_mut().filter(|script| subject.contains(&script.pattern)) {
            last = Some(script.reply.clone());
            if !std::mem::replace(&mut script.used, true) {
                break;
            }
        }
        last
    }
}

impl State {
    pub fn new_id(&mut self) -> String {
        self.last_id += 1;
        self.last_id.to_string()
    }

    pub fn save(&mut self, credential: TestCredential) {
        match self.credentials.iter_mut().find(|old| old.name == credential.name) {
            Some(old) => *old = credential,
            None => self.credentials.push(credential),
        }
    }

    /// Whether the request behind `scope` is over. Work with no scope never is.
    pub fn is_over(&self, scope: &str) -> bool {
        !scope.is_empty() && self.scopes.get(scope).is_none_or(|scope| scope.canceled)
    }
}

impl Host {
    pub fn new(schema: u32, time: SystemTime) -> Self {
        let clock = Arc::new(TestClock::starting_at(time));
        Self { schema, clock, state: Mutex::default(), changed: Condvar::new() }
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.lock());
        self.changed.notify_all();
        result
    }

    /// Runs `step` after each change until it gives a value, or gives `None` after `limit`.
    pub fn wait<T>(
        &self,
        limit: Duration,
        mut step: impl FnMut(&mut State) -> Option<T>,
    ) -> Option<T> {
        let mut result = None;
        drop(self.changed.wait_timeout_while(self.lock(), limit, |state| {
            result = step(state);
            result.is_none()
        }));
        self.changed.notify_all();
        result
    }

    /// Opens a `host_callback_id`: the given one, or a new one.
    pub fn open_scope(self: &Arc<Self>, id: Option<&str>) -> OpenScope {
        let mut state = self.lock();
        let id = id.map_or_else(|| state.new_id(), str::to_owned);
        state.scopes.insert(id.clone(), Scope::default());
        OpenScope { host: self.clone(), id }
    }
}

/// Closes its scope, and the streams in it, when dropped.
pub struct OpenScope {
    pub host: Arc<Host>,
    pub id: String,
}

impl Drop for OpenScope {
    fn drop(&mut self) {
        self.host.update(|state| {
            state.scopes.remove(&self.id);
            state.queues.retain(|_, queue| queue.scope != self.id);
        });
    }
}
