use cliproxy_sdk::prelude::*;

#[executor(input = [], output = "responses")]
struct Echo;

impl Executor for Echo {}
