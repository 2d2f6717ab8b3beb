use cliproxy_sdk::prelude::*;

#[executor(input = "chat-completions")]
struct Echo;

impl Executor for Echo {}
