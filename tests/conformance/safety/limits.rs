//! Past each limit comes a clear refusal, in a process with capped memory and a 1 MiB stack.

use cliproxy_tests::*;
use serde_json::{Value, json};

fn capped(mebibytes: usize, settings: &str) -> CHost {
    CHost::load(&fixture("everything")).then(&format!("cap {mebibytes}")).start(settings)
}

fn logged(run: &Transcript, text: &str) -> bool {
    run.all("log").iter().any(|line| line.contains(text))
}

fn nested(depth: usize) -> [String; 2] {
    [
        "[".repeat(depth) + &"]".repeat(depth),
        r#"{"content":"#.repeat(depth) + "1" + &"}".repeat(depth),
    ]
}

#[test]
fn a_message_over_256_mib_is_refused_unread() {
    let request = format!(r#"{{"Body":"{}"}}"#, "AAAA".repeat(64 << 20));
    // The C host itself holds two copies.
    let run = capped(2 * 256 + 32, "").call("request.intercept_before", request).run();
    let refusal = &run.last_reply()["result"];
    assert_eq!((&refusal["Terminate"], &refusal["StatusCode"]), (&json!(true), &json!(413)));
}

#[test]
fn deep_nesting_never_overflows_the_stack() {
    // Just under each limit is where the recursion is deepest.
    for deep in [60, 120, 50_000].into_iter().flat_map(nested) {
        let text = format!(
            r#"{{"edit_me":true,"messages":[{{"role":"user","content":{deep}}}],"edited":{deep}}}"#
        );
        let body = go_bytes(text);
        let bodies = format!(
            r#""Body":"{body}","Payload":"{body}","RawJSON":"{body}","StorageJSON":"{body}""#
        );
        let maps =
            format!(r#""Metadata":{{"a":{deep}}},"Headers":{{"a":{deep}}},"Unknown":{deep}"#);
        let request = format!(
            r#"{{{bodies},{maps},"SourceFormat":"claude","Format":"openai","stream_id":"1"}}"#
        );
        let methods = "request.intercept_before response.intercept_after request.normalize \
                       executor.execute executor.execute_stream auth.parse auth.refresh";
        let calls =
            methods.split(' ').fold(capped(128, ""), |host, method| host.call(method, &request));
        let run = calls.run();
        assert_eq!(run.all("reply").len(), 8);
        assert!(!logged(&run, "panicked"), "{}", run.stdout);
    }
}

#[test]
fn a_body_nested_too_deeply_to_parse_is_a_400() {
    let body = format!(r#"{{"type":"spy","deep":{}}}"#, nested(200_000)[0]);
    let run =
        capped(64, "").call("auth.parse", json!({"RawJSON": go_bytes(body)}).to_string()).run();
    let error = &run.last_reply()["error"];
    assert_eq!(error["http_status"], 400);
    assert!(error["message"].as_str().unwrap().contains("recursion limit"), "{error}");
}

#[test]
fn settings_that_are_too_large_too_deep_or_a_bomb_are_refused() {
    let level =
        |n: usize| format!("  l{n}: &l{n} [{}]\n", vec![format!("*l{}", n - 1); 10].join(", "));
    let bomb = format!("extra:\n  l0: &l0 [boom]\n{}", (1..30).map(level).collect::<String>());
    let merge = |n: usize| format!("  m{n}: &m{n} {{<<: [*m{0}, *m{0}], k{n}: *m{0}}}\n", n - 1);
    let merges = format!("extra:\n  m0: &m0 {{a: 1}}\n{}", (1..60).map(merge).collect::<String>());
    let chain = |n: usize| format!("  c{n}: &c{n} [[[[*c{}]]]]\n", n - 1);
    let chained = format!("extra:\n  c0: &c0 x\n{}", (1..5000).map(chain).collect::<String>());
    for (settings, cause) in [
        (format!("extra: {}", "x".repeat(5 << 20)), "MiB"),
        (format!("extra: {}", nested(200_000)[0]), "nest"),
        (format!("extra:\n{}x", "- ".repeat(200_000)), "nest"),
        (chained, "nest"),
        (bomb, "alias"),
        (merges, "alias"),
    ] {
        let run = capped(128, &settings).call("scheduler.pick", "{}").run();
        assert!(
            logged(&run, "invalid settings") && logged(&run, cause),
            "{cause}: {:?}",
            run.all("log")
        );
        assert_eq!(run.last_reply()["error"]["http_status"], 503);
    }

    let run = capped(128, &format!("extra: {}", nested(62)[0])).call("scheduler.pick", "{}").run();
    assert_eq!(run.last_reply()["ok"], true, "{}", run.stdout);
}

#[test]
fn an_endless_event_is_refused_at_64_mib() {
    let run = capped(256, "url: http://127.0.0.1/events")
        .answer("host.http.do_stream", json!({"status_code": 200, "stream_id": "1"}))
        .answer(
            "host.http.stream_read",
            json!({"payload": go_bytes(format!("data: {}\n", "x".repeat(1 << 20)))}),
        )
        .call("executor.execute_stream", frame("executor.execute_stream.json"))
        .run();
    let error = &run.last_reply()["error"];
    // With a status, this host would cool the credential down for a limit of ours.
    assert_eq!(error["http_status"], json!(null));
    assert!(error["message"].as_str().unwrap().contains("over 64 MiB"), "{error}");
}

#[test]
fn an_endless_error_body_is_cut_short() {
    let run = capped(64, "url: http://127.0.0.1/events")
        .answer("host.http.do_stream", json!({"status_code": 429, "stream_id": "1"}))
        .answer("host.http.stream_read", json!({"payload": go_bytes("x".repeat(1 << 16))}))
        .call("executor.execute_stream", frame("executor.execute_stream.json"))
        .run();
    assert!(run.all("reply")[1].starts_with(r#"{"ok":false"#));
}

/// Opens `count` streams that never end, and then one more.
fn one_more_than(count: usize, host: CHost) -> (Value, Transcript) {
    let request = long_stream();
    let run = host
        .then("hold")
        .call("executor.execute_stream", &request)
        .then(&format!("repeat {} 1", count - 1))
        .call("executor.execute_stream", &request)
        .then("shutdown")
        .run();
    assert_eq!(run.number("opened"), run.number("closed"));
    (run.last_reply()["error"].clone(), run)
}

#[test]
fn a_stream_beyond_the_limit_or_the_memory_is_refused_and_spares_the_credential() {
    let spares = |error: &Value| {
        error["http_status"].is_null() && error["message"].to_string().contains("unexpected EOF")
    };
    // A cap counts each thread's whole stack, so this one runs out of threads long before the limit.
    let (error, run) = one_more_than(300, capped(256, ""));
    assert!((20..300).contains(&run.number("opened")), "{}", run.number("opened"));
    assert!(spares(&error), "{error}");
    assert!(logged(&run, "no room for another thread"));

    let (error, run) = one_more_than(2_000, CHost::load(&fixture("everything")).start(""));
    assert!(spares(&error) && error.to_string().contains("2000 requests open"), "{error}");
    println!(
        "measured: {} open streams took {} MiB",
        run.number("opened"),
        run.number("peak") >> 10
    );
    assert!(run.number("peak") < 2 << 20);
}

#[test]
fn calls_leak_nothing() {
    let recordings = recordings();
    let (kinds, calls) = (recordings.len() + 1, rounds(10_000, 1_000_000));
    let settings = "fail_in: [quota, route]\npanic_in: [after, count_tokens]";
    let host = CHost::load(&fixture("everything")).start(settings);
    let run = recordings
        .iter()
        .fold(host, |host, recording| host.call(recording.method, &recording.bytes))
        .then(&format!("quiet repeat 1000 {kinds} heap repeat {calls} {kinds} heap"))
        // Otherwise what malloc keeps for each thread counts as in use.
        .run_under(&["env", "GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1"]);
    let heap: Vec<i64> = run.all("heap").iter().map(|bytes| bytes.parse().unwrap()).collect();
    println!("measured: {calls} calls took the heap from {} to {} bytes", heap[0], heap[1]);
    // Streams that overlap leave a stack in the C library's cache, with a few hundred bytes of heap.
    assert!(heap[1] - heap[0] < 4096, "{heap:?}");
}
