//! Timers and saved state, through reloads, updates and sudden ends.

use std::time::{Duration, Instant};
use std::{fs, thread};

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
    let text =
        fs::read_to_string(host.folder().join("plugins/data/ticker/ticks")).unwrap_or_default();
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
    let Ok(file) = fs::read(host.folder().join("plugins/data/ticker/counts.state")) else {
        return 0;
    };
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
        fs::remove_file(host.folder().join("plugins/data/ticker/ticks")).unwrap();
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

#[test]
fn a_stop_that_hangs_does_not_keep_the_next_version_from_starting() {
    let host = Host::builder().plugin(ticker(1), "stop_takes: 3h").start();
    await_ticks(&host, 1);
    update_to(&host, 2);
    await_ticks(&host, 1);
    host.wait_for_log("a lifecycle hook still runs");
}

#[test]
fn the_hand_over_needs_no_temporary_folder() {
    let host = Host::builder().plugin(ticker(1), "").start();
    await_ticks(&host, 1);
    // The host's folder is also its temporary one.
    let files = fs::read_dir(host.folder()).unwrap().map(|entry| entry.unwrap().path());
    assert_eq!(files.filter(|file| file.extension().is_some_and(|it| it == "lock")).count(), 0);
    update_to(&host, 2);
    await_ticks(&host, 25);
    let mut turns: Vec<_> = ticks(&host).iter().map(|tick| tick.instance).collect();
    turns.dedup();
    assert!(turns.len() <= 2, "both versions tick: {turns:?}");
}

#[test]
fn a_backup_copied_in_under_a_running_proxy_is_carried_on() {
    let host = Host::builder().plugin(ticker(1), "").start();
    wait_until("a write", || saved_ticks(&host) > 0);
    let backup = r#"{"version":1,"value":{"ticks":9000000,"requests":7,"echoes":[],"newer":1}}"#;
    let file = host.folder().join("plugins/data/ticker/counts.state");
    fs::write(&file, backup).unwrap();
    wait_until("a write on top of the backup", || saved_ticks(&host) > 9_000_000);
    assert_eq!(status(&host)["requests"], 7);
    assert!(fs::read_to_string(file).unwrap().contains(r#""newer":1"#));
}

#[test]
fn a_folder_that_cannot_be_written_is_named_at_registration_and_can_be_repaired() {
    // Unlike a mode, a file in the folder's place also stops root.
    let host =
        Host::builder().plugin(ticker(1), "start_takes: 3h").file("plugins/data", "").start();
    let line = host.wait_for_log("cannot write to the data folder");
    assert!(
        line.contains("plugins/data/ticker") && line.contains("CLIPROXY_PLUGIN_DATA"),
        "{line}"
    );
    fs::remove_file(host.folder().join("plugins/data")).unwrap();
    assert_eq!(status(&host)["requests"], 0);
}

#[test]
fn two_proxies_on_one_folder_lose_nothing_and_outlast_each_others_pause() {
    use rustix::process::{Pid, Signal, kill_process};

    let shared = tempfile::tempdir().unwrap();
    let setup = Host::builder().env("CLIPROXY_PLUGIN_DATA", shared.path().to_str().unwrap());
    let [one, other] = [(); 2].map(|()| setup.clone().plugin(ticker(1), "").start());
    let mut waits = Vec::from_iter([&one, &other].repeat(20).into_iter().map(|host| {
        let began = Instant::now();
        host.chat("ticker", "1 0 1").send().ok();
        began.elapsed()
    }));
    waits.sort();
    println!("measured: taking turns, a request took {:?}, and at most {:?}", waits[20], waits[39]);
    assert_eq!(status(&one)["requests"], 40);

    let pid = Pid::from_raw(other.pid() as i32).unwrap();
    let ask = || one.manage("GET", "/plugins/ticker/status").send().status;
    wait_until("a pause during the other's turn", || {
        kill_process(pid, Signal::CONT).unwrap();
        status(&other);
        kill_process(pid, Signal::STOP).unwrap();
        ask() != 200
    });
    one.wait_for_log("it may be paused or stuck");
    kill_process(pid, Signal::CONT).unwrap();
    wait_until("the first proxy to recover", || ask() == 200);
}

#[test]
fn a_new_data_folder_does_not_silently_leave_the_state_behind() {
    let setup = Host::builder().plugin(ticker(1), "").env("CLIPROXY_PLUGIN_DATA", "elsewhere");
    let host = setup.file("plugins/data/ticker/counts.state", "").start();
    assert!(host.wait_for_log("its files are in").contains("elsewhere/ticker"));
    assert!(!host.folder().join("elsewhere").exists());
}
