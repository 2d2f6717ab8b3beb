//! Shows `cargo cliproxy dev --record` what passes between the plugin and its host.
//!
//! It goes over a loopback socket, so that no secret reaches the disk before the tool replaces it.

use std::io::Write;
use std::net::{SocketAddr, TcpStream};
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::sync::Mutex;

static TOOL: LazyLock<Option<Mutex<TcpStream>>> = LazyLock::new(|| {
    let address: SocketAddr = std::env::var("CLIPROXY_RECORD").ok()?.parse().ok()?;
    address.ip().is_loopback().then(|| TcpStream::connect(address).ok().map(Mutex::new))?
});

/// Sent when the call has ended, so after each secret that the plugin found in it.
pub(crate) fn call(method: &str, request: &[u8]) {
    send(json!({"call": {"method": method, "request": parsed(request)}}));
}

pub(crate) fn callback(method: &str, request: &[u8], reply: &[u8]) {
    let (request, reply) = (parsed(request), parsed(reply));
    send(json!({"callback": {"method": method, "request": request, "reply": reply}}));
}

pub(crate) fn secret(value: &str) {
    send(json!({"secret": value}));
}

fn parsed(frame: &[u8]) -> Value {
    serde_json::from_slice(frame).unwrap_or_default()
}

fn send(event: Value) {
    if let Some(tool) = &*TOOL {
        let _ = tool.lock().write_all(event.to_string().as_bytes());
    }
}
