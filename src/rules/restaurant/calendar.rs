//! The restaurant's own clock: local times, hours of service, and closing time.

use std::ops::RangeInclusive;

use compact_str::ToCompactString;
use jiff::Span;
use jiff::civil::{self, Date, DateTime, Weekday};
use jiff::tz::TimeZone;

use crate::values::{Id, Time, instant};

pub const QUARTER_HOUR_MS: i64 = 15 * 60_000;
pub const DAY_MS: i64 = 86_400_000;
pub const YEAR_MS: i64 = 366 * DAY_MS;
/// With no hours given, a day's service runs from this to the same time the next morning.
pub const DAWN: civil::Time = civil::time(5, 0, 0, 0);
/// This is the midnight that ends a day.
const END_OF_DAY: &str = "24:00";

/// When reservations may start or walk-ins may join, on some days of the week or on one date.
#[derive(Clone, Debug, PartialEq)]
pub struct OpeningHours {
    /// With no list, the hours hold on every day.
    pub days: Option<Vec<Weekday>>,
    /// A date that has hours of its own has no others.
    pub date: Option<Date>,
    first_start: civil::Time,
    last_start: civil::Time,
    /// Whether the last start is on the next date. Such a service belongs to the day on which it began.
    is_overnight: bool,
}

impl OpeningHours {
    /// Reads hours that hold on every day. It returns `None` unless both are times of day.
    pub fn read(from: &str, until: &str) -> Option<Self> {
        let (first_start, last_start) = (time_of_day(from)?, time_of_day(until)?);
        if first_start == civil::Time::midnight() && last_start == first_start && until.trim() != END_OF_DAY {
            // From midnight to midnight is all day, and not one start.
            return Self::read(from, "23:59");
        }
        let is_overnight = last_start < first_start || until.trim() == END_OF_DAY;
        Some(Self { days: None, date: None, first_start, last_start, is_overnight })
    }

    /// Returns the two times as [`OpeningHours::read`] takes them.
    pub fn written(&self) -> (Id, Id) {
        let ends_with_the_day = self.is_overnight && self.last_start == civil::Time::midnight();
        (written(self.first_start), if ends_with_the_day { END_OF_DAY.into() } else { written(self.last_start) })
    }

    fn on(&self, day: Date, zone: &TimeZone) -> Option<RangeInclusive<Time>> {
        if self.days.as_ref().is_some_and(|days| !days.contains(&day.weekday())) {
            return None;
        }
        let last_day = if self.is_overnight { day.tomorrow().ok()? } else { day };
        Some(instant(day.to_datetime(self.first_start), zone)..=instant(last_day.to_datetime(self.last_start), zone))
    }
}

/// Reads a time such as `17:30`.
pub fn time_of_day(text: &str) -> Option<civil::Time> {
    match text.trim() {
        END_OF_DAY => Some(civil::Time::midnight()),
        text => civil::Time::strptime("%H:%M", text).ok(),
    }
}

pub fn written(time: civil::Time) -> Id {
    time.strftime("%H:%M").to_compact_string()
}

/// Returns a day of service, which runs from dawn until just before the next.
pub fn service_day(day: Date, zone: &TimeZone) -> Option<RangeInclusive<Time>> {
    let next_dawn = instant(day.tomorrow().ok()?.to_datetime(DAWN), zone);
    Some(instant(day.to_datetime(DAWN), zone)..=next_dawn.plus_ms(-1))
}

/// The days and hours on which something may begin.
#[derive(Clone)]
pub struct Calendar<'a> {
    /// With no list, each day is one service. So is each date without hours of its own, if the list has only dates.
    pub hours: Option<&'a [OpeningHours]>,
    pub closed_dates: &'a [RangeInclusive<Date>],
    pub zone: TimeZone,
}

impl Calendar<'_> {
    /// Returns the first and last start of each of a day's services.
    pub fn services(&self, day: Date) -> Vec<RangeInclusive<Time>> {
        if self.is_closed_on(day) {
            return Vec::new();
        }
        let hours = self.hours.unwrap_or_default();
        let date = hours.iter().any(|it| it.date == Some(day)).then_some(day);
        let has_only_dates = !hours.is_empty() && hours.iter().all(|it| it.date.is_some());
        if self.hours.is_none() || date.is_none() && has_only_dates {
            return Vec::from_iter(service_day(day, &self.zone));
        }
        hours.iter().filter(|it| it.date == date).filter_map(|it| it.on(day, &self.zone)).collect()
    }

    /// Returns the last start of a date that has hours of its own.
    pub fn end_of_own_hours(&self, day: Date) -> Option<Time> {
        let own = self.hours?.iter().filter(|it| it.date == Some(day));
        own.filter_map(|it| Some(*it.on(day, &self.zone)?.end())).max()
    }

    pub fn is_closed_on(&self, day: Date) -> bool {
        self.closed_dates.iter().any(|dates| dates.contains(&day))
    }

    pub fn is_open(&self, time: Time) -> bool {
        let today = date_of(time, &self.zone);
        let days = [Ok(today), today.yesterday()].into_iter().flatten();
        days.flat_map(|day| self.services(day)).any(|starts| starts.contains(&time))
    }

    /// Whether a service has begun after `from`, and by `until`.
    pub fn has_start_within(&self, from: Time, until: Time) -> bool {
        let days =
            date_of(from, &self.zone).series(Span::new().days(1)).take_while(|day| *day <= date_of(until, &self.zone));
        // After a year with no service, whatever has closed the restaurant counts as over.
        until.ms_since(from) > YEAR_MS
            || days.flat_map(|day| self.services(day)).any(|starts| from < *starts.start() && *starts.start() <= until)
    }
}

/// Whether a time is on a date. The small hours count for their own date, and for that of the evening before.
pub fn is_on(date: Date, time: Time, zone: &TimeZone) -> bool {
    date_of(time, zone) == date || service_date(time, zone) == date
}

/// Returns the first time after `now` at which the clock shows this time of day.
pub fn next(time_of_day: civil::Time, now: Time, zone: &TimeZone) -> Option<Time> {
    let today = date_of(now, zone);
    let days = [Ok(today), today.tomorrow()].into_iter().flatten();
    days.map(|day| instant(day.to_datetime(time_of_day), zone)).find(|time| *time > now)
}

/// Returns the latest time up to `now` at which the clock showed this time of day.
pub fn last(time_of_day: civil::Time, now: Time, zone: &TimeZone) -> Option<Time> {
    let today = date_of(now, zone);
    let days = [Ok(today), today.yesterday()].into_iter().flatten();
    days.map(|day| instant(day.to_datetime(time_of_day), zone)).find(|time| *time <= now)
}

/// Returns when the present day of service began.
pub fn dawn_before(now: Time, zone: &TimeZone) -> Time {
    instant(service_date(now, zone).to_datetime(DAWN), zone)
}

/// Returns the day of service that a time is in. The small hours belong to the evening before.
pub fn service_date(time: Time, zone: &TimeZone) -> Date {
    day_of_service(zone.to_datetime(time.timestamp()))
}

pub fn day_of_service(local: DateTime) -> Date {
    if local.time() < DAWN { local.date().yesterday().unwrap_or(local.date()) } else { local.date() }
}

fn date_of(time: Time, zone: &TimeZone) -> Date {
    zone.to_datetime(time.timestamp()).date()
}
