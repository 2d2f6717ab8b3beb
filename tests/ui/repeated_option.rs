use cliproxy_sdk::prelude::*;

#[executor(input = "gemini", input = "codex", output = "gemini")]
struct Echo;

impl Executor for Echo {}
