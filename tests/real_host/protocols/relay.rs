//! `examples/relay` loses nothing, between any client and any upstream.

use cliproxy_tests::*;
use serde_json::{Value, json};

use super::{AGENTS, model_of, relay};
use crate::executors::Checks;

/// Gemini CLI's `auto` asks the first which model to use, and is told the second.
const ROUTED_MODELS: [&str; 2] = ["gemini-3.5-flash-lite", "gemini-3.1-pro-preview-customtools"];

#[test]
fn to_a_chat_upstream() {
    loses_nothing(Client::Chat);
}

#[test]
fn to_a_responses_upstream() {
    loses_nothing(Client::Responses);
}

#[test]
fn to_a_messages_upstream() {
    loses_nothing(Client::Messages);
}

#[test]
fn to_a_gemini_upstream() {
    loses_nothing(Client::Gemini);
}

fn loses_nothing(upstream: Client) {
    let (vendors, model) = (Vendors::start(), model_of(upstream));
    // A model of the same API with other rules for sampling and reasoning.
    let other = ["gpt-5.5", "gpt-5.5", "claude-opus-5", "gemini-2.5-pro"][upstream as usize];
    let models = [&AGENTS.map(|(_, model)| model)[..], &ROUTED_MODELS, &[model, other]].concat();
    let host = relay(upstream, vendors.url(), &models);
    let mut checks = Checks::default();

    for way in Client::each_way() {
        let lost = vendors.losses(&host, model, upstream, way);
        checks.has(way, &json!({"lost": lost}), json!({"lost": {}}));
    }
    for (agent, model) in AGENTS.into_iter().chain([(Agent::Gemini, "auto")]) {
        let lost = vendors.edit_losses(&host, agent, model);
        checks.has((agent, model), &json!({"lost": lost}), json!({"lost": {}}));
    }
    counts_tokens(&host, upstream, &mut checks);
    for model in [model, other] {
        carries_the_recorded_requests(&host, upstream, model, &mut checks);
    }
    if upstream == Client::Responses {
        let mut request = chat_request(model, "hi", false);
        request["stop"] = "x".into();
        let reply = host.post("/v1/chat/completions", &request).send();
        assert!(reply.status == 400 && reply.body.contains("stop"), "{reply:?}");
    }
}

/// The host has a route for counting only for these two clients.
fn counts_tokens(host: &Host, upstream: Client, checks: &mut Checks) {
    for client in [Client::Messages, Client::Gemini] {
        let got = client.ask(host, model_of(upstream), &"word ".repeat(1000)).count();
        if upstream == Client::Chat {
            let is_near = got["tokens"].as_u64().is_some_and(|count| (800..1500).contains(&count));
            assert!(is_near, "{client:?}'s estimate of 1,000 words: {got}");
        } else {
            checks.has(("count", client), &got, json!({"tokens": Vendors::TOKENS}));
        }
    }
}

/// Their histories hold another vendor's signatures, as after a change of model.
fn carries_the_recorded_requests(host: &Host, upstream: Client, model: &str, checks: &mut Checks) {
    for recorded in Recorded::requests() {
        let (path, Recorded { format, name, body }) = (recorded.path(model), recorded);
        let mut body: Value = body.parse().unwrap();
        if format != Client::Gemini {
            body["model"] = model.into();
        }
        let reply = host.post(&path, &body).header("anthropic-beta", "context-management").send();
        let got = json!({"status": reply.status, "error": reply.body});
        // Only OpenAI can read a history that it has compacted.
        if name.contains(".compacted.") && upstream != Client::Responses {
            checks.has((&name, model), &got, json!({"status": 400}));
            checks.raised((&name, model), &got, "compaction");
        } else {
            checks.has((&name, model), &got, json!({"status": 200}));
        }
    }
}
