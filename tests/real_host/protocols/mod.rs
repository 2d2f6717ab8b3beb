//! Any client to any upstream, judged by the vendors' own clients and by strict mocks of their APIs.

mod declared;
mod mocks;
mod odd_upstreams;
mod providers;
mod relay;

use cliproxy_tests::{Agent, Client, Host, VENDOR_KEY, example};

/// Each agent, with a model for each shape of request that it has.
const AGENTS: [(Agent, &str); 4] = [
    (Agent::Codex, "gpt-5.5"),
    (Agent::Codex, "gpt-6.2-sol"),
    (Agent::Claude, "claude-opus-5"),
    (Agent::Gemini, "gemini-2.5-pro"),
];

/// A real model's name, since converters go by it.
fn model_of(upstream: Client) -> &'static str {
    match upstream {
        Client::Chat => "deepseek-reasoner",
        // OpenAI's hosted reasoning models take no temperature.
        Client::Responses => "qwen-plus",
        Client::Messages => "claude-sonnet-4-5-20250929",
        Client::Gemini => "gemini-3-pro-preview",
    }
}

/// A host with `examples/relay` in front of the server at `url`.
fn relay(upstream: Client, url: &str, models: &[&str]) -> Host {
    let protocol = ["chat-completions", "responses", "anthropic", "gemini"][upstream as usize];
    let settings = format!(
        "base_url: {url}/v1\napi_key: {VENDOR_KEY}\nprotocol: {protocol}\nmodels: {models:?}"
    );
    let host = Host::builder().plugin(example("relay"), &settings).start();
    host.wait_for_model(models[0]);
    host
}
