//! Executors, and the client's end of a stream.

use std::{collections::VecDeque, thread};

use cliproxy_abi::method::*;
use serde_json::{Value, json};

use super::go::{self, Pairs, Struct};
use super::state::{OpenScope, PATIENCE, Queue, Scope};
use super::{Failure, Harness, Outcome, TestRequest};
use crate::types::Format;

/// The client's end of a stream. The plugin can get 16 chunks ahead of it, and dropping it is a
/// client that leaves.
pub struct OpenStream {
    scope: OpenScope,
    id: String,
    headers: Pairs,
}

impl Harness {
    /// Runs an executor, as a stream if the request asks for one.
    ///
    /// The formats are chosen as the host chooses them, but the reply is not translated.
    pub fn execute(&self, request: &TestRequest) -> Outcome {
        let mut outcome = match request.stream {
            true => self.open_stream(request).map_or_else(Outcome::failed, OpenStream::finish),
            false => self.run(EXECUTOR_EXECUTE, request),
        };
        if request.credential.is_some() {
            outcome.cools = outcome.error.as_ref().is_some_and(|failure| self.cools(failure));
            outcome.tokens = self.recorded_tokens(&outcome).filter(|_| !request.stream);
        }
        outcome
    }

    /// Asks an executor for a token count.
    pub fn count_tokens(&self, request: &TestRequest) -> Outcome {
        let mut outcome = self.run(EXECUTOR_COUNT_TOKENS, request);
        match (&outcome.error, self.formats(&request.format)) {
            // A 404 is taken for an upstream that cannot count.
            (Some(failure), _) if request.credential.is_some() => {
                outcome.cools = failure.status != Some(404) && self.cools(failure);
            }
            (None, Ok((_, output))) => self.translate_count(&request.format, &output, &mut outcome),
            _ => {}
        }
        outcome
    }

    /// Starts a stream, to read it chunk by chunk or to leave early.
    pub fn open_stream(&self, request: &TestRequest) -> Result<OpenStream, Failure> {
        self.start_stream(self.executor_request(&request.clone().stream())?)
    }

    /// Has an executor send an HTTP request. The request's path is the URL.
    pub fn http_request(&self, request: &TestRequest) -> Outcome {
        let query = serde_urlencoded::to_string(&request.query).unwrap_or_default();
        let mut fields = json!({
            "Method": request.method,
            "URL": format!("{}?{query}", request.path()).trim_end_matches('?'),
            "Headers": go::multimap(&request.headers), "Body": go::bytes(request.body()),
        });
        go::extend(&mut fields, request.credential.as_ref().map(|it| it.fields()).into());
        let reply = self.ask(("executor", EXECUTOR_HTTP_REQUEST), request, fields);
        reply.and_then(|reply| Outcome::from_http(&reply)).unwrap_or_else(Outcome::failed)
    }

    /// Runs an executor for a client that has just left.
    pub(super) fn execute_abandoned(&self, request: &TestRequest) -> Result<(), Failure> {
        let mut fields = self.executor_request(request)?;
        let scope = self.host.open_scope(None);
        self.host.update(|state| state.scopes.insert(scope.id.clone(), Scope { canceled: true }));
        fields["host_callback_id"] = scope.id.as_str().into();
        if request.stream {
            fields["stream_id"] = self.host.lock().new_id().into();
        }
        let method = if request.stream { EXECUTOR_EXECUTE_STREAM } else { EXECUTOR_EXECUTE };
        self.call_raw(method, &go::marshal(&fields));
        Ok(())
    }

    fn run(&self, method: &str, request: &TestRequest) -> Outcome {
        let reply = self.executor_request(request).and_then(|fields| self.send(method, fields));
        reply
            .and_then(|reply| Ok(Outcome::new(reply.pairs("Headers"), reply.bytes("Payload")?)))
            .unwrap_or_else(Outcome::failed)
    }

    fn executor_request(&self, request: &TestRequest) -> Result<Value, Failure> {
        self.require("executor")?;
        let (input, output) = self.formats(&request.format)?;
        let payload = request.body_in(&input).ok_or_else(|| {
            Failure::new(format!(
                "the harness cannot translate this body to {input}; use TestRequest::prompt"
            ))
        })?;
        let credential: Value = request.credential.as_ref().map(|it| it.fields()).into();
        let mut fields = json!({
            "AuthID": credential.text("AuthID"), "AuthProvider": credential.text("AuthProvider"),
            "Model": request.model, "Format": output.wire_name(), "Stream": request.stream,
            "Alt": "", "Headers": go::multimap(&request.headers),
            "Query": go::multimap(&request.query), "OriginalRequest": go::bytes(request.body()),
            "SourceFormat": input.wire_name(), "Payload": go::bytes(payload),
            "Metadata": request.host_metadata(), "StorageJSON": credential["StorageJSON"],
            "AuthMetadata": credential["Metadata"], "AuthAttributes": credential["Attributes"],
        });
        self.apply_thinking(request, &mut fields);
        Ok(request.with_overrides(fields))
    }

    /// The executor's input and output for this client.
    fn formats(&self, client: &Format) -> Result<(Format, Format), Failure> {
        let input = self.choose_format("input", client, client)?;
        let output = self.choose_format("output", client, &input)?;
        Ok((input, output))
    }

    /// The client's format if it is declared, else `second`, else the first that can be translated.
    fn choose_format(
        &self,
        side: &str,
        client: &Format,
        second: &Format,
    ) -> Result<Format, Failure> {
        let names =
            self.manifest().field("capabilities").texts(&format!("executor_{side}_formats"));
        let declared: Vec<_> = names.iter().map(|name| Format::from(&**name)).collect();
        let by_plugin = side == "output" && self.declares("response_translator");
        let translatable = |format: &&Format| {
            let built_in = !matches!(format, Format::Responses | Format::Custom(_));
            by_plugin || built_in && !matches!(client, Format::Codex | Format::Custom(_))
        };
        let others = [second].into_iter().chain(&declared).filter(translatable);
        let chosen = [client].into_iter().chain(others).find(|format| declared.contains(format));
        chosen.cloned().ok_or_else(|| {
            let client = client.wire_name();
            Failure::new(format!("plugin executor does not support {side} format {client:?}"))
        })
    }

    pub(super) fn start_stream(&self, mut request: Value) -> Result<OpenStream, Failure> {
        let scope = self.host.open_scope(None);
        let id = self.host.lock().new_id();
        if request.is_object() {
            go::extend(&mut request, json!({"stream_id": id, "host_callback_id": scope.id}));
        }
        self.start_raw_stream(scope, &id, &go::marshal(&request))
    }

    pub(super) fn start_raw_stream(
        &self,
        scope: OpenScope,
        id: &str,
        request: &[u8],
    ) -> Result<OpenStream, Failure> {
        let queue = Queue {
            scope: scope.id.clone(),
            chunks: VecDeque::new(),
            caller: Some(thread::current().id()),
            closed: false,
            deadlocked: false,
        };
        self.host.lock().queues.insert(id.to_owned(), queue);
        let reply = go::open(&self.call_raw(EXECUTOR_EXECUTE_STREAM, request));
        let headers = self.host.update(|state| {
            let queue = state.queues.get_mut(id).filter(|queue| !queue.deadlocked);
            let queue = queue.ok_or_else(|| {
                Failure::new("a 17th chunk before execute_stream returns blocks the real host")
            })?;
            let reply = reply?;
            queue.caller = None;
            if let finite @ [_, ..] = reply.list("chunks") {
                queue.chunks = finite.iter().map(|chunk| chunk.bytes("Payload")).collect();
                queue.closed = true;
            }
            Ok::<_, Failure>(reply.pairs("headers"))
        })?;
        Ok(OpenStream { scope, id: id.to_owned(), headers })
    }
}

impl OpenStream {
    /// Reads the rest of the stream.
    pub fn finish(mut self) -> Outcome {
        let mut outcome = Outcome::new(std::mem::take(&mut self.headers), Vec::new());
        for chunk in self {
            match chunk {
                Ok(chunk) => outcome.push_chunk(chunk),
                Err(error) if outcome.chunks.is_empty() => return Outcome::failed(error),
                Err(error) => outcome.error = Some(error),
            }
        }
        outcome
    }

    pub(super) fn into_json(self) -> Result<Value, Failure> {
        let headers = go::multimap(&self.headers);
        Ok(json!({"headers": headers, "chunks": self.collect::<Result<Vec<_>, _>>()?}))
    }
}

impl Iterator for OpenStream {
    type Item = Result<String, Failure>;

    fn next(&mut self) -> Option<Self::Item> {
        let OpenScope { host, id: scope } = &self.scope;
        let next = host.wait(PATIENCE, |state| {
            let left = state.is_over(scope);
            let queue = state.queues.get_mut(&self.id).filter(|_| !left);
            let Some(queue) = queue else { return Some(None) };
            let chunk = queue.chunks.pop_front();
            (chunk.is_some() || queue.closed).then_some(chunk)
        });
        let next = next.unwrap_or_else(|| Some(Err(Failure::new("the stream was never closed"))));
        if !matches!(next, Some(Ok(_))) {
            host.update(|state| state.queues.remove(&self.id));
        }
        next.map(|chunk| chunk.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }
}

impl std::fmt::Debug for OpenStream {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "OpenStream({})", self.id)
    }
}
