//! Answers with the request's body, or with a stream of 500 events.

use cliproxy_sdk::prelude::*;

#[executor(input = "chat-completions", output = "chat-completions", models = ["bench"])]
struct Echo;

impl Executor for Echo {
    fn execute(&self, _: &Context, request: &ExecuteRequest) -> Result<Response> {
        Ok(Response::new(request.body().bytes()?.clone()))
    }

    fn reply(&self, _: &Context, _: &ExecuteRequest, out: &mut Writer) -> Result<()> {
        // The writer adds the closing event.
        (0..499).try_for_each(|_| out.text("word "))
    }
}
