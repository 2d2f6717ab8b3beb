//! Adding flags to the proxy's command line.

use std::{collections::BTreeMap, fmt, path::Path, str::FromStr, time::Duration};

use cliproxy_abi::method;
use serde::Serialize;
use serde_json::{Value, json};

use super::auth_provider::Account;
use super::{Options, Registry, reply};
use crate::error::{Error, Result};
use crate::host::Context;
use crate::types::{Hidden, HostSettings};
use crate::wire::{Base64, Decoded, List, Text, message};

/// Adds flags to the proxy's command line. Given one of them, the proxy runs the plugin and exits.
///
/// ```
/// use cliproxy_sdk::{Command, CommandLine, Flag, Output, command_line, prelude::*, testing::*};
///
/// #[command_line]
/// struct Count;
///
/// impl CommandLine for Count {
///     fn flags(&self) -> Vec<Flag> {
///         vec![Flag::switch("count-credentials", "Prints how many credentials there are")]
///     }
///
///     fn run(&self, cx: &Context, _: &Command) -> Result<Output> {
///         Ok(Output::new().line(cx.credentials().list()?.len()))
///     }
/// }
///
/// let host = Harness::new::<Count>("");
/// host.add_credential("a.json");
/// assert_eq!(host.command(["-count-credentials"]).unwrap().stdout, "1\n");
/// ```
///
/// Goes with [`#[command_line]`](macro@crate::command_line).
#[diagnostic::on_unimplemented(
    message = "`#[command_line]` needs `impl CommandLine for {Self}`",
    note = "write `impl CommandLine for {Self} {{ fn flags(&self) -> Vec<Flag> {{ … }} fn run(&self, cx: &Context, command: &Command) -> Result<Output> {{ … }} }}`"
)]
pub trait CommandLine: Send + Sync + 'static {
    /// The flags.
    fn flags(&self) -> Vec<Flag>;

    /// Runs. An error is printed, and the proxy exits with 1.
    fn run(&self, cx: &Context, command: &Command) -> Result<Output>;
}

/// A flag, named without its dash.
#[derive(Clone, Debug)]
pub struct Flag(Value);

impl Flag {
    /// A flag that takes no value.
    pub fn switch(name: &str, usage: &str) -> Self {
        Self::new(name, usage, "bool", false)
    }

    /// A flag that takes text.
    pub fn text(name: &str, usage: &str, default: &str) -> Self {
        Self::new(name, usage, "string", default)
    }

    /// A flag that takes a whole number.
    pub fn integer(name: &str, usage: &str, default: i64) -> Self {
        Self::new(name, usage, "int64", default)
    }

    /// A flag that takes any number.
    pub fn number(name: &str, usage: &str, default: f64) -> Self {
        Self::new(name, usage, "float64", default)
    }

    /// A flag that takes a duration such as `90s`.
    pub fn duration(name: &str, usage: &str, default: Duration) -> Self {
        Self::new(name, usage, "duration", format_args!("{}ns", default.as_nanos()))
    }

    fn new(name: &str, usage: &str, kind: &str, default: impl fmt::Display) -> Self {
        let default = default.to_string();
        Self(json!({ "Name": name, "Usage": usage, "Type": kind, "DefaultValue": default }))
    }
}

message! {
    /// The proxy's command line.
    pub struct Command<'a> {
        /// The proxy's program name.
        "Program" program: Text<'a> => &str,
        "Args" arguments: List<Hidden<'a>>,
        "ConfigPath" config_path: Text<'a>,
        /// The proxy's settings.
        "Host" host: HostSettings<'a> => &HostSettings<'a>,
        "Flags" flags: Option<BTreeMap<String, Decoded<FlagValue<'a>>>>,
        "TriggeredFlags" given: Option<BTreeMap<String, Decoded<FlagValue<'a>>>>,
    }

    pub(crate) struct FlagValue<'a> {
        "Value" value: Hidden<'a>,
    }
}

impl Command<'_> {
    /// Every argument after the program's name.
    pub fn arguments(&self) -> impl Iterator<Item = &str> {
        self.arguments.0.iter().map(|argument| &*argument.0)
    }

    /// The proxy's configuration file.
    pub fn config_path(&self) -> &Path {
        Path::new(&*self.config_path)
    }

    /// Whether this flag of the plugin's was given.
    pub fn has(&self, name: &str) -> bool {
        self.given.as_ref().is_some_and(|given| given.contains_key(name))
    }

    /// The value of a flag, or its default. The proxy's own flags can be read too.
    pub fn value<T: FromStr>(&self, name: &str) -> Result<T> {
        self.text(name)?.parse().map_err(|_| unusable(name, std::any::type_name::<T>()))
    }

    /// The value of a [duration flag](Flag::duration), or its default.
    pub fn duration(&self, name: &str) -> Result<Duration> {
        let signed = self.text(name)?.parse::<jiff::SignedDuration>().ok();
        signed
            .and_then(|signed| signed.try_into().ok())
            .ok_or_else(|| unusable(name, "duration of zero or more"))
    }

    fn text(&self, name: &str) -> Result<&str> {
        let flag =
            [&self.given, &self.flags].into_iter().flatten().find_map(|flags| flags.get(name));
        flag.map(|flag| &*flag.0.value.0)
            .ok_or_else(|| Error::internal(format_args!("there is no flag -{name}")))
    }
}

fn unusable(name: &str, expected: &str) -> Error {
    Error::internal(format_args!("the value of -{name} is not a {expected}"))
}

/// What a command prints, saves and exits with.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Output {
    stdout: String,
    stderr: String,
    exit_code: u8,
    accounts: Vec<Account>,
}

impl Output {
    /// Nothing, and exit code 0.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a line to standard output.
    pub fn line(mut self, line: impl fmt::Display) -> Self {
        self.stdout += &format!("{line}\n");
        self
    }

    /// Adds a line to standard error.
    pub fn error_line(mut self, line: impl fmt::Display) -> Self {
        self.stderr += &format!("{line}\n");
        self
    }

    /// Sets the exit code.
    pub fn exit_code(mut self, code: u8) -> Self {
        self.exit_code = code;
        self
    }

    /// Saves a credential, if the exit code is 0.
    pub fn save(mut self, account: Account) -> Self {
        self.accounts.push(account);
        self
    }
}

#[doc(hidden)]
pub fn declare<P: CommandLine>(registry: &mut Registry<P>, _: Options<P>) {
    #[derive(Serialize)]
    #[serde(rename_all = "PascalCase")]
    struct Answer {
        stdout: Base64<String>,
        stderr: Base64<String>,
        exit_code: u8,
        auths: Vec<Value>,
    }

    registry.flag("command_line_plugin");
    registry.on(method::COMMAND_LINE_REGISTER, |call| {
        let flags: Value = call.plugin()?.flags().into_iter().map(|flag| flag.0).collect();
        reply(&json!({ "Flags": flags }))
    });
    let provider = registry.provider();
    registry.on(method::COMMAND_LINE_EXECUTE, move |call| {
        let command: Command = call.parse()?;
        // The reader is the operator, so even an internal error's detail is theirs to see.
        let output =
            Error::catch(|| call.plugin()?.run(&call.context("").knowing(&command.host), &command))
                .unwrap_or_else(|error| {
                    Output::new()
                        .error_line(format_args!("{}: {error}", call.link.home.id))
                        .exit_code(1)
                });
        let auths = output
            .accounts
            .into_iter()
            .map(|account| account.created(&provider, command.host.auth_dir()))
            .collect::<Result<_>>()?;
        reply(&Answer {
            stdout: Base64(output.stdout),
            stderr: Base64(output.stderr),
            exit_code: output.exit_code,
            auths,
        })
    });
}
