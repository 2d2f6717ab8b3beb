//! Results go to stdout, progress and problems to stderr.

use std::{
    fmt::{self, Display},
    io::{self, Write},
};

use anyhow::{Context, Result};

/// A progress line, aligned with cargo's.
pub fn status(verb: &str, detail: impl Display) {
    eprintln!("{verb:>12} {detail}");
}

/// An error, a warning or a note.
pub fn message(level: &str, text: impl Display) {
    eprintln!("{level}: {}", printable(&text.to_string()));
}

/// Writes a command's result. A reader that has left, as `head` does, is no failure.
pub fn print(result: impl Display) -> Result<()> {
    match io::stdout().write_all(result.to_string().as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write the result"),
    }
}

pub fn print_json(result: &impl serde::Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(result)? + "\n")
}

/// Spells out control characters, so that a plugin's text cannot drive the terminal.
pub fn printable(text: &str) -> String {
    let is_command = |c: char| c.is_control() && c != '\n' && c != '\t';
    let mut shown = String::with_capacity(text.len());
    for piece in text.split_inclusive(is_command) {
        let plain = piece.trim_end_matches(is_command);
        shown.push_str(plain);
        shown.extend(piece[plain.len()..].escape_default());
    }
    shown
}

/// Labels and values in two columns.
#[derive(Default)]
pub struct Table(Vec<(String, String)>);

impl Table {
    /// Adds a row, unless the value is empty.
    pub fn row(&mut self, label: &str, value: impl Display) {
        let value = printable(&value.to_string());
        if !value.is_empty() {
            self.0.push((printable(label), value));
        }
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // One very long label must not push every value off the screen.
        let width =
            self.0.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0).min(32);
        for (label, value) in &self.0 {
            for (index, line) in value.trim_end().lines().enumerate() {
                writeln!(f, "{:width$}  {line}", if index == 0 { label } else { "" })?;
            }
        }
        Ok(())
    }
}
