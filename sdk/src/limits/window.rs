//! The calendar's windows, and the time zone that places them.

use std::fmt;
use std::time::{Duration, SystemTime};

use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::{self, Offset};
use jiff::{Timestamp, ToSpan};
use serde::{Deserialize, Deserializer, de};

use crate::config::derive::Show;
use crate::error::{Error, Result};

/// A stretch of the calendar, at whose end a count starts again from zero.
///
/// It can be a setting: `minute`, `hour`, `day`, `week` or `month`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Window {
    /// From one full minute to the next.
    Minute,
    /// From one full hour to the next.
    Hour,
    /// From midnight to midnight.
    Day,
    /// From Monday to Sunday.
    Week,
    /// From the first of a month to its last.
    Month,
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Minute => "minute",
            Self::Hour => "hour",
            Self::Day => "day",
            Self::Week => "week",
            Self::Month => "month",
        })
    }
}

impl Show for Window {
    fn show(&self) -> Option<String> {
        Some(self.to_string())
    }
}

/// One turn of a [`Window`], such as one day.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Period {
    name: String,
    end: SystemTime,
}

impl Period {
    /// Such as `2030-01` for a month, `2030-W05`, `2030-01-31`, `2030-01-31T23+08` and
    /// `2030-01-31T23:59+08`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// When the next one begins.
    pub fn ends_at(&self) -> SystemTime {
        self.end
    }

    pub(super) fn left_at(&self, now: SystemTime) -> Duration {
        self.end.duration_since(now).unwrap_or_default()
    }
}

/// Where midnight is. As a setting it is a name such as `Asia/Shanghai`, or an offset such as
/// `+08:00` or `UTC+8`. The default is UTC, so that replicas agree wherever they run.
#[derive(Clone, Debug)]
pub struct TimeZone(tz::TimeZone);

impl TimeZone {
    /// Finds a zone by its name in the system's time zone database, or reads an offset.
    pub fn new(name: &str) -> Result<Self> {
        let name = name.trim();
        let capitals = name.to_ascii_uppercase().replace(' ', "");
        let offset = ["UTC", "GMT"].iter().find_map(|utc| capitals.strip_prefix(utc));
        // Only an offset goes to the parser, which reads `UTC+8` as POSIX does: 8 hours behind.
        let zone = match offset.unwrap_or(&capitals).split_at_checked(1) {
            None if offset.is_some() || name.is_empty() => Ok(tz::TimeZone::UTC),
            Some((sign @ ("+" | "-"), time)) => {
                let zero = if time.find(':').unwrap_or(time.len()) == 1 { "0" } else { "" };
                DateTimeParser::new().parse_time_zone(format!("{sign}{zero}{time}"))
            }
            _ => tz::TimeZone::get(name),
        };
        zone.map(Self).map_err(|_| {
            Error::internal(
                "unknown time zone; write an offset such as +08:00, or a name such as \
                 Asia/Shanghai, which needs the system's tzdata",
            )
        })
    }

    /// The turn of `window` that `time` falls in.
    pub fn period(&self, window: Window, time: SystemTime) -> Result<Period> {
        // `?` would link the `Debug` code of all of jiff.
        self.find(window, time).map_err(|_| Error::internal("the clock is out of range"))
    }

    fn find(&self, window: Window, time: SystemTime) -> Result<Period, jiff::Error> {
        let time = Timestamp::try_from(time)?;
        let offset: Offset = self.0.to_offset(time);
        let local = offset.to_datetime(time);
        let (date, hour, minute) = (local.date(), local.hour(), local.minute());
        let midnight = |date: jiff::civil::Date| self.0.to_timestamp(date.at(0, 0, 0, 0));
        // An hour that comes twice, when the clocks go back, is two hours with two offsets.
        let at = |minute| offset.to_timestamp(date.at(hour, minute, 0, 0));
        let (name, end) = match window {
            Window::Minute => (
                format!("{date}T{hour:02}:{minute:02}{offset}"),
                at(minute)?.checked_add(1.minute())?,
            ),
            Window::Hour => (format!("{date}T{hour:02}{offset}"), at(0)?.checked_add(1.hour())?),
            Window::Day => (date.to_string(), midnight(date.tomorrow()?)?),
            Window::Week => {
                let week = date.iso_week_date();
                let monday = date.nth_weekday(1, jiff::civil::Weekday::Monday)?;
                (format!("{}-W{:02}", week.year(), week.week()), midnight(monday)?)
            }
            Window::Month => (
                format!("{}-{:02}", date.year(), date.month()),
                midnight(date.last_of_month().tomorrow()?)?,
            ),
        };
        Ok(Period { name, end: end.try_into()? })
    }
}

impl Default for TimeZone {
    fn default() -> Self {
        Self(tz::TimeZone::UTC)
    }
}

impl<'de> Deserialize<'de> for TimeZone {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

impl Show for TimeZone {
    fn show(&self) -> Option<String> {
        self.0.iana_name().map(str::to_owned)
    }
}

#[cfg(test)]
mod tests {
    use super::Window::*;
    use super::*;
    use crate::wire::time;

    #[test]
    fn periods_follow_the_zones_calendar() {
        for (zone, window, now, name, end) in [
            ("", Day, "2030-01-31T23:59:59Z", "2030-01-31", "2030-02-01T00:00:00Z"),
            (" +08:00 ", Day, "2030-01-31T16:00:00Z", "2030-02-01", "2030-02-01T16:00:00Z"),
            ("-05:00", Month, "2028-03-01T04:00:00Z", "2028-02", "2028-03-01T05:00:00Z"),
            ("UTC", Week, "2029-12-31T00:00:00Z", "2030-W01", "2030-01-07T00:00:00Z"),
            ("+05:30", Hour, "2030-01-01T00:10:00Z", "2030-01-01T05+05:30", "2030-01-01T00:30:00Z"),
            ("", Minute, "2030-01-01T00:10:30Z", "2030-01-01T00:10+00", "2030-01-01T00:11:00Z"),
        ] {
            let period = TimeZone::new(zone).unwrap().period(window, time::parse(now).unwrap());
            assert_eq!(
                period.unwrap(),
                Period { name: name.into(), end: time::parse(end).unwrap() }
            );
        }
    }

    #[test]
    fn the_night_that_the_clocks_go_back_has_25_hours() {
        let berlin = TimeZone(tz::TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap());
        let period = |window, now| berlin.period(window, time::parse(now).unwrap()).unwrap();
        let day = period(Day, "2030-10-26T22:00:00Z");
        assert_eq!(Some(day.ends_at()), time::parse("2030-10-27T23:00:00Z"));
        assert_eq!(period(Hour, "2030-10-27T00:30:00Z").name(), "2030-10-27T02+02");
        assert_eq!(period(Hour, "2030-10-27T01:30:00Z").name(), "2030-10-27T02+01");
    }

    #[test]
    fn an_offset_is_east_of_greenwich_however_it_is_typed() {
        for (typed, minutes) in [
            ("UTC+8", 480),
            ("utc +08:00", 480),
            ("+8", 480),
            ("+0800", 480),
            ("GMT-5", -300),
            ("GMT+5:30", 330),
            ("gmt", 0),
        ] {
            let offset = TimeZone::new(typed).unwrap().0.to_offset(Timestamp::UNIX_EPOCH);
            assert_eq!(offset.seconds() / 60, minutes, "{typed}");
        }
        assert!(TimeZone::new("CST+8").is_err() && TimeZone::new("北京").is_err());
    }

    #[test]
    fn an_unknown_zone_is_an_error_that_says_what_to_write() {
        assert!(TimeZone::new("Mars/Olympus").unwrap_err().to_string().contains("Asia/Shanghai"));
    }
}
