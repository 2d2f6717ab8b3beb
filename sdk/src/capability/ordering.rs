//! Makes completion the last thing that a plugin sees of a request.
//!
//! When a client leaves, the host stops waiting for a hook and sends the completion on another
//! thread, so it can arrive before that hook has begun or ended. A hook that comes late is not run.
//! A completion that comes early is run by the request's last hook, and holds no thread until then.

use cliproxy_abi::method;
use serde::Deserialize;
use serde_json::json;

use super::request_completion::CompletedRequest;
use super::{Call, Registry, Reply, reply, unchanged};
use crate::error::{Error, Result};
use crate::wire::{Text, message};

/// The dispatch of a plugin that hears of completions.
pub(super) fn dispatch<P>(registry: &Registry<P>, call: &Call<P>) -> Reply {
    match call.method {
        method::REQUEST_INTERCEPT_BEFORE
        | method::REQUEST_INTERCEPT_AFTER
        | method::RESPONSE_INTERCEPT_AFTER
        | method::RESPONSE_INTERCEPT_STREAM_CHUNK
        | method::WEBSOCKET_RESPONSE_EVENT => match request_id(call) {
            Ok(id) if !id.is_empty() => hook(registry, call, &id),
            // The handler knows how to refuse a message that cannot be read.
            _ => registry.run_handlers(call),
        },
        method::REQUEST_COMPLETE => {
            let request: CompletedRequest = call.parse_text()?;
            let id = request.request_id();
            if request.is_model_list() && !registry.takes_model_lists {
                call.link.in_flight().forget(id);
            } else if id.is_empty() || call.link.in_flight().end(id, call.frame) {
                complete(registry, call, id);
            }
            unchanged()
        }
        _ => registry.run_handlers(call),
    }
}

fn hook<P>(registry: &Registry<P>, call: &Call<P>, id: &str) -> Reply {
    let requests = call.link.in_flight();
    let Some(saw_start) = requests.enter(id) else {
        // Nobody waits for this. If a host did, it must not pass on what no guard has seen.
        return reply(&json!({ "Terminate": true, "StatusCode": 499, "DropChunk": true }));
    };
    if !saw_start && is_first_hook(registry, call) {
        requests.note_start(id);
    }
    let answer = Error::catch(|| registry.run_handlers(call));
    if let Some(frame) = requests.leave(id) {
        complete(registry, &Call { method: method::REQUEST_COMPLETE, frame: &frame, ..*call }, id);
    }
    answer
}

fn complete<P>(registry: &Registry<P>, call: &Call<P>, id: &str) {
    let report = |error: Error| error.report(call.method);
    Error::catch(|| registry.run_handlers(call)).map_or_else(report, drop);
    // An author's destructors run here.
    let freed = Error::catch(|| {
        call.link.in_flight().forget(id);
        Ok(())
    });
    freed.unwrap_or_else(report);
}

fn is_first_hook<P>(registry: &Registry<P>, call: &Call<P>) -> bool {
    match call.method {
        method::REQUEST_INTERCEPT_BEFORE => true,
        _ if registry.flags.contains_key("request_interceptor") => false,
        method::RESPONSE_INTERCEPT_AFTER => true,
        #[cfg(feature = "protocols")]
        method::RESPONSE_INTERCEPT_STREAM_CHUNK => {
            call.parse().is_ok_and(|it| crate::Chunk::is_start(&it))
        }
        _ => false,
    }
}

message! {
    struct Hook<'a> {
        "RequestID" request_id: Text<'a>,
    }
}

fn request_id<'a, P>(call: &Call<'a, P>) -> Result<Text<'a>> {
    // Go writes it first, which saves a pass over the bodies.
    match call.frame.strip_prefix(br#"{"RequestID":"#) {
        Some(rest) => Ok(Text::deserialize(&mut serde_json::Deserializer::from_slice(rest))?),
        None => call.parse().map(|hook: Hook| hook.request_id),
    }
}
