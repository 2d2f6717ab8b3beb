//! What `docs/safety.md` promises of a plugin in the real proxy.

mod errors;
mod guards;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod load;
mod panics;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod prompts;
mod secrets;
#[cfg(unix)]
mod state;
#[cfg(unix)]
mod unloading;

use cliproxy_tests::*;
use serde_json::Value;

const PROMPT: &str = "the private prompt";
const CONTENT: &str = "alpha beta gamma";

/// A proxy with the plugin that has every capability, and its upstream.
fn everything(settings: &str) -> (Host, Upstream) {
    let upstream = Upstream::saying(CONTENT);
    (Host::builder().upstream(&upstream).plugin(fixture("everything"), settings).start(), upstream)
}

fn both_ways(host: &Host, model: &str) -> [Call; 2] {
    [host.chat(model, PROMPT), host.chat_stream(model, PROMPT)]
}

fn ticker(version: usize) -> Library {
    fixture("ticker").versioned(&format!("{version}.0.0"))
}

/// Switches the ticker's version as the store does.
fn switch_to(host: &Host, version: usize) {
    let before = status(host)["born"].clone();
    host.reload(|setup| setup.settings("ticker", &format!("store: {{version: {version}.0.0}}")));
    assert_ne!(status(host)["born"], before, "the host kept the old instance");
}

fn update_to(host: &Host, version: usize) {
    install(host, version);
    switch_to(host, version);
}

fn install(host: &Host, version: usize) {
    let library = ticker(version);
    let staged = host.folder().join("staged");
    std::fs::copy(&library.path, &staged).unwrap();
    std::fs::rename(staged, host.folder().join("plugins").join(library.file_name())).unwrap();
}

fn status(host: &Host) -> Value {
    ask(host, "status")
}

/// The host has no plugin routes for a moment during a reload.
fn ask(host: &Host, route: &str) -> Value {
    let call = host.manage("GET", &format!("/plugins/ticker/{route}"));
    wait_for(route, || Some(call.clone().send()).filter(|reply| reply.status != 404)).ok().json()
}
