use cliproxy_sdk::prelude::*;

#[model_registrar]
#[executor(input = "gemini", output = "gemini", models = ["echo"])]
struct Echo;

impl Executor for Echo {}
