//! The SDK's `unsafe`, from a host that frees everything as early as the ABI allows.

use cliproxy_tests::*;

#[track_caller]
fn assert_clean(script: CHost) -> Transcript {
    let run = script.run_under(&[
        "valgrind",
        "--error-exitcode=9",
        "--leak-check=full",
        "--errors-for-leak-kinds=definite,indirect",
        "--show-leak-kinds=definite,indirect",
    ]);
    assert!(run.stderr.contains("ERROR SUMMARY: 0 errors"), "{}", run.stderr);
    run
}

#[test]
fn every_recording_with_errors_panics_and_a_second_init() {
    let mut script = CHost::load(&fixture("everything")).then("probe shutdown");
    for settings in ["show: true", "panic_in: [mid_stream, before, pick]\nfail_in: [chunk]"] {
        script = script.start(settings).then("misuse").call("scheduler.pick", "");
        for recording in recordings() {
            script = script.call(recording.method, recording.bytes);
        }
        script = script.then("shutdown");
    }
    let run = assert_clean(script.call("scheduler.pick", "{}").then("close"));
    assert_eq!(run.all("reply").len(), 2 * (recordings().len() + 2) + 1);
}

#[test]
fn shutdown_with_open_streams_timers_and_unsaved_state() {
    let prompt = chat_request("ticker", "1000000 1 1", true).to_string();
    let request = serde_json::json!({
        "Payload": go_bytes(prompt), "SourceFormat": "openai", "Format": "openai", "stream_id": "1",
    });
    let script = CHost::load(&fixture("ticker"))
        .start("")
        .then("hold")
        .call("executor.execute_stream", request.to_string())
        .then("repeat 3 1 heap shutdown close heap");
    assert_eq!(assert_clean(script).number("closed"), 4);
}
