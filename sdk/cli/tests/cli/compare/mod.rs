//! `compare`, on pairs of plugins that follow scripts.

mod different;
mod inputs;
mod same;

use std::{fs, process::Command, sync::LazyLock};

use base64::prelude::*;
use serde_json::{Value, json};

use crate::rig::{Folder, Run, library};

static PUPPET: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let folder = Folder::new();
    folder.write("puppet.rs", include_str!("puppet.rs.in"));
    let mut rustc = Command::new("rustc");
    rustc.args([
        "--edition=2024",
        "--crate-type=cdylib",
        "-Cstrip=symbols",
        "-o",
        "built",
        "puppet.rs",
    ]);
    Run::of(rustc.current_dir(folder.path(""))).ok();
    fs::read(folder.path("built")).unwrap()
});

#[derive(Clone)]
struct Puppet {
    manifest: Value,
    script: String,
}

impl Puppet {
    fn new(capability: &str) -> Self {
        let about = json!({"Name": "p", "Version": "1", "Author": "a", "GitHubRepository": "r"});
        let manifest =
            json!({"schema_version": 3, "metadata": about, "capabilities": {capability: true}});
        Self { manifest, script: String::new() }
    }

    fn executor(format: &str) -> Self {
        Self::new("executor").with(|manifest| {
            manifest["capabilities"]["executor_input_formats"] = json!([format]);
            manifest["capabilities"]["executor_output_formats"] = json!([format]);
        })
    }

    fn with(mut self, change: impl FnOnce(&mut Value)) -> Self {
        change(&mut self.manifest);
        self
    }

    /// In a call to `method` that mentions `needle`, does `action`, or else calls the host so.
    fn step(mut self, method: &str, needle: &str, action: &str, argument: impl ToString) -> Self {
        self.script += &format!("{method}\t{needle}\t{action}\t{}\n", argument.to_string());
        self
    }

    fn on(self, method: &str, reply: impl ToString) -> Self {
        self.step(method, "", "reply", reply)
    }

    fn chunks(self, chunks: &[impl ToString]) -> Self {
        let chunks: Value =
            chunks.iter().map(|it| json!({"Payload": bytes(it.to_string())})).collect();
        self.on("executor.execute_stream", json!({"chunks": chunks}))
    }

    fn library(&self) -> Vec<u8> {
        // Where the script has no answer, it registers, and ends a stream.
        let (stream, end) = ("executor.execute_stream", json!({"stream_id": "$STREAM"}));
        let puppet = self.clone().step(stream, "", "host.stream.close", end);
        let script = puppet.on("plugin.register", &self.manifest).script;
        let mut library = PUPPET.clone();
        let at = library.windows(9).position(|it| it == b"\x01SCRIPT\x01\0").unwrap();
        library[at..at + script.len()].copy_from_slice(script.as_bytes());
        library
    }
}

fn bytes(text: impl ToString) -> String {
    BASE64_STANDARD.encode(text.to_string())
}

fn chat_chunk(delta: Value, finish: Option<&str>) -> Value {
    json!({"model": "m", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})
}

struct Compared {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn compare(&self, old: &Puppet, new: &Puppet, args: &[&str]) -> Compared {
        let names = [library("old"), library("new")];
        self.write(&names[0], old.library()).write(&names[1], new.library());
        let output = self.command(&["compare", &names[0], &names[1]]).args(args).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Compared { code: output.status.code().unwrap(), stdout, stderr }
    }
}

impl Compared {
    #[track_caller]
    fn exits(self, code: i32, texts: &[&str]) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert_eq!(self.code, code, "{all}");
        texts.iter().for_each(|text| assert!(all.contains(text), "no `{text}` in:\n{all}"));
        self
    }
}

#[track_caller]
fn same(old: &Puppet, new: &Puppet) {
    Folder::new().compare(old, new, &[]).exits(0, &["differences: 0"]);
}

#[track_caller]
fn differs(old: &Puppet, new: &Puppet, place: &str) {
    Folder::new().compare(old, new, &[]).exits(1, &[&format!("  at   {place}\n")]);
}
