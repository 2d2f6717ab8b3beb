use std::{
    env::consts::{ARCH, DLL_SUFFIX, OS},
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const REPOSITORY: &str = "https://github.com/example/stub";
pub const METADATA: &str = r#"
authors = ["Example <mail@example.com>"]
description = "A stub"
repository = "https://github.com/example/stub""#;

/// An empty folder outside the checkout.
pub struct Folder(TempDir);

#[derive(Debug)]
pub struct Run {
    pub success: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// Holds the package `stub` 1.0.0, whose plugin always gives `reply`.
    pub fn with_stub(reply: &str) -> Self {
        let folder = Self::new();
        folder.manifest("stub", "1.0.0", METADATA).answer(reply);
        folder
    }

    pub fn manifest(&self, name: &str, version: &str, more: &str) -> &Self {
        let manifest = format!(
            "[package]\nname = '{name}'\nversion = '{version}'\nedition = '2024'\n{more}\n\
             [lib]\ncrate-type = ['cdylib']\n[profile.release]\npanic = 'abort'\n"
        );
        self.write("Cargo.toml", manifest)
    }

    pub fn answer(&self, reply: &str) -> &Self {
        self.write("src/lib.rs", include_str!("stub.rs.in").replace("{{reply}}", reply))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn list(&self, name: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(name)).into_iter().flatten();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-cliproxy"));
        command
            .arg("cliproxy")
            .args(args)
            .current_dir(self.0.path())
            .env_remove("CARGO_TARGET_DIR");
        command
    }

    /// Runs the tool here, with arguments that hold no spaces.
    pub fn run(&self, args: &str) -> Run {
        Run::of(&mut self.command(&args.split(' ').collect::<Vec<_>>()))
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let success = output.status.success();
        Self { success, stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert!(self.success, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok().stdout).unwrap()
    }

    /// Asserts a failure that names its cause and prints no result.
    #[track_caller]
    pub fn refused(self, cause: &str) {
        assert!(!self.success && self.stdout.is_empty(), "{self:?}");
        assert!(self.stderr.contains(cause), "no `{cause}` in: {}", self.stderr);
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no `{text}` in: {}{}", self.stdout, self.stderr);
        self
    }
}

/// A scheduler's registration, after `change`.
pub fn registration(change: impl FnOnce(&mut Value)) -> String {
    let mut result = json!({
        "schema_version": 1,
        "metadata": {
            "Name": "stub", "Version": "1.0.0", "Author": "Example", "GitHubRepository": REPOSITORY,
            "ConfigFields": [{"Name": "limit", "Type": "integer", "Description": "At most\nso many."}],
        },
        "capabilities": {"scheduler": true},
    });
    change(&mut result);
    json!({"ok": true, "result": result}).to_string()
}

pub fn refusal(message: &str) -> String {
    json!({"ok": false, "error": {"code": "bad", "message": message}}).to_string()
}

/// The library of a plugin that always gives `reply`, or crashes if that is empty.
pub fn stub(reply: &str) -> Vec<u8> {
    let built = Folder::with_stub(reply);
    fs::read(built.run("build --release").ok().stdout.trim_end()).unwrap()
}

/// The library of one of the workspace's examples.
pub fn example(name: &str) -> Vec<u8> {
    let mut build = Command::new(env!("CARGO_BIN_EXE_cargo-cliproxy"));
    let built = Run::of(build.args(["build", "-p", name]).current_dir(checkout())).ok();
    let path = Path::new(built.stdout.trim_end());
    assert_eq!(path.file_name().unwrap(), &*library(name));
    fs::read(path).unwrap()
}

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().parent().unwrap()
}

pub fn library(stem: &str) -> String {
    format!("{stem}{DLL_SUFFIX}")
}

/// This machine's `goos` and `goarch`.
pub fn platform() -> (&'static str, &'static str) {
    (if OS == "macos" { "darwin" } else { OS }, if ARCH == "aarch64" { "arm64" } else { "amd64" })
}

/// The same file with one string changed.
pub fn patched(library: &[u8], from: &str, to: &str) -> Vec<u8> {
    let mut library = library.to_vec();
    let to = format!("{to:\0<0$}", from.len());
    while let Some(at) = library.windows(from.len()).position(|it| it == from.as_bytes()) {
        library[at..at + from.len()].copy_from_slice(to.as_bytes());
    }
    library
}
