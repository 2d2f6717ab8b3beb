//! Timers and saved state, through reloads, updates and sudden ends.

use std::{fs, thread, time::Duration};

use cliproxy_tests::*;
use serde_json::Value;

use super::{status, switch_to, ticker, update_to};

/// A line of the file that the ticker's timer writes by itself.
#[derive(Clone, Copy, Debug)]
struct Tick {
    number: u64,
    instance: u64,
    millisecond: u64,
}

fn ticks(host: &Host) -> Vec<Tick> {
    let text = fs::read_to_string(host.dir().join("plugins/data/ticker/ticks")).unwrap_or_default();
    let tick = |line: &str| {
        let mut fields = line.strip_suffix('\n')?.split(' ').map(|field| field.parse().unwrap());
        Some(Tick { number: fields.next()?, instance: fields.next()?, millisecond: fields.next()? })
    };
    text.split_inclusive('\n').filter_map(tick).collect()
}

/// Waits for `count` more ticks of the instance that the host is using.
fn await_ticks(host: &Host, count: usize) {
    let (seen, instance) = (ticks(host).len(), status(host)["born"].clone());
    wait_until("the timer to tick", || {
        ticks(host)[seen..].iter().filter(|tick| instance == tick.instance).count() >= count
    });
}

/// The saved number of ticks, which must be from one whole write.
fn saved_ticks(host: &Host) -> u64 {
    let Ok(file) = fs::read(host.dir().join("plugins/data/ticker/counts.state")) else { return 0 };
    let saved: Value = serde_json::from_slice(&file).expect("a whole file");
    let counts = &saved["value"];
    assert!(counts["echoes"].as_array().unwrap().iter().all(|echo| *echo == counts["ticks"]));
    counts["ticks"].as_u64().unwrap()
}

/// For how many milliseconds the ticker had been making changes that are not on disk.
fn lost_time(host: &Host) -> u64 {
    let (saved, ticks) = (saved_ticks(host), ticks(host));
    let first_lost = ticks.iter().rev().take_while(|tick| tick.number > saved).last();
    first_lost.map_or(0, |first| ticks.last().unwrap().millisecond - first.millisecond)
}

#[test]
fn beside_old_versions_only_the_newest_ticks_and_nothing_is_lost() {
    let host = Host::builder().plugin(ticker(1), "").start();
    let mut instances = Vec::new();
    let mut work = || {
        host.chat("ticker", "1 0 1").send().ok();
        await_ticks(&host, 25);
        instances.push(status(&host)["born"].as_u64().unwrap());
    };
    work();
    update_to(&host, 2);
    work();
    update_to(&host, 3);
    work();
    switch_to(&host, 1);
    work();

    let ticks = ticks(&host);
    assert!(ticks.iter().map(|tick| tick.number).eq(1..=ticks.len() as u64), "{ticks:?}");
    let mut turns: Vec<_> = ticks.iter().map(|tick| tick.instance).collect();
    turns.dedup();
    assert_eq!(turns, instances);
    assert_eq!(status(&host)["requests"], 4);
}

#[test]
fn reloads_that_change_no_setting_run_no_author_code_and_timers_outlive_panics() {
    let host = Host::builder().plugin(ticker(1), "round: 1").start();
    let before = status(&host);
    for round in 0..rounds(4, 100) {
        let settings = format!("round: 1 # try {round}\nstore: {{name: n{round}}}");
        host.reload(|setup| setup.settings("ticker", &settings));
    }
    await_ticks(&host, 1);
    assert_eq!(status(&host), before);
    assert!(!host.log().contains("ticker: settings changed"));

    host.reload(|setup| setup.settings("ticker", "round: 2"));
    host.wait_for_log("ticker: settings changed");
    assert_eq!(status(&host)["born"], before["born"]);
    assert_eq!(host.log().matches("ticker: starting").count(), 1);
    wait_until("a second panic", || host.log().matches("timer: panicked").count() >= 2);
}

#[test]
fn a_slow_start_hook_stalls_neither_the_start_nor_the_exit() {
    let host = Host::builder().plugin(ticker(1), "start_takes: 3h").start();
    host.wait_for_log("ticker: starting");
    assert_eq!(host.chat("ticker", "2 0 1").send().ok().chat_text(), "0 1 ");
    assert!(host.terminate().success());
}

#[test]
fn a_kill_at_any_moment_leaves_a_whole_and_recent_value() {
    let mut host = Host::builder().plugin(ticker(1), "").start();
    let (mut saved, mut worst) = (0, 0);
    for round in 0..rounds(5, 100) as u64 {
        await_ticks(&host, 1);
        // Not a wait for anything: it moves the kill through the cycle of writes.
        thread::sleep(Duration::from_millis(round * 47 % 450));
        host.kill();
        let first = ticks(&host)[0];
        assert_eq!(first.number, saved + 1, "it carries on from the saved value");
        assert!(saved_ticks(&host) >= saved);
        (saved, worst) = (saved_ticks(&host), worst.max(lost_time(&host)));
        fs::remove_file(host.dir().join("plugins/data/ticker/ticks")).unwrap();
        host.restart();
    }
    println!("measured: kill -9 lost at most {worst} ms of changes");
    assert!(worst < 1000, "{worst} ms of changes were lost");
}

/// After 30 s the host no longer waits for shutdown, so this is the real time.
#[test]
fn sigterm_after_half_a_minute_loses_under_a_second() {
    let start = |_| Host::builder().plugin(ticker(1), "").start();
    let hosts: Vec<_> = (0..rounds(1, 20)).map(start).collect();
    thread::sleep(Duration::from_secs(31));
    let lost = hosts.iter().map(|host| {
        host.terminate();
        assert!(saved_ticks(host) > 100);
        lost_time(host)
    });
    let worst = lost.max().unwrap();
    println!("measured: SIGTERM lost at most {worst} ms of changes");
    assert!(worst < 1000, "{worst} ms of changes were lost");
}
