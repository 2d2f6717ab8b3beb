//! Ten times the input costs about ten times the instructions and the memory.

use cliproxy_tests::*;
use serde_json::{Value, json};

/// Ten, with room for a sorted map's logarithm and a vector's doubling. Quadratic work gives 100.
const WORST_RATIO: f64 = 20.0;

fn instructions(script: CHost) -> u64 {
    let run = script.run_under(&["valgrind", "--tool=cachegrind", "--cache-sim=no"]);
    let (_, count) = run.stderr.split_once("refs:").expect("cachegrind's summary");
    count.lines().next().unwrap().trim().replace(',', "").parse().unwrap()
}

fn peak_memory(script: CHost) -> u64 {
    let run = script.run();
    assert!(run.all("reply")[1].starts_with(r#"{"ok":true"#), "{}", run.stdout);
    assert!(
        run.all("log").iter().all(|line| !line.contains(r#""level":"error""#)),
        "{}",
        run.stdout
    );
    run.number("peak")
}

/// Memory is counted in pages, so it starts from the `large` size and instructions from the `small`.
#[track_caller]
fn assert_linear(method: &str, sizes: (usize, usize), request: impl Fn(usize) -> String) {
    let plugin = || CHost::load(&fixture("everything")).start("");
    assert_script_is_linear(sizes, |size| plugin().call(method, request(size)));
}

#[track_caller]
fn assert_script_is_linear((small, large): (usize, usize), script: impl Fn(usize) -> CHost) {
    let ratio = |unit: usize, measure: fn(CHost) -> u64| {
        let [none, one, ten] = [1, unit, 10 * unit].map(|size| measure(script(size)));
        (ten - none) as f64 / (one - none) as f64
    };
    let time = ratio(small, instructions);
    assert!(time < WORST_RATIO, "{time:.1} times the instructions");
    let memory = ratio(large, peak_memory);
    let test = std::thread::current();
    println!(
        "measured: {}: {time:.1} times the instructions, {memory:.1} times the memory",
        test.name().unwrap()
    );
    assert!(memory < WORST_RATIO, "{memory:.1} times the memory");
}

fn with_body(body: String) -> String {
    let (body, format) = (go_bytes(body), "openai");
    json!({"Body": body, "Payload": body, "SourceFormat": format, "Format": format, "stream_id": "1"}).to_string()
}

fn chat(messages: usize, text: &str) -> String {
    let messages = vec![json!({"role": "user", "content": text}); messages];
    with_body(json!({"edit_me": true, "messages": messages}).to_string())
}

#[test]
fn editing_a_long_prompt() {
    assert_linear("request.intercept_before", (50_000, 200_000), |size| {
        chat(1, &"word\n".repeat(size))
    });
}

#[test]
fn editing_many_messages() {
    assert_linear("request.intercept_before", (200, 10_000), |size| chat(size, "hi"));
}

#[test]
fn editing_a_key_that_comes_many_times() {
    assert_linear("request.normalize", (300, 20_000), |size| {
        with_body(format!(
            r#"{{{}{}"edit_me":true}}"#,
            r#""a":0,"#.repeat(size),
            r#""edited":{},"#.repeat(size)
        ))
    });
}

#[test]
fn reading_many_messages() {
    assert_linear("executor.execute", (200, 10_000), |size| chat(size, "hi"));
}

#[test]
fn writing_many_pieces() {
    for method in ["executor.execute", "executor.execute_stream"] {
        assert_linear(method, (100, 10_000), |size| {
            chat(1, &format!("{} ", "x".repeat(100)).repeat(size))
        });
    }
}

#[test]
fn excluding_many_candidates_with_many_headers() {
    assert_linear("scheduler.pick", (200, 10_000), |size| {
        let candidates =
            (0..size).map(|id| json!({"ID": id.to_string(), "Attributes": {"a": "b"}}));
        let headers = (0..size).map(|name| (name.to_string(), json!(["value"])));
        let options = json!({"Headers": headers.collect::<Value>()});
        json!({"Candidates": candidates.collect::<Value>(), "Options": options}).to_string()
    });
}

#[test]
fn loading_many_settings() {
    assert_linear("plugin.reconfigure", (100, 5_000), |size| {
        let entries = (0..size).map(|key| format!("  key{key}: [*shared, {key}]\n"));
        registration(&format!("extra:\n  first: &shared text\n{}", entries.collect::<String>()))
    });
}

#[test]
fn reading_many_events() {
    assert_script_is_linear((100, 10_000), |size| {
        let events = format!("event: name\ndata: {}\n\n", "x".repeat(100)).repeat(size);
        CHost::load(&fixture("everything"))
            .start("url: http://127.0.0.1/events")
            .answer("host.http.do_stream", json!({"status_code": 200, "stream_id": "1"}))
            .answer("host.http.stream_read", json!({"payload": go_bytes(events), "done": true}))
            .call("executor.execute_stream", chat(1, "hi"))
    });
}
