//! Spreads requests over the credentials, and cools a rate-limited one down until its retry time.

#[cfg(test)]
mod tests;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
    time::{Duration, SystemTime},
};

use cliproxy_sdk::{
    Candidate, CompletedRequest, RequestCompletion, RequestOutcome, Saved, State, UsageObserver,
    UsageRecord, prelude::*, request_completion, sync::Mutex, usage_observer,
};
use serde::{Deserialize, Serialize};

/// How long a credential that the host no longer offers stays on the page.
const FORGET_AFTER: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(Deserialize, Config)]
#[serde(default)]
struct Settings {
    /// How long a credential cools down after a 429 that names no retry time.
    default_rest: Duration,
    /// The longest cooldown, whatever the upstream asks for.
    longest_rest: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            default_rest: Duration::from_secs(30),
            longest_rest: Duration::from_secs(24 * 60 * 60),
        }
    }
}

/// What is known of each credential, by its id.
#[derive(Default, Serialize, Deserialize)]
struct Ledger(BTreeMap<String, History>);

impl State for Ledger {}

#[derive(Clone, Default, Serialize, Deserialize)]
struct History {
    provider: String,
    #[serde(default)]
    priority: i64,
    picks: u64,
    rate_limits: u64,
    last_picked: Option<SystemTime>,
    last_limited: Option<SystemTime>,
    rests_until: Option<SystemTime>,
}

impl History {
    fn cooldown_left(&self, now: SystemTime) -> Option<Duration> {
        self.rests_until?.duration_since(now).ok()
    }

    fn is_forgotten(&self, now: SystemTime) -> bool {
        self.last_picked.max(self.rests_until).is_none_or(|seen| seen + FORGET_AFTER < now)
    }
}

#[scheduler(all_priorities)]
#[usage_observer]
#[request_interceptor(phase = "after", no_body, on_error = "pass")]
#[request_completion(optional)]
#[management]
struct CooldownScheduler {
    #[config]
    settings: Live<Settings>,
    ledger: Saved<Ledger>,
    /// Each open request's latest credential, and when it was tried. `PerRequest` would do, but
    /// needs host v7.2.103.
    attempts: Mutex<HashMap<String, (String, SystemTime)>>,
}

impl Scheduler for CooldownScheduler {
    fn pick(&self, cx: &Context, request: &PickRequest) -> Result<Pick> {
        let chosen = self.ledger.update(|Ledger(ledger)| {
            let now = SystemTime::now();
            let cooldown_left =
                |candidate: &Candidate| ledger.get(candidate.id())?.cooldown_left(now);
            let ready = request.candidates().filter(|candidate| cooldown_left(candidate).is_none());
            let Some(chosen) = ready.min_by_key(|candidate| {
                let last_picked = ledger.get(candidate.id()).and_then(|known| known.last_picked);
                (Reverse(candidate.priority()), last_picked)
            }) else {
                return Err(request.candidates().filter_map(cooldown_left).min());
            };
            if !ledger.contains_key(chosen.id()) {
                ledger.retain(|_, history| !history.is_forgotten(now));
            }
            let history = ledger.entry(chosen.id().into()).or_default();
            chosen.provider().clone_into(&mut history.provider);
            history.priority = chosen.priority();
            history.picks += 1;
            history.last_picked = Some(now);
            Ok(chosen)
        })?;
        match chosen {
            Ok(chosen) => Ok(chosen.into()),
            Err(Some(wait)) if !self.lower_may_serve(cx, request)? => Err(all_cooling_down(wait)),
            // The host reaches a priority that it did not offer only by trying these first.
            Err(_) => Ok(Pick::Pass),
        }
    }
}

fn all_cooling_down(wait: Duration) -> Error {
    let message = format!("every credential is rate-limited; retry in {} s", wait.as_secs() + 1);
    Error::new(StatusCode::TOO_MANY_REQUESTS, message).with_retry_after(wait)
}

impl UsageObserver for CooldownScheduler {
    fn observe_usage(&self, _: &Context, record: &UsageRecord) -> Result<()> {
        let (Some(id), Some(StatusCode::TOO_MANY_REQUESTS)) =
            (record.credential_id(), record.failure_status())
        else {
            return Ok(());
        };
        let asked = record.headers().retry_after().or_else(|| wait_in(record.failure_body()?));
        self.cool_down(id, record.requested_at(), asked)
    }
}

/// Host v7 often loses the usage record of a request's last attempt. Its completion always arrives,
/// but names neither the credential nor the upstream's headers.
impl RequestInterceptor for CooldownScheduler {
    fn intercept_request(&self, _: &Context, request: &InterceptRequest) -> Result<RequestChange> {
        if let Some(id) = request.credential_id().filter(|_| !request.request_id().is_empty()) {
            let attempt = (id.into(), SystemTime::now());
            self.attempts.lock().insert(request.request_id().into(), attempt);
        }
        Ok(RequestChange::new())
    }
}

impl RequestCompletion for CooldownScheduler {
    fn complete(&self, _: &Context, request: &CompletedRequest) -> Result<()> {
        let attempt = self.attempts.lock().remove(request.request_id());
        match (attempt, request.outcome(), request.status()) {
            (Some((id, began)), RequestOutcome::Failed, Some(StatusCode::TOO_MANY_REQUESTS)) => {
                self.cool_down(&id, Some(began), request.error().and_then(wait_in))
            }
            _ => Ok(()),
        }
    }
}

/// Codex gives its retry time in the error's body.
fn wait_in(error: &str) -> Option<Duration> {
    let error: Value = error.parse().ok()?;
    error["error"]["resets_in_seconds"].as_u64().map(Duration::from_secs)
}

#[derive(Serialize)]
struct Row {
    id: String,
    label: Option<String>,
    provider: String,
    picks: u64,
    rate_limits: u64,
    idle_seconds: Option<u64>,
    rest_seconds: Option<u64>,
}

#[derive(Deserialize)]
struct Reset {
    id: String,
}

impl CooldownScheduler {
    /// Whether the host may be holding back a credential of a lower priority.
    fn lower_may_serve(&self, cx: &Context, request: &PickRequest) -> Result<bool> {
        if request.has_all_priorities() {
            return Ok(false);
        }
        let offered = request.candidates().map(Candidate::priority).min().unwrap_or_default();
        // Nobody raises a priority but to put it above another.
        if offered > 0 {
            return Ok(true);
        }
        // The host lists only files. A key in its config is known once a failover has reached it.
        let (files, providers, now) =
            (cx.credentials().list()?, request.providers(), SystemTime::now());
        self.ledger.read(|Ledger(ledger)| {
            let files = files.iter().filter(|file| !file.disabled);
            let picked = ledger.iter().filter(|(_, history)| !history.is_forgotten(now));
            (files.map(|file| (&file.id, &file.provider, file.priority)))
                .chain(picked.map(|(id, history)| (id, &history.provider, history.priority)))
                .filter(|(_, provider, priority)| {
                    *priority < offered && providers.contains(&provider.as_str())
                })
                .any(|(id, ..)| {
                    ledger.get(id).and_then(|history| history.cooldown_left(now)).is_none()
                })
        })
    }

    /// Notes a 429 for a request that began at `began`, with the wait that the upstream `asked` for.
    fn cool_down(
        &self,
        id: &str,
        began: Option<SystemTime>,
        asked: Option<Duration>,
    ) -> Result<()> {
        let (settings, now) = (self.settings.get(), SystemTime::now());
        let until = now + asked.unwrap_or(settings.default_rest).min(settings.longest_rest);
        self.ledger.update(|Ledger(ledger)| {
            let history = ledger.entry(id.into()).or_default();
            // Both hooks can report one 429, in either order, and so can requests sent together.
            let is_new = history.last_limited <= began;
            if is_new {
                history.rate_limits += 1;
                history.last_limited = Some(now);
            }
            if is_new || asked.is_some() {
                history.rests_until = Some(until);
            }
        })
    }

    fn status(&self, cx: &Context, (): ()) -> Result<Vec<Row>> {
        let credentials = cx.credentials().list()?.into_iter();
        let mut labels: HashMap<_, _> = credentials.map(|info| (info.id, info.label)).collect();
        let (ledger, now) = (self.ledger.read(|Ledger(ledger)| ledger.clone())?, SystemTime::now());
        let current = ledger.into_iter().filter(|(_, history)| !history.is_forgotten(now));
        let rows = current.map(|(id, history)| Row {
            label: labels.remove(&id).filter(|label| !label.is_empty()),
            id,
            picks: history.picks,
            rate_limits: history.rate_limits,
            idle_seconds: history.last_picked.map(|at| at.elapsed().unwrap_or_default().as_secs()),
            rest_seconds: history.cooldown_left(now).map(|left| left.as_secs() + 1),
            provider: history.provider,
        });
        Ok(rows.collect())
    }

    fn reset(&self, _: &Context, Reset { id }: Reset) -> Result<()> {
        let known = self.ledger.update(|Ledger(ledger)| {
            ledger.get_mut(&id).map(|history| history.rests_until = None)
        })?;
        known.ok_or_else(|| Error::new(StatusCode::NOT_FOUND, "there is no such credential"))
    }
}

impl Management for CooldownScheduler {
    fn routes(routes: &mut Routes<Self>) {
        routes
            .page("index.html", "Cooldowns", include_str!("index.html"))
            .get("status", Self::status)
            .post("reset", Self::reset);
    }
}
