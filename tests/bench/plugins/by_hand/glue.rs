//! The C glue that both hand-written plugins need. The `workload` setting chooses their capabilities.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int};
use std::sync::{Mutex, OnceLock};
use std::{ptr, slice};

use base64::prelude::*;
use cliproxy_abi::{ABI_VERSION, Buffer, HostApi, PluginApi};
use serde_json::{Value, json};

pub const EMPTY: &[u8] = br#"{"ok":true,"result":{}}"#;

struct Host(HostApi);
// SAFETY: the host takes calls from any thread.
unsafe impl Send for Host {}

static HOST: Mutex<Option<Host>> = Mutex::new(None);
static WORKLOAD: OnceLock<String> = OnceLock::new();

#[allow(dead_code, reason = "the plugin that does nothing has no use for it")]
pub fn workload() -> &'static str {
    WORKLOAD.get().map_or("", String::as_str)
}

pub fn ok(result: Value) -> Vec<u8> {
    json!({ "ok": true, "result": result }).to_string().into_bytes()
}

pub fn call_host(method: &CStr, request: &[u8]) {
    let host = HOST.lock().unwrap().as_ref().unwrap().0;
    let mut reply = Buffer::default();
    // SAFETY: the table came from the host, and the reply is freed once.
    unsafe {
        host.call.unwrap()(
            host.host_ctx,
            method.as_ptr(),
            request.as_ptr(),
            request.len(),
            &mut reply,
        );
        host.free_buffer.unwrap()(reply.ptr, reply.len);
    }
}

/// The 500 chunks of the streamed reply.
pub fn chunks() -> impl Iterator<Item = String> {
    (1..=500).map(|number| {
        let (delta, finish) = if number < 500 { (json!({ "content": "word " }), None) } else { (json!({}), Some("stop")) };
        let choice = json!({ "index": 0, "delta": delta, "finish_reason": finish });
        json!({ "id": "chatcmpl-0123456789abcdef01234567", "object": "chat.completion.chunk", "created": 1_800_000_000, "model": "bench", "choices": [choice] }).to_string()
    })
}

fn register(request: &[u8]) -> Vec<u8> {
    let request: Value = serde_json::from_slice(request).unwrap();
    let yaml = String::from_utf8(
        BASE64_STANDARD.decode(request["config_yaml"].as_str().unwrap()).unwrap(),
    )
    .unwrap();
    let workload = WORKLOAD.get_or_init(|| {
        yaml.lines().find_map(|line| line.strip_prefix("workload: ")).unwrap().into()
    });
    let capabilities = match workload.as_str() {
        "pick" => json!({ "scheduler": true }),
        "header" | "edit" => json!({ "request_interceptor": true }),
        "chunk" => json!({ "response_stream_interceptor": true }),
        "usage" => json!({ "usage_plugin": true }),
        _ => json!({
            "executor": true, "model_registrar": true, "model_router": true,
            "executor_input_formats": ["chat-completions"], "executor_output_formats": ["chat-completions"],
        }),
    };
    let metadata =
        json!({ "Name": "bench", "Version": "1", "Author": "bench", "GitHubRepository": "none" });
    ok(
        json!({ "schema_version": request["schema_version"], "metadata": metadata, "capabilities": capabilities }),
    )
}

unsafe extern "C" fn call(
    method: *const c_char,
    request: *const u8,
    len: usize,
    reply: *mut Buffer,
) -> c_int {
    // SAFETY: the host keeps both valid during the call.
    let (method, request) = unsafe {
        (CStr::from_ptr(method), if len == 0 { &[] } else { slice::from_raw_parts(request, len) })
    };
    let answer = std::panic::catch_unwind(|| match method.to_str().unwrap() {
        "plugin.register" | "plugin.reconfigure" => register(request),
        "executor.identifier" => ok(json!({ "identifier": "bench" })),
        "model.register" => ok(json!({ "Provider": "bench", "Models": [{ "ID": "bench" }] })),
        method => crate::handle(method, request),
    });
    let Ok(answer) = answer else { return 1 };
    let answer = Box::into_raw(answer.into_boxed_slice());
    // SAFETY: the host gave a buffer to fill.
    unsafe { reply.write(Buffer { ptr: answer.cast(), len: answer.len() }) };
    0
}

unsafe extern "C" fn free_buffer(start: *mut u8, len: usize) {
    // SAFETY: `call` made it from a boxed slice of this length.
    drop(unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(start, len)) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cliproxy_plugin_init(host: *const HostApi, plugin: *mut PluginApi) -> c_int {
    // SAFETY: the host gives two valid tables.
    unsafe {
        *HOST.lock().unwrap() = Some(Host(*host));
        *plugin = PluginApi {
            abi_version: ABI_VERSION,
            call: Some(call),
            free_buffer: Some(free_buffer),
            shutdown: None,
        };
    }
    0
}
