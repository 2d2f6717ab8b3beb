//! Go's times and durations.

use std::time::{Duration, SystemTime};

use serde::Deserialize;

use super::{Text, View};
use crate::error::{Error, Result};

/// RFC 3339 text, parsed when read.
#[derive(Debug, Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct Time<'a>(#[serde(borrow)] Text<'a>);

impl View<'_, Option<SystemTime>> for Time<'_> {
    fn view(&self) -> Option<SystemTime> {
        parse(&self.0)
    }
}

/// Go writes an unset time as the year 1.
pub(crate) fn parse(text: &str) -> Option<SystemTime> {
    let time: jiff::Timestamp = text.parse().ok()?;
    time.try_into().ok().filter(|time| *time > SystemTime::UNIX_EPOCH)
}

pub(crate) fn format(time: SystemTime) -> Result<String> {
    // `?` would link the `Debug` code of all of jiff, which is 130 KB.
    let time =
        jiff::Timestamp::try_from(time).map_err(|_| Error::internal("a time is out of range"))?;
    Ok(time.to_string())
}

#[derive(Debug, Default, Deserialize)]
pub(crate) struct Nanos(i64);

impl View<'_, Duration> for Nanos {
    fn view(&self) -> Duration {
        Duration::from_nanos(self.0.try_into().unwrap_or(0))
    }
}

/// For `serde(with)` on an `Option<SystemTime>`.
pub(crate) mod optional {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, ser::Error};

    use super::{SystemTime, Text};

    pub fn serialize<S: Serializer>(
        time: &Option<SystemTime>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        time.map(super::format).transpose().map_err(S::Error::custom)?.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<SystemTime>, D::Error> {
        Text::deserialize(deserializer).map(|text| super::parse(&text))
    }
}
