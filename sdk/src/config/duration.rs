//! Durations as people type them. jiff's parser is about 30 KB, so only settings that have a
//! duration may reach this module.

use std::time::Duration;

use jiff::fmt::friendly::{Designator, Spacing, SpanParser, SpanPrinter};

use super::scalar;

const DAY: u32 = 24 * 60 * 60;
/// Short enough that adding it to the current time cannot overflow.
const LONGEST: Duration = Duration::from_secs(1000 * 366 * DAY as u64);

pub fn parse(text: &str) -> Result<Duration, &'static str> {
    match scalar::float(text) {
        Some(0.0) => Ok(Duration::ZERO),
        Some(_) => Err("needs a unit: ms, s, m, h or d"),
        None => match sum(text.trim()) {
            Some(duration) if duration > LONGEST => Err("is longer than 1000 years"),
            Some(duration) => Ok(duration),
            None => Err("expected a duration: numbers with the units ms, s, m, h or d"),
        },
    }
}

/// Term by term, since jiff refuses Go's `1.5h30m` and reads `1,500ms` as a millisecond and a half.
fn sum(mut text: &str) -> Option<Duration> {
    let is_number = |character: char| character.is_ascii_digit() || character == '.';
    let mut sum = Duration::ZERO;
    loop {
        let (number, rest) = text.split_at(text.find(|it| !is_number(it)).filter(|&end| end > 0)?);
        let (unit, rest) = rest.split_at(rest.find(is_number).unwrap_or(rest.len()));
        sum = sum.checked_add(term(number, unit.trim())?)?;
        if rest.is_empty() {
            return Some(sum);
        }
        text = rest;
    }
}

fn term(number: &str, unit: &str) -> Option<Duration> {
    // To jiff, a day or more has no length without a date.
    let (unit, times) = match unit {
        "d" | "day" | "days" => ("s", DAY),
        "w" | "wk" | "wks" | "week" | "weeks" => ("s", 7 * DAY),
        "month" | "months" => ("s", 3044 * DAY / 100),
        "y" | "yr" | "yrs" | "year" | "years" => ("s", 36525 * DAY / 100),
        unit => (unit, 1),
    };
    SpanParser::new().parse_unsigned_duration(format!("0{number}{unit}")).ok()?.checked_mul(times)
}

pub fn show(duration: Duration) -> String {
    let days = duration.as_secs() / u64::from(DAY);
    let rest = duration - Duration::from_secs(days * u64::from(DAY));
    let printer = SpanPrinter::new().designator(Designator::Compact).spacing(Spacing::None);
    match (days, printer.unsigned_duration_to_string(&rest)) {
        (0, text) => text,
        _ if rest.is_zero() => format!("{days}d"),
        (_, text) => format!("{days}d{text}"),
    }
}
