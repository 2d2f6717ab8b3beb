use cliproxy_sdk::{model_registrar, prelude::*};

#[model_registrar]
#[executor(input = "gemini", output = "gemini", models = ["echo"])]
struct Echo;

impl Executor for Echo {}
