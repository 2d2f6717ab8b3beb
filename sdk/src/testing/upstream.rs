//! Scripted HTTP and model calls.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::go::{self, Struct};
use super::script::End;
use super::state::{Host, PATIENCE, Script, State};
use super::{Failure, Sent, TestReply, since};

const CANCELED: &str = "context canceled";
const CUT: &str = "unexpected EOF";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Http,
    Model,
}

/// A reply that the plugin is reading.
pub struct Upstream {
    owner: Owner,
    chunks: VecDeque<Vec<u8>>,
    end: End,
}

/// A handle with which one HTTP call can be canceled.
pub struct Operation {
    scope: String,
    used: bool,
}

/// What can cancel a call. Either may be empty.
#[derive(Clone)]
struct Owner {
    scope: String,
    operation: String,
}

impl Owner {
    fn is_canceled(&self, state: &State) -> bool {
        let dropped = !self.operation.is_empty() && !state.operations.contains_key(&self.operation);
        dropped || state.stopping || state.is_over(&self.scope)
    }
}

impl Host {
    pub fn whole(&self, kind: Kind, request: &Value) -> Result<Value, Failure> {
        let (reply, owner) = self.send(kind, request, false)?;
        let (headers, body) = (go::multimap(&reply.headers), go::bytes(reply.chunks.concat()));
        match (reply.end, kind) {
            (End::Cut, _) => Err(Failure::new(format!("read host http response: {CUT}"))),
            (End::Hang, _) => Err(self.hang(&owner)),
            (_, Kind::Http) => {
                Ok(json!({"StatusCode": reply.status, "Headers": headers, "Body": body}))
            }
            _ => Ok(json!({"status_code": reply.status, "headers": headers, "body": body})),
        }
    }

    pub fn start_stream(&self, kind: Kind, request: &Value) -> Result<Value, Failure> {
        let (TestReply { status, headers, chunks, end }, owner) = self.send(kind, request, true)?;
        let mut state = self.lock();
        let id = state.new_id();
        let chunks = chunks.into_iter().filter(|chunk| !chunk.is_empty()).collect();
        state.upstreams.insert(id.clone(), Upstream { owner, chunks, end });
        Ok(json!({"status_code": status, "headers": go::multimap(&headers), "stream_id": id}))
    }

    pub fn read(&self, kind: Kind, request: &Value) -> Result<Value, Failure> {
        let id = request.text("stream_id");
        if kind == Kind::Http && !self.lock().upstreams.contains_key(id) {
            return Err(Failure::new(format!("http stream {id} is not open")));
        }
        // A chunk, or the end with its error.
        let next = self.wait(PATIENCE, |state| {
            let canceled = state.upstreams.get(id).is_some_and(|it| it.owner.is_canceled(state));
            let Some(upstream) = state.upstreams.get_mut(id) else { return Some(Err("")) };
            match (upstream.chunks.pop_front(), &upstream.end) {
                _ if canceled => Some(Err(CANCELED)),
                (Some(chunk), _) => Some(Ok(chunk)),
                (None, End::Hang) => None,
                (None, End::Cut) => Some(Err(CUT)),
                (None, _) => Some(Err("")),
            }
        });
        Ok(match next.unwrap_or(Err(NEVER_CANCELED)) {
            Ok(chunk) if kind == Kind::Http => json!({"payload": go::bytes(chunk)}),
            Ok(chunk) => json!({"payload": go::bytes(chunk), "error": "", "done": false}),
            Err(error) => {
                self.lock().upstreams.remove(id);
                match (kind, error) {
                    (Kind::Http, "") => json!({"done": true}),
                    (Kind::Http, _) => json!({"error": error, "done": true}),
                    (Kind::Model, _) => json!({"payload": null, "error": error, "done": true}),
                }
            }
        })
    }

    pub fn open_operation(&self, request: &Value) -> Result<Value, Failure> {
        let mut state = self.lock();
        let scope = self.scope_of(&state, Kind::Http, request)?;
        let id = state.new_id();
        state.operations.insert(id.clone(), Operation { scope, used: false });
        Ok(json!({"operation_id": id}))
    }

    pub fn cancel_operation(&self, request: &Value) -> Result<Value, Failure> {
        let id = request.text("operation_id");
        if id.is_empty() {
            return Err(Failure::new("host http operation id is required"));
        }
        self.update(|state| {
            state.operations.remove(id);
            state.upstreams.retain(|_, upstream| upstream.owner.operation != id);
        });
        Ok(json!({}))
    }

    /// Takes a call as far as the reply's headers.
    fn send(
        &self,
        kind: Kind,
        request: &Value,
        stream: bool,
    ) -> Result<(TestReply, Owner), Failure> {
        let sent = Sent::new(request.clone());
        sent.wire().bytes("body")?;
        let mut state = self.lock();
        let owner = self.owner(&mut state, kind, request)?;
        let (reply, context) = match kind {
            Kind::Http => {
                let reply = Script::next(&mut state.http, sent.url());
                let context = format!("execute host http request: {:?}: ", sent.url());
                (reply.unwrap_or_else(|| TestReply::fail("connect: connection refused")), context)
            }
            Kind::Model => (model_reply(&mut state, request, stream)?, String::new()),
        };
        let canceled = owner.is_canceled(&state);
        drop(state);
        let reason = match &reply.end {
            _ if canceled => CANCELED.to_owned(),
            End::Fail(message) => message.clone(),
            End::Silence => self.hang(&owner).message,
            _ => return Ok((reply, owner)),
        };
        Err(Failure::new(context + &reason))
    }

    fn owner(&self, state: &mut State, kind: Kind, request: &Value) -> Result<Owner, Failure> {
        let scope = self.scope_of(state, kind, request)?;
        let id = if self.schema >= since::V8 { request.text("operation_id") } else { "" };
        match state.operations.get_mut(id) {
            Some(operation) if !operation.used && operation.scope == scope => operation.used = true,
            _ if id.is_empty() => {}
            _ => return Err(Failure::new(format!("host http operation {id:?} is not open"))),
        }
        Ok(Owner { scope, operation: id.to_owned() })
    }

    /// An old host treats a closed `host_callback_id` as none; a new one refuses it for HTTP.
    fn scope_of(&self, state: &State, kind: Kind, request: &Value) -> Result<String, Failure> {
        match request.text("host_callback_id") {
            id if id.is_empty() || state.scopes.contains_key(id) => Ok(id.to_owned()),
            _ if kind == Kind::Model || self.schema < since::V8 => Ok(String::new()),
            _ => Err(Failure::new("host callback ID is not open")),
        }
    }

    fn hang(&self, owner: &Owner) -> Failure {
        let canceled = self.wait(PATIENCE, |state| owner.is_canceled(state).then_some(CANCELED));
        Failure::new(canceled.unwrap_or(NEVER_CANCELED))
    }
}

const NEVER_CANCELED: &str = "nothing canceled this call; in the real host it would never return";

fn model_reply(state: &mut State, request: &Value, stream: bool) -> Result<TestReply, Failure> {
    if request.flag("stream") != stream {
        let method = if stream { "execute_stream" } else { "execute" };
        return Err(Failure::new(format!("host.model.{method} requires stream={stream}")));
    }
    if !state.serving {
        return Err(Failure::new("host model executor is unavailable"));
    }
    let model = request.text("model");
    let reply = Script::next(&mut state.models, model).unwrap_or_else(|| {
        let message = format!("unknown provider for model {model}");
        TestReply::new(json!({"error": {"message": message, "code": "model_not_found"}}))
            .status(400)
    });
    if reply.status >= 400 {
        let body = reply.chunks.concat();
        return Err(Failure::new(String::from_utf8_lossy(&body)).with_status(reply.status));
    }
    Ok(reply)
}
