//! Routes, pages and the callbacks behind them.

use super::*;

/// Also checks that the route needs the key, and that the plugin has a page that needs none.
fn route(host: &Host, id: &str, method: &str, name: &str) -> impl Fn(Value) -> Reply {
    let page = host.get(&format!("/v0/resource/plugins/{id}/status")).anonymous().send().ok();
    assert!(page.body.starts_with("<!doctype html>"));
    let path = format!("/plugins/{id}/{name}");
    assert_eq!(host.manage(method, &path).anonymous().send().status, 401);
    move |body| match body {
        Value::Null => host.manage(method, &path).send(),
        body => host.manage(method, &path).json(&body).send(),
    }
}

#[test]
fn management_api_gives_its_status() {
    let host = Host::builder().plugin(example("management-api"), "").start();
    let status = route(&host, "management-api", "GET", "status")(Value::Null).ok().json();
    assert_eq!(status["id"], "management-api");
    assert_eq!(status["schema"], host_schema().min(cliproxy_abi::schema::NEWEST));
}

#[test]
fn host_callback_fetches_and_logs() {
    let site = Upstream::new(|_| Answer::json(202, json!("pong")));
    let settings = format!("url: {}/ping", site.url());
    let host = Host::builder().plugin(example("host-callback"), &settings).start();
    let fetch = route(&host, "host-callback", "POST", "fetch");
    assert!(site.requests().is_empty());
    assert_eq!(fetch(Value::Null).ok().json(), json!({"status": 202, "bytes": 6}));
    assert_eq!(site.last().path, "/ping");
    host.wait_for_log("the fetch gave 202");
}

#[test]
fn host_callback_auth_files_saves_lists_and_reads() {
    let host = Host::builder().plugin(example("host-callback-auth-files"), "").start();
    let run = route(&host, "host-callback-auth-files", "POST", "run");
    run(json!({"op": "save", "name": "a.json", "json": {"type": "acme", "token": "t-1"}})).ok();
    assert!(std::fs::read_to_string(host.folder().join("auths/a.json")).unwrap().contains("t-1"));
    let index = run(Value::Null).ok().json()["files"][0]["auth_index"].take();
    assert_eq!(run(json!({"op": "get", "auth_index": index})).json()["json"]["token"], "t-1");
    assert_eq!(run(json!({"op": "runtime", "auth_index": index})).json()["auth"]["name"], "a.json");
    let missing = run(json!({"op": "get", "auth_index": "nope"}));
    assert!(missing.status == 502 && missing.body.contains("auth not found"), "{}", missing.body);
}

#[test]
fn host_model_callback_runs_a_model_whole_and_streamed() {
    let upstream = Upstream::saying("one two");
    let host = with(&upstream, "host-model-callback", "").start();
    let run = route(&host, "host-model-callback", "POST", "run");
    let whole = run(json!({"model": MOCK_MODEL, "prompt": "hi", "exit_protocol": "claude"})).ok();
    assert_eq!(whole.json()["body"]["content"][0]["text"], "one two");
    assert_eq!(upstream.last().json()["messages"][0]["content"], "hi");
    let streamed = run(json!({"model": MOCK_MODEL, "mode": "stream"})).ok().json();
    let chunks = streamed["chunks"].as_array().unwrap();
    assert!(chunks.len() > 1 && chunks.iter().any(|chunk| chunk.to_string().contains("two")));
    assert!(run(json!({"model": "nope"})).body.contains("unknown provider for model nope"));
}

#[test]
fn the_pages_work_in_a_browser() {
    let upstream = Upstream::new(|request| match &*request.method {
        "GET" => Answer::status(202),
        _ => Answer::chat(request, &["<b>bold</b>"]),
    });
    let host = with(&upstream, "host-callback", &format!("url: {}", upstream.url()))
        .plugin(example("host-callback-auth-files"), "")
        .plugin(example("host-model-callback"), "")
        .plugin(example("management-api"), "")
        .plugin(example("simple"), "")
        .credential("a.json", json!({"type": "acme"}))
        .start();
    python("port_pages.py", &[&host.url(), MANAGEMENT_KEY, MOCK_MODEL]);
}
