//! Strict mocks of the four vendors' APIs, and the scenarios that run against them. They are in
//! `tests/python`, where the vendors' own SDK types check each request and reply.

use std::{collections::BTreeMap, fmt};

use cliproxy_sdk::protocol::Protocol;
use serde_json::{Value, json};

use crate::{CLIENT_KEY, Client, Host, Setup, python::Worker};

/// The only key that [`Vendors`] accepts.
pub const VENDOR_KEY: &str = "sk-vendor-fake";

static WORKER: Worker = Worker::new();

/// A server for all four APIs that refuses with a 400 what the real one would. Outside a scenario
/// it says `Hello from the mock.`, with the usage of the recorded replies.
pub struct Vendors {
    url: String,
}

/// A coding agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agent {
    /// Codex.
    Codex,
    /// Claude Code.
    Claude,
    /// Gemini CLI.
    Gemini,
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(["Codex", "Claude Code", "Gemini CLI"][*self as usize])
    }
}

impl Vendors {
    /// What every token count gives.
    pub const TOKENS: u64 = 4321;

    /// Starts a server.
    pub fn start() -> Self {
        Self { url: WORKER.run("serve", json!({})).as_str().unwrap().into() }
    }

    /// `http://127.0.0.1:<port>`. Any path may come before an API's own.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The `path`, `body` and `refusal` of each request since the last scenario.
    pub fn requests(&self) -> Vec<Value> {
        serde_json::from_value(WORKER.run("requests", json!({"vendors": self.url}))).unwrap()
    }

    /// Holds the conversations of `losses.py` with a model that `host` serves from here in the
    /// format `upstream`. Gives what differed, by the name of what was lost.
    pub fn losses(
        &self,
        host: &Host,
        model: &str,
        upstream: Client,
        (client, stream): (Client, bool),
    ) -> BTreeMap<String, String> {
        let job = json!({
            "vendors": self.url, "url": host.url(), "key": CLIENT_KEY, "model": model,
            "client": client.name(), "stream": stream,
            "has_stop": ![upstream, client].contains(&Client::Responses),
        });
        serde_json::from_value(WORKER.run("measure", job)).unwrap()
    }

    /// Holds the conversation of `masking.py`, whose model sees only placeholders.
    pub fn masking_losses(
        &self,
        host: &Host,
        model: &str,
        (client, stream): (Client, bool),
    ) -> BTreeMap<String, String> {
        self.mask(host, json!({"model": model, "client": client.name(), "stream": stream}))
    }

    /// As [`edit_losses`](Self::edit_losses), with a model that knows the file's name as a placeholder.
    pub fn masked_edit_losses(
        &self,
        host: &Host,
        agent: Agent,
        model: &str,
    ) -> BTreeMap<String, String> {
        self.mask(host, json!({"model": model, "agent": format!("{agent:?}").to_lowercase()}))
    }

    fn mask(&self, host: &Host, mut job: Value) -> BTreeMap<String, String> {
        (job["vendors"], job["url"], job["key"]) =
            (json!(self.url), json!(host.url()), json!(CLIENT_KEY));
        serde_json::from_value(WORKER.run("mask", job)).unwrap()
    }

    /// Has an agent do the task of `editing.py` with a model that `host` serves from here. Gives
    /// what was lost, as [`losses`](Self::losses) does.
    pub fn edit_losses(&self, host: &Host, agent: Agent, model: &str) -> BTreeMap<String, String> {
        let job = json!({
            "vendors": self.url, "url": host.url(), "key": CLIENT_KEY, "model": model,
            "agent": format!("{agent:?}").to_lowercase(),
        });
        serde_json::from_value(WORKER.run("edit", job)).unwrap()
    }
}

/// A host in front of a vendor.
pub trait VendorProvider {
    /// Serves `model` under each alias through the host's own provider for the format, from the
    /// server at `url` with [`VENDOR_KEY`].
    fn provider(self, format: Client, url: &str, model: &str, aliases: &[&str]) -> Self;
}

impl VendorProvider for Setup {
    fn provider(self, format: Client, url: &str, model: &str, aliases: &[&str]) -> Self {
        let protocol = match format {
            Client::Chat => Protocol::ChatCompletions,
            Client::Responses => Protocol::Responses,
            Client::Messages => Protocol::Anthropic,
            Client::Gemini => Protocol::Gemini,
        };
        let models: Vec<_> = aliases.iter().map(|alias| (model, *alias)).collect();
        self.serving(protocol, url, &[VENDOR_KEY], &models)
    }
}
