//! Runs the scripts that drive the official clients, the mock vendors and the browser.

use std::{
    env,
    io::{BufRead, BufReader, Write},
    process::{Child, Command, Stdio},
    sync::{Mutex, PoisonError},
};

use serde_json::{Value, json};

const HINT: &str = "CLIPROXY_PYTHON must name a Python that has tests/requirements.txt installed";

fn command(script: &str) -> Command {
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

/// A process of `worker.py`. Importing the vendors' packages is slow, so tests share one and take
/// turns. It starts with its first job, and ends when its input closes.
pub(crate) struct Worker(Mutex<Option<Child>>);

impl Worker {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(None))
    }

    #[track_caller]
    pub(crate) fn run(&self, job: &str, arguments: Value) -> Value {
        let mut child = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let child = child.get_or_insert_with(|| {
            command("worker.py").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect(HINT)
        });
        writeln!(child.stdin.as_mut().unwrap(), "{}", json!([job, arguments])).expect(HINT);
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        serde_json::from_str(&line).expect(HINT)
    }
}
