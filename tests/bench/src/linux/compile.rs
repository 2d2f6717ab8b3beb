//! How long a new plugin takes to build.

use std::{fs, process::Command, time::Instant};

use cliproxy_tests::root;

use super::measure::heading;
use super::plugins::succeed;

pub fn report() {
    let folder = tempfile::tempdir().unwrap();
    let project = folder.path().join("fresh");
    let mut tool = Command::new(env!("CARGO"));
    tool.args(["run", "--quiet", "-p", "cargo-cliproxy", "--manifest-path"])
        .arg(root().join("Cargo.toml"));
    succeed(tool.args(["--", "new", "fresh", "--template", "scheduler"]).current_dir(&folder));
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

    heading(&["A new scheduler", "Clean", "After an edit"]);
    for profile in ["dev", "release"] {
        let clean = cargo(&["build", "--profile", profile]);
        let source = project.join("src/lib.rs");
        fs::write(&source, fs::read_to_string(&source).unwrap() + "const _: u8 = 1;\n").unwrap();
        println!("| {profile} | {clean:.1} s | {:.1} s |", cargo(&["build", "--profile", profile]));
    }
}
