//! Holding a Codex session until its credential is usable again.

use std::time::{Duration, SystemTime};

use cliproxy_abi::{feature, method};
use serde_json::json;

use super::{PickOptions, Scheduler};
use crate::capability::{Need, Registry, reply, unchanged};
use crate::types::{Fields, Headers, RequestMetadata};
use crate::wire::{List, Text, View, message, time::Time};

message! {
    /// A Codex request that could wait for a credential's cooldown to end.
    pub struct ContinuityRequest<'a> {
        /// The request's id.
        "request_id" request_id: Text<'a> => &str,
        /// The id in the host's log.
        "trace_id" trace_id: Text<'a> => &str,
        /// The connection's session.
        "execution_session_id" execution_session_id: Text<'a> => Option<&str>,
        /// The conversation's session.
        "canonical_session_id" canonical_session_id: Text<'a> => Option<&str>,
        /// The provider, when only one is in question.
        "provider" provider: Text<'a> => Option<&str>,
        /// Every provider that serves the model.
        "providers" providers: List<Text<'a>> => Vec<&str>,
        /// The model.
        "model" model: Text<'a> => &str,
        /// The model as the client named it.
        "requested_model" requested_model: Text<'a> => &str,
        /// Whether the client wants a stream.
        "stream" is_stream: Option<bool> => bool,
        /// `pre_admission`, or `pre_output_429` after an upstream's refusal.
        "phase" phase: Text<'a> => &str,
        /// How often the host has asked.
        "attempt" attempt: Option<i64> => u64,
        "elapsed_ms" elapsed_ms: Option<i64>,
        "options" options: PickOptions<'a>,
        "candidates" candidates: List<ContinuityCandidate<'a>>,
    }

    /// A credential that could serve the session, now or later.
    pub struct ContinuityCandidate<'a> {
        /// Its id.
        "id" id: Text<'a> => &str,
        /// Its provider.
        "provider" provider: Text<'a> => &str,
        /// Higher is preferred.
        "priority" priority: Option<i64> => i64,
        /// Such as `active` or `error`.
        "status" status: Text<'a> => &str,
        /// Whether it is cooling down.
        "in_cooldown" is_resting: Option<bool> => bool,
        /// Why it is cooling down.
        "cooldown_reason" cooldown_reason: Text<'a> => Option<&str>,
        /// When its cooldown ends.
        "cooldown_until" cooldown_until: Time<'a> => Option<SystemTime>,
        /// What the host noted about it.
        "attributes" attributes: Fields<'a> => &Fields<'a>,
    }
}

impl<'a> ContinuityRequest<'a> {
    /// The credentials, those that are cooling down included.
    pub fn candidates(&self) -> std::slice::Iter<'_, ContinuityCandidate<'a>> {
        self.candidates.0.iter()
    }

    /// How long the request has waited.
    pub fn elapsed(&self) -> Duration {
        Duration::from_millis(self.elapsed_ms.view())
    }

    /// The client's headers.
    pub fn headers(&self) -> &Headers<'a> {
        &self.options.headers
    }

    /// What the host knows about the request.
    pub fn metadata(&self) -> &RequestMetadata<'a> {
        &self.options.metadata
    }
}

/// Whether a request waits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Continuity {
    /// Leave it to the host.
    #[default]
    Pass,
    /// Go on now.
    Ready,
    /// Wait, and ask again; see [`Continuity::wait`].
    #[non_exhaustive]
    Wait {
        /// The time between questions.
        poll: Duration,
        /// The most to wait in all. Later answers can only shorten it.
        budget: Duration,
    },
}

impl Continuity {
    /// Asks again after each `poll`, for at most `budget`.
    pub fn wait(poll: Duration, budget: Duration) -> Self {
        Self::Wait { poll, budget }
    }
}

#[doc(hidden)]
pub fn declare<P: Scheduler>(registry: &mut Registry<P>) {
    registry.flag("scheduler_continuity");
    registry.need(Need::Optional, feature::CONTINUITY);
    registry.on(method::SCHEDULER_CONTINUITY, |call| {
        // The host reads 0 as its default.
        let millis = |time: Duration| time.as_millis().clamp(1, i32::MAX as u128) as u32;
        match call.plugin()?.continuity(&call.context(""), &call.parse_text()?)? {
            Continuity::Pass => unchanged(),
            Continuity::Ready => reply(&json!({ "decision": "ready" })),
            Continuity::Wait { poll, budget } => {
                reply(&json!({ "decision": "wait", "poll_interval_ms": millis(poll), "wait_budget_ms": millis(budget) }))
            }
        }
    });
}
