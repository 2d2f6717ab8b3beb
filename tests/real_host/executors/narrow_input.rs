//! What the host's translators lose of a request, an author still gets.

use cliproxy_tests::{Host, fixture};
use serde_json::json;

#[test]
fn the_prompt_and_the_system_text_arrive_in_every_input_format() {
    let user = json!({"role": "user", "content": "Hi."});
    let system = json!({"role": "system", "content": "Rules."});
    let requests = [
        (
            "/v1/chat/completions",
            json!({"messages": [system, user], "temperature": 0.5, "max_tokens": 99}),
        ),
        (
            "/v1/responses",
            json!({"instructions": "Rules.", "input": "Hi.", "temperature": 0.5, "max_output_tokens": 99}),
        ),
        (
            "/v1/messages",
            json!({"system": "Rules.", "messages": [user], "temperature": 0.5, "max_tokens": 99}),
        ),
        (
            "/v1beta/models/narrow:generateContent",
            json!({
                "systemInstruction": {"parts": [{"text": "Rules."}]},
                "contents": [{"role": "user", "parts": [{"text": "Hi."}]}],
                "generationConfig": {"temperature": 0.5, "maxOutputTokens": 99},
            }),
        ),
    ];
    let mut wrong = Vec::new();
    for input in ["chat-completions", "codex", "anthropic", "gemini"] {
        let host = Host::builder().env("INPUT_FORMAT", input).plugin(fixture("narrow"), "").start();
        host.wait_for_model("narrow");
        for (path, mut request) in requests.clone() {
            request["model"] = "narrow".into();
            let reply = host.post(path, &request).send().json().to_string();
            if !reply.contains(&format!("{input}; System: Rules. User: Hi. (Some(0.5), Some(99))"))
            {
                wrong.push(format!("{path} as {input}: {reply}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
