//! How to reach the proxy, in lines to paste into a shell.

use std::thread;

use cliproxy_sdk::testing::proxy::{Call, Host, chat_request};
use serde_json::Value;

use super::{MOCKS, POLL};
use crate::output::Table;

/// `has_models` says that the plugin is expected to add some.
pub fn of(host: &Host, id: &str, [key, management_key]: &[String; 2], has_models: bool) -> String {
    let (url, own) = (host.url(), own_models(host, has_models));
    let [chat, responses, anthropic, gemini] =
        MOCKS.map(|(_, mock)| own.first().map_or(mock, String::as_str));
    let mut table = Table::default();
    table.row("proxy", &url);
    table.row("key", key);
    table.row("management key", management_key);
    table.row("models", own.join(", "));
    table.row("mock models", MOCKS.map(|(_, name)| name).join(", "));
    let plugins = list(host.manage("GET", "/plugins"), "plugins").unwrap_or_default();
    let entry = plugins.iter().find(|plugin| plugin["id"] == id).unwrap_or(&Value::Null);
    for menu in entry["menus"].as_array().into_iter().flatten() {
        table.row("page", format_args!("{url}{}", menu["path"].as_str().unwrap_or_default()));
    }
    table.row("folder", host.folder().display());
    if entry["registered"] != true {
        table.row("problem", format_args!("`{id}` did not register; the log below says why"));
    }

    let bearer = quoted(&format!("Authorization: Bearer {key}"));
    let body = quoted(&chat_request(chat, "hello", false).to_string());
    table.row("curl", format!("curl {url}/v1/chat/completions -H {bearer} -d {body}"));
    let provider = quoted(&format!(
        r#"model_providers.dev={{name="dev",base_url="{url}/v1",env_key="CLIPROXY_KEY",wire_api="responses"}}"#
    ));
    let [key, responses, anthropic, gemini] = [key, responses, anthropic, gemini].map(quoted);
    table.row(
        "Codex",
        format!("CLIPROXY_KEY={key} codex -m {responses} -c model_provider=dev -c {provider}"),
    );
    table.row(
        "Claude Code",
        format!("ANTHROPIC_BASE_URL={url} ANTHROPIC_API_KEY={key} claude --model {anthropic}"),
    );
    table.row(
        "Gemini CLI",
        format!("GOOGLE_GEMINI_BASE_URL={url} GEMINI_API_KEY={key} gemini -m {gemini}"),
    );
    format!("{table}\n")
}

/// The proxy lists models in the background, and a plugin's frontend auth may refuse us the list.
fn own_models(host: &Host, has_models: bool) -> Vec<String> {
    const ATTEMPTS: usize = 40;
    let mut own = Vec::new();
    for _ in 0..ATTEMPTS {
        let Some(models) = list(host.get("/v1/models"), "data") else { break };
        own = models.iter().filter_map(|model| model["id"].as_str().map(String::from)).collect();
        let has_mocks = MOCKS.iter().all(|(_, mock)| own.iter().any(|id| id == mock));
        // v7.2.102 adds its image models to any Responses provider.
        own.retain(|id| MOCKS.iter().all(|(_, mock)| id != mock) && !id.starts_with("gpt-image-"));
        if has_mocks && !(has_models && own.is_empty()) {
            break;
        }
        thread::sleep(POLL);
    }
    own.sort();
    own
}

fn list(call: Call, key: &str) -> Option<Vec<Value>> {
    serde_json::from_str::<Value>(&call.try_send().ok()?.body).ok()?[key].as_array().cloned()
}

/// One word for a POSIX shell.
fn quoted(text: &str) -> String {
    match text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:".contains(c)) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}
