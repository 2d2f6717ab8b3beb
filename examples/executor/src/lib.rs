//! Serves `example-executor` with no credential, and answers with the last user message.

use cliproxy_sdk::prelude::*;

#[executor(models = ["example-executor"])]
struct Echo;

impl Executor for Echo {
    fn reply(&self, _: &Context, request: &ExecuteRequest, out: &mut Writer) -> Result<()> {
        let text = request.conversation()?.last_user_text();
        text.split_inclusive(' ').try_for_each(|word| out.text(word))
    }
}

#[cfg(test)]
mod tests;
