//! The meter's part in each hook, around the plugin's own handlers for it.

use std::time::{Duration, Instant, SystemTime};

use cliproxy_abi::method;
use http::StatusCode;

use super::Meter;
use super::answer::Answer;
use crate::capability::chunk_interceptor::Chunk;
use crate::capability::request_completion::{CompletedRequest, RequestOutcome};
use crate::capability::request_interceptor::InterceptRequest;
use crate::capability::response_interceptor::InterceptResponse;
use crate::capability::{Call, Registry, Reply};
use crate::error::{Error, Result};
use crate::host::Context;
use crate::meter::metering;
use crate::meter::open::{Facts, OpenRequests, micros};
use crate::meter::{Ending, tally::Tally};
use crate::state::PerRequest;
use crate::sync::Mutex;
use crate::types::{Body, RequestMetadata};

/// How often to look for requests that were cut off.
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);

/// A request header that names the last meter in the host's chain. Only that one hides the usage
/// that was asked for, or the others would not see it.
const LAST_METER: &str = "X-Cliproxy-Meter";

pub(super) struct Hooks {
    requests: PerRequest<Option<Tracked>>,
    open: OpenRequests,
    last_sweep: Mutex<Option<Instant>>,
}

struct Tracked {
    tally: Tally,
    is_noted: bool,
    is_recorded: bool,
}

/// What every message of the host says about its request.
macro_rules! facts {
    ($message:expr, $is_stream:expr, $started_at:expr) => {
        Facts {
            client: $message.metadata().caller_scope().unwrap_or_default().into(),
            format: $message.client_format().to_string(),
            model: $message.model().into(),
            requested_model: $message.requested_model().into(),
            is_stream: $is_stream,
            started_at: micros($started_at),
            ..Facts::default()
        }
    };
}

impl Hooks {
    pub fn new(cx: &Context) -> Self {
        let requests = PerRequest::new(cx.link.in_flight());
        Self { requests, open: OpenRequests::new(cx), last_sweep: Mutex::default() }
    }

    /// Whatever goes wrong in the meter, the host gets the plugin's own answer.
    pub fn around<P: Meter>(&self, registry: &Registry<P>, call: &Call<P>) -> Reply {
        let hook = match call.method {
            _ if call.plugin.is_none() => return registry.run_own_handlers(call),
            method::REQUEST_INTERCEPT_BEFORE => {
                attempt(|| self.sweep(call));
                Self::before
            }
            method::REQUEST_INTERCEPT_AFTER => Self::after,
            method::RESPONSE_INTERCEPT_AFTER => Self::reply,
            method::RESPONSE_INTERCEPT_STREAM_CHUNK => Self::chunk,
            method::REQUEST_COMPLETE => {
                // Ahead of the handler that frees slots, so that whoever gets one sees the record.
                attempt(|| self.complete(registry, call));
                return registry.run_own_handlers(call);
            }
            _ => return registry.run_own_handlers(call),
        };
        let own = Error::catch(|| registry.run_own_handlers(call));
        match attempt(|| hook(self, registry, call, &Answer::read(&own)?)).flatten() {
            Some(amended) => {
                own.map_or_else(|error| error.log(call.method), drop);
                Ok(amended)
            }
            None => own,
        }
    }

    fn before<P>(&self, _: &Registry<P>, call: &Call<P>, own: &Answer) -> Result<Option<Vec<u8>>> {
        let request: InterceptRequest = call.parse()?;
        if !is_metered(request.metadata()) {
            return Ok(None);
        }
        let mut facts = facts!(request, request.is_stream(), call.link.clock.now());
        let mut amended = None;
        if !own.goes_no_further {
            let (format, body) = (facts.format(), Body::from(own.body(request.body())?));
            facts.estimated_input = metering::estimate_input(&format, &body);
            let asking = metering::ask_for_usage(&format, request.is_stream(), &body);
            facts.has_several_choices = asking.has_several_choices;
            facts.hides_usage =
                asking.body.is_some() || request.headers().get(LAST_METER).is_some();
            if facts.hides_usage {
                amended = Some(own.amend(asking.body, Some((LAST_METER, &call.link.home.id)))?);
            }
        }
        let is_noted = self.open.note(request.request_id(), &facts, false);
        let tracked = Tracked { tally: Tally::new(facts), is_noted, is_recorded: false };
        self.requests.with(request.request_id(), |slot| *slot = Some(tracked));
        Ok(amended)
    }

    fn after<P>(&self, _: &Registry<P>, call: &Call<P>, own: &Answer) -> Result<Option<Vec<u8>>> {
        let request: InterceptRequest = call.parse()?;
        if is_metered(request.metadata()) && !own.goes_no_further {
            let facts = || facts!(request, request.is_stream(), call.link.clock.now());
            self.track(request.request_id(), facts, |tracked| {
                let facts = &mut tracked.tally.facts;
                facts.model = request.model().into();
                facts.credential = request.credential_id().map(Into::into);
                facts.upstream_format =
                    Some(request.upstream_format().map(|it| it.to_string()).unwrap_or_default());
                self.note(request.request_id(), tracked);
            });
        }
        Ok(None)
    }

    fn reply<P: Meter>(
        &self,
        registry: &Registry<P>,
        call: &Call<P>,
        _: &Answer,
    ) -> Result<Option<Vec<u8>>> {
        let response: InterceptResponse = call.parse()?;
        if !is_metered(response.metadata()) || response.is_model_list() {
            return Ok(None);
        }
        let (id, now, body) = (response.request_id(), call.link.clock.now(), response.body());
        self.track(
            id,
            || facts!(response, false, now),
            |tracked| {
                if metering::is_token_count(&response.client_format(), body) {
                    tracked.is_recorded = true;
                    self.open.claim(id, tracked.is_noted);
                } else {
                    tracked.tally.read_whole(body.bytes()?, now);
                    self.record(registry, call, id, tracked, succeeded(now));
                }
                Ok(None)
            },
        )
    }

    fn chunk<P: Meter>(
        &self,
        registry: &Registry<P>,
        call: &Call<P>,
        own: &Answer,
    ) -> Result<Option<Vec<u8>>> {
        let chunk: Chunk = call.parse()?;
        if !is_metered(chunk.metadata()) {
            return Ok(None);
        }
        let (id, now) = (chunk.request_id(), call.link.clock.now());
        let hides_usage = self.track(
            id,
            || facts!(chunk, true, now),
            |tracked| {
                if chunk.is_start() {
                    tracked.tally.restart();
                } else if !tracked.is_recorded {
                    let has_news = tracked.tally.read_chunk(chunk.body().bytes()?, now)?;
                    if tracked.tally.is_complete() {
                        self.record(registry, call, id, tracked, succeeded(now));
                    } else if has_news {
                        self.note(id, tracked);
                    }
                }
                Result::<_>::Ok(tracked.tally.facts.hides_usage)
            },
        )?;
        if !hides_usage || own.goes_no_further {
            return Ok(None);
        }
        let is_last =
            || chunk.request_headers().get(LAST_METER).is_none_or(|id| id == call.link.home.id);
        let hidden = metering::without_usage(&own.body(chunk.body())?)?.filter(|_| is_last());
        hidden.map(|body| own.amend(Some(body), None)).transpose()
    }

    fn complete<P: Meter>(&self, registry: &Registry<P>, call: &Call<P>) -> Result<()> {
        let request: CompletedRequest = call.parse_text()?;
        if !is_metered(request.metadata()) || request.is_model_list() {
            return Ok(());
        }
        let (id, at) = (request.request_id(), call.link.clock.now());
        let took = || request.completed_at()?.duration_since(request.started_at()?).ok();
        let facts = || facts!(request, request.is_stream(), at - took().unwrap_or_default());
        let ending = Ending { outcome: request.outcome(), status: request.status(), at };
        self.track(id, facts, |tracked| self.record(registry, call, id, tracked, ending));
        self.open.complete(id);
        Ok(())
    }

    fn sweep<P: Meter>(&self, call: &Call<P>) -> Result<()> {
        let now = call.link.clock.instant();
        {
            let mut last_sweep = self.last_sweep.lock();
            if last_sweep.is_some_and(|last| now.saturating_duration_since(last) < SWEEP_INTERVAL) {
                return Ok(());
            }
            *last_sweep = Some(now);
        }
        for (id, facts) in self.open.claim_cut_off() {
            let last_seen = facts.started_at + facts.first_token.unwrap_or(0);
            let at = SystemTime::UNIX_EPOCH + Duration::from_micros(last_seen);
            let ending = Ending { outcome: RequestOutcome::Other, status: None, at };
            let record = Tally::new(facts).record(&id, ending);
            attempt(|| call.plugin()?.record(&Context::background(call.link), &record));
        }
        Ok(())
    }

    /// Works on a request. One that this instance has not seen is taken over from the journal, or
    /// else begins with `facts`.
    fn track<R>(
        &self,
        id: &str,
        facts: impl FnOnce() -> Facts,
        work: impl FnOnce(&mut Tracked) -> R,
    ) -> R {
        self.requests.with(id, |slot| {
            work(slot.get_or_insert_with(|| {
                let noted = self.open.find(id);
                let is_noted = noted.is_some();
                Tracked {
                    tally: Tally::new(noted.unwrap_or_else(facts)),
                    is_noted,
                    is_recorded: false,
                }
            }))
        })
    }

    fn note(&self, id: &str, tracked: &mut Tracked) {
        tracked.is_noted = self.open.note(id, &tracked.tally.facts, tracked.is_noted);
    }

    fn record<P: Meter>(
        &self,
        registry: &Registry<P>,
        call: &Call<P>,
        id: &str,
        tracked: &mut Tracked,
        ending: Ending,
    ) {
        if std::mem::replace(&mut tracked.is_recorded, true)
            || !self.open.claim(id, tracked.is_noted)
        {
            return;
        }
        let record = tracked.tally.record(id, ending);
        // The request's own context would cancel the author's host calls once the client has left.
        attempt(|| call.plugin()?.record(&Context::background(call.link), &record));
        call.plugin.inspect(|plugin| registry.releases.iter().for_each(|free| free(plugin, id)));
    }
}

fn is_metered(metadata: &RequestMetadata) -> bool {
    !metadata.is_nested() && metadata.is_token_count() != Some(true)
}

fn succeeded(at: SystemTime) -> Ending {
    Ending { outcome: RequestOutcome::Succeeded, status: Some(StatusCode::OK), at }
}

fn attempt<T>(work: impl FnOnce() -> Result<T>) -> Option<T> {
    Error::catch(work).inspect_err(|error| error.log("meter")).ok()
}
