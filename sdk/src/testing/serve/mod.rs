//! One request's whole way through the host, hook by hook.

mod model;

use std::ops::Deref;

use super::go::Pairs;
use super::{
    Failure, Harness, Outcome, Picked, Routed, TestCredential, TestRequest, Verdict, since,
};

/// What came of [`Harness::serve`]. It reads as the [`Outcome`] that the client got.
#[derive(Clone, Debug)]
pub struct Served {
    reply: Outcome,
    upstream: Option<Outcome>,
    credential: Option<String>,
    completion: Option<&'static str>,
}

impl Served {
    /// The request as it went to the executor or the model, if it got that far.
    pub fn upstream(&self) -> Option<&Outcome> {
        self.upstream.as_ref()
    }

    /// The id of the credential that was selected last.
    pub fn credential_id(&self) -> Option<&str> {
        self.credential.as_deref()
    }

    /// `succeeded`, `failed`, `rejected` or `canceled`. A client that is not let in has none.
    pub fn completion(&self) -> Option<&str> {
        self.completion
    }
}

impl Deref for Served {
    type Target = Outcome;

    fn deref(&self) -> &Outcome {
        &self.reply
    }
}

struct Journey<'h> {
    host: &'h Harness,
    /// As the hooks have changed it so far.
    request: TestRequest,
    upstream: Option<Outcome>,
    /// The first error that the host would carry on after.
    ignored: Option<Failure>,
    has_left: bool,
}

impl Harness {
    /// Takes a request through each hook that the plugin has, in the host's order: frontend auth,
    /// router, request interceptor, scheduler, request interceptor again, executor or normalizers,
    /// response or chunk interceptor, usage and completion.
    ///
    /// The plugin's executor answers what is routed to it or has one of its credentials. Any other
    /// request gets the reply that [`on_model`](Self::on_model) has for its model, or else
    /// `You said: ` and its last user message.
    ///
    /// ```
    /// use cliproxy_sdk::{prelude::*, testing::*};
    ///
    /// #[request_interceptor]
    /// struct Tag;
    ///
    /// impl RequestInterceptor for Tag {
    ///     fn intercept_request(&self, _: &Context, _: &InterceptRequest) -> Result<RequestChange> {
    ///         Ok(RequestChange::new().header("x-team", "a"))
    ///     }
    /// }
    ///
    /// let host = Harness::new::<Tag>("");
    /// let served = host.serve(&TestRequest::chat("hi"));
    /// assert_eq!(served.content(), "You said: hi");
    /// assert_eq!(served.upstream().unwrap().header("x-team"), Some("a"));
    ///
    /// let left = host.serve(&TestRequest::chat("hi").stream().leaves_after(1));
    /// assert_eq!(left.completion(), Some("canceled"));
    /// ```
    pub fn serve(&self, request: &TestRequest) -> Served {
        let mut request = match self.let_in(request.clone()) {
            Ok(request) => request,
            Err(denial) => {
                let reply = Outcome::failed(denial);
                return Served { reply, upstream: None, credential: None, completion: None };
            }
        };
        let route = self.route(&request);
        if let Routed::Provider { model, .. } = &route
            && !model.is_empty()
        {
            request = request.routed_to(model.clone());
        }
        let (upstream, ignored, has_left) = Default::default();
        let mut journey = Journey { host: self, request, upstream, ignored, has_left };
        let mut reply =
            journey.admit(&route).unwrap_or_else(|| journey.answer(route == Routed::Own));
        let completion = match () {
            () if reply.refused => "rejected",
            () if journey.has_left => "canceled",
            () if reply.error.is_some() => "failed",
            () => "succeeded",
        };
        let Journey { request, upstream, ignored, .. } = journey;
        let request = request.status(reply.status);
        // v7 keeps no record of a plugin executor that is reached through a credential.
        let is_unrecorded = self.host.schema < since::V8_1 && self.owns_credential(&request);
        if upstream.is_some() && !is_unrecorded {
            let _ = self.usage(&request);
        }
        let _ = self.complete(&request, completion);
        reply.error = reply.error.or(ignored);
        let credential = request.credential.map(|credential| credential.name);
        Served { reply, upstream, credential, completion: Some(completion) }
    }

    /// The host derives the caller scope from the principal, and not from the key that was sent.
    fn let_in(&self, request: TestRequest) -> Result<TestRequest, Failure> {
        let is_open = self.setup.api_keys.is_empty() && !self.declares("frontend_auth_provider");
        match self.authenticate(&request) {
            Verdict::Denied { status, message } => Err(Failure::new(message).with_status(status)),
            Verdict::NotMine if !is_open => Err(Failure::new("Invalid API key").with_status(401)),
            Verdict::NotMine => Ok(request),
            Verdict::Granted { principal, .. } => {
                Ok(request.metadata("caller_scope", crate::types::caller_scope(&principal)))
            }
        }
    }

    fn owns_credential(&self, request: &TestRequest) -> bool {
        let provider = self.identifier("executor").ok().filter(|_| self.declares("executor"));
        let both = request.credential.as_ref().zip(provider);
        both.is_some_and(|(credential, provider)| credential.kind().eq_ignore_ascii_case(&provider))
    }
}

impl Journey<'_> {
    /// Goes as far as the upstream, or gives the reply that ends the request before it.
    fn admit(&mut self, route: &Routed) -> Option<Outcome> {
        let given = self.request.credential.take();
        let mut candidates = match (route, &self.request.candidates[..], given) {
            (Routed::Own | Routed::Executor(_), ..) => Vec::new(),
            (_, [], Some(credential)) => vec![credential],
            (Routed::Provider { name, .. }, [], None) => {
                let all = self.host.credentials().into_iter();
                all.filter(|credential| credential.kind().eq_ignore_ascii_case(name)).collect()
            }
            (_, [], None) => self.host.credentials(),
            (_, candidates, _) => candidates.to_vec(),
        };
        if let Some(refusal) = self.intercept(Harness::intercept_before) {
            return Some(refusal);
        }
        loop {
            match self.select(&candidates) {
                Ok(at) => self.request.credential = at.map(|at| candidates.remove(at)),
                Err(failure) => return Some(Outcome::failed(failure)),
            }
            let refusal = self.intercept(Harness::intercept_after)?;
            if !refusal.next_credential || candidates.is_empty() {
                return Some(refusal);
            }
        }
    }

    fn intercept(&mut self, phase: fn(&Harness, &TestRequest) -> Outcome) -> Option<Outcome> {
        let hooks =
            ["request_interceptor", "request_body_patcher_before", "request_body_patcher_after"];
        let mut passed = phase(self.host, &self.request);
        let error = passed.error.take();
        if hooks.iter().any(|hook| self.host.declares(hook)) {
            self.ignored = self.ignored.take().or(error);
        }
        if passed.refused {
            return Some(passed);
        }
        self.request = self.request.changed_to(&passed);
        None
    }

    /// The scheduler's choice, or else the first credential of the top priority.
    fn select(&self, candidates: &[TestCredential]) -> Result<Option<usize>, Failure> {
        if candidates.is_empty() {
            return Ok(None);
        }
        let picked = match self.host.declares("scheduler") {
            true => self.host.pick(&self.request.clone().candidates(candidates.to_vec()))?,
            false => Picked::Pass,
        };
        let is_allowed = |at: &usize| match &picked {
            Picked::Candidate(id) => candidates[*at].name == *id,
            Picked::Excluding { ids, .. } => !ids.contains(&candidates[*at].name),
            Picked::RoundRobin | Picked::FillFirst | Picked::Pass => true,
        };
        let best =
            (0..candidates.len()).filter(is_allowed).min_by_key(|at| -candidates[*at].priority);
        best.map(Some).ok_or_else(|| Failure::new("no auth available").with_status(503))
    }

    fn answer(&mut self, is_routed: bool) -> Outcome {
        let (host, request) = (self.host, self.request.clone());
        let is_own = is_routed || host.owns_credential(&request);
        let body = if is_own { request.body() } else { self.translated_request() };
        self.upstream = Some(Outcome::new(request.headers.clone(), body.clone()));
        if request.leaves_after.is_some_and(|chunks| chunks == 0 || !request.stream) {
            self.has_left = true;
            let started = if is_own { host.execute_abandoned(&request) } else { Ok(()) };
            let canceled = Failure::new("context canceled").with_status(499);
            return Outcome::failed(started.err().unwrap_or(canceled));
        }
        let reply = match (is_own, request.stream) {
            (true, true) => host.open_stream(&request).map(|chunks| self.stream(chunks)),
            (true, false) => Ok(self.whole(host.execute(&request))),
            (false, true) => self.model_reply(body).map(|chunks| self.stream(chunks.into_iter())),
            (false, false) => (self.model_reply(body))
                .and_then(|pieces| pieces.into_iter().collect::<Result<String, _>>())
                .map(|body| self.whole(Outcome::new(Pairs::new(), body.into()))),
        };
        reply.unwrap_or_else(Outcome::failed)
    }

    fn whole(&mut self, reply: Outcome) -> Outcome {
        if reply.error.is_some() || !self.host.declares("response_interceptor") {
            return reply;
        }
        let mut seen = self.host.intercept_response(&self.request, reply.body);
        self.ignored = self.ignored.take().or(seen.error.take());
        Outcome { tokens: reply.tokens, ..seen }
    }

    /// Reads one chunk at a time, so that a client that leaves stops an executor that still runs.
    fn stream(&mut self, chunks: impl Iterator<Item = Result<String, Failure>>) -> Outcome {
        let mut chunks = chunks.peekable();
        if let Some(Err(failure)) = chunks.peek() {
            return Outcome::failed(failure.clone());
        }
        let (wanted, mut read, mut broken) = (self.request.leaves_after, 0, None);
        let chunks = chunks
            .map_while(|chunk| chunk.map_err(|failure| broken = Some(failure)).ok())
            .take(wanted.unwrap_or(usize::MAX))
            .inspect(|_| read += 1);
        let mut reply = Outcome::new(Pairs::new(), Vec::new());
        if self.host.declares("response_stream_interceptor") {
            reply = self.host.intercept_chunks(&self.request, chunks);
        } else {
            chunks.for_each(|chunk| reply.push_chunk(chunk));
        }
        self.has_left = wanted == Some(read);
        self.ignored = self.ignored.take().or(std::mem::replace(&mut reply.error, broken));
        reply
    }
}
