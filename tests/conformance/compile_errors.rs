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

/// `emit` is `metadata` for what `cargo check` finds, or `obj` for what a build does.
fn errors(case: &Path, emit: &str, dependencies: &[OsString]) -> Vec<Value> {
    let scratch = tempfile::tempdir().unwrap();
    let panic = if case.ends_with("panic_abort.rs") { "-Cpanic=abort" } else { "-Cpanic=unwind" };
    let output = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args([
            "--edition=2024",
            "--crate-type=cdylib",
            &format!("--emit={emit}"),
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
    errors.collect()
}

fn describe(error: &Value) -> String {
    let mut span =
        error["spans"].as_array().unwrap().iter().find(|span| span["is_primary"] == true).unwrap();
    // An `assert!` fails in the standard library's source, and rustc shows where it was called.
    while span["text"][0].is_null() && span["expansion"].is_object() {
        span = &span["expansion"]["span"];
    }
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
        let errors = Vec::from_iter(errors(&case, "metadata", &dependencies).iter().map(describe));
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

/// The messages that a plugin with this source gives.
fn complaints(source: &str, emit: &str, dependencies: &[OsString]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let case = folder.path().join("case.rs");
    fs::write(&case, source).unwrap();
    let errors = errors(&case, emit, dependencies);
    errors.iter().map(|error| error["message"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn every_forgotten_attribute_is_named() {
    let fixture = fs::read_to_string(root().join("tests/fixtures/everything/src/lib.rs")).unwrap();
    let (head, rest) = fixture.split_once("#[scheduler").unwrap();
    let (attributes, rest) = rest.split_once("pub struct Everything").unwrap();
    let others = "
        impl cliproxy_sdk::StreamRewriter for Everything {}
        impl cliproxy_sdk::BodyPatcher for Everything {
            fn patch_body(&self, _: &Context, _: &Body) -> Result<Edit> { todo!() }
        }
        impl cliproxy_sdk::Extension for Everything {
            fn extend(_: &mut cliproxy_sdk::Extensions<Self>) {}
        }
        impl cliproxy_sdk::Lifecycle for Everything {
            fn start(&self, _: &Context, _: &mut cliproxy_sdk::Timers<Self>) -> Result<()> { todo!() }
        }";
    let stacked =
        attributes.lines().filter_map(|line| line.strip_prefix("#[")?.split(['(', ']']).next());
    let all =
        stacked.chain(["scheduler", "stream_rewriter", "body_patcher", "extension", "lifecycle"]);
    let dependencies = dependencies();
    for kept in ["management", "usage_observer"] {
        let source = format!("{head}#[{kept}] pub struct Everything{rest}{others}");
        let errors = complaints(&source, "metadata", &dependencies);
        for name in all.clone() {
            let is_named = errors.iter().any(|error| error.contains(&format!("add `#[{name}]`")));
            assert_eq!(is_named, name != kept, "{name}: {errors:?}");
        }
    }
}

#[test]
fn an_option_whose_method_is_missing_does_not_build() {
    let normalizer = |method| {
        format!(
            "impl ResponseNormalizer for P {{ fn {method}_translation(&self, _: &Context, _: &ResponsePayload) -> Result<Edit> {{ todo!() }} }}"
        )
    };
    let scheduler = || {
        "impl Scheduler for P { fn pick(&self, _: &Context, _: &PickRequest) -> Result<Pick> { todo!() } }".to_owned()
    };
    let dependencies = dependencies();
    for (attribute, implementation, missing) in [
        (
            r#"response_normalizer(phase = "after")"#,
            normalizer("before"),
            Some("after_translation"),
        ),
        (r#"response_normalizer(phase = "both")"#, normalizer("after"), Some("before_translation")),
        (r#"response_normalizer(phase = "after")"#, normalizer("after"), None),
        ("scheduler(cancel)", scheduler(), Some("pick_canceled")),
        ("scheduler(continuity)", scheduler(), Some("continuity")),
        ("scheduler(cancel = false)", scheduler(), None),
    ] {
        let source = format!("use cliproxy_sdk::*; #[{attribute}] struct P; {implementation}");
        let errors = complaints(&source, "obj", &dependencies);
        assert_eq!(errors.len(), usize::from(missing.is_some()), "{attribute}: {errors:?}");
        assert!(
            missing.is_none_or(|name| errors[0].contains(&format!("`fn {name}`"))),
            "{errors:?}"
        );
    }
}
