//! `cargo cliproxy`: from an empty folder to a release that the plugin store installs.

mod cargo;
mod child;
mod command;
mod embedded;
mod files;
mod library;
mod manifest;
mod names;
mod output;
mod platform;
mod probe;
mod proxy;
mod recording;
mod releases;
mod yaml;

use std::{env, process::ExitCode};

use clap::Parser;

/// Create, try, install and package CLIProxyAPI plugins
#[derive(Parser)]
#[command(name = "cargo-cliproxy", bin_name = "cargo cliproxy", version)]
enum Command {
    /// Create a plugin crate with a test and a release workflow
    New(command::new::Args),
    /// Run a plugin in a real proxy, and swap it at each save
    Dev(Box<command::dev::Args>),
    /// Download a release of the proxy, and print the path of its program
    Host(command::host::Args),
    /// Build a plugin and give it the file name that the proxy expects
    Build(command::build::Args),
    /// Build a plugin and put it into a proxy's plugin folder
    Install(command::install::Args),
    /// Show the manifest, exports, platform and glibc need of a plugin in any language
    Inspect(command::inspect::Args),
    /// Load a plugin in the embedded host and send it a request
    Call(Box<command::call::Args>),
    /// Send two plugins in any language the same calls, and show where they differ
    Compare(command::compare::Args),
    /// Write the archives, checksums and registry entry that the plugin store needs
    Package(command::package::Args),
    /// Say why a proxy's plugins are not active or not called
    Doctor(command::doctor::Args),
    #[command(hide = true)]
    Probe(probe::Args),
    #[command(hide = true)]
    Play(command::compare::player::Args),
}

fn main() -> ExitCode {
    // Cargo repeats the subcommand's name as the first argument; a direct run does not.
    let args = env::args_os().enumerate().filter(|(at, arg)| *at != 1 || arg != "cliproxy");
    let result = match Command::parse_from(args.map(|(_, arg)| arg)) {
        Command::New(args) => command::new::run(args),
        Command::Dev(args) => command::dev::run(*args),
        Command::Host(args) => command::host::run(args),
        Command::Build(args) => command::build::run(args),
        Command::Install(args) => command::install::run(args),
        Command::Inspect(args) => command::inspect::run(args),
        Command::Call(args) => command::call::run(*args),
        Command::Compare(args) => return command::compare::run(args),
        Command::Package(args) => command::package::run(args),
        Command::Doctor(args) => command::doctor::run(args),
        Command::Probe(args) => probe::serve(args),
        Command::Play(args) => command::compare::player::serve(args),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::message("error", format_args!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}
