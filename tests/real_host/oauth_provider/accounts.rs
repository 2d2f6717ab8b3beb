//! Accounts stay alive, and their files work as for the host's own providers.

use std::sync::mpsc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use super::*;

/// A credential that is not due for a refresh, with these fields too.
fn fresh(fields: Value) -> Value {
    let mut file = credential();
    file["last_refresh"] = "2100-01-01T00:00:00Z".into();
    file.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    file
}

impl Rig {
    fn calls(&self, path: &str) -> usize {
        self.upstream.requests().iter().filter(|request| request.path == path).count()
    }
}

#[test]
fn a_refresh_whose_clients_leave_is_made_once_and_saved() {
    for route in ["", Proxy::new("socks5", "socks").url()] {
        let mut rig =
            Rig::start(3600, &[(FILE, fresh(json!({"proxy_url": route, "prefix": "team"})))]);
        rig.host.wait_for_model("team/acme-large");
        let (release, released) = mpsc::channel::<()>();
        let (provider, released) = (rig.provider.clone(), Mutex::new(released));
        rig.upstream.answer_with(move |request| {
            if request.path == "/token" {
                let _ = released.lock().unwrap().recv();
            }
            provider.lock().unwrap().answer(request)
        });
        rig.provider.lock().unwrap().access_revoked = true;

        // Each gets a 401, and leaves while the refresh is under way.
        for number in 1..=5 {
            let client = rig.host.start_chat("team/acme-large", number % 2 == 0);
            wait_until("a 401 and a refresh", || {
                rig.calls("/v1/chat/completions") >= number && rig.calls("/token") > 0
            });
            drop(client);
            wait_until("the host to let go", || rig.host.chats_ended() == number);
        }
        drop(release);
        wait_until("the token to be saved", || rig.file()["refresh_token"] == "refresh-1");
        wait_until("a reply", || rig.host.chat("team/acme-large", "hi").send().status == 200);
        rig.host.restart();
        rig.host.wait_for_model("team/acme-large");
        rig.host.chat("team/acme-large", "hi").send().ok();
        assert_eq!(rig.calls("/token"), 1);
    }
}

#[test]
fn models_come_back_with_a_provider_that_was_down_at_the_start() {
    let down: [fn() -> Answer; 2] = [|| Answer::status(503), || Answer::sse().hang()];
    std::thread::scope(|threads| {
        for down in down {
            threads.spawn(move || {
                let upstream = Upstream::new(move |_| down());
                let setup = Host::builder().plugin(example("oauth-provider"), &settings(&upstream));
                let file = fresh(json!({"proxy_url": Proxy::new("http", "own").url()}));
                let host = setup.file(FILE, file.to_string()).start();
                // Past the host's own listings, of which a start has several.
                let mut last = (0, Instant::now());
                wait_until("the host to stop asking", || {
                    let asked = upstream.requests().len();
                    last = if asked == last.0 { last } else { (asked, Instant::now()) };
                    last.1.elapsed() > Duration::from_secs(3)
                });
                assert!(host.models().is_empty());

                upstream.answer_with(|_| models("acme"));
                host.wait_for_model("acme");
                assert!(upstream.requests().iter().all(|request| request.route() == "own"));
            });
        }
    });
}

#[test]
fn the_host_refreshes_at_a_files_own_expiry_and_the_refresh_moves_it() {
    let rig = Rig::start(3600, &[(FILE, fresh(json!({"expires_at": 1_600_000_000})))]);
    wait_until("a refresh", || rig.file()["refresh_token"] == "refresh-1");
    // Within half of the lifetime, the host would refresh again.
    let due = SystemTime::now() + Duration::from_secs(1800);
    assert!(UNIX_EPOCH + Duration::from_secs(rig.file()["expires_at"].as_u64().unwrap()) > due);
}

#[test]
fn a_401_from_the_listing_leads_to_a_refresh() {
    let rig = Rig::start(3600, &[(FILE, fresh(json!({"access_token": "revoked"})))]);
    rig.host.wait_for_model("acme-large");
    assert_eq!(rig.file()["refresh_token"], "refresh-1");
    rig.host.chat("acme-large", "hi").send().ok();
    assert_eq!(rig.calls("/token"), 1);
}

#[test]
fn a_prefix_headers_and_a_priority_work_as_people_type_them() {
    let upstream = Upstream::new(|request| match &*request.path {
        "/v1/models" => {
            Answer::json(200, json!({"data": [{"id": "acme"}, {"id": request.bearer()}]}))
        }
        _ => Answer::chat(request, &["hello"]),
    });
    let headers =
        json!({" X-Team ": "blue", "X-Session": "$X-Client-Session", "X-None": "$X-Unsent"});
    let preferred = json!({"access_token": "preferred", "prefix": "team/", "priority": 5.0, "headers": headers});
    let host = Host::builder()
        .plugin(example("oauth-provider"), &settings(&upstream))
        .credential("a.json", fresh(json!({"access_token": "spare", "priority": " 4 "})))
        .credential("b.json", fresh(preferred))
        .start();
    ["spare", "team/preferred"].into_iter().for_each(|model| host.wait_for_model(model));
    for model in ["team/acme", "acme", "acme", "acme"] {
        host.chat(model, "hi").header("x-client-session", "7").send().ok();
        let sent =
            upstream.requests().into_iter().rfind(|request| request.method == "POST").unwrap();
        assert_eq!((sent.bearer(), &sent.json()["model"]), ("preferred", &json!("acme")));
        let headers = ["x-team", "x-session", "x-none"].map(|name| sent.header(name));
        assert_eq!(headers, [Some("blue"), Some("7"), None]);
    }
}

#[test]
fn a_second_login_keeps_the_operators_fields_in_force() {
    let added = json!({"prefix": "team/", "headers": {"X-Team": "blue"}});
    let rig = Rig::start(3600, &[(FILE, fresh(added))]);
    rig.host.wait_for_model("team/acme-large");
    assert_eq!(rig.log_in("code=the-code")["status"], "ok");
    wait_until("a prefixed request with the new token", || {
        let is_listed =
            |request: &Received| request.path == "/v1/models" && request.bearer() == "access-1";
        rig.upstream.requests().iter().any(is_listed)
            && rig.host.chat("team/acme-large", "hi").send().status == 200
    });
    let sent = rig.last_chat();
    assert_eq!((sent.bearer(), sent.header("x-team")), ("access-1", Some("blue")));
}

#[test]
fn a_listing_that_stays_unauthorized_is_refreshed_for_once() {
    let rig = Rig::start(3600, &[]);
    let provider = rig.provider.clone();
    rig.upstream.answer_with(move |request| match &*request.path {
        "/v1/models" => Answer::status(401),
        _ => provider.lock().unwrap().answer(request),
    });
    std::fs::write(rig.host.folder().join(FILE), fresh(json!({})).to_string()).unwrap();
    wait_until("a refresh", || rig.calls("/token") == 1);
    for retries in ["1", "2"] {
        let listed = rig.calls("/v1/models");
        rig.host.reload(|setup| setup.set("request-retry", retries));
        wait_until("another listing", || rig.calls("/v1/models") > listed);
    }
    assert_eq!(rig.calls("/token"), 1);
}

#[test]
fn a_thinking_suffix_becomes_the_effort() {
    let rig = Rig::start(3600, &[(FILE, fresh(json!({})))]);
    rig.host.wait_for_model("acme-large");
    rig.host.chat("acme-large(high)", "hi").send().ok();
    let sent = rig.last_chat().json();
    assert_eq!([&sent["model"], &sent["reasoning_effort"]], ["acme-large", "high"]);
}

#[test]
fn v7_records_usage_for_its_own_provider_and_not_for_a_plugins_credential() {
    let upstream = Upstream::new(|request| match &*request.path {
        "/v1/models" => models("acme"),
        _ => Answer::chat(request, &["hello"]),
    });
    let setup = Host::builder().upstream(&upstream).set("usage-statistics-enabled", "true");
    let setup = setup.plugin(example("oauth-provider"), &settings(&upstream));
    let host = setup.file(FILE, fresh(json!({})).to_string()).start();
    host.wait_for_model("acme");
    let mut records = String::new();
    wait_until("three records", || {
        ["acme", MOCK_MODEL].iter().for_each(|model| drop(host.chat(model, "hi").send().ok()));
        records += &host.manage("GET", "/usage-queue?count=100").send().ok().body;
        records.matches("mock-upstream-model").count() >= 3
    });
    assert_eq!(records.contains("acme"), host_schema() > 6, "{records}");
}
