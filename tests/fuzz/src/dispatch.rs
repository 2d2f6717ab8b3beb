//! What must hold for any call to any method. The property tests and the fuzzer share it.

#[path = "../../fixtures/everything/src/lib.rs"]
mod everything;

use cliproxy_sdk::testing::Harness;
use cliproxy_sdk::{
    BodyPatcher, Chunk, Passage, StreamRewriter, body_patcher, prelude::*, stream_rewriter,
};

/// The one capability that cannot be stacked on `Everything`, and holds text back.
#[plugin(export = false)]
#[stream_rewriter]
#[body_patcher(phase = "both")]
struct Rewriter;

impl StreamRewriter for Rewriter {
    const TOOL_ARGUMENTS: bool = true;

    fn rewrite_text(&self, _: &Context, _: &Chunk, passage: &mut Passage) -> Result<()> {
        let text = passage.text();
        for (start, _) in text.match_indices('l') {
            passage.replace(start..start + 1, "\"é");
        }
        if text.ends_with('o') {
            passage.hold_from(text.len() - 1);
        }
        Ok(())
    }
}

impl BodyPatcher for Rewriter {
    fn patch_body(&self, _: &Context, _: &Body) -> Result<Edit> {
        Ok(Edit::new().set("messages.-1.role", "user").remove("model"))
    }
}

/// Plugins that between them have every capability, on an old host and the newest.
pub struct Plugins(Vec<Harness>);

impl Plugins {
    pub fn start() -> Self {
        let mounts = json!({"BasePath": "/v0/management", "ResourceBasePath": "/v0/resource"});
        let setups = [
            Harness::plugin::<everything::Everything>().schema(1),
            Harness::plugin::<everything::Everything>(),
            Harness::plugin::<Rewriter>(),
        ];
        let plugins = setups.map(|setup| setup.start().unwrap());
        for plugin in &plugins {
            plugin.call_raw("management.register", mounts.to_string().as_bytes());
        }
        Self(plugins.into())
    }

    /// Sends exactly these bytes.
    pub fn check_raw(&self, method: &str, request: &[u8]) {
        for plugin in &self.0 {
            let reply: Value = serde_json::from_slice(&plugin.call_raw(method, request)).unwrap();
            let error = &reply["error"];
            let well_formed = match reply["ok"].as_bool().unwrap() {
                true => reply["result"].is_object(),
                false => {
                    // v7 cools a credential down for any 5xx, so a fault of the plugin's has no status.
                    let spares = error["message"].to_string().contains("host_hint");
                    error["code"].is_string()
                        && error["message"].is_string()
                        && error["http_status"].as_u64().map_or(spares, |status| status >= 400)
                }
            };
            assert!(well_formed, "{method}: {reply}");
        }
    }

    /// Sends a well-formed message with `body` in each place where a client's or an upstream's
    /// bytes arrive. Mutating base64 would rarely get that far.
    pub fn check_body(&self, method: &str, format: &str, body: &[u8]) {
        use base64::{Engine, prelude::BASE64_STANDARD};

        // Each method has its own request, since one that has completed reaches no more hooks.
        let mut request = json!({
            "RequestID": method, "stream_id": "1", "SourceFormat": format, "Format": format,
            "schema_version": 11,
        });
        if method == cliproxy_abi::method::RESPONSE_INTERCEPT_STREAM_CHUNK {
            for (index, chunk) in
                [&[][..]].into_iter().chain(body.split(|&byte| byte == 0)).enumerate()
            {
                request["ChunkIndex"] = (index as i64 - 1).into();
                request["Body"] = BASE64_STANDARD.encode(chunk).into();
                self.check_raw(method, request.to_string().as_bytes());
            }
            return;
        }
        for field in ["Body", "Payload", "RawJSON", "StorageJSON", "config_yaml"] {
            request[field] = BASE64_STANDARD.encode(body).into();
        }
        self.check_raw(method, request.to_string().as_bytes());
    }

    /// A panic that the SDK catches gives a well-formed reply too.
    pub fn assert_no_panic(self) {
        for plugin in self.0 {
            plugin.shutdown();
            let panic = plugin.logs().into_iter().find(|line| line.contains("panicked: "));
            assert!(panic.as_ref().is_none_or(|line| line.contains("told to panic")), "{panic:?}");
        }
    }
}

/// The formats that a body can claim to have.
pub const FORMATS: [&str; 5] = ["openai", "claude", "gemini", "openai-response", "codex"];
