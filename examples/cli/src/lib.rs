//! Adds a flag that lists the proxy's credential files.

use cliproxy_sdk::{Command, CommandLine, Flag, Output, command_line, prelude::*};

#[command_line]
struct Cli;

impl CommandLine for Cli {
    fn flags(&self) -> Vec<Flag> {
        vec![Flag::switch("example-cli-command", "List the credential files")]
    }

    fn run(&self, cx: &Context, _: &Command) -> Result<Output> {
        let files = cx.credentials().list()?;
        let total = Output::new().line(format!("credential files: {}", files.len()));
        Ok(files
            .iter()
            .fold(total, |out, file| out.line(format!("{}\t{}", file.name, file.provider))))
    }
}

#[cfg(test)]
mod tests;
