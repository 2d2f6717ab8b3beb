//! Runs the scripts that drive the official clients and the browser.

use std::{env, process::Command};

pub(crate) const HINT: &str =
    "CLIPROXY_PYTHON must name a Python that has tests/requirements.txt installed";

pub(crate) fn command(script: &str) -> Command {
    let mut command = Command::new(env::var_os("CLIPROXY_PYTHON").unwrap_or("python3".into()));
    command
        .arg(crate::root().join("tests/python").join(script))
        .envs([("NO_PROXY", "127.0.0.1"), ("no_proxy", "127.0.0.1")]);
    command
}

/// Runs `tests/python/<script>` with `CLIPROXY_PYTHON` (default `python3`) and returns what it
/// printed. Panics if it fails.
#[track_caller]
pub fn python(script: &str, args: &[&str]) -> String {
    let output = command(script).args(args).output().expect(HINT);
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{script} failed ({HINT}):\n{printed}\n{errors}");
    printed
}
