//! Scripts for `c_host.c`, which runs a library in a process of its own.

use std::{fs, path::PathBuf, process::Command, sync::LazyLock};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Library, root};

static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    let program = std::env::current_exe().unwrap().with_extension("c-host");
    let built = Command::new("cc")
        .args(["-Wall", "-Werror", "-Wno-deprecated-declarations", "-Iabi/include"])
        .args(["tests/src/c_host.c", "-pthread", "-ldl", "-o"])
        .arg(&program)
        .current_dir(root())
        .output()
        .expect("cc runs");
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    program
});

/// Bytes as Go writes them in JSON.
pub fn go_bytes(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}

/// The request of a register or a reconfigure from a host with schema 3.
pub fn registration(settings: &str) -> String {
    json!({"config_yaml": go_bytes(settings), "schema_version": 3}).to_string()
}

/// What the C host is to do. Every call is made on a stack of 1 MiB.
#[must_use]
pub struct CHost {
    args: Vec<String>,
    dir: TempDir,
}

impl CHost {
    /// Loads the library. Its id may start with folders.
    pub fn load(library: &Library) -> Self {
        let dir = TempDir::new().unwrap();
        let copy = dir.path().join(library.file_name());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(&library.path, copy).unwrap();
        Self { args: vec![format!("./{}", library.file_name())], dir }
    }

    /// Adds commands:
    ///
    /// - `init`, or `probe` for an init with a null context;
    /// - `shutdown`, which then frees the host's table and context;
    /// - `close` calls `dlclose` and prints `loaded`;
    /// - `misuse` passes five wrong arguments and prints how many were `refused`;
    /// - `repeat N K` makes N more calls, going round the last K;
    /// - `hold` blocks the plugin's threads in their emits until a stream is closed;
    /// - `quiet` stops printing `log` lines;
    /// - `heap` prints the bytes in use;
    /// - `cap MIB` limits the process's memory.
    pub fn then(mut self, commands: &str) -> Self {
        self.args.extend(commands.split(' ').map(String::from));
        self
    }

    /// The folder that it runs in.
    pub fn dir(&self) -> &std::path::Path {
        self.dir.path()
    }

    /// Inits, and registers with these settings.
    pub fn start(self, settings: &str) -> Self {
        self.then("init").call("plugin.register", registration(settings))
    }

    /// Calls a method and prints its `reply`. Unless held, a stream is waited for.
    pub fn call(self, method: &str, request: impl AsRef<[u8]>) -> Self {
        self.with_file("call", method, request.as_ref())
    }

    /// Gives every callback of this name this result, rather than an empty one.
    pub fn answer(self, method: &str, result: Value) -> Self {
        let envelope = json!({"ok": true, "result": result}).to_string();
        self.with_file("answer", method, envelope.as_bytes())
    }

    /// Runs the script, and asserts a clean exit.
    #[track_caller]
    pub fn run(&self) -> Transcript {
        self.run_under(&["env"])
    }

    /// Runs it under a program such as valgrind.
    #[track_caller]
    pub fn run_under(&self, wrapper: &[&str]) -> Transcript {
        let output = Command::new(wrapper[0])
            .args(&wrapper[1..])
            .arg(&*PROGRAM)
            .args(&self.args)
            .current_dir(&self.dir)
            .env("TMPDIR", self.dir.path())
            .env("RUST_BACKTRACE", "0")
            .output()
            .unwrap_or_else(|error| panic!("cannot run {}: {error}", wrapper[0]));
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).into_owned());
        assert!(output.status.success(), "the C host ended with {}:\n{stderr}", output.status);
        Transcript { stdout, stderr }
    }

    fn with_file(self, command: &str, method: &str, bytes: &[u8]) -> Self {
        let name = self.args.len();
        fs::write(self.dir.path().join(name.to_string()), bytes).unwrap();
        self.then(&format!("{command} {method} {name}"))
    }
}

/// What the C host printed. It ends with its `peak` memory in KiB, and the streams `opened` and
/// `closed`.
#[derive(Debug)]
pub struct Transcript {
    /// Lines of a label and a value. Replies and log lines are cut at 4,000 bytes.
    pub stdout: String,
    /// What the plugin and any wrapper printed.
    pub stderr: String,
}

impl Transcript {
    /// The values with this label, such as `reply` or `log`.
    pub fn all(&self, label: &str) -> Vec<&str> {
        self.stdout.lines().filter_map(|line| line.strip_prefix(label)?.strip_prefix(' ')).collect()
    }

    /// The last number with this label.
    pub fn number(&self, label: &str) -> u64 {
        self.all(label).last().expect(label).parse().unwrap()
    }

    /// The last call's envelope.
    #[track_caller]
    pub fn last_reply(&self) -> Value {
        let reply = *self.all("reply").last().expect("a reply");
        serde_json::from_str(reply).expect(reply)
    }
}
