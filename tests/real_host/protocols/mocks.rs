//! The mock vendors themselves: they take what real clients send, and refuse it once it is spoiled.

use cliproxy_tests::{Client::*, *};
use serde_json::{Value, json};

fn send(vendors: &Vendors, recorded: &Recorded, body: &Value) -> Reply {
    Call::new("POST", &format!("{}{}", vendors.url(), recorded.path("m")))
        .bearer(VENDOR_KEY)
        .header("x-goog-api-key", VENDOR_KEY)
        .header("anthropic-version", "2023-06-01")
        .header("anthropic-beta", "context-management-2025-06-27")
        .json(body)
        .send()
}

#[test]
fn the_mocks_take_every_recorded_request() {
    let vendors = Vendors::start();
    for recorded in Recorded::requests() {
        let reply = send(&vendors, &recorded, &recorded.body.parse().unwrap());
        assert_eq!(reply.status, 200, "{}: {}", recorded.name, reply.body);
    }
}

#[test]
fn the_mocks_refuse_what_the_vendors_refuse() {
    let vendors = Vendors::start();
    let remove = || Value::Null;
    let faults = [
        (Chat, "/top_k", json!(5), "top_k: unknown field"),
        (Chat, "/messages/3/tool_call_id", json!("other"), "follows no such call"),
        (Chat, "/messages/2/tool_calls/0/id", json!("x".repeat(41)), "the call id"),
        (Chat, "/tools/0/function/name", json!("a.b"), "the tool name"),
        (Responses, "/stop", json!(["x"]), "stop: unknown field"),
        (Responses, "/input/1/encrypted_content", json!("Zm9yZWlnbg=="), "not verified"),
        (Responses, "/input/1/encrypted_content", remove(), "not found"),
        (Responses, "/input/3/id", json!("call_1"), "the id of a function_call"),
        (Responses, "/input/5/call_id", json!("other"), "follows no such call"),
        (Messages, "/max_tokens", remove(), "max_tokens: required"),
        (Messages, "/temperature", json!(0.5), "temperature must be 1"),
        (Messages, "/messages/1/content/0/signature", json!(""), "invalid signature"),
        (Messages, "/messages/1/content/1/text", json!(""), "more than whitespace"),
        (Messages, "/messages/1/content/2/id", json!("a.b:1"), "tool_use.id"),
        (Gemini, "/generationConfig/maxTokens", json!(5), "maxTokens"),
        (Gemini, "/contents/1/parts/2/thoughtSignature", json!("Zm9v"), "corrupted"),
        (Gemini, "/contents/2/parts/0/functionResponse/name", json!("x"), "follows no such call"),
    ];
    let requests = Recorded::requests();
    for (format, pointer, value, message) in faults {
        let is_official = |name: &str| name.split('.').count() == 3;
        let recorded = requests.iter().find(|one| one.format == format && is_official(&one.name));
        let mut body: Value = recorded.unwrap().body.parse().unwrap();
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        let parent = body.pointer_mut(parent).expect(pointer).as_object_mut().unwrap();
        match value {
            Value::Null => parent.remove(key),
            value => parent.insert(key.into(), value),
        };
        let reply = send(&vendors, recorded.unwrap(), &body);
        assert!(reply.status == 400 && reply.body.contains(message), "{pointer}: {}", reply.body);
    }
}
