use serde_json::{Value, json};

use crate::rig::*;

/// Runs doctor on a config with these lines under `plugins.configs`.
fn doctor(folder: &Folder, blocks: &[&str], flags: &str) -> Run {
    let blocks: String = blocks.iter().map(|block| format!("    {block}\n")).collect();
    let config = format!("auth-dir: auths\nplugins:\n  enabled: true\n  configs:\n{blocks}");
    folder.write("config.yaml", config).run(format!("doctor {flags}").trim_end())
}

#[track_caller]
fn finds(run: Run, problem: &str) -> Run {
    assert!(!run.success, "{run:?}");
    run.says(problem)
}

fn with(plugin: Vec<u8>) -> Folder {
    let folder = Folder::new();
    folder.write(&library("plugins/a"), plugin);
    folder
}

const A: &str = "a: {enabled: true}";

#[test]
fn both_switches_and_the_folder() {
    // It crashes if run, which a plugin that is switched off must not be.
    let folder = with(stub(""));
    let run =
        finds(doctor(&folder, &["a: {priority: 1}"], ""), "`plugins.configs.a.enabled` is not");
    assert_eq!(run.stderr, "error: found 1 problem\n");
    finds(doctor(&folder, &[], ""), "the config has no `plugins.configs.a`");
    finds(doctor(&folder, &[A], ""), "it ends the process that loads it");
    finds(doctor(&folder, &[A], "--working-dir plugins"), "does not exist");
    folder.write("config.yaml", "plugins: {configs: {a: {enabled: true}}}");
    assert_eq!(finds(folder.run("doctor"), "`plugins.enabled`").stderr, run.stderr);
}

#[test]
fn a_config_that_the_proxy_rejects_is_never_quoted() {
    let folder = Folder::new();
    for (config, cause) in [
        ("plugins: {}\nplugins: {}", "`plugins` appears twice"),
        ("plugins: {enabled: 'true'}", "line 1: `enabled` must be true or false"),
        ("plugins: {configs: {a: {priority: sk-secret}}}", "`priority` must be a number"),
        ("plugins: [sk-secret]", "`plugins` must be a map"),
        ("api-keys: ['sk-secret\nplugins: {}", "the proxy cannot load config.yaml: line"),
    ] {
        let run = folder.write("config.yaml", config).run("doctor");
        assert!(!run.stderr.contains("sk-secret"));
        run.refused(cause);
    }
}

#[test]
fn a_file_that_misses_its_id_is_pointed_out() {
    for (file, reason) in [
        (library("libmy_gate"), "has the id `libmy_gate`, so rename it"),
        (library("my-gate (1)"), "is not a valid id"),
        (library("plan9/mips/my-gate"), "is in a folder that the proxy does not read"),
        ("my-gate_1.0.0_linux_amd64.zip".into(), "is still packed"),
        (library("my-gate-v1.0.0"), "pins version 2.0.0"),
    ] {
        let folder = Folder::new();
        folder.write(&format!("plugins/{file}"), "");
        let block = "my-gate: {enabled: true, store: {version: v2.0.0}}";
        finds(doctor(&folder, &[block], "--plugin my-gate"), reason);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn links_and_glibc() {
    let folder = with(example("scheduler"));
    doctor(&folder, &[A], "").ok();
    finds(doctor(&folder, &[A], "--glibc 2.17"), "which is newer than 2.17");
    std::os::unix::fs::symlink("a.so", folder.path("plugins/b.so")).unwrap();
    finds(doctor(&folder, &[A, "b: {enabled: true}"], ""), "is a symbolic link");

    let future = with(patched(&stub(&registration(|_| ())), "GLIBC_2.", "GLIBC_9."));
    finds(doctor(&future, &[A], ""), "builds for an old glibc");
}

#[cfg(unix)]
#[test]
fn a_registration_that_never_ends() {
    finds(doctor(&with(stub("stall")), &[A], ""), "it takes over 10s to register");
}

#[test]
fn metadata_and_schema() {
    let nameless = with(stub(&registration(|it| it["metadata"]["Author"] = json!(" "))));
    finds(doctor(&nameless, &[A], ""), "Author is empty");
    let modern = with(stub(&registration(|it| it["schema_version"] = json!(3))));
    doctor(&modern, &[A], "--host-version v7.2.140").ok();
    finds(doctor(&modern, &[A], "--host-version v7.2.102"), "it needs a newer proxy");
}

#[test]
fn bad_settings_are_named_without_their_values() {
    let guard = with(example("scheduler"));
    let run = doctor(&guard, &["a:", "  enabled: true", "  deny: sk-secret"], "");
    assert!(
        !finds(run, "registers, but does not work").says("`deny`").stdout.contains("sk-secret")
    );

    let talkative = with(stub(&refusal("cannot unmarshal `sk-very...` into bool")));
    let run = doctor(&talkative, &["a: {enabled: true, deny: sk-very-secret}"], "");
    finds(run, "it fails to register: cannot unmarshal `[hidden]` into bool");
}

#[test]
fn a_guard_is_told_of_the_route_that_passes_it() {
    for hook in ["request_interceptor", "request_body_patcher_before", "request_body_patcher_after"]
    {
        let guard = registration(|it| it["capabilities"] = json!({hook: true}));
        doctor(&with(stub(&guard)), &[A], "").ok().says("note: requests to /v1/alpha/search");
    }
    let scheduler = doctor(&with(stub(&registration(|_| ()))), &[A], "").ok();
    assert!(!scheduler.stdout.contains("alpha"), "{scheduler:?}");
}

#[test]
fn only_the_top_scheduler_is_asked() {
    let plugin = stub(&registration(|_| ()));
    let folder = with(plugin.clone());
    folder.write(&library("plugins/b"), plugin);
    finds(doctor(&folder, &[A, "b: {enabled: true}"], "--plugin b"), "its id sorts first");
    let blocks = [A, "b: {enabled: true, priority: 5}"];
    finds(doctor(&folder, &blocks, "--plugin a"), "`b` outranks it: it has priority 5 against 0");
    doctor(&folder, &blocks, "--plugin b").ok();
    doctor(&folder, &blocks, "--host-version v8.1.8").ok().says("note: the scheduler `b`");
}

#[test]
fn an_executor_needs_a_route_or_a_credential() {
    doctor(&with(example("executor")), &[A], "").ok().says("a: ok");

    let executor = |more: Value| {
        with(stub(&registration(|it| {
            it["identifier"] = json!("Acme");
            it["capabilities"] = more;
            it["capabilities"]["executor"] = json!(true);
            it["capabilities"]["executor_input_formats"] = json!(["chat-completions"]);
            it["capabilities"]["executor_output_formats"] = json!(["chat-completions"]);
        })))
    };
    finds(doctor(&executor(json!({})), &[A], ""), "no router sends it a model");
    doctor(&executor(json!({"model_router": true})), &[A], "").ok().says("only what a router");

    let with_login = executor(json!({"model_router": true, "auth_provider": true}));
    finds(
        doctor(&with_login, &[A], ""),
        "v8 treats the scope `both` of an auth provider as `oauth`",
    );

    let folder = executor(json!({"model_provider": true, "executor_model_scope": "oauth"}));
    folder.write("auths/off.json", r#"{"type": "acme", "disabled": true}"#);
    finds(doctor(&folder, &[A], ""), "no enabled credential of type `acme`");
    doctor(folder.write("auths/on.json", r#"{"type": "acme"}"#), &[A], "").ok();
}

#[test]
fn what_an_editor_does_not_show_is_named() {
    let folder = Folder::new();
    let utf16 = "\u{feff}plugins: {}".encode_utf16().flat_map(u16::to_le_bytes);
    let utf16: Vec<_> = utf16.collect();
    for (config, cause) in [
        (&utf16[..], "config.yaml is in UTF-16; save it as UTF-8"),
        (&utf16[2..], "is in UTF-16"),
        (b"port: 1\n# caf\xe9", "line 2 of config.yaml is not UTF-8"),
        (b"plugins:\n\tenabled: true", "line 2: it is indented with a tab"),
        (b"plugins:\n  enabled: true\n  \tdir: a", "line 3: it is indented with a tab"),
        (b"plugins:\n\t# note\n  enabled: true", "line 2: it is indented with a tab"),
        ("port: 1\nhost:\u{a0}a\nplugins: {}".as_bytes(), "line 2: it has a no-break space"),
        ("port:\u{a0}1\nhost:\u{a0}a".as_bytes(), "line 1: it has a no-break space"),
        (b"```yaml\nplugins: {}\n```", "line 1: it is a Markdown fence"),
    ] {
        folder.write("config.yaml", config).run("doctor").refused(cause);
    }
}

#[test]
fn saved_state_must_be_whole_and_its_folder_writable() {
    let folder = with(example("cooldown-scheduler"));
    doctor(&folder, &[A], "").ok();
    assert_eq!(folder.list("plugins"), [library("a")]);

    // Unlike a mode, a file in the folder's place also stops root.
    folder.write("plugins/data", "");
    finds(doctor(&folder, &[A], ""), "cannot write to its data folder")
        .says("CLIPROXY_PLUGIN_DATA");
    std::fs::remove_file(folder.path("plugins/data")).unwrap();

    let state = "plugins/data/a/ledger.state";
    doctor(folder.write(state, r#"{"version":1,"value":{}}"#), &[A], "").ok();
    for (stored, cause) in [
        ("", "cut off"),
        (r#"{"version":1,"value":{"sk-sec"#, "cut off"),
        (r#""sk-sec""#, "damaged"),
    ] {
        let run = finds(doctor(folder.write(state, stored), &[A], ""), cause).says("ledger.state");
        assert!(!run.stdout.contains("sk-sec"));
    }
}
