//! Serves `example-protocol-format`: chat-completions in, Responses out.

use cliproxy_sdk::prelude::*;

#[executor(input = "chat-completions", output = "responses", models = ["example-protocol-format"])]
struct Echo;

impl Executor for Echo {
    fn reply(&self, _: &Context, request: &ExecuteRequest, out: &mut Writer) -> Result<()> {
        let text = request.conversation()?.last_user_text();
        text.split_inclusive(' ').try_for_each(|word| out.text(word))
    }
}

#[cfg(test)]
mod tests;
