//! Many streams, with clients that stall and leave, while the plugin is reloaded and updated.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{fs, thread};

use cliproxy_tests::*;
use serde_json::json;

use super::{ask, install, status, ticker};

const CHUNKS: usize = 50;
const REFRESH_INTERVAL: Duration = Duration::from_millis(100);

/// How many of the threads that served `streams` or `timers` are alive. The process's total says
/// nothing, since Go never ends its own.
fn threads(host: &Host, kind: &str) -> usize {
    let noted = fs::read_to_string(host.folder().join("plugins/data/ticker").join(kind)).unwrap();
    noted.lines().filter(|thread| fs::exists(thread).unwrap_or(false)).count()
}

/// KiB in use on the C heap, which all versions of the plugin share, and the host's threads.
fn usage(host: &Host) -> (u64, u64) {
    let heap = ask(host, "heap").as_u64().unwrap();
    (heap >> 10, fs::read_dir(format!("/proc/{}/task", host.pid())).unwrap().count() as u64)
}

fn client(host: &Host, number: usize, wave: &Wave) {
    let (stalls, leaves) = (number.is_multiple_of(10), number % 10 == 1);
    // A client that leaves is sent more than it could ever read, and one that stalls, wide chunks.
    let count = if leaves { 1_000_000 } else { CHUNKS };
    let prompt = format!("{count} {} {}", wave.pause, if stalls { 20_000 } else { 1 });
    let stream = host.chat_stream("ticker", &prompt).timeout(5 * PATIENCE).open();
    assert_eq!(stream.status, 200);
    wave.open.fetch_add(1, SeqCst);
    if stalls || leaves {
        while !wave.updated.load(SeqCst) && wave.began.elapsed() < 2 * PATIENCE {
            thread::sleep(REFRESH_INTERVAL);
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

/// The host reconfigures its plugins at each change of a credential. Its config file cannot be
/// reloaded this often, since the watcher waits for 150 ms of quiet.
fn refresh_credentials(host: &Host, done: &AtomicBool) -> u32 {
    let (began, mut count) = (Instant::now(), 0);
    while !done.load(SeqCst) && began.elapsed() < 2 * PATIENCE {
        count += 1;
        let credential = json!({"type": "nobody", "token": format!("{began:?} {count}")});
        fs::write(host.folder().join("refreshed"), credential.to_string()).unwrap();
        fs::rename(host.folder().join("refreshed"), host.folder().join("auths/nobody.json"))
            .unwrap();
        thread::sleep((REFRESH_INTERVAL * count).saturating_sub(began.elapsed()));
    }
    count
}

/// Runs the clients, and installs `version` once all have their streams.
fn wave(host: &Host, clients: usize, version: usize) {
    let (open, updated) = Default::default();
    let wave = &Wave { pause: rounds(50, 400), began: Instant::now(), open, updated };
    let (done, mut reloads, mut most) = (AtomicBool::new(false), 0, 0);
    let old = status(host)["born"].clone();
    let refreshes = thread::scope(|scope| {
        let running: Vec<_> =
            (0..clients).map(|number| scope.spawn(move || client(host, number, wave))).collect();
        let refresher = scope.spawn(|| refresh_credentials(host, &done));
        while running.iter().any(|client| !client.is_finished()) {
            let updating = wave.open.load(SeqCst) == clients && !wave.updated.load(SeqCst);
            if updating {
                most = threads(host, "streams");
                install(host, version);
            }
            let current = if updating || wave.updated.load(SeqCst) { version } else { version - 1 };
            reloads += 1;
            let settings = format!("round: {reloads}\nstore: {{version: {current}.0.0}}");
            host.reload(|setup| setup.settings("ticker", &settings));
            wave.updated.fetch_or(updating, SeqCst);
        }
        done.store(true, SeqCst);
        refresher.join().unwrap()
    });
    assert_ne!(status(host)["born"], old, "the update never took effect");
    assert!(most >= clients / 10, "only {most} streams were open during the update");
    let seconds = wave.began.elapsed().as_secs_f64();
    wait_until("the streams' threads to end", || threads(host, "streams") == 0);
    wait_until("one version's timer", || threads(host, "timers") == 1);
    println!(
        "measured: {most} streams at once, {reloads} reloads and {refreshes} refreshes in {seconds:.1} s"
    );
}

#[test]
fn no_chunk_is_lost_and_threads_and_memory_return() {
    let clients = rounds(100, 1000);
    // Otherwise what malloc keeps for each thread counts as in use.
    let tunables = "glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1";
    let host = Host::builder().env("GLIBC_TUNABLES", tunables).plugin(ticker(1), "").start();
    host.chat_stream("ticker", "1 0 1").send().ok();
    let (heap_before, threads_before) = usage(&host);
    for version in 2..=4 {
        wave(&host, clients, version);
    }
    assert_eq!(status(&host)["requests"], 3 * clients + 1);
    assert!(host.log().contains("auth file changed"));
    let (heap, threads) = usage(&host);
    println!(
        "measured: heap {heap_before} to {heap} KiB, all threads {threads_before} to {threads}"
    );
    // The host keeps the three old instances, and Go every thread that it has ever needed.
    assert!(heap <= heap_before + 3 * 128 + 2 * threads, "{heap} KiB with {threads} threads");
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
