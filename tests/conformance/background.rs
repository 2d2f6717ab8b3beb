//! Timers, saved state and per-request state, through reloads, swaps and restarts.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::{fs, path::PathBuf, time::Duration};

use cliproxy_sdk::{
    CompletedRequest, Lifecycle, PerRequest, RequestCompletion, Saved, State, Timers,
    UsageObserver, UsageRecord, lifecycle, prelude::*, request_completion, testing::*,
    usage_observer,
};
use serde::{Deserialize, Serialize};

#[derive(Default, Deserialize, Config)]
#[serde(default)]
struct Settings {
    word: String,
}

#[lifecycle]
#[usage_observer]
#[plugin(export = false)]
struct Ticker {
    #[config]
    settings: Live<Settings>,
    ticks: AtomicU32,
}

impl UsageObserver for Ticker {
    fn observe_usage(&self, _: &Context, _: &UsageRecord) -> Result<()> {
        Ok(())
    }
}

impl Lifecycle for Ticker {
    fn start(&self, _: &Context, timers: &mut Timers<Self>) -> Result<()> {
        log::info!("[start]");
        timers.every_with(
            |plugin| Duration::from_millis(plugin.settings.get().word.len() as u64),
            |plugin, _| {
                assert!(plugin.ticks.fetch_add(1, SeqCst) > 0, "the first tick panics");
                log::info!("[tick]");
                Ok(())
            },
        );
        Ok(())
    }

    fn settings_changed(&self, _: &Context) -> Result<()> {
        log::info!("[changed to {}]", self.settings.get().word);
        Ok(())
    }

    fn stop(&self, _: &Context) -> Result<()> {
        log::info!("[stop]");
        Ok(())
    }
}

/// The hooks that ran, with each run of ticks as one.
fn story(host: &Harness) -> Vec<String> {
    let mut story: Vec<_> = host
        .logs()
        .iter()
        .filter_map(|line| Some(line.split_once('[')?.1.trim_end_matches(']').to_owned()))
        .collect();
    story.dedup_by(|a, b| a == b && a == "tick");
    story
}

#[test]
fn timers_outlive_panics_and_reloads_stop_on_quiesce_and_resume_after_a_failed_swap() {
    // A host that has quiesce, and still takes log lines during shutdown.
    let host = Harness::plugin::<Ticker>().schema(8).config("word: a").start().unwrap();
    let ticks_after = |hooks: usize| host.wait_until(|host| story(host).len() == hooks + 1);
    ticks_after(1);
    (0..100).for_each(|number| host.configure(&format!("word: a # {number}")).unwrap());
    host.configure("word: b").unwrap();
    ticks_after(3);
    host.quiesce().unwrap();
    host.configure("word: b").unwrap();
    ticks_after(6);
    host.shutdown();
    assert_eq!(
        story(&host),
        ["start", "tick", "changed to b", "tick", "stop", "start", "tick", "stop"]
    );
    assert!(host.logged("the first tick panics") && host.late_callbacks().is_empty());
}

#[derive(Default, Serialize, Deserialize)]
struct Total {
    tokens: u64,
}

impl State for Total {
    const VERSION: u32 = 2;

    fn migrate(_: u32, stored: Value) -> Result<Self> {
        Ok(Self { tokens: serde_json::from_value(stored)? })
    }
}

#[executor(input = "chat-completions", output = "chat-completions")]
#[plugin(export = false)]
struct Meter {
    total: Saved<Total>,
}

impl Executor for Meter {
    fn reply(&self, cx: &Context, request: &ExecuteRequest, out: &mut Writer) -> Result<()> {
        if request.model() == "where" {
            return out.text(cx.data_dir()?.join("total.state").display().to_string());
        }
        let tokens = self.total.update(|total| {
            total.tokens += 1;
            total.tokens
        })?;
        out.text(tokens.to_string())
    }
}

fn add(host: &Harness) -> Outcome {
    host.execute(&TestRequest::chat("hi"))
}

fn meter_with(stored: &str) -> (Harness, PathBuf) {
    let host = Harness::new::<Meter>("");
    let file = PathBuf::from(host.execute(&TestRequest::chat("hi").model("where")).content());
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, stored).unwrap();
    (host, file)
}

#[test]
fn saved_state_is_migrated_written_soon_and_kept_across_a_restart() {
    let (host, file) = meter_with(r#"{"version":1,"value":40}"#);
    assert_eq!(add(&host).content(), "41");
    host.wait_until(|_| {
        fs::read_to_string(&file).unwrap() == r#"{"version":2,"value":{"tokens":41}}"#
    });
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(&file).unwrap()) & 0o777, 0o600);
    assert_eq!(add(&host).content(), "42");
    assert_eq!(add(&host.restart().unwrap()).content(), "43");
}

#[test]
fn a_file_that_cannot_be_read_is_reported_and_never_overwritten() {
    for (stored, cause) in [
        ("", "EOF"),
        (r#"{"version":2,"value":{"tok"#, "EOF"),
        (r#"{"version":2,"value":{"tokens":"many"}}"#, "expected u64"),
        (r#"{"version":3,"value":{"tokens":1}}"#, "version 3"),
    ] {
        let (host, file) = meter_with(stored);
        assert_eq!(add(&host).status(), 500);
        assert!(host.logged("total.state") && host.logged(cause), "{:?}", host.logs());
        let host = host.restart().unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), stored);
        fs::remove_file(file).unwrap();
        assert_eq!(add(&host).content(), "1");
    }
}

#[request_interceptor]
#[request_completion]
#[plugin(export = false)]
struct Tracker {
    seen: PerRequest<u32>,
}

impl RequestInterceptor for Tracker {
    fn intercept_request(&self, _: &Context, request: &InterceptRequest) -> Result<RequestChange> {
        self.seen.with(request.request_id(), |seen| *seen += 1);
        let count = if request.model() == "count" { self.seen.len() } else { 0 };
        Ok(RequestChange::new().header("x-open", &count.to_string()))
    }
}

impl RequestCompletion for Tracker {
    fn complete(&self, _: &Context, request: &CompletedRequest) -> Result<()> {
        panic!(
            "saw {} {:?}",
            self.seen.with(request.request_id(), |seen| *seen),
            request.outcome()
        );
    }
}

fn open_requests(host: &Harness) -> usize {
    host.intercept_before(&TestRequest::chat("hi").id("probe").model("count"))
        .header("x-open")
        .unwrap()
        .parse::<usize>()
        .unwrap()
        - 1
}

#[test]
fn per_request_state_reaches_completion_and_is_freed_on_every_outcome() {
    let host = Harness::new::<Tracker>("");
    for outcome in ["succeeded", "failed", "rejected", "canceled", "evaporated"] {
        let request = TestRequest::chat("hi");
        host.intercept_before(&request);
        assert_eq!(open_requests(&host), 1);
        host.complete(&request, outcome).unwrap();
        assert_eq!(open_requests(&host), 0);
    }
    assert!(host.logged("saw 1 Rejected") && host.logged("saw 1 Other"));
}

#[test]
fn per_request_state_is_bounded_when_completions_are_lost() {
    let host = Harness::new::<Tracker>("");
    for number in 0..150_000 {
        host.call_raw(
            "request.intercept_before",
            format!(r#"{{"RequestID":"{number}"}}"#).as_bytes(),
        );
    }
    assert!((60_000..=131_072).contains(&open_requests(&host)));
}

#[derive(Default, Serialize, Deserialize)]
struct Mean(f64);

impl State for Mean {}

#[executor(input = "chat-completions", output = "chat-completions")]
#[plugin(export = false)]
struct Averager {
    mean: Saved<Mean>,
}

impl Executor for Averager {
    fn reply(&self, cx: &Context, request: &ExecuteRequest, out: &mut Writer) -> Result<()> {
        let mean = request.model().parse()?;
        self.mean.update(|saved| saved.0 = mean)?;
        self.mean.flush()?;
        out.text(cx.data_dir()?.join("mean.state").display().to_string())
    }
}

#[test]
fn a_value_that_could_not_be_read_back_keeps_the_old_file_and_blocks_no_successor() {
    let host = Harness::new::<Averager>("");
    let file = PathBuf::from(host.execute(&TestRequest::chat("hi").model("1.5")).content());
    assert_eq!(host.execute(&TestRequest::chat("hi").model("NaN")).status(), 500);

    // What a newer version does when it first uses the value.
    let [queue, lock] =
        ["queue", "lock"].map(|name| fs::File::open(file.with_extension(name)).unwrap());
    queue.lock().unwrap();
    host.wait_until(|host| lock.try_lock().is_ok() && host.logged("are lost"));
    assert_eq!(fs::read_to_string(&file).unwrap(), r#"{"version":1,"value":1.5}"#);
}
