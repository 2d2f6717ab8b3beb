//! What the meter and the filters add to the whole proxy's CPU time for one request.

use cliproxy_tests::{Answer, Host, Library, MOCK_MODEL, Redis, Setup, Upstream};

use super::inputs::chat;
use super::measure::{cpu_of, heading, interleaved, time};
use super::{examples, plugins};

const ROUNDS: usize = 11;
const LIMITS: &str = "daily_tokens: 1000000000000\nconcurrent: 100";

pub fn meter() {
    let (budget, redis) = (examples::build("key-budget"), Redis::start());
    report(&[
        ("Meter", Library::new("bench", plugins::path("sdk_meter")), ""),
        ("key-budget", budget.clone(), LIMITS),
        ("… on Redis", budget, &format!("{LIMITS}\nredis_url: {}", redis.url())),
    ]);
}

/// Each finds something in every request.
pub fn filters() {
    report(&[
        ("word-filter", examples::build("word-filter"), "words: {item: thing}"),
        ("secret-mask", examples::build("secret-mask"), "strings: [first.fee]"),
    ]);
}

fn report(plugins: &[(&str, Library, &str)]) {
    let upstream = Upstream::saying("");
    let setup = || Host::builder().upstream(&upstream);
    let with_plugin = plugins.iter().map(|(_, it, settings)| setup().plugin(it.clone(), settings));
    let hosts: Vec<_> = [setup()].into_iter().chain(with_plugin).map(Setup::start).collect();
    hosts[1..].iter().for_each(|host| assert_eq!(host.plugin("bench")["registered"], true));

    let names = plugins.iter().map(|(name, ..)| *name);
    heading(&["Proxy CPU per request", "No plugin"].into_iter().chain(names).collect::<Vec<_>>());
    for (kib, events, requests) in [(2, 0, 100), (200, 0, 5), (2, 20, 30), (200, 200, 3)] {
        let pieces = vec!["word "; events.max(1)];
        let text = pieces.concat();
        upstream.answer_with(move |request| Answer::chat(request, &pieces));
        let mut body = chat(MOCK_MODEL, kib << 10);
        body["stream"] = (events > 0).into();
        let figures = interleaved(ROUNDS, &hosts, |host| {
            let before = cpu_of(host.pid());
            for _ in 0..requests {
                assert_eq!(host.post("/v1/chat/completions", &body).send().ok().chat_text(), text);
            }
            vec![(cpu_of(host.pid()) - before) / f64::from(requests)]
        });
        let reply = if events == 0 { "a whole reply".into() } else { format!("{events} events") };
        let cells: Vec<_> = figures.iter().map(|figure| time(figure[0])).collect();
        println!("| {kib} KiB, {reply} | {} |", cells.join(" | "));
    }
}
