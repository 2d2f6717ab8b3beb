//! Runs the scripts that drive the official clients and the browser.

use std::{env, process::Command};

/// Runs `tests/python/<script>` with `CLIPROXY_PYTHON` (default `python3`) and returns what it
/// printed. Panics if it fails.
#[track_caller]
pub fn python(script: &str, args: &[&str]) -> String {
    let program = env::var("CLIPROXY_PYTHON").unwrap_or_else(|_| "python3".into());
    let hint = "CLIPROXY_PYTHON must name a Python that has tests/requirements.txt installed";
    let output = Command::new(&program)
        .arg(crate::root().join("tests/python").join(script))
        .args(args)
        .envs([("NO_PROXY", "127.0.0.1"), ("no_proxy", "127.0.0.1")])
        .output()
        .unwrap_or_else(|error| panic!("cannot run {program}: {error}. {hint}"));
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{script} failed ({hint}):\n{printed}\n{errors}");
    printed
}
