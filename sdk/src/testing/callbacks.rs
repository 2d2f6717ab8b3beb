//! The embedded host's answers to a plugin's calls.

use std::{sync::Arc, thread, time::Duration};

use cliproxy_abi::method::*;
use serde_json::{Value, json};

use super::go::{self, Struct};
use super::state::{Host, PATIENCE};
use super::upstream::Kind;
use super::{Failure, TestCredential, since};
use crate::host::Transport;

/// The host holds this many chunks that nobody has read.
const QUEUE: usize = 16;

impl Transport for Arc<Host> {
    fn clock(&self) -> crate::host::Clock {
        crate::host::Clock(Some(self.clock.clone()))
    }

    fn is_harness(&self) -> bool {
        true
    }

    fn call(
        &self,
        method: &str,
        request: &[u8],
        reply: &mut dyn FnMut(&[u8]),
    ) -> crate::Result<()> {
        reply(&go::marshal(&match self.receive(method, request) {
            Ok(result) => json!({"ok": true, "result": result}),
            Err(failure) => {
                let mut error = json!({"code": "host_call_failed", "message": failure.message});
                if let Some(status) = failure.status.filter(|_| self.schema >= since::V8) {
                    error["http_status"] = status.into();
                }
                json!({"ok": false, "error": error})
            }
        }));
        Ok(())
    }
}

impl Host {
    fn receive(&self, method: &str, request: &[u8]) -> Result<Value, Failure> {
        let request: Value = serde_json::from_slice(request)
            .map_err(|error| Failure::new(format!("decode {method} request: {error}")))?;
        let readable = go::decode_bodies(request.clone());
        let mut state = self.lock();
        if state.stopped {
            state.late.push(method.to_owned());
            return Err(Failure::new("the plugin is shut down"));
        }
        if state.stopping && self.schema >= since::V8_1 {
            return Err(Failure::new("host plugin callback instance is closed"));
        }
        state.callbacks.push((method.to_owned(), readable.clone()));
        let scripted = state.answers.get(method).cloned();
        drop(state);
        match scripted {
            Some(answer) => answer(readable).map(go::encode_bodies).map_err(Failure::new),
            None => self.answer(method, &request),
        }
    }

    fn answer(&self, method: &str, request: &Value) -> Result<Value, Failure> {
        let v8 = self.schema >= since::V8;
        match method {
            HOST_LOG => Ok(json!({})),
            HOST_STREAM_EMIT => self.emit(request),
            HOST_STREAM_CLOSE => Ok(self.close(request)),
            HOST_HTTP_DO => self.whole(Kind::Http, request),
            HOST_HTTP_DO_STREAM => self.start_stream(Kind::Http, request),
            HOST_HTTP_STREAM_READ => self.read(Kind::Http, request),
            HOST_MODEL_EXECUTE => self.whole(Kind::Model, request),
            HOST_MODEL_EXECUTE_STREAM => self.start_stream(Kind::Model, request),
            HOST_MODEL_STREAM_READ => self.read(Kind::Model, request),
            HOST_HTTP_STREAM_CLOSE | HOST_MODEL_STREAM_CLOSE => {
                self.update(|state| state.upstreams.remove(request.text("stream_id")));
                Ok(json!({}))
            }
            HOST_HTTP_OPERATION_OPEN if v8 => self.open_operation(request),
            HOST_HTTP_CANCEL if v8 => self.cancel_operation(request),
            HOST_AUTH_LIST => {
                let files: Value = self.lock().credentials.iter().map(|it| it.entry()).collect();
                Ok(json!({"files": files}))
            }
            HOST_AUTH_GET => self.credential(request).map(|it| {
                json!({"auth_index": it.index(), "name": it.name, "path": it.path(), "json": it.file})
            }),
            HOST_AUTH_GET_RUNTIME => self.credential(request).map(|it| json!({"auth": it.entry()})),
            HOST_AUTH_SAVE => self.save(request),
            HOST_AUTH_MODELS if self.schema >= since::BODY_PATCH => self.models(request),
            HOST_ROUTING_RESET_COOLDOWN if v8 => {
                self.credential(request).map(|it| json!({"auth_index": it.index()}))
            }
            HOST_AFFINITY_LOOKUP if v8 => Ok(json!({"status": "unbound"})),
            HOST_CONTEXT_DONE if self.schema >= since::V8_1 => self.context(request, None),
            HOST_CONTEXT_WAIT if self.schema >= since::V8_1 => {
                let limit = match u64::try_from(request.number("timeout_ms")) {
                    Ok(0) => Duration::MAX,
                    Ok(milliseconds) => Duration::from_millis(milliseconds),
                    Err(_) => return Err(Failure::new("timeout_ms must not be negative")),
                };
                self.context(request, Some(limit))
            }
            _ => Err(Failure::new(format!("unsupported host callback {method}"))),
        }
    }

    fn emit(&self, request: &Value) -> Result<Value, Failure> {
        let id = request.text("stream_id");
        if id.is_empty() {
            return Err(Failure::new("stream id is required"));
        }
        let mut chunk = Some(self.stream_error(request).map_or(Ok(request.bytes("payload")?), Err));
        let mut waited = false;
        loop {
            let queued = self.wait(PATIENCE, |state| {
                let over = state.queues.get(id).is_none_or(|queue| state.is_over(&queue.scope));
                let queue = state.queues.get_mut(id).filter(|queue| !over && !queue.closed);
                let Some(queue) = queue else { return Some(false) };
                if queue.chunks.len() < QUEUE {
                    queue.chunks.extend(chunk.take());
                    return Some(true);
                }
                queue.deadlocked |=
                    queue.caller.is_some_and(|caller| waited || caller == thread::current().id());
                (queue.deadlocked || state.stopping).then_some(false)
            });
            match queued {
                Some(true) => return Ok(json!({})),
                Some(false) => return Err(Failure::new(format!("stream {id} is not open"))),
                None => waited = true,
            }
        }
    }

    fn close(&self, request: &Value) -> Value {
        self.update(|state| {
            let queue = state.queues.get_mut(request.text("stream_id"));
            if let Some(queue) = queue.filter(|queue| !queue.closed) {
                queue.chunks.extend(self.stream_error(request).map(Err));
                queue.closed = true;
            }
        });
        json!({})
    }

    fn stream_error(&self, request: &Value) -> Option<Failure> {
        match (request.field("error_detail"), request.text("error")) {
            (detail @ Value::Object(_), _) if self.schema >= since::ERROR_DETAIL => {
                Some(Failure::from_wire(detail))
            }
            (_, "") => None,
            (_, message) => Some(Failure::new(message)),
        }
    }

    fn credential(&self, request: &Value) -> Result<TestCredential, Failure> {
        let index = request.text("auth_index");
        if index.is_empty() {
            return Err(Failure::new("auth_index is required"));
        }
        let found = self.lock().credentials.iter().find(|it| it.index() == index).cloned();
        found.ok_or_else(|| Failure::new(format!("auth not found for auth_index {index}")))
    }

    /// A credential's models are the `models` list of its file.
    fn models(&self, request: &Value) -> Result<Value, Failure> {
        let credentials = match request.text("auth_index") {
            "" => self.lock().credentials.clone(),
            _ => vec![self.credential(request)?],
        };
        let entries = credentials.iter().map(|it| {
            json!({
                "id": it.name, "auth_index": it.index(), "provider": it.kind(),
                "models": it.file["models"],
            })
        });
        Ok(json!({"credentials": entries.collect::<Value>()}))
    }

    fn save(&self, request: &Value) -> Result<Value, Failure> {
        let (name, file) = (request.text("name").trim(), request.field("json"));
        if name.is_empty() || name.contains(['/', '\\']) {
            return Err(Failure::new("invalid auth file name"));
        }
        if !name.to_lowercase().ends_with(".json") {
            return Err(Failure::new("auth file name must end with .json"));
        }
        if !file.is_object() {
            return Err(Failure::new("invalid auth json: not an object"));
        }
        let credential = TestCredential::new(name, file.clone());
        let saved = json!({"name": name, "path": credential.path()});
        self.lock().save(credential);
        Ok(saved)
    }

    fn context(&self, request: &Value, limit: Option<Duration>) -> Result<Value, Failure> {
        let id = request.text("host_callback_id");
        if id.is_empty() {
            return Err(Failure::new("host_callback_id is required"));
        }
        let reason = self.wait(limit.unwrap_or_default(), |state| match state.scopes.get(id) {
            Some(scope) if scope.canceled => Some("canceled"),
            Some(_) if !state.stopping => None,
            _ => Some("closed"),
        });
        Ok(match (reason, limit) {
            (Some(reason), _) => json!({"done": true, "reason": reason}),
            (None, Some(_)) => json!({"done": false, "timed_out": true}),
            (None, None) => json!({"done": false}),
        })
    }
}
