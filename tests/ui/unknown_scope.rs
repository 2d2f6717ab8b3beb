use cliproxy_sdk::prelude::*;

#[executor(input = "gemini", output = "gemini", scope = "local")]
struct Echo;

impl Executor for Echo {}
