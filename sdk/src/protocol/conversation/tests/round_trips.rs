//! What a reply gave a client, on its way back in the next request.

use serde_json::{Value, json};

use super::*;
use Format::*;

const CLIENTS: [(Format, Issuer); 4] = [
    (ChatCompletions, Issuer::Chat),
    (Responses, Issuer::Responses),
    (Anthropic, Issuer::Anthropic),
    (Gemini, Issuer::Gemini),
];

fn written(from: &Format, request: &Value, to: &Format) -> Value {
    let converted = convert(from, &request.to_string().into(), &Target::new(to.clone(), "m"));
    serde_json::from_slice(converted.unwrap().body()).unwrap()
}

/// The next request of a client that got `carried` with a call. Only Anthropic's return the text.
fn next_request(client: &Format, carried: &str) -> Value {
    match client {
        ChatCompletions => {
            json!({"messages": [{"role": "assistant", "content": "Wait.", "tool_calls": [
            {"id": "c", "function": {"name": "f"}, "extra_content": {"google": {"thought_signature": carried}}}]}]})
        }
        Responses => json!({"input": [
            {"type": "reasoning", "id": "rs_1", "encrypted_content": carried},
            {"type": "function_call", "call_id": "c", "name": "f"}]}),
        Anthropic => json!({"messages": [{"role": "assistant", "content": [
            {"type": "thinking", "thinking": "Hm??>>", "signature": carried},
            {"type": "tool_use", "id": "c", "name": "f"}]}]}),
        _ => json!({"contents": [{"role": "model", "parts": [
            {"functionCall": {"name": "f"}, "thoughtSignature": carried.replace('+', "-").replace('/', "_")}]}]}),
    }
}

#[test]
fn a_signature_goes_back_to_its_vendor_and_to_no_other() {
    let thinking = json!({"type": "thinking", "thinking": "Hm??>>", "signature": "SIGNED"});
    let reasoning = ("/input/0/id", json!("rs_1"));
    for (vendor, signature, (place, expected)) in [
        (
            ChatCompletions,
            Signature::chat("SIGNED"),
            ("/messages/0/tool_calls/0/extra_content/google/thought_signature", json!("SIGNED")),
        ),
        (Responses, Signature::responses("rs_1", "SIGNED"), reasoning),
        (Anthropic, Signature::anthropic("SIGNED"), ("/messages/0/content/0", thinking)),
        (Anthropic, Signature::redacted("SIGNED"), ("/messages/0/content/0/data", json!("SIGNED"))),
        (Gemini, Signature::gemini("SIGNED"), ("/contents/0/parts", Value::Null)),
    ] {
        for (client, own) in CLIENTS.iter().filter(|client| client.0 != vendor) {
            let mut carrier = Carrier::default();
            carrier.reasoning("Hm??>>");
            carrier.push(signature.clone());
            let request = next_request(client, &carrier.take(*own).unwrap());
            for (upstream, _) in &CLIENTS {
                let sent = written(client, &request, upstream);
                let text = sent.to_string();
                assert_eq!(
                    text.contains("SIGNED"),
                    *upstream == vendor,
                    "{client} to {upstream}: {text}"
                );
                assert!(!text.contains(signature::WRAPPED), "{client} to {upstream}: {text}");
            }
            let sent = written(client, &request, &vendor);
            let found = match sent.pointer(place) {
                Some(Value::Array(items)) if vendor == Gemini => {
                    items.last().unwrap()["thoughtSignature"] == "SIGNED"
                }
                // A chat client's text comes before the call that carries the signature.
                _ if (client, &vendor) == (&ChatCompletions, &Responses) => {
                    sent["input"][1]["id"] == expected
                }
                found => found == Some(&expected),
            };
            assert!(found, "{client} to {vendor}: {sent}");
        }
    }
}

#[test]
fn a_wrapper_that_a_client_has_stored_still_opens() {
    let stored = "Y2xpcHJveHkxW1siYW50aHJvcGljIiwic2lnIiwiIiwiSG0iXV0=";
    let [signature] = &Signature::gemini(stored).unpack()[..] else { panic!() };
    assert_eq!((signature.issuer(), signature.value()), (Issuer::Anthropic, "sig"));
    assert_eq!(signature.signed_text.as_deref(), Some("Hm"));
}

#[test]
fn a_summary_comes_back_as_text_to_every_upstream() {
    let request =
        json!({"input": [{"type": "compaction", "encrypted_content": seal_summary("Half done.")}]});
    for (upstream, _) in CLIENTS {
        let sent = Body::from(written(&Responses, &request, &upstream).to_string());
        assert!(
            Conversation::parse(&upstream, &sent).unwrap().last_user_text().ends_with("Half done.")
        );
    }
}

#[test]
fn a_flat_name_leads_back_to_the_clients_tool() {
    let body = Body::from(
        json!({"input": "Hi", "tools": [
            {"type": "function", "name": "a__b"},
            {"type": "namespace", "name": "a", "tools": [{"type": "custom", "name": "b"}]},
            {"type": "function", "name": "9 lives"},
        ]})
        .to_string(),
    );
    let converted = convert(&Responses, &body, &Target::new(Anthropic, "m")).unwrap();
    let sent: Value = serde_json::from_slice(converted.body()).unwrap();
    let own = sent["tools"].as_array().unwrap().iter().map(|tool| {
        let own = converted.tools.resolve(tool["name"].as_str().unwrap());
        (own.namespace, own.name, own.kind)
    });
    assert_eq!(
        own.collect::<Vec<_>>(),
        [
            (None, "a__b", ToolKind::Function),
            (Some("a"), "b", ToolKind::Custom),
            (None, "9 lives", ToolKind::Function),
        ]
    );
    assert_eq!(converted.tools.resolve("b").namespace, Some("a"));
}
