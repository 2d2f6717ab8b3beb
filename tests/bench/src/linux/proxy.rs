//! The whole proxy's CPU time for one request, in the real host.

use std::time::Instant;

use cliproxy_tests::{Answer, Host, Library, MOCK_MODEL, Upstream, chat_request};

use super::inputs::chat;
use super::measure::{cpu_of, heading, interleaved, median, time};
use super::plugins;

const ROUNDS: usize = 41;

struct Scenario {
    name: &'static str,
    workload: &'static str,
    body_kib: usize,
    stream: bool,
    requests_per_round: u32,
}

const SCENARIOS: [Scenario; 5] = [
    Scenario {
        name: "Scheduler",
        workload: "pick",
        body_kib: 2,
        stream: false,
        requests_per_round: 200,
    },
    Scenario {
        name: "Interceptor, 200 KiB",
        workload: "header",
        body_kib: 200,
        stream: false,
        requests_per_round: 10,
    },
    Scenario {
        name: "Executor, 200 KiB",
        workload: "execute",
        body_kib: 200,
        stream: false,
        requests_per_round: 10,
    },
    Scenario {
        name: "Executor, 500 events",
        workload: "execute",
        body_kib: 0,
        stream: true,
        requests_per_round: 10,
    },
    Scenario {
        name: "Chunk interceptor, 500 events",
        workload: "chunk",
        body_kib: 0,
        stream: true,
        requests_per_round: 3,
    },
];

pub fn report() {
    heading(&["Proxy CPU per request", "No plugin", "Does nothing", "SDK", "Go"]);
    for scenario in &SCENARIOS {
        let upstream = upstream(scenario);
        let sdk = format!("sdk_{}", scenario.workload);
        let hosts = [None, Some("nothing"), Some(&*sdk), Some("go")]
            .map(|plugin| start(scenario, &upstream, plugin));
        // The first round warms up.
        hosts.iter().for_each(|host| drop(round(scenario, host)));
        let figures = interleaved(ROUNDS, &hosts, |host| round(scenario, host));
        let names = [scenario.name, "… its time to the first event"];
        for (figure, name) in names.iter().enumerate().take(1 + usize::from(scenario.stream)) {
            let [none, nothing, sdk, go] = [0, 1, 2, 3].map(|host| figures[host][figure]);
            let above =
                |value: f64| format!("{} ({:+.0}%)", time(value), (value / nothing - 1.0) * 100.0);
            println!(
                "| {name} | {} | {} | {} | {} |",
                time(none),
                time(nothing),
                above(sdk),
                above(go)
            );
        }
    }
}

/// With no plugin, the upstream gives what the executors give.
fn upstream(scenario: &Scenario) -> Upstream {
    let pieces = match (scenario.stream, scenario.workload) {
        (true, _) => vec!["word ".to_owned(); 499],
        (false, "execute") => vec!["a".repeat(scenario.body_kib << 10)],
        (false, _) => vec!["ok".into()],
    };
    Upstream::new(move |request| Answer::chat(request, &pieces))
}

/// The proxy, and the model to ask it for.
fn start(scenario: &Scenario, upstream: &Upstream, plugin: Option<&str>) -> (Host, &'static str) {
    let setup = Host::builder().upstream(upstream);
    let Some(plugin) = plugin else { return (setup.start(), MOCK_MODEL) };
    let host = setup
        .plugin(
            Library::new("bench", plugins::path(plugin)),
            &plugins::settings(plugin, scenario.workload),
        )
        .start();
    assert_eq!(host.plugin("bench")["registered"], true);
    let model = if scenario.workload == "execute" { "bench" } else { MOCK_MODEL };
    host.wait_for_model(model);
    (host, model)
}

fn round(scenario: &Scenario, (host, model): &(Host, &str)) -> Vec<f64> {
    let body = if scenario.stream {
        chat_request(model, "hello", true)
    } else {
        chat(model, scenario.body_kib << 10)
    };
    let request = || {
        let (call, start) =
            (host.post("/v1/chat/completions", &body).header("x-tenant", "blue"), Instant::now());
        if !scenario.stream {
            let reply = call.send().ok();
            assert!(scenario.workload != "execute" || reply.body.len() >= scenario.body_kib << 10);
            return 0.0;
        }
        let mut events = call.open();
        events.next().expect("a first event");
        let first = start.elapsed().as_secs_f64();
        assert!(events.count() >= 499);
        first
    };
    let before = cpu_of(host.pid());
    let first_events = (0..scenario.requests_per_round).map(|_| request()).collect();
    vec![
        (cpu_of(host.pid()) - before) / f64::from(scenario.requests_per_round),
        median(first_events),
    ]
}
