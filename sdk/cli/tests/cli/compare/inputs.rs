//! Settings, recordings and scripted answers.

use super::*;

const PICK: &str = "scheduler.pick";

fn with_form(puppet: Puppet) -> Puppet {
    puppet.with(|manifest| {
        manifest["metadata"]["ConfigFields"] = json!([
            {"Name": "mode", "Type": "enum", "EnumValues": ["safe", "fast"]},
            {"Name": "limit", "Type": "integer"},
        ]);
    })
}

#[test]
fn it_tries_the_authors_settings_and_each_empty_and_enum_value() {
    let old = with_form(Puppet::new("scheduler"));
    for (needle, with) in [
        ("mode: fast", "with mode=fast"),
        ("mode: \"\"", "with mode=\"\""),
        ("limit: 0", "with limit=0"),
        ("limit: null", "with limit=null"),
        ("limit: 5", "with your settings"),
    ] {
        let new = old.clone().step(PICK, needle, "fail", json!({"message": "no"}));
        Folder::new().compare(&old, &new, &["--set", "limit=5"]).exits(1, &[with]);
    }
}

#[test]
fn a_request_follows_each_registration() {
    let guard = with_form(Puppet::new("request_interceptor"));
    let refusing = guard.clone().step(
        "request.intercept_before",
        "limit: 0",
        "reply",
        json!({"Terminate": true}),
    );
    Folder::new().compare(&guard, &refusing, &[]).exits(1, &["with limit=0", "  at   refused\n"]);
    let failing = guard.step("plugin.register", "limit: 0", "fail", json!({"message": "bad"}));
    Folder::new()
        .compare(&failing, &refusing, &[])
        .exits(1, &["  at   serves\n", "  at   refused\n"]);
}

#[test]
fn registering_only_a_form_is_as_failing_to_register() {
    let old = with_form(Puppet::new("scheduler"));
    let mut form = old.manifest.clone();
    form["capabilities"] = json!({"management_api": true});
    form["not_serving"] = "`limit` is 0".into();
    let failing =
        |needle| old.clone().step("plugin.register", needle, "fail", json!({"message": "bad"}));
    let new = old.clone().step("plugin.register", "limit: 0", "reply", form);
    same(&failing("limit: 0"), &new);
    differs(&old, &new, "serves");
    Folder::new().compare(&failing(""), &failing(""), &[]).exits(2, &["neither plugin registers"]);
}

#[test]
fn a_secret_is_compared_and_not_shown() {
    let sending = |scheme: &str| {
        let headers = json!({"Authorization": [format!("{scheme} sk-very-secret")]});
        Puppet::new("scheduler").step(
            PICK,
            "",
            "host.http.do",
            json!({"url": "u", "headers": headers}),
        )
    };
    let args = ["--set", "api_key=sk-very-secret"];
    let compared = Folder::new().compare(&sending("Bearer"), &sending("Basic"), &args);
    assert!(!compared.exits(1, &["Bearer <api_key>"]).stdout.contains("very-secret"));
}

#[test]
fn a_secret_that_is_a_key_of_an_object_is_not_shown() {
    let sending = |counts: Value| {
        let request = json!({"url": "u", "body": bytes(json!({"counts": counts}))});
        Puppet::new("scheduler").step(PICK, "", "host.http.do", request)
    };
    let old = sending(json!({"sk-very-secret": 1}));
    for new in [json!({"sk-very-secret": 2}), json!(0)].map(sending) {
        let compared = Folder::new().compare(&old, &new, &["--set", "api_key=sk-very-secret"]);
        assert!(!compared.exits(1, &["<api_key>"]).stdout.contains("very-secret"));
    }
}

#[test]
fn a_recording_reaches_what_the_built_in_calls_do_not() {
    let old = Puppet::new("request_interceptor");
    let method = "request.intercept_before";
    let new = old.clone().step(method, "rare word", "reply", json!({"Terminate": true}));
    same(&old, &new);
    let folder = Folder::new();
    let call = |text| json!({"call": {"method": method, "request": {"Body": {"input": text}}}});
    folder.write("recorded/day.jsonl", format!("{}\n{:#}", call("usual"), call("rare word")));
    let expected = ["request.intercept_before #2, with day.jsonl\n"];
    folder.compare(&old, &new, &["--recordings", "recorded"]).exits(1, &expected);
    let echo = old.clone().on(method, json!({"Body": "$BODY"}));
    folder.compare(&old, &echo, &["--recordings", "recorded"]).exits(0, &["runs: 2"]);

    folder.write("recorded/day.jsonl", "{\"cal\": {}}");
    folder
        .compare(&old, &new, &["--recordings", "recorded"])
        .exits(2, &["is not a recording", "line 1"]);
}

#[test]
fn a_recorded_stream_is_read_whole() {
    let method = "response.intercept_stream_chunk";
    let chunk = |text: &str, finish| chat_chunk(json!({"content": text}), finish);
    let bodies = [Value::Null, chunk("one ", None), chunk("two", Some("stop"))];
    let calls = (-1..).zip(bodies).map(|(index, body)| {
        let request = json!({"RequestID": "r", "ChunkIndex": index, "Body": body});
        json!({"call": {"method": method, "request": request}}).to_string()
    });
    let folder = Folder::new();
    folder.write("stream.jsonl", calls.collect::<String>());
    let old = Puppet::new("response_stream_interceptor");
    let dropping = old.clone().step(method, "one ", "reply", json!({"DropChunk": true}));
    let late = json!({"Body": bytes(chunk("one two", Some("stop")))});
    let holding = dropping.clone().step(method, "two", "reply", late);
    folder.compare(&old, &holding, &["--recordings", "stream.jsonl"]).exits(0, &[]);
    folder.compare(&old, &dropping, &["--recordings", "stream.jsonl"]).exits(1, &["\"one two\""]);
}

#[test]
fn scripted_answers_reach_the_plugin_in_the_built_in_calls() {
    let folder = Folder::new();
    folder.write(
        "answers.jsonl",
        r#"{"http": {"to": "a.example", "status": 418, "body": "tea"}}
        {"model": {"to": "judge", "body": "yes"}}
        {"answer": {"method": "host.affinity.lookup", "result": {"status": "bound"}}}
        {"credential": {"name": "given.json", "file": {"type": "p"}}}"#,
    );
    let old = Puppet::new("model_registrar");
    for (callback, request, heard) in [
        ("host.http.do", json!({"url": "https://a.example/"}), "\"statuscode\":418"),
        ("host.model.execute", json!({"model": "judge"}), "\"body\":\"yes\""),
        ("host.affinity.lookup", json!({}), "\"status\":\"bound\""),
        ("host.auth.list", json!({}), "given.json"),
    ] {
        let new = old
            .clone()
            .step("model.register", "", callback, request)
            .on("model.register", "$HEARD");
        let compared = folder.compare(&old, &new, &["--recordings", "answers.jsonl", "--json"]);
        let report: Value = serde_json::from_str(&compared.exits(1, &[]).stdout).unwrap();
        assert!(report.to_string().contains(heard), "{report}");
    }
}

#[test]
fn a_file_that_is_no_plugin_is_neither_same_nor_different() {
    let folder = Folder::new();
    let output = folder.write("a", "text").command(&["compare", "a", "a"]).output().unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
}
