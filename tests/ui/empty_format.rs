use cliproxy_sdk::prelude::*;

#[executor(input = "chat-completions", output = "")]
struct Echo;

impl Executor for Echo {}
