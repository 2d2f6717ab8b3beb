//! The part of the proxy's log that an author wants: the plugin's lines, requests and problems.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    thread,
};

use anyhow::{Context, Result};
use cliproxy_sdk::testing::proxy::Host;

use crate::output;

/// How the lines start that the proxy prints past its logger.
const CHATTER: [&str; 4] = [
    "CLIProxyAPI Version",
    "API server started",
    "server clients and configuration updated",
    " - using ",
];

pub struct Log {
    file: BufReader<File>,
    /// The requests up to here were this tool's own.
    own_bytes: u64,
}

impl Log {
    pub fn of(host: &Host) -> Result<Self> {
        let file =
            File::open(host.folder().join(Host::LOG)).context("cannot read the proxy's log")?;
        Ok(Self { own_bytes: file.metadata()?.len(), file: BufReader::new(file) })
    }

    /// Prints lines as they come, to the proxy's last.
    pub fn follow(mut self, host: &Host) {
        let (mut line, mut read) = (Vec::new(), 0);
        loop {
            let is_last_round = !host.is_running();
            while self.file.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
                read += line.len() as u64;
                if let Some(text) =
                    shown(String::from_utf8_lossy(&line).trim_end(), read > self.own_bytes)
                {
                    let _ = output::print(output::printable(&text) + "\n");
                }
                line.clear();
            }
            if is_last_round {
                return;
            }
            thread::sleep(super::POLL);
        }
    }
}

/// The logger writes `[date time] [request id] [level] [file:line] message`.
fn shown(line: &str, with_requests: bool) -> Option<String> {
    let fields: Vec<_> =
        line.splitn(5, "] ").map(|it| it.strip_prefix('[').unwrap_or(it)).collect();
    let (&[time, id, level, source, _], true) = (&fields[..], line.starts_with('[')) else {
        // Such as a plugin's `println!`, or a crash.
        let is_chatter = line.is_empty() || CHATTER.iter().any(|start| line.starts_with(start));
        return (!is_chatter).then(|| line.to_owned());
    };
    let (time, message) = (time.rsplit(' ').next()?, line.splitn(5, "] ").last()?);
    let (speaker, text) = match (source.split(':').next()?, level.trim()) {
        ("gin_logger.go", _) if !with_requests => return None,
        ("gin_logger.go", _) => {
            let parts: Vec<_> = message.splitn(4, " | ").map(str::trim).collect();
            let [status, latency, _address, request] = parts[..] else { return None };
            ("request", format!("{status} {request} {latency}"))
        }
        ("host_callbacks.go", level) => ("plugin", format!("{level}: {message}")),
        (_, "info" | "debug" | "trace") => return None,
        (_, level) => ("proxy", format!("{level}: {message}")),
    };
    Some(format!("{time} {id} {speaker:7} {text}"))
}
