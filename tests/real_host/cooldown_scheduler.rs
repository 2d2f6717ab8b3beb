//! `examples/cooldown-scheduler`

use std::{thread, time::Duration};

use cliproxy_tests::*;
use serde_json::{Value, json};

fn rate_limit(retry_after: &str) -> Answer {
    Answer::json(429, json!({"error": {"message": "slow down"}})).header("retry-after", retry_after)
}

/// Rate-limits the first key. The other's reply takes a moment, as a model's does: the host drops
/// the usage records that it has not delivered when the request ends.
fn limiting(retry_after: &'static str) -> Upstream {
    Upstream::new(move |request| {
        if request.bearer() == UPSTREAM_KEYS[0] {
            return rate_limit(retry_after);
        }
        thread::sleep(Duration::from_millis(100));
        Answer::chat(request, &["hello"])
    })
}

fn setup(upstream: &Upstream, settings: &str) -> Setup {
    Host::builder().upstream(upstream).plugin(example("cooldown-scheduler"), settings)
}

fn rows(host: &Host) -> Vec<Value> {
    let status = host.manage("GET", "/plugins/cooldown-scheduler/status").send().ok();
    status.json().as_array().unwrap().clone()
}

fn cooldowns(host: &Host) -> Vec<u64> {
    rows(host).iter().filter_map(|row| row["rest_seconds"].as_u64()).collect()
}

/// The keys that the upstream sees for the next `count` chats.
fn next_keys(host: &Host, upstream: &Upstream, count: usize) -> Vec<String> {
    let before = upstream.requests().len();
    for _ in 0..count {
        host.chat(MOCK_MODEL, "hi").send().ok();
    }
    upstream.requests()[before..].iter().map(|request| request.bearer().to_owned()).collect()
}

#[test]
fn credentials_take_turns() {
    let upstream = Upstream::saying("hello");
    let keys = next_keys(&setup(&upstream, "").start(), &upstream, 6);
    assert!(keys.windows(2).all(|pair| pair[0] != pair[1]), "{keys:?}");
}

#[test]
fn a_cooldown_outlasts_a_kill() {
    let upstream = limiting("600");
    let mut host = setup(&upstream, "").start();
    next_keys(&host, &upstream, 2);
    wait_until("the cooldown", || matches!(cooldowns(&host)[..], [500..=600]));
    assert_eq!(next_keys(&host, &upstream, 4), [UPSTREAM_KEYS[1]; 4]);

    let file = host.folder().join("plugins/data/cooldown-scheduler/ledger.state");
    wait_until("the state file", || {
        std::fs::read_to_string(&file).is_ok_and(|state| state.contains(r#""rests_until":{"#))
    });
    host.restart();
    assert_eq!(next_keys(&host, &upstream, 4), [UPSTREAM_KEYS[1]; 4]);
}

#[test]
fn a_credential_returns_at_its_retry_time() {
    let upstream = limiting("1");
    let host = setup(&upstream, "default_rest: 1h").start();
    next_keys(&host, &upstream, 2);
    wait_until("a cooldown that is over", || {
        rows(&host).iter().any(|row| row["rate_limits"] == 1 && row["rest_seconds"].is_null())
    });
    assert_eq!(next_keys(&host, &upstream, 1)[0], UPSTREAM_KEYS[0]);
}

#[test]
fn a_lower_priority_serves_while_the_top_one_cools_down() {
    for (priorities, no_cooling) in [([1, 0], "false"), ([1, 0], "true"), ([0, -1], "true")] {
        let upstream = limiting("600");
        let providers = [0, 1].map(|index| {
            json!({
                "name": format!("mock-{index}"), "priority": priorities[index],
                "base-url": format!("{}/v1", upstream.url()),
                "api-key-entries": [{"api-key": UPSTREAM_KEYS[index]}],
                "models": [{"name": "mock-upstream-model", "alias": MOCK_MODEL}],
            })
        });
        let host = setup(&upstream, "").set("disable-cooling", no_cooling);
        let host = host.set("openai-compatibility", &json!(providers).to_string()).start();
        assert_eq!(next_keys(&host, &upstream, 1), UPSTREAM_KEYS);
        wait_until("the cooldown", || cooldowns(&host).len() == 1);
        for _ in 0..3 {
            assert_eq!(next_keys(&host, &upstream, 1).last().unwrap(), UPSTREAM_KEYS[1]);
        }
    }
}

#[test]
fn with_every_credential_cooling_down_nothing_goes_upstream() {
    let upstream = Upstream::new(|_| rate_limit("600"));
    // The host's own cooldown would refuse first.
    let host = setup(&upstream, "default_rest: 10m").without_cooling().start();
    assert_eq!(host.chat(MOCK_MODEL, "hi").send().status, 429);
    wait_until("both to cool down", || {
        // Without completions, only a usage record that happens to arrive reports the last attempt.
        if host_schema() < 2 {
            host.chat(MOCK_MODEL, "hi").send();
        }
        cooldowns(&host).len() == 2
    });
    let before = upstream.requests().len();
    let refused = host.chat(MOCK_MODEL, "hi").send();
    assert_eq!(refused.status, 429);
    assert!(refused.body.contains("every credential is rate-limited"), "{}", refused.body);
    assert_eq!(upstream.requests().len(), before);
}

#[test]
fn the_page_shows_a_cooldown_and_resets_it() {
    const LABELS: [&str; 2] = ["R&D <research@example.com>", "support@example.com"];
    let upstream = limiting("600");
    let models = Upstream::new(|request| match &*request.path {
        "/v1/models" => Answer::json(200, json!({"data": [{"id": request.bearer()}]})),
        _ => Answer::chat(request, &["hello"]),
    });
    let mut setup = setup(&upstream, "")
        .plugin(example("oauth-provider"), &super::oauth_provider::settings(&models));
    for (name, label) in ["research", "support"].into_iter().zip(LABELS) {
        let file = json!({"type": "oauth-provider", "email": label, "access_token": name});
        setup = setup.credential(&format!("{name}.json"), file);
    }
    let host = setup.start();
    for (model, count) in [("research", 12), ("support", 7), (MOCK_MODEL, 20)] {
        host.wait_for_model(model);
        for _ in 0..count {
            host.chat(model, "hi").send().ok();
        }
    }
    wait_until("the cooldown", || cooldowns(&host).len() == 1);
    python("cooldown_page.py", &[&host.url(), MANAGEMENT_KEY, LABELS[0]]);
    assert_eq!(next_keys(&host, &upstream, 1)[0], UPSTREAM_KEYS[0]);
}
