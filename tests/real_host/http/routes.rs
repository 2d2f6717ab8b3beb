//! Every call that is made for a credential takes that credential's route.

use std::{collections::BTreeSet, sync::Mutex, sync::mpsc};

use super::*;

/// A credential for each way to name a route. Its key is the route's name, except for `neither`.
fn every_route() -> Vec<(&'static str, Value)> {
    vec![
        ("http", json!({"proxy_url": Proxy::new("http", "http").url()})),
        ("https", json!({"proxy_url": Proxy::new("https", "https").url()})),
        ("socks", json!({"proxy_url": Proxy::new("socks5", "socks").url()})),
        ("dashed", json!({"proxy-url": format!(" {} ", Proxy::new("http", "dashed").url())})),
        ("direct", json!({"proxy_url": "direct"})),
        ("neither", json!({"proxy_url": ""})),
    ]
}

#[track_caller]
fn assert_on_route(upstream: &Upstream, fallback: &str) {
    for request in upstream.requests() {
        let expected = if request.bearer() == "neither" { fallback } else { request.bearer() };
        assert_eq!(request.route(), expected, "{} for {}", request.path, request.bearer());
    }
}

#[test]
fn each_call_takes_its_credentials_route() {
    let global = Proxy::new("socks5", "global");
    for (url, fallback) in [("", "direct"), (global.url(), "global")] {
        for settings in ["", "own_client: true"] {
            let (upstream, credentials) = (provider(), every_route());
            let host = with_global(courier(&upstream.url(), settings, &credentials), url).start();
            for (key, _) in &credentials {
                host.wait_for_model(key);
                assert_eq!(host.chat(key, "hi").send().ok().chat_text(), "one two");
                assert_eq!(host.chat_stream(key, "hi").send().ok().chat_text(), "one two");
                host.post("/v1/messages/count_tokens", &chat_request(key, "hi", false)).send().ok();
                wait_until("every kind of call", || {
                    let own = upstream.requests().into_iter().filter(|call| call.bearer() == *key);
                    let paths: BTreeSet<_> = own.map(|call| call.path).collect();
                    paths.iter().eq(["/chat", "/count", "/models", "/refresh"])
                });
            }
            assert_on_route(&upstream, fallback);
        }
    }
}

#[test]
fn two_hundred_clients_hang_up_and_no_call_leaves_its_route() {
    let global = Proxy::new("http", "global");
    for (url, fallback) in [("", "direct"), (global.url(), "global")] {
        let (upstream, credentials) = (provider(), every_route());
        let setup = courier(&upstream.url(), "follow_up: true", &credentials);
        let host = with_global(setup, url).start();
        credentials.iter().for_each(|(key, _)| host.wait_for_model(key));
        let count = |path| upstream.requests().iter().filter(|call| call.path == path).count();

        // The upstream answers once its client has gone, so the later calls are made for nobody.
        let (release, released) = mpsc::channel::<()>();
        let released = Mutex::new(released);
        upstream.answer_with(move |request| {
            if request.path == "/chat" {
                let _ = released.lock().unwrap().recv();
            }
            Answer::chat(request, &["late"])
        });
        let routes = credentials.len();
        let ask = |number: usize| {
            host.start_chat(credentials[number % routes].0, number % (2 * routes) < routes)
        };
        let clients: Vec<_> = (0..200).map(ask).collect();
        wait_until("200 upstream calls", || count("/chat") == 200);
        drop(clients);
        wait_until("the host to let go", || host.chats_ended() == 200);
        drop(release);
        wait_until("200 calls after the client left", || count("/later") == 200);

        // And as many that leave at once, at whatever point their requests have reached.
        (0..200).map(ask).for_each(drop);
        wait_until("the host to let go", || host.chats_ended() == 400);
        wait_until("their later calls", || count("/later") >= count("/chat"));
        assert_on_route(&upstream, fallback);
    }
}

#[test]
fn the_proxy_looks_the_name_up_and_tls_runs_through_it() {
    let upstream = provider();
    let target = format!("{BEHIND_PROXY}:{}", tls_before(port(&upstream)));
    let proxies = ["http", "https", "socks5"].map(|scheme| (scheme, Proxy::new(scheme, scheme)));
    let credentials =
        proxies.each_ref().map(|(key, proxy)| (*key, json!({"proxy_url": proxy.url()})));
    let setup = courier(&format!("https://{target}"), "", &credentials);
    let ignored = Proxy::new("http", "ignored");
    let host = setup.env("NO_PROXY", BEHIND_PROXY).env("ALL_PROXY", ignored.url()).start();
    for (key, proxy) in &proxies {
        host.wait_for_model(key);
        assert_eq!(host.chat_stream(key, "hi").send().ok().chat_text(), "one two");
        assert_eq!(proxy.targets().last(), Some(&target));
    }
    assert!(ignored.targets().is_empty());
}

#[test]
fn an_unusable_proxy_fails_the_call_and_is_named_without_its_password() {
    let upstream = provider();
    let refusing = Proxy::new("socks5", "refusing").url().replace("p%40ss", "wrong");
    let broken = Upstream::new(|_| Answer::status(200).cut());
    let address = &broken.url()["http://".len()..];
    let cases = [
        ("bare", json!(format!("me:hunter2@{address}")), "must be `direct`, or start with http://"),
        ("number", json!(8080), "`proxy_url` cannot be used: it must be a string"),
        ("broken", json!(format!("http://me:hunter2@{address}")), &format!("(http://{address}): ")),
        ("refusing", json!(refusing), "password authentication failed"),
    ];
    let credentials = cases.each_ref().map(|(key, url, _)| (*key, json!({"proxy_url": url})));
    let setup = courier(&upstream.url(), "", &credentials);
    let host = with_global(setup, Proxy::new("http", "global").url()).start();
    for (key, _, cause) in cases {
        host.wait_for_model(key);
        let reply = host.chat(key, "hi").send();
        assert!(reply.status == 502 && !reply.body.contains("hunter2"), "{reply:?}");
        host.wait_for_log(cause);
    }
    assert!(upstream.requests().is_empty() && !host.log().contains("hunter2"));
}

#[test]
fn an_invalid_global_proxy_fails_those_that_would_use_it_until_it_is_repaired() {
    let (upstream, global) = (provider(), Proxy::new("http", "global"));
    let credentials = [("neither", json!({})), ("direct", json!({"proxy_url": "direct"}))];
    let setup = courier(&upstream.url(), "", &credentials);
    let host = with_global(setup, &global.url().replace("http:", "htp:")).start();
    credentials.iter().for_each(|(key, _)| host.wait_for_model(key));
    assert_ne!(host.chat("neither", "hi").send().status, 200);
    // It has not cooled down, so the next request is told the cause too.
    let reply = host.chat("neither", "hi").send();
    assert!(reply.status >= 500 && reply.body.contains("`proxy-url`"), "{reply:?}");
    host.chat("direct", "hi").send().ok();

    host.reload(|setup| with_global(setup, global.url()));
    wait_until("the new proxy to work", || host.chat("neither", "hi").send().status == 200);
    assert_on_route(&upstream, "global");
}

#[test]
fn a_build_without_the_client_takes_no_other_route() {
    let (upstream, global) = (provider(), Proxy::new("http", "global"));
    let credentials = [
        ("own", json!({"proxy_url": Proxy::new("http", "own").url()})),
        ("global", json!({"proxy_url": global.url()})),
        ("neither", json!({})),
    ];
    let setup = with_credentials(fixture("courier-lite"), &upstream.url(), "", &credentials);
    let host = with_global(setup, global.url()).start();
    credentials.iter().for_each(|(key, _)| host.wait_for_model(key));
    let reply = host.chat("own", "hi").send();
    assert!(reply.status == 502 && reply.body.contains("`http-client` feature"), "{reply:?}");
    host.chat("global", "hi").send().ok();
    host.chat("neither", "hi").send().ok();
    assert_on_route(&upstream, "global");
}
