//! Real libraries through the C ABI, with the requests that a real host sent.

use std::collections::BTreeSet;

use cliproxy_sdk::testing::{Harness, Picked, Setup, TestRequest, Value, json};
use cliproxy_tests::*;

fn load(library: Library) -> Setup {
    Harness::library(library.path)
}

fn envelope(host: &Harness, method: &str, request: &[u8]) -> Value {
    serde_json::from_slice(&host.call_raw(method, request)).unwrap()
}

fn pick(host: &Harness) -> Option<Picked> {
    host.pick(&TestRequest::chat("hi").candidates(["a", "b"])).ok()
}

/// Applies `change` to every object, innermost first.
fn each_object(value: &mut Value, change: &mut impl FnMut(&mut serde_json::Map<String, Value>)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| each_object(item, change)),
        Value::Object(members) => {
            members.values_mut().for_each(|member| each_object(member, change));
            change(members);
        }
        _ => {}
    }
}

#[test]
fn every_recording_is_answered() {
    let host = load(fixture("everything")).schema(3).start().unwrap();
    let recordings = recordings();
    assert!(recordings.len() > 55);
    for Recording { name, method, bytes } in recordings {
        // The host asked for this count in a format that it then fails to translate.
        let expected = (name == "executor.count_tokens.json").then_some(501);
        assert_eq!(
            host.replay(method, &bytes).err().map(|e| e.status.unwrap()),
            expected,
            "{name}"
        );
    }
    let errors: Vec<_> = host.logs().into_iter().filter(|line| line.starts_with("error")).collect();
    assert_eq!(errors, [""; 0]);
}

#[test]
fn the_scheduler_answers_the_recorded_pick() {
    let id = "openai-compatibility:mock:a9da1b24bc26";
    for (settings, expected) in [
        (format!("auth_id: {id}"), json!({"Handled": true, "AuthID": id})),
        ("auth_id: other".into(), json!({})),
        ("delegate: fill-first".into(), json!({"Handled": true, "DelegateBuiltin": "fill-first"})),
    ] {
        let host = load(example("scheduler")).config(&settings).start().unwrap();
        assert_eq!(host.replay("scheduler.pick", &frame("scheduler.pick.json")).unwrap(), expected);
    }
}

#[test]
fn the_recorded_registrations_are_accepted_in_either_order() {
    for methods in [["plugin.register", "plugin.reconfigure"], ["plugin.reconfigure"; 2]] {
        let host = load(example("scheduler")).load().unwrap();
        for method in methods {
            let manifest = host.replay(method, &frame(&format!("{method}.json"))).unwrap();
            assert_eq!(manifest["schema_version"], 3);
            assert_eq!(manifest["capabilities"], json!({"scheduler": true}));
        }
    }
}

#[test]
fn every_host_gets_the_newest_schema_that_both_know() {
    // The harness leaves the field out for 0.
    for (offered, agreed) in [(0, 1), (1, 1), (3, 3), (6, 6), (11, 11), (99, 11)] {
        for library in [example("scheduler"), example("executor"), fixture("everything")] {
            let host = load(library).schema(offered).start().unwrap();
            assert_eq!(host.manifest()["schema_version"], agreed);
        }
    }
}

#[test]
fn unknown_fields_and_values_change_no_answer() {
    let host = load(fixture("everything")).start().unwrap();
    for Recording { name, method, bytes } in recordings() {
        let mut request: Value = serde_json::from_slice(&bytes).unwrap();
        each_object(&mut request, &mut |members| {
            let is_map = members.keys().any(|key| ["Content-Type", "User-Agent"].contains(&&**key));
            if !is_map
                && !members.contains_key("Set")
                && members.keys().any(|key| key.starts_with(char::is_uppercase))
            {
                members.insert("FromTheFuture".into(), json!({"a": [1.5, null, {}]}));
            }
            for key in ["Status", "Outcome", "AuthType", "Mode", "ToFormat"] {
                members.entry(key).and_modify(|value| *value = "from-the-future".into());
            }
        });
        let [old, new] =
            [bytes, request.to_string().into()].map(|bytes| host.replay(method, &bytes));
        assert_eq!(old.as_ref().err(), new.as_ref().err(), "{name}");
        // These carry fresh ids and times.
        if !method.starts_with("executor.execute") && !method.starts_with("auth.") {
            assert_eq!(old, new, "{name}");
        }
    }
}

#[test]
fn any_map_list_or_body_can_be_null() {
    let host = load(fixture("everything")).start().unwrap();
    for Recording { name, method, bytes } in recordings() {
        let request: Value = serde_json::from_slice(&bytes).unwrap();
        let mut keys = BTreeSet::new();
        each_object(&mut request.clone(), &mut |members| {
            let structs = ["Host", "Options", "Failure", "Detail", "Config", "Model"];
            let bytes =
                "Body Payload OriginalRequest RequestBody TranslatedRequest StorageJSON RawJSON";
            let nullable = members.iter().filter(|(key, value)| match value {
                // A flag is a struct too, and no struct is ever null.
                Value::Object(fields) => !structs.contains(&&***key) && !fields.contains_key("Set"),
                other => other.is_array() || bytes.split(' ').any(|name| name == *key),
            });
            keys.extend(nullable.map(|(key, _)| key.clone()));
        });
        for key in &keys {
            let mut request = request.clone();
            each_object(&mut request, &mut |members| {
                drop(members.entry(key).and_modify(|value| *value = Value::Null))
            });
            let seen = host.logs().len();
            let _ = host.replay(method, request.to_string().as_bytes());
            let unparsed = |line: &&String| line.contains("malformed request");
            assert_eq!(host.logs()[seen..].iter().find(unparsed), None, "{name} with a null {key}");
        }
    }
}

#[test]
fn a_malformed_request_gets_an_error_and_changes_nothing() {
    let host = load(example("scheduler")).config("delegate: fill-first").start().unwrap();
    let deny = json!({"config_yaml": "ZGVueTogdHJ1ZQ==", "schema_version": 3}).to_string();
    let requests = [
        &deny[..deny.len() - 1],
        &format!("{deny}x"),
        &deny.replace(":3", r#":"3""#),
        r#"{"config_yaml":"deny: true"}"#,
        r#"{"config_yaml":5}"#,
        "",
    ];
    for request in requests {
        let reply = envelope(&host, "plugin.reconfigure", request.as_bytes());
        assert_eq!(reply["ok"], false, "{request}");
        assert_eq!(pick(&host), Some(Picked::FillFirst), "{request}");
    }
    for request in
        [&b"{"[..], b"\xff", b"5", br#"{"Candidates":5}"#, br#"{"Options":{"Headers":[]}}"#]
    {
        assert_eq!(envelope(&host, "scheduler.pick", request)["ok"], false);
    }
    assert_eq!(envelope(&host, "no.such.method", b"{}")["error"]["code"], "unknown_method");
    assert_eq!(envelope(&host, "plugin.reconfigure", deny.as_bytes())["ok"], true);
    assert_eq!(pick(&host), None);
}

#[test]
fn each_init_of_one_image_is_an_instance_of_its_own() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(example("scheduler").file_name());
    std::fs::copy(example("scheduler").path, &path).unwrap();
    let start =
        |id: &str| Harness::library(&path).in_place().config(&format!("auth_id: {id}")).start();
    let picks_own = |host: &Harness, id: &str| {
        let picked = host.pick(&TestRequest::chat("hi").candidates(["other", id]));
        assert_eq!(picked.unwrap(), Picked::Candidate(id.into()));
    };

    let ids: Vec<_> = (0..256).map(|number| format!("id-{number}")).collect();
    let mut hosts: Vec<_> = ids.iter().map(|id| start(id).unwrap()).collect();
    assert!(start("one-too-many").unwrap_err().message.contains("returned 1"));
    // A freed slot is used again, and its neighbours notice nothing.
    for (host, id) in hosts.iter_mut().zip(&ids).step_by(5) {
        host.shutdown();
        assert_eq!(envelope(host, "scheduler.pick", b"{}")["ok"], false);
        *host = start(id).unwrap();
    }
    hosts.iter().zip(&ids).for_each(|(host, id)| picks_own(host, id));
}

#[test]
fn a_stream_that_callbacks_carry_closes_exactly_once_however_it_ends() {
    for (settings, fails) in
        [("", false), ("fail_in: [mid_stream]", true), ("panic_in: [mid_stream]", true)]
    {
        let host = load(fixture("everything")).config(settings).start().unwrap();
        // Too long to go back in the call's own reply.
        let outcome = host.execute(&TestRequest::chat(&"word ".repeat(20)).stream());
        host.shutdown();
        assert_eq!(outcome.error().is_some(), fails, "{settings}");
        let closes =
            host.callbacks().into_iter().filter(|(method, _)| method == "host.stream.close");
        assert_eq!((closes.count(), host.late_callbacks().len()), (1, 0), "{settings}");
    }
}

#[test]
fn a_hundred_reconfigures_that_change_no_setting_run_no_author_code() {
    let host = load(fixture("ticker")).config("round: 1").start().unwrap();
    host.execute(&TestRequest::chat("1 0 1"));
    let status = || host.manage(&TestRequest::get("/plugins/fixture-ticker/status")).json();
    let before = status();
    assert_eq!(before["requests"], 1);
    for round in 0..100 {
        host.configure("round: 1").unwrap();
        host.configure(&format!("round:   1 # {round}\nstore: {{version: {round}}}")).unwrap();
    }
    assert_eq!(status(), before);

    host.configure("round: 2").unwrap();
    host.wait_until(|host| host.logged("settings changed") && host.logged("starting"));
    host.shutdown();
    let count = |text| host.logs().iter().filter(|line| line.contains(text)).count();
    assert_eq!((count("starting"), count("settings changed")), (1, 1));
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod from_c {
    use super::*;

    #[test]
    fn a_library_has_one_export() {
        let mut nm = std::process::Command::new("nm");
        let listed = nm.args(["-D", "--defined-only"]).arg(fixture("everything").path).output();
        let listed = String::from_utf8(listed.expect("nm runs").stdout).unwrap();
        let names: Vec<_> = listed.lines().filter_map(|line| line.rsplit(' ').next()).collect();
        assert_eq!(names, ["cliproxy_plugin_init"]);
    }

    #[test]
    fn a_probe_makes_no_callback_and_touches_no_file() {
        let script = CHost::load(&fixture("ticker")).then("probe shutdown");
        let run = script.run();
        assert_eq!((run.all("log").len(), &*run.stderr), (0, ""));
        assert_eq!(std::fs::read_dir(script.dir()).unwrap().count(), 1);
    }

    #[test]
    fn null_pointers_and_another_abi_are_refused() {
        let run = CHost::load(&example("scheduler")).start("").then("misuse shutdown").run();
        assert_eq!(run.number("refused"), 5);
        assert!(run.stderr.contains("the host speaks ABI 2"), "{}", run.stderr);
    }

    #[test]
    fn init_pins_the_library() {
        let loaded = |script: CHost| script.then("close").run().number("loaded");
        assert_eq!(loaded(CHost::load(&example("scheduler")).then("probe shutdown")), 1);
        assert_eq!(loaded(CHost::load(&example("scheduler")).start("").then("shutdown")), 1);
        // The check can fail: a library that does not pin itself goes.
        assert_eq!(loaded(CHost::load(&fixture("schema-probe")).then("probe shutdown")), 0);
    }

    #[test]
    fn shutdown_closes_each_open_stream_once() {
        let run = CHost::load(&fixture("everything"))
            .start("")
            .then("hold")
            .call("executor.execute_stream", long_stream())
            .then("repeat 19 1 shutdown close")
            .run();
        assert_eq!((run.number("opened"), run.number("closed")), (20, 20));
    }
}
