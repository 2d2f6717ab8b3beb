//! The floor: a plugin that the host calls in the same way, which reads nothing and answers with
//! constants of the same size.

mod glue;

use std::sync::LazyLock;

use base64::prelude::*;
use glue::{EMPTY, call_host, ok};
use serde_json::json;

static REPLY: LazyLock<Vec<u8>> = LazyLock::new(|| {
    ok(
        json!({ "Payload": BASE64_STANDARD.encode(json!({ "text": "a".repeat(200 << 10) }).to_string()) }),
    )
});
static CHUNKS: LazyLock<Vec<String>> =
    LazyLock::new(|| glue::chunks().map(|chunk| BASE64_STANDARD.encode(chunk)).collect());

fn handle(method: &str, request: &[u8]) -> Vec<u8> {
    match method {
        "model.route" => br#"{"ok":true,"result":{"Handled":true,"TargetKind":"self"}}"#.to_vec(),
        "executor.execute" => REPLY.clone(),
        "executor.execute_stream" => {
            let id = serde_json::from_slice::<serde_json::Value>(request).unwrap()["stream_id"]
                .to_string();
            std::thread::spawn(move || {
                for chunk in &*CHUNKS {
                    call_host(
                        c"host.stream.emit",
                        format!(r#"{{"stream_id":{id},"payload":"{chunk}"}}"#).as_bytes(),
                    );
                }
                call_host(c"host.stream.close", format!(r#"{{"stream_id":{id}}}"#).as_bytes());
            });
            EMPTY.to_vec()
        }
        _ => EMPTY.to_vec(),
    }
}
