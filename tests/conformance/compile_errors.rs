//! Each file in `tests/ui` has one mistake, and must give the one error in the `.stderr` beside it.
//! `BLESS=1` rewrites those. Only the error's place and words are kept, since rustc's layout changes.

use std::{env, ffi::OsString, fs, path::Path, process::Command};

use cliproxy_tests::root;
use serde_json::Value;

fn messages(json: &[u8]) -> impl Iterator<Item = Value> {
    serde_json::Deserializer::from_slice(json)
        .into_iter()
        .map(|message| message.expect("JSON lines"))
}

/// The arguments that give rustc the SDK and serde, as a plugin with settings has them.
fn dependencies() -> Vec<OsString> {
    let mut cargo = Command::new(env!("CARGO"));
    let built = cargo
        .args(["build", "-p", "scheduler", "--message-format=json"])
        .current_dir(root())
        .output()
        .unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let mut arguments = Vec::new();
    for name in ["cliproxy_sdk", "serde"] {
        let artifact = messages(&built.stdout)
            .filter(|message| message["target"]["name"] == name && message["filenames"].is_array())
            .last()
            .unwrap();
        let library = artifact["filenames"][0].as_str().unwrap();
        let folder = Path::new(library).parent().unwrap();
        arguments.extend([
            "--extern".into(),
            format!("{name}={library}").into(),
            "-L".into(),
            folder.into(),
        ]);
    }
    arguments
}

fn errors(case: &Path, dependencies: &[OsString]) -> Vec<String> {
    let scratch = tempfile::tempdir().unwrap();
    let panic = if case.ends_with("panic_abort.rs") { "-Cpanic=abort" } else { "-Cpanic=unwind" };
    let output = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args([
            "--edition=2024",
            "--crate-type=cdylib",
            "--emit=metadata",
            "--error-format=json",
            panic,
            "--out-dir",
        ])
        .args([scratch.path(), case])
        .args(dependencies)
        .envs(
            ["NAME", "VERSION", "AUTHORS", "REPOSITORY"]
                .map(|key| (format!("CARGO_PKG_{key}"), "ui")),
        )
        .output()
        .unwrap();
    let errors = messages(&output.stderr)
        .filter(|message| message["level"] == "error" && message["spans"][0].is_object());
    errors.map(|error| describe(&error)).collect()
}

fn describe(error: &Value) -> String {
    let span =
        error["spans"].as_array().unwrap().iter().find(|span| span["is_primary"] == true).unwrap();
    let line = span["text"][0]["text"].as_str().unwrap();
    let [start, end] = ["highlight_start", "highlight_end"]
        .map(|key| span["text"][0][key].as_u64().unwrap() as usize);
    let notes =
        error["children"].as_array().unwrap().iter().filter_map(|note| note["message"].as_str());
    let advice: String = notes
        .filter(|note| note.contains("write `"))
        .map(|note| format!("note: {note}\n"))
        .collect();
    let marker = " ".repeat(start - 1) + &"^".repeat(end - start);
    let (message, number) =
        (error["message"].as_str().unwrap(), span["line_start"].as_u64().unwrap());
    format!("error: {message}\n{number:>3} | {line}\n    | {marker}\n{advice}")
}

#[test]
fn each_mistake_gives_one_error_that_says_what_to_write() {
    let dependencies = dependencies();
    let files = fs::read_dir(root().join("tests/ui")).unwrap().map(|entry| entry.unwrap().path());
    let cases: Vec<_> =
        files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect();
    assert!(!cases.is_empty());
    for case in cases {
        let errors = errors(&case, &dependencies);
        let [error] = &errors[..] else {
            panic!("{} gives {} errors:\n{}", case.display(), errors.len(), errors.concat())
        };
        let snapshot = case.with_extension("stderr");
        if env::var_os("BLESS").is_some() {
            fs::write(&snapshot, error).unwrap();
        }
        assert_eq!(
            *error,
            fs::read_to_string(&snapshot).unwrap().replace('\r', ""),
            "{}",
            case.display()
        );
    }
}
