//! How long a new plugin takes to build.

use std::{fs, process::Command, time::Instant};

use cliproxy_tests::root;

use super::measure::heading;
use super::plugins::succeed;

pub fn report() {
    heading(&["A new plugin", "Clean", "After an edit"]);
    ["scheduler", "executor"].into_iter().for_each(rows);
}

fn rows(template: &str) {
    let folder = tempfile::tempdir().unwrap();
    let project = folder.path().join("fresh");
    let mut tool = Command::new(env!("CARGO"));
    tool.args(["run", "--quiet", "-p", "cargo-cliproxy", "--manifest-path"])
        .arg(root().join("Cargo.toml"));
    succeed(tool.args(["--", "new", "fresh", "--template", template]).current_dir(&folder));
    let cargo = |arguments: &[&str]| {
        let start = Instant::now();
        succeed(
            Command::new(env!("CARGO"))
                .args(arguments)
                .arg("--quiet")
                .env_remove("CARGO_TARGET_DIR")
                .current_dir(&project),
        );
        start.elapsed().as_secs_f64()
    };
    cargo(&["fetch"]);

    for profile in ["dev", "release"] {
        let clean = cargo(&["build", "--profile", profile]);
        let source = project.join("src/lib.rs");
        fs::write(&source, fs::read_to_string(&source).unwrap() + "const _: u8 = 1;\n").unwrap();
        let again = cargo(&["build", "--profile", profile]);
        println!("| {template}, {profile} | {clean:.1} s | {again:.1} s |");
    }
}
