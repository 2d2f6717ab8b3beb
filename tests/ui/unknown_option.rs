use cliproxy_sdk::prelude::*;

#[executor(input = "chat-completions", ouput = "responses")]
struct Echo;

impl Executor for Echo {}
