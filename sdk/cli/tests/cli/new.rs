use std::process::Command;

use serde_json::{Value, json};

use crate::rig::*;

fn metadata(folder: &Folder, manifest: &str) -> Value {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--no-deps", "--format-version=1", "--manifest-path"]);
    Run::of(cargo.arg(folder.path(manifest))).json()["packages"][0].clone()
}

#[test]
fn the_authors_text_stays_text() {
    let folder = Folder::new();
    let author = "\"}] {{id}} {sdk}\\ 名\n[x";
    let args = ["new", "a", "-t", "dashboard", "--author", author, "--repository", REPOSITORY];
    let run = Run::of(&mut folder.command(&args)).ok();
    assert!(run.stderr.contains("which the release workflow will not have"));

    let package = metadata(&folder, "a/Cargo.toml");
    assert_eq!((&package["version"], &package["authors"]), (&json!("0.1.0"), &json!([author])));
    assert_eq!(package["dependencies"][0]["path"], checkout().join("sdk").to_str().unwrap());
    assert_eq!(folder.list("a/src"), ["lib.rs", "page.html", "tests.rs"]);
    assert!(folder.read("a/README.md").contains("    a:\n      enabled: true\n"));
    let workflow = folder.read("a/.github/workflows/release.yml");
    assert!(workflow.contains("package --locked -p a "));
    for system in ["unknown-linux-gnu", "apple-darwin"] {
        assert!(workflow.contains(&format!("targets: x86_64-{system} aarch64-{system}")));
    }
    assert!(workflow.contains("targets: x86_64-pc-windows-msvc"));
}

#[test]
fn the_sdk_can_come_from_git() {
    let folder = Folder::new();
    let run = folder.run("new a -t scheduler --sdk-git https://example.com/sdk --sdk-rev abc").ok();
    assert!(!run.stderr.contains("workflow"));
    let source = &metadata(&folder, "a/Cargo.toml")["dependencies"][0]["source"];
    assert_eq!(source, "git+https://example.com/sdk?rev=abc");
}

#[test]
fn a_crate_joins_the_workspace_around_it() {
    let folder = Folder::new();
    folder.write("Cargo.toml", "[workspace]\nresolver = '3'\n");
    folder.run("new plugins/a -t scheduler").ok();
    folder.run("new plugins/b -t executor").ok();
    assert!(!folder.read("plugins/a/Cargo.toml").contains("[profile"));
    folder.run("build").refused("choose a plugin with -p: a, b");
    folder.run("build -p c").refused("no package `c`");
}

#[test]
fn a_refusal_leaves_nothing_behind() {
    let folder = Folder::new();
    folder.run("new _a -t scheduler").refused("not a valid plugin id");
    folder.run("new a-v2 -t scheduler").refused("reads its end as a version");
    folder.run("new 1a -t scheduler").refused("cannot start with a digit");
    folder.run("new a -t scheduler --repository git@github.com:a/b").refused("OWNER/REPO");
    folder.run("new a -t scheduler --sdk-path .").refused("the SDK is not in");
    assert_eq!(folder.list(""), [""; 0]);

    folder.write("a/mine", "kept").run("new a -t scheduler").refused("already exists");
    assert_eq!(folder.list("a"), ["mine"]);
}
