//! An agent's turn through `examples/relay`, against the proxy's own provider.

use std::sync::{Arc, Barrier};
use std::thread;
use std::time::{Duration, Instant};

use cliproxy_sdk::Format;
use cliproxy_sdk::protocol::{Target, convert};
use cliproxy_tests::{Answer, Host, Library, MOCK_MODEL, Upstream, chat_chunk};
use serde_json::json;

use super::measure::{cpu_of, heading, interleaved, median, status_of, time};
use super::{examples, inputs};

const GAP: Duration = Duration::from_millis(10);
const CLIENTS: usize = 64;

#[derive(Clone, Copy)]
enum Provider {
    BuiltIn,
    Relay { own_client: bool },
}

const PROVIDERS: [Provider; 3] = [
    Provider::BuiltIn,
    Provider::Relay { own_client: false },
    Provider::Relay { own_client: true },
];

/// A client's request, and the reply that it must get.
struct Turn {
    format: Format,
    body: Vec<u8>,
    words: Vec<String>,
}

pub fn report() {
    let relay = examples::build("relay");
    let agent = Turn::new(Format::Anthropic, 340, 200);
    heading(&["Proxy CPU per request", "Built in", "Relay", "… with `own_client`"]);
    for (name, turn, gap, requests) in [
        ("Messages client, 340 KiB", &agent, GAP, 7),
        ("Responses client, 340 KiB", &Turn::new(Format::Responses, 340, 200), GAP, 7),
        ("Messages client, 1 MiB", &Turn::new(Format::Anthropic, 1024, 200), GAP, 7),
        (
            "Chat client, 400 events at once",
            &Turn::new(Format::ChatCompletions, 0, 400),
            Duration::ZERO,
            20,
        ),
    ] {
        let upstream = turn.upstream(gap, None);
        let hosts = PROVIDERS.map(|provider| provider.start(&relay, &upstream));
        let figures = match gap.is_zero() {
            true => interleaved(15, &hosts, |host| turn.cost(host, requests)),
            false => staggered(&hosts, |host| turn.cost(host, requests)),
        };
        row(name, &figures, |figures| figures[0], time, f64::recip);
        row("… wall time to the first event", &figures, |figures| figures[1], time, f64::recip);
    }

    println!();
    heading(&["64 Messages clients, 340 KiB", "Built in", "Relay", "… with `own_client`"]);
    let peaks = interleaved(3, &PROVIDERS, |provider| vec![agent.peak_memory(*provider, &relay)]);
    let mib = |kib: f64| format!("{:.2} MiB", kib / 1024.0);
    row("Peak memory for each open stream", &peaks, |figures| figures[0], mib, f64::recip);

    let upstream = agent.upstream(Duration::ZERO, None);
    let hosts = PROVIDERS.map(|provider| provider.start(&relay, &upstream));
    let loads = interleaved(5, &hosts, |host| agent.under_load(host));
    let whole = |rate: f64| format!("{rate:.0}");
    row("Requests a second, events at once", &loads, |figures| figures[0], whole, |gain| gain);
    row("… proxy CPU for each", &loads, |figures| figures[1], time, f64::recip);

    let upstream = agent.upstream(GAP, None);
    let hosts = PROVIDERS.map(|provider| provider.start(&relay, &upstream));
    let loads = interleaved(3, &hosts, |host| agent.under_load(host));
    row("Proxy CPU for each, events 10 ms apart", &loads, |figures| figures[1], time, f64::recip);
}

/// `gain` turns a relay's share of the built-in figure into how many times better it is.
fn row(
    name: &str,
    figures: &[Vec<f64>],
    pick: fn(&[f64]) -> f64,
    show: fn(f64) -> String,
    gain: fn(f64) -> f64,
) {
    let [built_in, relay, own] = [0, 1, 2].map(|provider| pick(&figures[provider]));
    let cell = |figure| format!("{} ({:.1})", show(figure), gain(figure / built_in));
    println!("| {name} | {} | {} | {} |", show(built_in), cell(relay), cell(own));
}

/// A paced reply is two seconds of waiting, so the proxies overlap, and take turns to start.
fn staggered(hosts: &[Host], measure: impl Fn(&Host) -> Vec<f64> + Sync) -> Vec<Vec<f64>> {
    thread::scope(|scope| {
        let start = |host| {
            thread::sleep(Duration::from_millis(700));
            let measure = &measure;
            scope.spawn(move || measure(host))
        };
        let running: Vec<_> = hosts.iter().map(start).collect();
        running.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

impl Provider {
    fn start(self, relay: &Library, upstream: &Upstream) -> Host {
        let setup = match self {
            Self::BuiltIn => Host::builder().upstream(upstream),
            Self::Relay { own_client } => {
                let settings = format!(
                    "base_url: {}/v1\napi_key: sk-fake-1\nmodels: [{MOCK_MODEL}]\nown_client: {own_client}",
                    upstream.url()
                );
                Host::builder().plugin(relay.clone(), &settings)
            }
        };
        let host = setup.start();
        host.wait_for_model(MOCK_MODEL);
        host
    }
}

impl Turn {
    fn new(format: Format, kib: usize, events: usize) -> Self {
        let chat = inputs::agent(kib << 10, false).to_string().into();
        let target = Target::new(format.clone(), MOCK_MODEL).streamed(true);
        let body = convert(&Format::ChatCompletions, &chat, &target).unwrap().body().to_vec();
        Self { format, body, words: (0..events).map(|number| format!("word{number} ")).collect() }
    }

    /// With `all_open`, no reply goes past its first word until all have come that far.
    fn upstream(&self, gap: Duration, all_open: Option<Arc<Barrier>>) -> Upstream {
        let event = |chunk| format!("data: {chunk}\n\n");
        let text = |word| event(chat_chunk(json!({"role": "assistant", "content": word}), None));
        let mut events: Vec<_> = self.words.iter().map(text).collect();
        let mut last = chat_chunk(json!({}), Some("stop"));
        last["usage"] = json!({"prompt_tokens": 3, "completion_tokens": 5, "total_tokens": 8});
        events.push(event(last) + "data: [DONE]\n\n");
        let size = self.body.len();
        Upstream::new(move |request| {
            assert!(request.body.len() > size * 9 / 10, "the prompt did not reach the upstream");
            let all_open = all_open.clone();
            let opening = Answer::sse().raw(&*events[0]).then(move |_| {
                all_open.iter().for_each(|barrier| _ = barrier.wait());
                Ok(())
            });
            match gap.is_zero() {
                true => opening.raw(events[1..].concat()),
                false => {
                    events[1..].iter().fold(opening, |so_far, it| so_far.pause(gap).raw(&**it))
                }
            }
        })
    }

    /// Checks the whole reply, and gives the seconds to its first event.
    fn ask(&self, host: &Host) -> f64 {
        let (path, text_at, ending) = match self.format {
            Format::Anthropic => ("/v1/messages", "/delta/text", "message_stop"),
            Format::Responses => ("/v1/responses", "/delta", "response.completed"),
            _ => ("/v1/chat/completions", "/choices/0/delta/content", "[DONE]"),
        };
        let call = host.call("POST", path).header("content-type", "application/json");
        let (call, start) = (call.body(&*self.body), Instant::now());
        let mut events = call.open().peekable();
        events.peek().expect("a first event");
        let first = start.elapsed().as_secs_f64();
        let events: Vec<_> = events.collect();
        let (last, others) = events.split_last().unwrap();
        assert!(last.data.contains(ending), "{last:?}");
        let texts = others.iter().filter_map(|event| event.json().pointer(text_at).cloned());
        let text: String = texts.map(|text| text.as_str().unwrap().to_owned()).collect();
        assert_eq!(text, self.words.concat());
        first
    }

    /// The mean CPU time, so that Go's collector counts, and the median time to the first event.
    fn cost(&self, host: &Host, requests: u32) -> Vec<f64> {
        self.ask(host);
        let before = cpu_of(host.pid());
        let first_events = (0..requests).map(|_| self.ask(host)).collect();
        vec![(cpu_of(host.pid()) - before) / f64::from(requests), median(first_events)]
    }

    fn ask_all_at_once(&self, host: &Host) {
        thread::scope(|scope| (0..CLIENTS).for_each(|_| _ = scope.spawn(|| self.ask(host))));
    }

    /// In KiB, in a new proxy, whose heap has no room left over from earlier requests.
    fn peak_memory(&self, provider: Provider, relay: &Library) -> f64 {
        let upstream = self.upstream(Duration::ZERO, Some(Barrier::new(CLIENTS).into()));
        let host = provider.start(relay, &upstream);
        let before = status_of(host.pid(), "VmRSS");
        self.ask_all_at_once(&host);
        (status_of(host.pid(), "VmHWM") - before) / CLIENTS as f64
    }

    /// Requests a second, and the CPU time of each.
    fn under_load(&self, host: &Host) -> Vec<f64> {
        let (before, start) = (cpu_of(host.pid()), Instant::now());
        self.ask_all_at_once(host);
        let requests = CLIENTS as f64;
        vec![requests / start.elapsed().as_secs_f64(), (cpu_of(host.pid()) - before) / requests]
    }
}
