//! What a [`Meter`](crate::Meter) is told of each request.

mod custom;
pub(crate) mod metering;
pub(crate) mod open;
pub(crate) mod tally;

use std::time::{Duration, SystemTime};

use http::StatusCode;

use crate::capability::request_completion::RequestOutcome;
use crate::protocol::Usage;
use crate::types::Format;
use open::Facts;

/// A client's request that has ended, and the tokens that it took.
#[derive(Clone, Debug)]
pub struct MeteredRequest {
    id: String,
    facts: Facts,
    ending: Ending,
    usage: Usage,
    is_estimated: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Ending {
    pub outcome: RequestOutcome,
    pub status: Option<StatusCode>,
    pub at: SystemTime,
}

impl MeteredRequest {
    /// The same in every hook of this request.
    pub fn request_id(&self) -> &str {
        &self.id
    }

    /// The client's [scope](crate::RequestMetadata::caller_scope), which does not show its key.
    /// Empty on a proxy that asks for no key.
    pub fn caller_scope(&self) -> &str {
        &self.facts.client
    }

    /// The client's format.
    pub fn client_format(&self) -> Format {
        self.facts.format()
    }

    /// The model; the upstream's name for it if a credential was chosen.
    pub fn model(&self) -> &str {
        &self.facts.model
    }

    /// The model as the client named it.
    pub fn requested_model(&self) -> &str {
        &self.facts.requested_model
    }

    /// The id of the last credential that was tried.
    pub fn credential_id(&self) -> Option<&str> {
        self.facts.credential.as_deref()
    }

    /// Whether the client wanted a stream.
    pub fn is_stream(&self) -> bool {
        self.facts.is_stream
    }

    /// How it ended. `Other` for one that was cut off by the end of the proxy or the plugin.
    pub fn outcome(&self) -> RequestOutcome {
        self.ending.outcome
    }

    /// The status, unless the request was cut off or the client left.
    pub fn status(&self) -> Option<StatusCode> {
        self.ending.status
    }

    /// When the meter first saw it.
    pub fn started_at(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_micros(self.facts.started_at)
    }

    /// How long the first text, reasoning or tool call took, if there was one. In a reply that is
    /// not streamed they all come at the end.
    pub fn time_to_first_token(&self) -> Option<Duration> {
        self.facts.first_token.map(Duration::from_micros)
    }

    /// How long it took.
    pub fn latency(&self) -> Duration {
        self.ending.at.duration_since(self.started_at()).unwrap_or_default()
    }

    /// The tokens, which mean the same in every protocol.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// Whether input and output are estimates, because the reply did not get to its counts or had
    /// none.
    pub fn is_estimated(&self) -> bool {
        self.is_estimated
    }
}
