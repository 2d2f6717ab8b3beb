//! Many streams, with clients that stall and leave, while the plugin is reloaded and updated.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{fs, thread};

use cliproxy_tests::*;
use serde_json::json;

use super::{status, ticker, update_to};

const CHUNKS: usize = 50;
const RELOAD_INTERVAL: Duration = Duration::from_millis(100);

/// How many of the threads that served `streams` or `timers` are alive. The process's total says
/// nothing, since Go never ends its own.
fn threads(host: &Host, kind: &str) -> usize {
    let noted = fs::read_to_string(host.dir().join("plugins/data/ticker").join(kind)).unwrap();
    noted.lines().filter(|thread| fs::exists(thread).unwrap_or(false)).count()
}

/// Resident MiB outside Go's heap, whose size follows its collector rather than the plugin.
fn native_memory(host: &Host) -> u64 {
    let maps = fs::read_to_string(format!("/proc/{}/smaps", host.pid())).unwrap();
    let (mut counts, mut kib) = (false, 0);
    for line in maps.lines() {
        let fields: Vec<_> = line.split_whitespace().collect();
        if fields[0].contains('-') {
            counts = !line.contains("Go:");
        } else if counts && fields[0] == "Anonymous:" {
            kib += fields[1].parse::<u64>().unwrap();
        }
    }
    kib / 1024
}

fn client(host: &Host, number: usize, wave: &Wave) {
    let (stalls, leaves) = (number % 10 == 0, number % 10 == 1);
    // A client that leaves is sent more than it could ever read, and one that stalls, wide chunks.
    let count = if leaves { 1_000_000 } else { CHUNKS };
    let prompt = format!("{count} {} {}", wave.pause, if stalls { 20_000 } else { 1 });
    let stream = host.chat_stream("ticker", &prompt).timeout(5 * PATIENCE).open();
    assert_eq!(stream.status, 200);
    wave.open.fetch_add(1, SeqCst);
    if stalls || leaves {
        while !wave.updated.load(SeqCst) && wave.began.elapsed() < 2 * PATIENCE {
            thread::sleep(RELOAD_INTERVAL);
        }
    }
    let mut expected = 0;
    for event in stream {
        assert!(!event.data.contains("\"error\""), "{event:?}");
        let Ok(chunk) = event.chat_text().trim().parse::<usize>() else { continue };
        assert_eq!(chunk, expected, "client {number}");
        expected += 1;
        if leaves && expected == 5 {
            return;
        }
    }
    assert_eq!(expected, CHUNKS, "client {number}");
}

struct Wave {
    pause: usize,
    began: Instant,
    open: AtomicUsize,
    updated: AtomicBool,
}

/// Runs the clients, and installs `version` once all have their streams.
fn wave(host: &Host, clients: usize, version: usize) {
    let (open, updated) = Default::default();
    let wave = &Wave { pause: rounds(50, 400), began: Instant::now(), open, updated };
    let (mut reloads, mut most) = (0, 0);
    thread::scope(|scope| {
        let running: Vec<_> =
            (0..clients).map(|number| scope.spawn(move || client(host, number, wave))).collect();
        while running.iter().any(|client| !client.is_finished()) {
            if wave.open.load(SeqCst) == clients && !wave.updated.load(SeqCst) {
                most = threads(host, "streams");
                update_to(host, version);
                wave.updated.store(true, SeqCst);
            }
            // The file watcher waits for 150 ms of quiet, so only the API can reload this often.
            reloads += 1;
            let patch = host.manage("PATCH", "/plugins/ticker/config");
            patch.json(&json!({"round": reloads})).send().ok();
            thread::sleep((RELOAD_INTERVAL * reloads).saturating_sub(wave.began.elapsed()));
        }
    });
    assert!(most >= clients / 10, "only {most} streams were open during the update");
    let seconds = wave.began.elapsed().as_secs_f64();
    wait_until("the last reload", || status(host)["round"] == reloads);
    wait_until("the streams' threads to end", || threads(host, "streams") == 0);
    wait_until("one version's timer", || threads(host, "timers") == 1);
    println!("measured: {most} streams at once, {reloads} reloads in {seconds:.1} s");
}

#[test]
fn no_chunk_is_lost_and_threads_and_memory_return() {
    let clients = rounds(100, 1000);
    let host = Host::builder().plugin(ticker(1), "").start();
    host.chat_stream("ticker", "1 0 1").send().ok();
    let mut memory = vec![native_memory(&host)];
    for version in 2..=4 {
        wave(&host, clients, version);
        memory.push(native_memory(&host));
    }
    assert_eq!(status(&host)["requests"], 3 * clients + 1);
    println!("measured: MiB outside Go's heap, at the start and after each wave: {memory:?}");
    // The first wave makes Go start threads, which it keeps with their stacks.
    assert!(memory[3] <= memory[1] + memory[1] / 4 + 8, "{memory:?}");
}

#[test]
fn a_chunk_does_not_carry_the_prompt() {
    let (host, _upstream) = super::everything("show: true");
    host.chat_stream(MOCK_MODEL, &"long ".repeat(10_000)).send().ok();
    let chunk = host.wait_for_log("second_chunk: ");
    let is_lean = chunk.contains("prompt=0,");
    // Earlier hosts send it whatever a plugin says.
    assert_eq!(is_lean, host_schema() >= 3, "{chunk}");
}
