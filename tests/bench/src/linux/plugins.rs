//! Builds and loads the plugins under test.

use std::{path::Path, process::Command};

use base64::prelude::*;
use cliproxy_sdk::__private::Library;
use cliproxy_tests::root;
use serde_json::{Value, json};

pub const EMPTY: &[u8] = br#"{"ok":true,"result":{}}"#;

pub fn build() {
    let mut cargo = Command::new(env!("CARGO"));
    succeed(
        cargo
            .args(["build", "--release", "-p", "cliproxy-bench-plugins", "--examples"])
            .current_dir(root()),
    );
    let mut go = Command::new("go");
    go.args([
        "build",
        "-buildmode=c-shared",
        "-buildvcs=false",
        "-trimpath",
        "-ldflags=-s -w",
        "-o",
        &path("go"),
    ]);
    succeed(go.env("CGO_ENABLED", "1").current_dir(root().join("tests/bench/plugins/go")));
}

pub fn succeed(command: &mut Command) {
    assert!(command.status().is_ok_and(|status| status.success()), "{command:?} failed");
}

/// `go`, `by_hand`, `nothing`, or `sdk_<workload>`.
pub fn path(name: &str) -> String {
    std::env::current_exe()
        .unwrap()
        .with_file_name(format!("examples/lib{name}.so"))
        .display()
        .to_string()
}

/// Loads and registers a plugin as host v7.2.140 would, with `host` answering its callbacks.
pub fn load(
    name: &str,
    workload: &str,
    host: impl Fn(&str, &[u8]) -> Vec<u8> + Send + Sync + 'static,
) -> Library {
    let library = Library::with_callbacks(Path::new(&path(name)), host).unwrap();
    let yaml = format!("enabled: true\npriority: 1\n{}", settings(name, workload));
    let request = json!({ "config_yaml": BASE64_STANDARD.encode(yaml), "schema_version": 3 });
    let reply = answer(&library, "plugin.register", &request);
    assert_eq!(reply["ok"], true, "{reply}");
    library
}

pub fn settings(name: &str, workload: &str) -> String {
    match name {
        "sdk_pick" => "lowest: 0\n".into(),
        _ if name.starts_with("sdk_") => String::new(),
        _ => format!("workload: {workload}\n"),
    }
}

pub fn answer(library: &Library, method: &str, request: &Value) -> Value {
    library.lend(method, request.to_string().as_bytes(), |reply| {
        serde_json::from_slice(reply).unwrap()
    })
}
