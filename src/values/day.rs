//! A day of the calendar, with no time or zone.

use std::fmt;
use std::ops::{Add, Range, Sub};
use std::str::FromStr;

use jiff::SignedDuration;
use jiff::civil::{self, Date};
use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::time::Time;
use super::when::instant;

const EPOCH: Date = civil::date(1970, 1, 1);

/// The number of days since 1970 began, which is quick to count with. It is written as `2027-03-05`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, utoipa::ToSchema)]
#[schema(value_type = String, format = Date, description = "A date, such as 2027-03-05.")]
pub struct Day(pub i32);

impl Day {
    /// Returns the day that it is in a zone.
    pub fn of(time: Time, zone: &TimeZone) -> Self {
        zone.to_datetime(time.timestamp()).date().into()
    }

    pub fn date(self) -> Date {
        EPOCH.saturating_add(SignedDuration::from_hours(24 * i64::from(self.0)))
    }

    pub fn start(self, zone: &TimeZone) -> Time {
        instant(self.date().into(), zone)
    }

    /// Lists the days of a range, which leaves out its end.
    pub fn each(days: &Range<Self>) -> impl DoubleEndedIterator<Item = Self> + use<> {
        (days.start.0..days.end.0).map(Self)
    }
}

impl From<Date> for Day {
    fn from(date: Date) -> Self {
        Self((date.duration_since(EPOCH).as_hours() / 24) as i32)
    }
}

impl Add<i32> for Day {
    type Output = Self;

    fn add(self, days: i32) -> Self {
        Self(self.0.saturating_add(days))
    }
}

impl Sub for Day {
    type Output = i32;

    fn sub(self, earlier: Self) -> i32 {
        self.0 - earlier.0
    }
}

impl FromStr for Day {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // An instant would pass for its date, which may be another day in the zone that is meant.
        let date = Some(text.trim()).filter(|text| text.len() == 10).and_then(|text| text.parse::<Date>().ok());
        let day = date.filter(|date| (1970..9999).contains(&date.year())).map(Self::from);
        day.ok_or_else(|| format!("{text:.40?} is not a date such as 2027-03-05"))
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.date().fmt(f)
    }
}

impl fmt::Debug for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<'de> Deserialize<'de> for Day {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

impl Serialize for Day {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
