use serde_json::json;

use crate::rig::*;

fn holding(name: &str) -> Folder {
    let folder = Folder::new();
    folder.write("built", example(name));
    folder
}

#[test]
fn the_readmes_command_shows_the_manifest_and_the_answer() {
    let mut call = Folder::new().command(&["call", "-p", "executor", "--message", "hello there"]);
    Run::of(call.current_dir(checkout()))
        .ok()
        .says("capabilities  executor")
        .says("\"model\":\"example-executor\"")
        .says("\ntext    hello there\n");
}

#[test]
fn bodies_are_text_in_both_directions() {
    let folder = holding("executor");
    let body =
        json!({"model": "m", "stream": true, "messages": [{"role": "user", "content": "é b"}]});
    let answer =
        &folder.write("body", body.to_string()).run("call built --json --body body").json();
    assert_eq!(answer["answer"]["text"], "é b");
    assert!(answer["answer"]["chunks"].as_array().unwrap().len() > 2);

    let request = json!({"Format": "openai", "SourceFormat": "openai", "Payload": body});
    folder.write("request", request.to_string());
    folder.run("call built --method executor.execute --request request").ok().says("\"é b\"");
    folder.run("call built --message \x1b[2J").ok().says("text    \\u{1b}[2J");
    folder
        .run("call built --method executor.execute --request built")
        .refused("built is not UTF-8");
    folder.run("call built --to scheduler").refused("does not declare scheduler");
}

#[test]
fn settings_come_from_flags_or_a_file() {
    let folder = holding("scheduler");
    let picked = folder.run("call built --json --set auth_id=007 --candidates a,007").json();
    assert_eq!(picked["answer"]["pick"], json!({"candidate": "007"}));
    folder
        .write("settings", "deny: true")
        .run("call built --settings settings")
        .refused("status 403");
    folder.run("call built --set denny=true").refused("`deny`");
}

#[test]
fn the_upstream_is_a_file() {
    let folder = holding("relay");
    folder.write("settings", "base_url: http://127.0.0.1:1/v1\napi_key: k\nmodels: [m]");
    folder.write("reply", json!({"choices": [{"message": {"content": "relayed"}}]}).to_string());
    folder.run("call built --settings settings").refused("see --upstream");
    folder.run("call built --settings settings --upstream reply").ok().says("relayed\n");
    folder
        .run("call built --settings settings --upstream reply --upstream-status 429")
        .refused("429");
    folder.run("inspect built").ok().says("none until its settings are good").says("base_url (");
    folder.run("inspect built --settings settings").ok().says("api_key (string)");
}

#[test]
fn inspect_prints_only_its_own_json_and_outlives_a_crash() {
    let folder = Folder::new();
    let (file, (os, arch)) = (library("a-v1.0"), platform());
    let report = folder
        .write(&file, stub(&registration(|_| ())))
        .run(&format!("inspect {file} --json"))
        .json();
    assert_eq!(
        (&report["id"], &report["manifest"]["metadata"]["Name"]),
        (&json!("a"), &json!("stub"))
    );
    assert_eq!(report["platform"], json!({"goos": os, "goarch": arch}));
    assert_eq!(report["exports"], json!(["cliproxy_plugin_init"]));
    assert_eq!(report["glibc"].is_string(), os == "linux");

    folder.write("crash", stub("")).run("inspect crash").refused("ends the process");
    folder.run("inspect crash --no-load").ok().says("cliproxy_plugin_init");
    folder.write("text", "hello").run("inspect text").refused("not a whole shared library");
}

#[test]
fn a_repeated_header_keeps_each_value() {
    let run = holding("request-lifecycle").run("call built --header x-a:1 --header X-A:2").ok();
    run.says("X-A: 1").says("X-A: 2");
}
