//! Command-line flags.

use cliproxy_abi::method::*;
use jiff::SignedDuration;
use serde_json::{Value, json};

use super::go::{self, Struct};
use super::{Failure, Harness};

/// How a plugin's command ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Exit {
    /// The proxy's exit code.
    pub code: i64,
    /// What it printed.
    pub stdout: String,
    /// What it printed as errors.
    pub stderr: String,
    /// The credentials that the host would save, with bytes as text.
    pub credentials: Vec<Value>,
}

impl Harness {
    /// Runs the proxy with these arguments, which are flags of the plugin in Go's syntax.
    pub fn command(&self, args: impl IntoIterator<Item: Into<String>>) -> Result<Exit, Failure> {
        self.require("command_line_plugin")?;
        let args: Vec<String> = args.into_iter().map(Into::into).collect();
        let declared = self.send(COMMAND_LINE_REGISTER, json!({"Plugin": self.metadata()}))?;
        let (mut flags, mut triggered) = (json!({}), Value::Null);
        for flag in declared.list("Flags") {
            flags[flag.text("Name")] = flag_value(flag, flag.text("DefaultValue"), false)?;
        }
        let mut rest = args.iter();
        while let Some(arg) = rest.next().filter(|arg| arg.starts_with('-') && *arg != "--") {
            let arg = arg.trim_start_matches('-');
            let (name, inline) = arg.split_once('=').map_or((arg, None), |it| (it.0, Some(it.1)));
            let flag = flags.get(name);
            let flag = flag.ok_or_else(|| Failure::new(format!("flag not defined: -{name}")))?;
            let value = inline
                .or((flag["Type"] == "bool").then_some("true"))
                .or_else(|| rest.next().map(String::as_str))
                .ok_or_else(|| Failure::new(format!("flag needs an argument: -{name}")))?;
            triggered[name] = flag_value(flag, value, true)?;
        }
        if triggered.is_null() {
            return Err(Failure::new("with none of the plugin's flags the proxy just starts"));
        }
        go::extend(&mut flags, triggered.clone());
        let request = json!({
            "Plugin": self.metadata(), "Program": "cli-proxy-api", "Args": args, "Flags": flags,
            "ConfigPath": "config.yaml", "Host": self.host_summary(), "TriggeredFlags": triggered,
        });
        let reply = go::decode_bodies(self.send(COMMAND_LINE_EXECUTE, request)?);
        Ok(Exit {
            code: reply.number("ExitCode"),
            stdout: reply.text("Stdout").to_owned(),
            stderr: reply.text("Stderr").to_owned(),
            credentials: reply.list("Auths").to_vec(),
        })
    }
}

/// A flag with its value checked and spelled as Go prints it.
fn flag_value(flag: &Value, text: &str, set: bool) -> Result<Value, Failure> {
    let name = flag.text("Name");
    let kind = Some(flag.text("Type")).filter(|kind| !kind.is_empty()).unwrap_or("bool");
    let value = match (kind, if text.is_empty() { "0" } else { text }) {
        ("string", _) => Some(text.to_owned()),
        ("bool", "1" | "t" | "T" | "true" | "True" | "TRUE") => Some("true".to_owned()),
        ("bool", "0" | "f" | "F" | "false" | "False" | "FALSE") => Some("false".to_owned()),
        ("int" | "int64", text) => text.parse::<i64>().ok().map(|number| number.to_string()),
        ("float64", text) => text.parse::<f64>().ok().map(|number| number.to_string()),
        ("duration", "0") => Some("0s".to_owned()),
        ("duration", text) => text.parse().ok().map(go_duration),
        _ => None,
    };
    let value =
        value.ok_or_else(|| Failure::new(format!("invalid {kind} {text:?} for -{name}")))?;
    Ok(json!({"Name": name, "Type": kind, "Value": value, "Set": set}))
}

fn go_duration(duration: SignedDuration) -> String {
    let sign = if duration.is_negative() { "-" } else { "" };
    let duration = duration.unsigned_abs();
    let (hours, minutes) = (duration.as_secs() / 3600, duration.as_secs() / 60 % 60);
    let seconds = (duration.as_nanos() % 60_000_000_000) as f64 / 1e9;
    match (hours, minutes) {
        _ if duration.is_zero() => "0s".to_owned(),
        // Below a minute, `Debug` picks the same unit as Go.
        (0, 0) => format!("{sign}{duration:?}"),
        (0, _) => format!("{sign}{minutes}m{seconds}s"),
        _ => format!("{sign}{hours}h{minutes}m{seconds}s"),
    }
}
