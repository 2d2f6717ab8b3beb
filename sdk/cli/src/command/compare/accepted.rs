//! The differences that an author has accepted.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::{difference::Difference, recorded::text_of};
use crate::{
    files,
    yaml::{self, Node, Value},
};

const KEYS: [&str; 5] = ["with", "call", "at", "old", "new"];

#[derive(Default)]
pub struct Accepted(Vec<Rule>);

struct Rule {
    line: usize,
    /// How the values of `KEYS` must start.
    starts: [Option<String>; 5],
    is_used: bool,
}

impl Accepted {
    pub fn read(path: &Path) -> Result<Self> {
        let source = files::read_text(path)?;
        let rules = || match yaml::parse(&source)?.as_deref().map(|root| &root.value) {
            None => Ok(Vec::new()),
            Some(Value::List(items)) => items.iter().map(|item| Rule::parse(item)).collect(),
            Some(_) => bail!("it is not a list"),
        };
        rules().map(Self).with_context(|| format!("cannot use {}", path.display()))
    }

    pub fn covers(&mut self, Difference { with, call, at, old, new }: &Difference) -> bool {
        let values = [with, call, at, &text_of(old), &text_of(new)];
        let mut is_covered = false;
        for rule in &mut self.0 {
            let mut pairs = rule.starts.iter().zip(values);
            if pairs.all(|(start, value)| start.as_ref().is_none_or(|it| starts_so(value, it))) {
                (rule.is_used, is_covered) = (true, true);
            }
        }
        is_covered
    }

    /// The lines of the entries that covered nothing.
    pub fn unused(&self) -> impl Iterator<Item = usize> {
        self.0.iter().filter(|rule| !rule.is_used).map(|rule| rule.line)
    }
}

impl Rule {
    fn parse(item: &Node) -> Result<Self> {
        let line = item.line;
        for (key, value) in item.entries() {
            let is_known = key == "reason" || KEYS.contains(&key);
            ensure!(is_known, "line {line}: `{key}` is not `reason` or one of {}", KEYS.join(", "));
            let is_text = matches!(value.value, Value::Scalar { .. });
            ensure!(is_text, "line {line}: put the value of `{key}` in quotes");
        }
        let text = |key| item.own(key).map(|it| it.text().unwrap_or_default().to_owned());
        let has_reason = text("reason").is_some_and(|it| !it.trim().is_empty());
        ensure!(has_reason, "line {line}: the entry has no `reason`");
        let starts = KEYS.map(text);
        ensure!(starts.iter().any(Option::is_some), "line {line}: it would accept everything");
        Ok(Self { line, starts, is_used: false })
    }
}

/// Only whole words count, so that `body.n` does not cover `body.name`. Empty matches only empty.
fn starts_so(value: &str, start: &str) -> bool {
    let in_word = |it: char| it.is_alphanumeric() || it == '_';
    value.strip_prefix(start).is_some_and(|rest| {
        let cuts_a_word = start.ends_with(in_word) && rest.starts_with(in_word);
        rest.is_empty() || !(start.is_empty() || cuts_a_word)
    })
}
