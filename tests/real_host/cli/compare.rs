//! The benchmark is fair only if its Go and Rust plugins do the same work.

use std::{
    env::consts::{DLL_PREFIX, DLL_SUFFIX},
    path::Path,
    process::Command,
};

use cliproxy_tests::root;
use serde_json::Value;
use tempfile::TempDir;

use super::{TOOLS, succeed};

#[test]
fn the_benchmarks_go_and_rust_plugins_behave_alike() {
    let (plugins, scratch) = (root().join("tests/bench/plugins"), TempDir::new().unwrap());
    let in_go = scratch.path().join(format!("bench{DLL_SUFFIX}"));
    let mut go = Command::new("go");
    go.args(["build", "-buildmode=c-shared", "-buildvcs=false", "-o"]).arg(&in_go);
    succeed(go.env("CGO_ENABLED", "1").current_dir(plugins.join("go")));
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--examples", "--message-format=json"]).current_dir(&plugins);
    let messages = succeed(&mut cargo);
    let built = messages.lines().filter_map(|line| {
        Some(serde_json::from_str::<Value>(line).ok()?["filenames"][0].as_str()?.to_owned())
    });
    let built: Vec<_> = built.collect();

    let compare = |go_workload: &str, rust_workload: &str, version: &str| {
        let name = format!("{DLL_PREFIX}sdk_{rust_workload}{DLL_SUFFIX}");
        let in_rust = built.iter().find(|file| Path::new(file).ends_with(&name)).unwrap();
        let mut tool = Command::new(TOOLS.join("cargo-cliproxy"));
        tool.arg("compare").arg(&in_go).arg(in_rust).args(["--host-version", version]);
        tool.args(["--recordings", "calls.jsonl", "--accept", "accepted.yaml"]);
        let output =
            tool.env("BENCH_WORKLOAD", go_workload).current_dir(&plugins).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (output.status.code(), said)
    };
    for workload in ["pick", "execute", "header", "edit", "chunk", "usage"] {
        for version in ["v7.2.140", "v8.1.8"] {
            let (code, said) = compare(workload, workload, version);
            assert_eq!(code, Some(0), "{workload} on {version}:\n{said}");
        }
    }
    // These two have the same manifest, so only their answers tell them apart.
    let (code, said) = compare("header", "edit", "v7.2.140");
    assert!(code == Some(1) && said.contains("headers.x-team"), "{said}");
}
