//! What the meter, limits and a database add to the whole proxy's CPU time for one request.

use cliproxy_tests::{Answer, Host, Library, MOCK_MODEL, Redis, Upstream};

use super::inputs::chat;
use super::measure::{cpu_of, heading, interleaved, time};
use super::{examples, plugins};

const ROUNDS: usize = 15;
const LIMITS: &str = "daily_tokens: 1000000000000\nconcurrent: 100";

pub fn report() {
    let budget = examples::build("key-budget");
    let (upstream, redis) = (Upstream::saying(""), Redis::start());
    let setup = || Host::builder().upstream(&upstream);
    let hosts = [
        setup(),
        setup().plugin(Library::new("bench", plugins::path("sdk_meter")), ""),
        setup().plugin(budget.clone(), LIMITS),
        setup().plugin(budget, &format!("{LIMITS}\nredis_url: {}", redis.url())),
    ]
    .map(|setup| setup.start());
    hosts[1..].iter().for_each(|host| assert_eq!(host.plugin("bench")["registered"], true));

    heading(&["Proxy CPU per request", "No plugin", "Meter", "key-budget", "… on Redis"]);
    for (kib, events, requests) in [(2, 0, 100), (200, 0, 5), (2, 20, 30), (200, 200, 3)] {
        let pieces = vec!["word "; events.max(1)];
        upstream.answer_with(move |request| Answer::chat(request, &pieces));
        let mut body = chat(MOCK_MODEL, kib << 10);
        body["stream"] = (events > 0).into();
        let figures = interleaved(ROUNDS, &hosts, |host| {
            let before = cpu_of(host.pid());
            (0..requests).for_each(|_| drop(host.post("/v1/chat/completions", &body).send().ok()));
            vec![(cpu_of(host.pid()) - before) / f64::from(requests)]
        });
        let reply = if events == 0 { "a whole reply".into() } else { format!("{events} events") };
        let cells: Vec<_> = figures.iter().map(|figure| time(figure[0])).collect();
        println!("| {kib} KiB, {reply} | {} |", cells.join(" | "));
    }
}
