//! Any client to any upstream, judged by the vendors' own clients and by strict mocks of their APIs.

mod mocks;
mod providers;

use cliproxy_tests::{Agent, Client};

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
        Client::Responses => "gpt-5.5",
        Client::Messages => "claude-sonnet-4-5-20250929",
        Client::Gemini => "gemini-3-pro-preview",
    }
}
