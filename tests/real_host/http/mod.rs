//! A plugin's HTTP requests: their routes, their timeouts, and the SDK's own client.

mod own_client;
mod routes;
mod timeouts;

use cliproxy_tests::*;
use serde_json::{Value, json};

fn provider() -> Upstream {
    Upstream::saying("one two")
}

/// The courier, calling `url`, with a credential for each key. Each serves the model of that name.
fn courier(url: &str, settings: &str, credentials: &[(&str, Value)]) -> Setup {
    with_credentials(fixture("courier"), url, settings, credentials)
}

fn with_credentials(plugin: Library, url: &str, settings: &str, files: &[(&str, Value)]) -> Setup {
    let setup = Host::builder().trusting_mocks();
    let setup = setup.plugin(plugin.named("courier"), &format!("url: {url}\n{settings}"));
    files.iter().fold(setup, |setup, (key, fields)| {
        let mut file = fields.clone();
        (file["type"], file["key"]) = (json!("courier"), json!(key));
        setup.credential(&format!("{key}.json"), file)
    })
}

fn with_global(setup: Setup, url: &str) -> Setup {
    setup.set("proxy-url", &json!(url).to_string())
}

fn chats(upstream: &Upstream) -> Vec<Received> {
    upstream.requests().into_iter().filter(|request| request.path == "/chat").collect()
}

fn port(upstream: &Upstream) -> u16 {
    upstream.url().rsplit_once(':').unwrap().1.parse().unwrap()
}
