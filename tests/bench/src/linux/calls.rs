//! The plugin's own CPU time for one call through the C ABI.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{hint::black_box, time::Instant};

use serde_json::{Value, json};

use super::inputs::{self, chat, decoded, encoded, recorded};
use super::measure::{cpu_per_run, heading, in_child, interleaved, time};
use super::plugins::{self, EMPTY};

/// Each with its kind and size.
const WORKLOADS: [(&str, &str); 10] = [
    ("Pick among 4", "pick:4"),
    ("Pick among 100", "pick:100"),
    ("Pick among 1,000", "pick:1000"),
    ("Execute, 2 KiB in and out", "execute:2"),
    ("Execute, 200 KiB", "execute:200"),
    ("Execute, 4 MiB", "execute:4096"),
    ("Read one header beside 200 KiB", "header:200"),
    ("Set one field in 200 KiB", "edit:200"),
    ("One chunk, with 64 of history", "chunk:64"),
    ("One usage record", "usage:1"),
];

/// The SDK logs a usage observer's error, where the other plugins answer with it.
static HAS_LOGGED_FAILURE: AtomicBool = AtomicBool::new(false);

pub fn report() {
    heading(&["Workload", "SDK", "Go", "Rust by hand", "Times less than Go", "Than by hand"]);
    for (name, workload) in WORKLOADS {
        let sdk = format!("sdk_{}", Workload::kind(workload));
        let times = interleaved(7, &[&sdk, "go", "by_hand"], |plugin| {
            in_child(&["--calls", plugin, workload, "1"])
        });
        let [sdk, go, hand] = [0, 1, 2].map(|plugin| times[plugin][0]);
        let [times_go, times_hand] = [go / sdk, hand / sdk];
        let [sdk, go, hand] = [sdk, go, hand].map(time);
        println!("| {name} | {sdk} | {go} | {hand} | {times_go:.0} | {times_hand:.1} |");
    }
    let wall = interleaved(7, &["1", "2"], |threads| {
        in_child(&["--calls", "sdk_pick", "pick:4", threads])
    });
    println!("\nTwo threads make {:.2} times the picks of one.", 2.0 * wall[0][1] / wall[1][1]);
}

/// CPU and wall-clock seconds for one call, while `threads` threads are calling.
pub fn child(plugin: &str, workload: &str, threads: usize) -> Vec<f64> {
    let library = plugins::load(plugin, Workload::kind(workload), |_, request| {
        HAS_LOGGED_FAILURE
            .fetch_or(String::from_utf8_lossy(request).contains("no tokens"), Relaxed);
        EMPTY.to_vec()
    });
    let workload = Workload::new(workload);
    workload.check(|request| plugins::answer(&library, workload.method, request));
    let request = workload.request.to_string();
    let call = || {
        library.lend(workload.method, request.as_bytes(), |reply| {
            assert!(!black_box(reply).is_empty())
        })
    };
    let cpu = cpu_per_run(call);

    let (calls, start) = ((0.05 / cpu) as u32 + 1, Instant::now());
    std::thread::scope(|scope| {
        (0..threads).for_each(|_| drop(scope.spawn(|| (0..calls).for_each(|_| call()))))
    });
    vec![cpu, start.elapsed().as_secs_f64() / f64::from(calls)]
}

pub struct Workload {
    pub method: &'static str,
    pub request: Value,
    pub body: Value,
}

impl Workload {
    pub fn kind(name: &str) -> &str {
        name.split(':').next().unwrap()
    }

    pub fn new(name: &str) -> Self {
        let (kind, size) = name.split_once(':').unwrap();
        let size: usize = size.parse().unwrap();
        let body = chat("bench", size << 10);
        let (method, request) = match kind {
            "pick" => ("scheduler.pick", pick(size)),
            "execute" => ("executor.execute", inputs::execute(&body)),
            "header" | "edit" => {
                let mut request =
                    inputs::with_body("request.intercept_before.json", &["Body"], &body);
                if kind == "header" {
                    request["Headers"]["X-Tenant"] = json!(["blue"]);
                }
                ("request.intercept_before", request)
            }
            "chunk" => {
                let mut request = recorded("response.intercept_stream_chunk.with-history.json");
                request["HistoryChunks"] = vec![request["HistoryChunks"][0].clone(); size].into();
                ("response.intercept_stream_chunk", request)
            }
            _ => ("usage.handle", recorded("usage.handle.json")),
        };
        Self { method, request, body }
    }

    /// Where the right reply is empty, a second request shows that the plugin reads the first.
    fn check(&self, answer: impl Fn(&Value) -> Value) {
        let reply = answer(&self.request);
        assert_eq!(reply["ok"], true, "{reply}");
        let (result, mut other) = (&reply["result"], self.request.clone());
        match self.method {
            "scheduler.pick" => assert_eq!(
                (&result["Handled"], &result["AuthID"]),
                (&json!(true), &json!("account-2.json"))
            ),
            "executor.execute" => assert!(decoded(&result["Payload"]) == self.body),
            "request.intercept_before" if other["Headers"].get("X-Tenant").is_some() => {
                assert_eq!(result["Headers"]["X-Team"], json!(["blue"]));
            }
            "request.intercept_before" => {
                let mut expected = self.body.clone();
                expected["service_tier"] = "priority".into();
                assert!(decoded(&result["Body"]) == expected);
            }
            "usage.handle" => {
                other["Detail"]["TotalTokens"] = 0.into();
                assert!(!HAS_LOGGED_FAILURE.load(Relaxed));
                assert!(answer(&other)["ok"] == false || HAS_LOGGED_FAILURE.load(Relaxed));
            }
            _ => {
                assert_ne!(result["DropChunk"], true);
                other["Body"] = encoded(&json!({ "text": "forbidden" }));
                assert_eq!(answer(&other)["result"]["DropChunk"], true);
            }
        }
    }
}

fn pick(count: usize) -> Value {
    let mut request = recorded("scheduler.pick.json");
    let candidate = |number| {
        let mut candidate = request["Candidates"][0].clone();
        candidate["ID"] = format!("account-{number}.json").into();
        candidate["Priority"] = u8::from(number == 2).into();
        candidate
    };
    request["Candidates"] = (0..count).map(candidate).collect();
    request
}
