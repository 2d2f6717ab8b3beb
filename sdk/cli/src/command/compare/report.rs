//! Collects the comparisons, and prints them.

use std::{collections::BTreeMap, fmt::Write};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::accepted::Accepted;
use super::difference::{Comparison, Difference};
use crate::output;

/// How many characters of a value are shown, and how many of them come before the first that differs.
const SHOWN: usize = 160;
const LEAD: usize = 40;

pub struct Report {
    accepted: Accepted,
    secrets: Vec<(String, String)>,
    runs: usize,
    calls: usize,
    served: bool,
    covered: usize,
    differences: Vec<Difference>,
    /// The first such call of each side.
    used_network: BTreeMap<&'static str, String>,
}

impl Report {
    pub fn new(accepted: Accepted, secrets: Vec<(String, String)>) -> Self {
        let (runs, calls, served, covered, differences, used_network) = Default::default();
        Self { accepted, secrets, runs, calls, served, covered, differences, used_network }
    }

    pub fn add(&mut self, with: &str, comparison: Comparison) {
        self.runs += 1;
        self.calls += comparison.calls;
        self.served |= comparison.served;
        for (side, call) in comparison.used_network {
            self.used_network.entry(side).or_insert_with(|| format!("{call}, with {with}"));
        }
        for mut difference in comparison.differences {
            difference.with = with.to_owned();
            difference.at = hidden(&difference.at, &self.secrets);
            hide(&mut difference.old, &self.secrets);
            hide(&mut difference.new, &self.secrets);
            match self.accepted.covers(&difference) {
                true => self.covered += 1,
                false => self.differences.push(difference),
            }
        }
    }

    /// Prints it, and says whether the two behave the same.
    pub fn finish(self, as_json: bool) -> Result<bool> {
        ensure!(self.served, "neither plugin registers; give them good settings with --settings");
        for (side, call) in &self.used_network {
            let text = format!(
                "{side} failed for want of a network in {call}. It has an HTTP client of its own, \
                 which cannot be seen here; compare it in the real proxy, against a mock upstream"
            );
            output::message("warning", text);
        }
        for line in self.accepted.unused() {
            output::message(
                "warning",
                format_args!("the accepted difference on line {line} did not occur"),
            );
        }
        let Self { runs, calls, covered, differences, .. } = &self;
        match as_json {
            true => output::print_json(&json!({
                "runs": runs, "calls": calls, "accepted": covered, "differences": differences,
            }))?,
            false => output::print(output::printable(&self.text()?))?,
        }
        Ok(differences.is_empty())
    }

    /// One example for each method and place.
    fn text(&self) -> Result<String> {
        let place = |it: &Difference| {
            let words = if it.call.starts_with("management.handle") { 3 } else { 1 };
            let method = it.call.split(' ').take(words).collect::<Vec<_>>().join(" ");
            (method.replace("reconfigure", "register"), it.at.clone())
        };
        let mut groups = Vec::<(_, &Difference, usize)>::new();
        for difference in &self.differences {
            let place = place(difference);
            match groups.iter_mut().find(|(other, ..)| *other == place) {
                Some((.., more)) => *more += 1,
                None => groups.push((place, difference, 0)),
            }
        }
        let mut text = String::new();
        for (_, Difference { with, call, at, old, new }, more) in &groups {
            let more = if *more == 0 { String::new() } else { format!(" (and {more} more)") };
            let [old, new] = excerpts(old, new);
            writeln!(text, "{call}, with {with}{more}\n  at   {at}\n  old  {old}\n  new  {new}\n")?;
        }
        let Self { runs, calls, covered, .. } = self;
        let found = groups.len();
        writeln!(text, "runs: {runs}, calls: {calls}, accepted: {covered}, differences: {found}")?;
        Ok(text)
    }
}

fn hide(value: &mut Value, secrets: &[(String, String)]) {
    match value {
        Value::String(text) => *text = hidden(text, secrets),
        Value::Array(items) => items.iter_mut().for_each(|it| hide(it, secrets)),
        Value::Object(fields) => {
            for (key, mut value) in std::mem::take(fields) {
                hide(&mut value, secrets);
                fields.insert(hidden(&key, secrets), value);
            }
        }
        _ => {}
    }
}

fn hidden(text: &str, secrets: &[(String, String)]) -> String {
    secrets.iter().fold(text.into(), |text, (name, it)| text.replace(it, &format!("<{name}>")))
}

fn excerpts(old: &Value, new: &Value) -> [String; 2] {
    let [old, new] =
        [old, new].map(|it| if it.is_null() { "nothing".into() } else { it.to_string() });
    let common = old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count();
    let start = if common < SHOWN - LEAD { 0 } else { common - LEAD };
    [old, new].map(|text| {
        let shown: String = text.chars().skip(start).take(SHOWN).collect();
        let dots = |is_cut| if is_cut { "…" } else { "" };
        format!("{}{shown}{}", dots(start > 0), dots(text.chars().count() > start + SHOWN))
    })
}
