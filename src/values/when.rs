//! A time that may still need a zone.

use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, TimeZone};
use serde::Deserialize;

use super::time::Time;

/// A time as an event gives it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum When {
    Exact(Time),
    Local(DateTime),
}

impl When {
    pub fn read(text: &str) -> Result<Self, String> {
        let exact = Time::deserialize(serde_json::Value::from(text)).map(Self::Exact);
        // A date alone would pass for its midnight.
        let local = || text.trim().parse().ok().filter(|_| text.contains(':')).map(Self::Local);
        exact.ok().or_else(local).ok_or_else(|| {
            format!("{text:.40?} is not a date and time, such as 2027-03-05 19:30, or epoch milliseconds")
        })
    }

    /// Reads a local time in the event's own zone, if it names one.
    pub fn in_zone(self, zone: Option<&TimeZone>) -> Result<Self, String> {
        if zone.is_some() { self.resolve(zone).map(Self::Exact) } else { Ok(self) }
    }

    /// Returns the instant. A local time needs a zone, and must occur exactly once in it.
    pub fn resolve(self, zone: Option<&TimeZone>) -> Result<Time, String> {
        let (local, zone) = match (self, zone) {
            (Self::Exact(time), _) => return Ok(time),
            (Self::Local(_), None) => {
                return Err("the time has no offset, and there is no timezone to read it in".into());
            }
            (Self::Local(local), Some(zone)) => (local, zone),
        };
        match zone.to_ambiguous_timestamp(local).offset() {
            AmbiguousOffset::Unambiguous { .. } => Ok(instant(local, zone)),
            AmbiguousOffset::Gap { .. } => Err(format!("{local} does not exist here, because the clocks go forward")),
            AmbiguousOffset::Fold { before, after } => Err(format!(
                "{local} occurs twice here, because the clocks go back; give its offset, {before} or {after}"
            )),
        }
    }
}

/// A time that the clocks skip is that much later, and one that they repeat is the first.
pub fn instant(local: DateTime, zone: &TimeZone) -> Time {
    match zone.to_timestamp(local) {
        Ok(time) => Time::from_ms(time.as_millisecond()),
        Err(_) if local.year() < 1970 => Time::EPOCH,
        Err(_) => Time::END,
    }
}
