//! Refuses requests that contain a keyword, and limits how many are in flight.

use std::{collections::HashSet, num::NonZeroUsize};

use cliproxy_sdk::{
    CompletedRequest, RequestCompletion, prelude::*, request_completion, sync::Mutex,
};
use serde::Deserialize;

#[derive(Deserialize, Config)]
#[serde(default)]
struct Settings {
    /// How many requests may be in flight.
    max_concurrency: NonZeroUsize,
    /// Refuse a request whose body contains this. Empty refuses none.
    reject_keyword: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self { max_concurrency: NonZeroUsize::new(2).unwrap(), reject_keyword: "blocked".into() }
    }
}

#[request_interceptor]
#[request_completion(optional)]
struct Gate {
    #[config]
    settings: Live<Settings>,
    in_flight: Mutex<HashSet<String>>,
}

impl RequestInterceptor for Gate {
    fn intercept_request(&self, _: &Context, request: &InterceptRequest) -> Result<RequestChange> {
        let (settings, id) = (self.settings.get(), request.request_id());
        let keyword = settings.reject_keyword.trim();
        let blocked = !keyword.is_empty() && request.body().contains_text(keyword)?;
        let mut in_flight = self.in_flight.lock();
        let (status, message) = if in_flight.contains(id) {
            return Ok(RequestChange::new());
        } else if blocked {
            (StatusCode::FORBIDDEN, "request blocked by plugin policy")
        } else if in_flight.len() >= settings.max_concurrency.get() {
            (StatusCode::TOO_MANY_REQUESTS, "plugin concurrency limit reached")
        } else {
            // A host that gives no id never says that the request ended, so it cannot be counted.
            in_flight.extend((!id.is_empty()).then(|| id.to_owned()));
            return Ok(RequestChange::new());
        };
        let error = json!({"error": {"type": "plugin_request_rejected", "message": message}});
        let reply = Response::from_json(&error)?.with_status(status);
        Ok(RequestChange::respond(if blocked {
            reply
        } else {
            reply.with_header("retry-after", "1")
        }))
    }
}

impl RequestCompletion for Gate {
    fn complete(&self, _: &Context, request: &CompletedRequest) -> Result<()> {
        self.in_flight.lock().remove(request.request_id());
        Ok(())
    }
}

#[cfg(test)]
mod tests;
