//! Runs one of the tool's hidden verbs in a child process, where a plugin cannot crash this one or
//! print to it.

use std::{
    env,
    io::Write,
    path::Path,
    process::{Command, ExitStatus, Stdio},
};

use anyhow::{Context, Result};
use serde::Serialize;

/// A plugin's copy and its saved state go into `scratch`, never into a live proxy's folders.
pub fn command(verb: &str, scratch: &Path) -> Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command
        .arg(verb)
        .envs([("TMPDIR", scratch), ("TMP", scratch)])
        .env_remove("CLIPROXY_PLUGIN_DATA");
    Ok(command)
}

/// Settings hold keys, so the job goes through a pipe and not the command line.
pub fn run(command: &mut Command, job: &impl Serialize) -> Result<ExitStatus> {
    let command = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.spawn().context("cannot start a process to load the plugin")?;
    child.stdin.take().context("no pipe")?.write_all(&serde_json::to_vec(job)?)?;
    Ok(child.wait()?)
}
