//! Choosing the credential for a request.

mod continuity;

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cliproxy_abi::{feature, method};
use http::StatusCode;
use serde::Serialize;

pub use continuity::{Continuity, ContinuityCandidate, ContinuityRequest, declare as continuity};

use super::{Need, OnError, Options, Registry, Reply, reply, unchanged};
use crate::error::{Error, Result};
use crate::host::Context;
use crate::types::{Fields, Headers, RequestMetadata};
use crate::wire::{List, Text, message};

/// Chooses the credential for each request. Goes with [`#[scheduler]`](macro@crate::scheduler).
///
/// ```
/// use cliproxy_sdk::{prelude::*, testing::*};
///
/// #[scheduler]
/// struct Nearest;
///
/// impl Scheduler for Nearest {
///     fn pick(&self, _: &Context, request: &PickRequest) -> Result<Pick> {
///         let near = request.candidates().find(|it| it.attributes().text("region") == Some("eu"));
///         Ok(near.map_or(Pick::RoundRobin, Pick::from))
///     }
/// }
///
/// let near = TestCredential::from("b.json").attribute("region", "eu");
/// let request = TestRequest::chat("hi").candidates(["a.json".into(), near]);
/// assert_eq!(Harness::new::<Nearest>("").pick(&request), Ok(Picked::Candidate("b.json".into())));
/// ```
#[diagnostic::on_unimplemented(
    message = "`#[scheduler]` needs `impl Scheduler for {Self}`",
    note = "write `impl Scheduler for {Self} {{ fn pick(&self, cx: &Context, request: &PickRequest) -> Result<Pick> {{ … }} }}`"
)]
pub trait Scheduler: Send + Sync + 'static {
    /// Chooses. An error or a panic refuses the request, unless the attribute says
    /// `on_error = "pass"`.
    fn pick(&self, cx: &Context, request: &PickRequest) -> Result<Pick>;

    /// With `#[scheduler(cancel)]`: the host has stopped waiting for a pick that is still running.
    fn pick_canceled(&self, cx: &Context, canceled: &CanceledPick) -> Result<()>
    where
        Self: Sized,
    {
        let _ = (cx, canceled);
        super::options::required!("`#[scheduler(cancel)]` needs `fn pick_canceled`")
    }

    /// With `#[scheduler(continuity)]`: whether a Codex session waits for its credential. It must
    /// not block.
    fn continuity(&self, cx: &Context, request: &ContinuityRequest) -> Result<Continuity>
    where
        Self: Sized,
    {
        let _ = (cx, request);
        super::options::required!("`#[scheduler(continuity)]` needs `fn continuity`")
    }
}

message! {
    /// A request that needs a credential.
    pub struct PickRequest<'a> {
        /// The provider, when only one is in question.
        "Provider" provider: Text<'a> => Option<&str>,
        /// Every provider that serves the model.
        "Providers" providers: List<Text<'a>> => Vec<&str>,
        /// The model, which a router may have changed.
        "Model" model: Text<'a> => &str,
        /// Whether the client wants a stream.
        "Stream" is_stream: Option<bool> => bool,
        /// Whether the candidates are of every priority. Otherwise a lower one may have credentials
        /// that the host did not offer, which it tries after these have failed.
        "cliproxy_sdk_all_priorities" has_all_priorities: Option<bool> => bool,
        "Options" options: PickOptions<'a>,
        "Candidates" candidates: List<Candidate<'a>>,
        "host_callback_id" callback_id: Text<'a>,
    }

    pub(crate) struct PickOptions<'a> {
        "Headers" headers: Headers<'a>,
        "Metadata" metadata: RequestMetadata<'a>,
    }

    /// A credential that the host offers.
    pub struct Candidate<'a> {
        /// Its id.
        "ID" id: Text<'a> => &str,
        /// Its provider.
        "Provider" provider: Text<'a> => &str,
        /// Higher is preferred.
        "Priority" priority: Option<i64> => i64,
        /// Such as `active` or `error`.
        "Status" status: Text<'a> => &str,
        /// What the host noted about it, such as `base_url`. Those named `header:*` may be keys.
        "Attributes" attributes: Fields<'a> => &Fields<'a>,
        /// Its metadata, on hosts that send any.
        "Metadata" metadata: Fields<'a> => &Fields<'a>,
    }

    /// A pick that the host has stopped waiting for.
    pub struct CanceledPick<'a> {
        /// The [`PickRequest::selection_id`] of that pick.
        "selection_id" selection_id: Text<'a> => &str,
        /// `canceled`, `deadline_exceeded` or `done`.
        "reason" reason: Text<'a> => &str,
    }
}

impl<'a> PickRequest<'a> {
    /// The usable credentials of the highest priority, or of all with `#[scheduler(all_priorities)]`.
    pub fn candidates(&self) -> std::slice::Iter<'_, Candidate<'a>> {
        self.candidates.0.iter()
    }

    /// The model as the client named it.
    pub fn requested_model(&self) -> &str {
        self.metadata().text("requested_model").unwrap_or(self.model())
    }

    /// The client's headers.
    pub fn headers(&self) -> &Headers<'a> {
        &self.options.headers
    }

    /// What the host knows about the request.
    pub fn metadata(&self) -> &RequestMetadata<'a> {
        &self.options.metadata
    }

    /// Names this pick in usage records and cancellations, on v8 hosts.
    pub fn selection_id(&self) -> Option<&str> {
        self.metadata().text("selection_id")
    }
}

/// A scheduler's answer. `Pick::from(candidate)` chooses one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pick {
    /// Leave it to the host.
    #[default]
    Pass,
    /// The host's round-robin.
    RoundRobin,
    /// The host's fill-first.
    FillFirst,
    /// This candidate.
    Candidate(Offered),
    /// Any but these; see [`Pick::excluding`].
    Excluding(Vec<Offered>),
}

/// The id of a credential that the host offered. Only a [`Candidate`] makes one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offered(String);

impl Pick {
    /// Any candidate but these, or a 503 if none is left. Hosts before v8.1.8 may ignore an
    /// exclusion, so there the SDK takes turns among the rest itself.
    pub fn excluding<'r, 'a: 'r>(candidates: impl IntoIterator<Item = &'r Candidate<'a>>) -> Self {
        Self::Excluding(
            candidates.into_iter().map(|candidate| Offered(candidate.id().into())).collect(),
        )
    }
}

impl From<&Candidate<'_>> for Pick {
    fn from(candidate: &Candidate) -> Self {
        Self::Candidate(Offered(candidate.id().into()))
    }
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "PascalCase")]
enum Answer<'a> {
    Credential {
        handled: bool,
        #[serde(rename = "AuthID")]
        id: &'a str,
    },
    Builtin {
        handled: bool,
        delegate_builtin: &'a str,
    },
    Exclusion {
        exclude_candidates: HashSet<&'a str>,
    },
}

#[doc(hidden)]
pub fn declare<P: Scheduler>(registry: &mut Registry<P>, options: Options<P>) {
    registry.flag("scheduler");
    let on_error = options.on_error;
    registry.guard(on_error);
    let host_excludes = registry.host_has(feature::EXCLUDE_CANDIDATES);
    let has_all_priorities = options.all_priorities && registry.host_has(feature::ALL_PRIORITIES);
    let turn = AtomicUsize::new(0);
    registry.on(method::SCHEDULER_PICK, move |call| {
        let mut request: PickRequest = call.parse_text()?;
        request.has_all_priorities = Some(has_all_priorities);
        let cx = call.context(&request.callback_id);
        let pick = match Error::catch(|| call.plugin()?.pick(&cx, &request)) {
            Err(error) if on_error == OnError::Pass => {
                error.log(method::SCHEDULER_PICK);
                Pick::Pass
            }
            pick => pick?,
        };
        answer(&pick, &request, (!host_excludes).then_some(&turn))
    });

    if options.all_priorities {
        registry.flag("scheduler_across_priorities");
        registry.need(Need::Optional, feature::ALL_PRIORITIES);
    }
}

#[doc(hidden)]
pub fn cancel<P: Scheduler>(registry: &mut Registry<P>) {
    registry.flag("scheduler_pick_cancel");
    registry.need(Need::Optional, feature::PICK_CANCEL);
    registry.on(method::SCHEDULER_PICK_CANCEL, |call| {
        call.plugin()?.pick_canceled(&call.context(""), &call.parse_text()?)?;
        unchanged()
    });
}

/// `turn` is given where the SDK must choose among the candidates that are not excluded.
fn answer(pick: &Pick, request: &PickRequest, turn: Option<&AtomicUsize>) -> Reply {
    let builtin = |delegate_builtin| Answer::Builtin { handled: true, delegate_builtin };
    reply(&match pick {
        Pick::Pass => return unchanged(),
        Pick::RoundRobin => builtin("round-robin"),
        Pick::FillFirst => builtin("fill-first"),
        // The host would silently choose another.
        Pick::Candidate(Offered(id))
            if request.candidates().all(|candidate| candidate.id() != id) =>
        {
            return Err(Error::internal("the scheduler kept a pick from an earlier request"));
        }
        Pick::Candidate(Offered(id)) => Answer::Credential { handled: true, id },
        Pick::Excluding(excluded) if excluded.is_empty() => return unchanged(),
        Pick::Excluding(excluded) => {
            let excluded: HashSet<&str> = excluded.iter().map(|Offered(id)| id.as_str()).collect();
            let rest: Vec<_> = request
                .candidates()
                .filter(|candidate| !excluded.contains(candidate.id()))
                .collect();
            let Some(best) = rest.iter().map(|candidate| candidate.priority()).max() else {
                return Err(Error::new(
                    StatusCode::SERVICE_UNAVAILABLE,
                    "the scheduler has excluded every credential",
                ));
            };
            let Some(turn) = turn else {
                return reply(&Answer::Exclusion { exclude_candidates: excluded });
            };
            let rest: Vec<_> =
                rest.into_iter().filter(|candidate| candidate.priority() == best).collect();
            Answer::Credential {
                handled: true,
                id: rest[turn.fetch_add(1, Relaxed) % rest.len()].id(),
            }
        }
    })
}
