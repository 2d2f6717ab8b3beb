//! Builds the example plugins that a section measures.

use std::process::Command;

use cliproxy_tests::{Library, root};

use super::plugins::succeed;

/// A release build of `examples/<name>`, with the id `bench`.
pub fn build(name: &str) -> Library {
    let mut cargo = Command::new(env!("CARGO"));
    succeed(cargo.args(["build", "--release", "-p", name]).current_dir(root()));
    let file = format!("lib{}.so", name.replace('-', "_"));
    Library::new("bench", std::env::current_exe().unwrap().with_file_name(file))
}
