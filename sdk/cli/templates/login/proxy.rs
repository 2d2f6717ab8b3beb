//! The plugin in the real proxy: `cargo test -- --ignored`, with `CLIPROXY_HOST` set.

use cliproxy_sdk::testing::{json, proxy::*};

#[test]
#[ignore = "needs a proxy"]
fn an_account_that_has_logged_in_serves_requests() {
    let device = json!({
        "device_code": "secret", "user_code": "WDJB-MJHT", "interval": 1,
        "verification_uri": "https://login.example.com/activate",
    });
    let upstream = Upstream::new(move |request| match &*request.path {
        "/device" => Answer::json(200, device.clone()),
        "/token" => Answer::json(200, json!({"access_token": "granted", "sub": "me"})),
        _ => Answer::chat(request, &["hi"]),
    });
    let url = upstream.url();
    let settings = format!(
        "device_url: {url}/device\ntoken_url: {url}/token\napi_url: {url}/v1\n\
         client_id: my-client\nmodels: [my-model]"
    );
    let setup = Host::builder().plugin(Library::current(), &settings);
    let host = setup.start();

    let ask = |path: &str| host.manage("GET", path).send().ok().json();
    let login = ask("/{{id}}-auth-url");
    let state = login["state"].as_str().unwrap();
    let status = format!("/get-auth-status?state={state}");
    wait_until("the login", || ask(&status)["status"] == "ok");
    host.wait_for_model("my-model");
    assert_eq!(host.chat("my-model", "hello").send().chat_text(), "hi");
    assert_eq!(upstream.last().bearer(), "granted");
}
