use cliproxy_sdk::prelude::*;

#[executor(input = "chat-completion", output = "responses")]
struct Echo;

impl Executor for Echo {}
