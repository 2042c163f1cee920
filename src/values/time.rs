use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::Weekday;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// An instant, to the millisecond, between 1970 and the year 9999.
///
/// It is RFC 3339 in JSON and epoch milliseconds in Avro.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, utoipa::ToSchema)]
#[schema(value_type = String, format = DateTime, description = "An instant, in RFC 3339.")]
pub struct Time(i64);

impl Time {
    /// 9999-12-30, which every time zone can still show.
    const LAST_MS: i64 = 253_402_128_000_000;

    pub const EPOCH: Self = Self(0);
    /// The latest time that there can be, which stands for "never".
    pub const END: Self = Self(Self::LAST_MS);

    /// Clamps, so that no sum of a time and a setting can overflow.
    pub fn from_ms(ms: i64) -> Self {
        Self(ms.clamp(0, Self::LAST_MS))
    }

    /// The wall clock. The rules never call this: their times arrive as arguments.
    pub fn now() -> Self {
        Self::from_ms(Timestamp::now().as_millisecond())
    }

    pub fn ms(self) -> i64 {
        self.0
    }

    pub fn plus_ms(self, ms: i64) -> Self {
        Self::from_ms(self.0.saturating_add(ms))
    }

    pub fn plus_seconds(self, seconds: u32) -> Self {
        self.plus_ms(i64::from(seconds) * 1000)
    }

    pub fn ms_since(self, earlier: Self) -> i64 {
        self.0 - earlier.0
    }

    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).expect("a time is clamped to the range of a timestamp")
    }
}

const DAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

pub fn weekday_name(day: Weekday) -> &'static str {
    DAYS[day.to_monday_zero_offset() as usize]
}

pub fn weekday_names(days: &[Weekday]) -> Vec<super::Id> {
    days.iter().map(|day| weekday_name(*day).into()).collect()
}

/// Reads a day of the week from its English name, or the first three letters of that.
pub fn weekday(name: &str) -> Option<Weekday> {
    let place = DAYS.iter().position(|day| [*day, &day[..3]].iter().any(|form| form.eq_ignore_ascii_case(name)))?;
    Weekday::from_monday_zero_offset(place as i8).ok()
}

impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().parse::<Timestamp>() {
            Ok(time) if (0..=Self::LAST_MS).contains(&time.as_millisecond()) => Ok(Self(time.as_millisecond())),
            _ => Err(format!(
                "{text:.40?} is not an RFC 3339 time from 1970 on, with its offset, such as 2027-03-05T19:40:00Z"
            )),
        }
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.timestamp().fmt(f)
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() { serializer.collect_str(self) } else { serializer.serialize_i64(self.0) }
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(WrittenTime)
    }
}

struct WrittenTime;

impl de::Visitor<'_> for WrittenTime {
    type Value = Time;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an RFC 3339 time or epoch milliseconds")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Time, E> {
        // With 14 digits it is more likely a date and time with no punctuation.
        match text.trim().parse() {
            Ok(ms @ ..10_000_000_000_000) => self.visit_u64(ms),
            _ => text.parse().map_err(E::custom),
        }
    }

    /// An Avro long arrives here, and its schema vouches for the unit. From JSON only a negative number does.
    fn visit_i64<E: de::Error>(self, ms: i64) -> Result<Time, E> {
        if ms < 0 {
            return Err(E::invalid_value(de::Unexpected::Signed(ms), &self));
        }
        Ok(Time::from_ms(ms))
    }

    fn visit_f64<E: de::Error>(self, ms: f64) -> Result<Time, E> {
        self.visit_u64(ms as u64)
    }

    fn visit_u64<E: de::Error>(self, ms: u64) -> Result<Time, E> {
        // Below 1973 the number is far more likely to count seconds, and past 9999 microseconds.
        match i64::try_from(ms) {
            Ok(ms @ 100_000_000_000..=Time::LAST_MS) => Ok(Time(ms)),
            _ => Err(E::custom(format!("{ms} does not look like epoch milliseconds; send those, or an RFC 3339 time"))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(json: &str) -> Result<String, String> {
        serde_json::from_str::<Time>(json).map(|time| time.to_string()).map_err(|error| error.to_string())
    }

    #[test]
    fn offsets_and_epoch_milliseconds_give_the_same_instant() {
        let milliseconds = ["1804275600000", "1804275600000.0", r#""1804275600000""#];
        for json in [r#""2027-03-05T19:40:00Z""#, r#""2027-03-05 20:40:00+01:00""#].iter().chain(&milliseconds) {
            assert_eq!(read(json).unwrap(), "2027-03-05T19:40:00Z");
        }
    }

    #[test]
    fn an_ambiguous_time_is_refused() {
        for json in [r#""2027-03-05T19:40:00""#, r#""20270305194000""#] {
            assert!(read(json).unwrap_err().contains("offset"));
        }
        for json in ["1804275600", "1804275600.5", r#""20270305""#] {
            assert!(read(json).unwrap_err().contains("epoch milliseconds"));
        }
    }

    #[test]
    fn sums_stop_at_the_last_printable_day() {
        assert_eq!(Time::from_ms(i64::MAX).plus_seconds(u32::MAX).to_string(), "9999-12-30T00:00:00Z");
    }
}
