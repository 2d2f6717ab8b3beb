//! Serves `example-tokio` from async code: the plugin owns a runtime, and handlers block on it.

use std::time::Duration;

use cliproxy_sdk::prelude::*;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc;

#[executor(models = ["example-tokio"])]
struct Typist {
    #[init(Builder::new_multi_thread().worker_threads(2).enable_time().build()?)]
    runtime: Runtime,
}

impl Executor for Typist {
    fn reply(&self, _: &Context, request: &ExecuteRequest, out: &mut Writer) -> Result<()> {
        let (sender, mut words) = mpsc::channel(16);
        let task = self.runtime.spawn(type_out(request.conversation()?.last_user_text(), sender));
        // Writing blocks, so it stays on this thread. If the client leaves, `?` drops the receiver
        // and that ends the task.
        while let Some(word) = words.blocking_recv() {
            out.text(word)?;
        }
        // The channel also closes when the task fails, which must not look like a complete reply.
        self.runtime.block_on(task)?
    }
}

/// Stands in for an async backend.
async fn type_out(text: String, words: mpsc::Sender<String>) -> Result<()> {
    for word in text.split_inclusive(' ') {
        tokio::time::sleep(Duration::from_millis(5)).await;
        words.send(word.to_owned()).await?;
    }
    Ok(())
}

#[cfg(test)]
mod tests;
