//! `examples/key-budget` on one proxy.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use super::*;

fn library() -> Library {
    KEY_BUDGET.clone().versioned("1.0.0")
}

fn exactly(requests: usize) -> [u64; 4] {
    let requests = requests as u64;
    [requests, requests * TOKENS[0], requests * TOKENS[1], 0]
}

#[test]
fn ten_thousand_mixed_requests_total_what_the_upstream_sent() {
    if is_too_old() {
        return;
    }
    let upstream = recorded();
    let host = proxy(&upstream).plugin(library(), "concurrent: 8").start();
    in_parallel(10_000, |number| drop(mixed(&host, number).send().ok()));
    wait_until("every record", || totals(&host)[0] >= 10_000);
    assert_eq!(totals(&host), exactly(upstream.requests().len()));
}

#[test]
fn the_page_shows_use_in_the_panel() {
    if is_too_old() {
        return;
    }
    let upstream = recorded();
    let host = proxy(&upstream).plugin(library(), "").start();
    ask(&host, Client::Chat, "gemini", false).send().ok();
    let page = [&host.url(), MANAGEMENT_KEY, "key-budget", "gemini", "Key budgets", "密钥额度"];
    python("usage_page.py", &page);
}

#[test]
fn one_client_asking_in_a_row_is_never_refused() {
    if is_too_old() {
        return;
    }
    let upstream = recorded();
    let host = proxy(&upstream).plugin(library(), "concurrent: 1").start();
    (0..rounds(320, 10_000)).for_each(|number| drop(mixed(&host, number).send().ok()));

    for _ in 0..10 {
        upstream.answer_with(|_| Answer::json(400, json!({"error": {"message": "no"}})));
        assert_eq!(ask(&host, Client::Chat, "chat", false).send().status, 400);
        upstream.answer_with(|_| stalling());
        assert_eq!(ask(&host, Client::Chat, "chat", true).open().status, 200);
    }
    let _held = ask(&host, Client::Chat, "chat", true).open();
    assert_eq!(ask(&host, Client::Chat, "chat", true).open().status, 429);
}

#[test]
fn a_spent_budget_refuses_each_client_also_after_a_kill_and_an_update() {
    if is_too_old() {
        return;
    }
    let (upstream, settings) = (recorded(), "daily_tokens: 10000");
    let setup = proxy(&upstream).set("api-keys", &format!("[{CLIENT_KEY}, other-key-fake]"));
    let mut host = setup.plugin(library(), settings).start();
    (0..3).for_each(|number| drop(mixed(&host, number).send().ok()));
    host.restart();
    (3..6).for_each(|number| drop(mixed(&host, number).send().ok()));
    switch_to(&host, library(), "2.0.0", settings);
    (6..8).for_each(|number| drop(mixed(&host, number).send().ok()));

    for (client, stream) in Client::each_way() {
        let answer = client.ask(&host, "chat", "hi").stream(stream).send();
        assert_eq!(answer["status"], 429, "{answer}");
        assert!(answer["error"].to_string().contains("10000 tokens for today"), "{answer}");
    }
    assert_eq!((totals(&host), upstream.requests().len()), (exactly(8), 8));
    mixed(&host, 0).bearer("other-key-fake").send().ok();

    for file in ["history.sqlite", "history.sqlite-wal", "limits/journal", "meter/journal"] {
        let stored =
            fs::read(host.folder().join("plugins/data/key-budget").join(file)).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&stored).contains("key-fake"), "{file}");
    }
}

#[test]
fn a_slot_passes_to_the_next_version_and_ends_with_a_kill() {
    if is_too_old() {
        return;
    }
    let upstream = Upstream::new(|_| stalling());
    let mut host = proxy(&upstream).plugin(library(), "concurrent: 1").start();
    let open = |host: &Host| ask(host, Client::Chat, "chat", true).open();
    let first = open(&host);
    switch_to(&host, library(), "2.0.0", "concurrent: 1");
    assert_eq!((first.status, open(&host).status), (200, 429));
    drop(first);
    let _second = wait_for("the slot", || Some(open(&host)).filter(|reply| reply.status == 200));
    host.restart();
    assert_eq!(open(&host).status, 200);
}

#[test]
fn no_row_is_lost_to_updates_rollbacks_and_kills_under_load() {
    if is_too_old() {
        return;
    }
    let upstream = recorded();
    let mut host = proxy(&upstream).plugin(library(), "").start();
    let served = AtomicU64::new(0);
    for versions in [["2.0.0", "3.0.0", "1.0.0"], ["2.0.0", "1.0.0", "3.0.0"]] {
        let is_over = AtomicBool::new(false);
        let await_load = || {
            let seen = served.load(SeqCst);
            wait_until("more load", || served.load(SeqCst) > seen + 50);
        };
        thread::scope(|threads| {
            for first in 0..4 {
                let (host, served, is_over) = (&host, &served, &is_over);
                threads.spawn(move || {
                    for number in (first..).take_while(|_| !is_over.load(SeqCst)) {
                        let reply = ask(host, Client::Chat, "chat", number % 2 == 0).try_send();
                        served.fetch_add(reply.is_ok_and(|it| it.status == 200).into(), SeqCst);
                    }
                });
            }
            let updates = threads.spawn(|| {
                for version in versions {
                    await_load();
                    switch_to(&host, library(), version, "");
                }
                await_load();
            });
            let updated = updates.join();
            host.kill();
            is_over.store(true, SeqCst);
            updated.unwrap();
        });
        host.restart();
        mixed(&host, 0).send().ok();
        let served = served.fetch_add(1, SeqCst) + 1;
        let [requests, _, _, estimated] = totals(&host);
        println!(
            "served {served}, recorded {requests}, estimated {estimated}, upstream {}",
            upstream.requests().len()
        );
        assert!(requests - estimated >= served, "{requests} - {estimated} of {served}");
        // Each kill can cut off one request of each thread.
        assert!(requests <= served + 8, "{requests} of {served}");
    }
}
