//! Limits in a real Redis server.

#[path = "../../conformance/limits/either_store.rs"]
mod either_store;

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use either_store::{admits, figures, order};

use super::*;

fn replica(upstream: &Upstream, redis: &Redis, limit: &str) -> Host {
    let settings = format!("redis_url: {}\n{limit}", redis.url());
    proxy(upstream).plugin(KEY_BUDGET.clone().versioned("1.0.0"), &settings).start()
}

#[test]
fn it_behaves_as_the_embedded_store_does() {
    let redis = Redis::start();
    let settings = format!("redis_url: ' {} '", redis.url());
    either_store::counters_keep_to_their_key_and_window(&settings);
    either_store::many_at_once_get_exactly_the_limit(&settings);
    either_store::a_slot_lasts_as_long_as_its_request(&settings);
    let keys = redis.run("KEYS *");
    assert!(keys.contains("cliproxy:obedient:count:"), "{keys}");
    assert!(keys.lines().all(|key| redis.run(&format!("TTL {key}")) != "-1"), "every key expires");
}

#[test]
fn the_first_format_opens() {
    let redis = Redis::start();
    include_str!("../../stored/limits-1.redis")
        .lines()
        .for_each(|command| drop(redis.run(command)));
    let host = either_store::start(&format!("redis_url: {}", redis.url()));
    assert_eq!(figures(&host, "day", "a"), "25 1");
    host.complete(&order("look", "day", "a", 0).field("RequestID", "stored"), "failed").unwrap();
    assert_eq!(figures(&host, "day", "a"), "25 0");
}

#[test]
fn what_is_added_during_an_outage_counts_afterwards_and_an_author_can_pass() {
    let mut redis = Redis::start();
    let host = either_store::start(&format!("redis_url: {}", redis.url()));
    admits(&host, &order("add", "month", "a", 1));
    redis.kill();
    for _ in 0..3 {
        assert!(!host.intercept_before(&order("add", "month", "a", 10)).is_refused());
    }
    redis.restart();
    wait_until("the counts", || redis.run("GET cliproxy:obedient:count:2030-01/a") == "31");
}

#[test]
fn two_proxies_admit_together_what_one_would() {
    if is_too_old() {
        return;
    }
    let (upstream, redis) = (recorded(), Redis::start());
    let hosts = [(); 2].map(|()| replica(&upstream, &redis, "daily_tokens: 25000\nconcurrent: 3"));
    let ask_both = |number: usize| mixed(&hosts[number % 2], number / 2).send().status;

    upstream.answer_with(|_| stalling());
    let open = |number: usize| ask(&hosts[number % 2], Client::Chat, "chat", true).open();
    let streams = thread::scope(|threads| {
        std::array::from_fn::<_, 12, _>(|number| threads.spawn(move || open(number)))
            .map(|it| it.join().unwrap())
    });
    assert_eq!(streams.iter().filter(|stream| stream.status == 200).count(), 3);
    assert_eq!(streams.iter().filter(|stream| stream.status == 429).count(), 9);
    drop(streams);
    wait_until("the slots", || redis.run("KEYS *:slots:*").is_empty());

    // The three that left took a few tokens, and each of these takes 1,250.
    upstream.answer_with(|request| Answer::recorded(request, "text"));
    assert_eq!(Vec::from_iter((0..24).map(ask_both)), [vec![200; 20], vec![429; 4]].concat());
    assert!(!redis.run("KEYS *").contains(CLIENT_KEY));
}

#[test]
fn a_slot_outlasts_its_lease_and_an_update_but_not_its_replica() {
    if is_too_old() {
        return;
    }
    let (upstream, redis) = (Upstream::new(|_| stalling()), Redis::start());
    let [first, second] = [(); 2].map(|()| replica(&upstream, &redis, "concurrent: 1"));
    let open = |host: &Host| ask(host, Client::Chat, "chat", true).open();
    let stream = open(&first);
    let settings = format!("redis_url: {}\nconcurrent: 1", redis.url());
    switch_to(&first, KEY_BUDGET.clone(), "2.0.0", &settings);
    // Longer than a lease, which only the passing of time can show.
    thread::sleep(Duration::from_secs(11));
    assert_eq!((stream.status, open(&second).status), (200, 429));

    drop(stream);
    let _stream = wait_for("the release", || Some(open(&first)).filter(|it| it.status == 200));
    first.kill();
    wait_until("the lease to end", || open(&second).status == 200);
}

#[test]
fn a_server_that_is_down_or_hangs_gives_503_until_it_is_back() {
    if is_too_old() {
        return;
    }
    let (upstream, mut redis) = (recorded(), Redis::start());
    let host = replica(&upstream, &redis, "daily_tokens: 1000000\nconcurrent: 8");
    let served = AtomicUsize::new(0);
    let recovers = || {
        wait_until("recovery", || mixed(&host, 0).send().status == 200);
        assert_eq!(upstream.requests().len(), served.fetch_add(1, SeqCst) + 1);
    };
    let refuses = || in_parallel(8, |number| assert_eq!(mixed(&host, number).send().status, 503));
    recovers();
    redis.kill();
    refuses();
    redis.restart();
    recovers();
    redis.restart();
    assert_eq!(mixed(&host, 0).send().status, 200, "a stale connection is replaced");
    served.fetch_add(1, SeqCst);

    redis.set_paused(true);
    let began = std::time::Instant::now();
    refuses();
    println!("measured: a server that hangs gave 503 after {:?}", began.elapsed());
    redis.set_paused(false);
    recovers();
    assert!(host.log().contains("Redis at 127.0.0.1") && !host.log().contains(Redis::PASSWORD));
}
