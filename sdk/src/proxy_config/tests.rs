use std::time::{Duration, SystemTime};

use super::*;

fn ids(yaml: &str) -> Vec<Vec<String>> {
    ProxyConfig::parse(yaml).unwrap().keys().iter().map(|key| key.ids().to_vec()).collect()
}

/// The real-host suite checks the flat layout's ids against the host's.
#[test]
fn v8s_groups_give_the_ids_of_the_lists_that_it_expands_them_to() {
    let flat = "
claude-api-key:
  - {api-key: a, base-url: u, prefix: team, headers: {X-A: b}}
  - {api-key: b, base-url: u, prefix: own, proxy-url: direct, headers: {X-A: b}}
openai-compatibility: [{name: Acme, base-url: u, api-key-entries: [{api-key: c}]}]";
    let grouped = "
claude-api-key: [{api-key: overruled}]
api-keys:
  claude:
    - base-url: u
      prefix: team
      headers: {X-A: b}
      keys: [{api-key: a, prefix: null}, {api-key: b, prefix: own, proxy-url: direct}]
  openai-compatibility: [{name: Acme, base-url: u, keys: [{api-key: c}]}]";
    assert_eq!(ids(flat).len(), 3);
    assert_eq!(ids(grouped), ids(flat));
}

#[test]
fn the_auth_folder_is_found_as_the_host_finds_it() {
    let home = std::env::home_dir().unwrap();
    for (yaml, folder) in [
        ("", home.join(".cli-proxy-api")),
        ("\u{feff}auth-dir: ~/auths\r\n", home.join("auths")),
        ("auth-dir: old\noauth: {auth-dir: new}", "new".into()),
    ] {
        assert_eq!(ProxyConfig::parse(yaml).unwrap().auth_dir(), folder, "{yaml}");
    }
}

#[test]
fn neither_an_error_nor_debug_shows_a_key() {
    let error = ProxyConfig::parse("port: 1\nclaude-api-key: [{api-key: sk-hidden]").unwrap_err();
    assert!(error.starts_with("not valid YAML at line 2:") && !error.contains("hidden"), "{error}");
    let config = ProxyConfig::parse("claude-api-key: [{api-key: sk-hidden}]").unwrap();
    assert!(!format!("{config:?}").contains("hidden"));
    let error = ProxyConfig::read_from("missing.yaml").unwrap_err().to_string();
    assert!(error.contains("missing.yaml"), "{error}");
}

#[test]
fn cooldowns_come_from_subfolders_too_and_end() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("team/a.cds");
    fs::create_dir(file.parent().unwrap()).unwrap();
    let record = r#"{"auth_id": "team/a.json", "next_retry_after": "1970-01-01T01:01:00+01:00"}"#;
    fs::write(&file, format!(r#"{{"records": [{record}]}}"#)).unwrap();
    let at = |seconds| {
        cooldowns::under(folder.path(), SystemTime::UNIX_EPOCH + Duration::from_secs(seconds))
    };
    assert_eq!(at(59).unwrap()[0].credential_id(), "team/a.json");
    assert!(at(60).unwrap().is_empty());

    fs::write(&file, "{").unwrap();
    assert!(at(0).unwrap_err().to_string().contains("a.cds"));
}
