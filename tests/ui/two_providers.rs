use cliproxy_sdk::prelude::*;

#[plugin(provider = "one")]
#[executor(input = "gemini", output = "gemini", provider = "two")]
struct Echo;

impl Executor for Echo {}
