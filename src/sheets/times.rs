//! Reads times of day and lengths of time as people and spreadsheets write them.

use std::sync::LazyLock;

use jiff::{SignedDuration, civil};
use regex::{Captures, Regex};

use super::dates::DAY_SECONDS;
use super::words::{pattern, plain};

pub const HALF_A_DAY: SignedDuration = SignedDuration::from_hours(12);

/// A spreadsheet takes `19.30` for a number, and writes it as `19.3`. That is the group called `thirty`.
static TIME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?<hour>\d{1,2})",
        r"(([:.]| ?h ?)?(?<minute>\d{2})(:(?<second>\d{2})([.,](?<fraction>\d{1,9}))?)?|(?<thirty>\.3))?(\.0)?",
        r" ?((?<half>[ap])\.? ?(m\.?)?|h|hrs?|uhr)?$",
    ))
});
static DAYS: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\d{1,5}([.,](?<decimals>\d+))?$"));
static DURATION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^((?<hours>\d{1,2}([.,]\d+)?) ?(:|h|hrs?|hours?) ?)?((?<minutes>\d{1,4})(:00)? ?(m|mins?|minutes?)?)?$")
});

/// A time of day as it is written.
#[derive(Clone, Copy)]
pub struct WrittenTime {
    /// This is a whole day for `24:00`, the midnight that ends a date.
    pub since_midnight: SignedDuration,
    pub form: Form,
}

/// What a time's spelling shows about the half of the day that it is in.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    AmPm,
    /// It has a leading zero, or comes from a number or from a pattern with a 24-hour clock.
    TwentyFourHour,
    Bare,
}

impl WrittenTime {
    /// Reads text that is a time of day and nothing more.
    pub fn read(text: &str) -> Option<Self> {
        let since_midnight = match text.to_lowercase().as_str() {
            "noon" | "12 noon" | "midday" => HALF_A_DAY,
            "midnight" | "12 midnight" => SignedDuration::from_hours(24),
            _ => match TIME.captures(text).and_then(|found| Self::from_groups(&found)) {
                Some(time) => return Some(time),
                None => {
                    SignedDuration::from_secs((days(text).filter(|days| *days < 1.0)? * DAY_SECONDS).round() as i64)
                }
            },
        };
        Some(Self { since_midnight, form: Form::TwentyFourHour })
    }

    fn from_groups(found: &Captures<'_>) -> Option<Self> {
        let number = |group: &str| found.name(group).map_or(Some(0), |digits| digits.as_str().parse::<i64>().ok());
        let (hour, second) = (number("hour")?, number("second")?);
        let minute = if found.name("thirty").is_some() { 30 } else { number("minute")? };
        let is_pm = found.name("half").map(|half| half.as_str().eq_ignore_ascii_case("p"));
        let (hour, form) = match (is_pm, hour) {
            (Some(false), 13..) | (Some(true), 0) => return None,
            (Some(false), _) => (hour % 12, Form::AmPm),
            (Some(true), ..12) => (hour + 12, Form::AmPm),
            (Some(true), _) => (hour, Form::AmPm),
            (None, _) if found["hour"].starts_with('0') => (hour, Form::TwentyFourHour),
            (None, _) => (hour, Form::Bare),
        };
        let seconds = hour * 3600 + minute * 60 + second;
        let fraction = found.name("fraction").map_or("", |digits| digits.as_str());
        let nanoseconds = format!("{fraction:0<9}").parse().ok()?;
        let is_valid = minute < 60 && second < 60 && seconds <= 24 * 3600;
        is_valid.then(|| Self { since_midnight: SignedDuration::new(seconds, nanoseconds), form })
    }

    pub fn on_24_hour_clock(time: civil::Time) -> Self {
        Self { since_midnight: time.duration_since(civil::Time::midnight()), form: Form::TwentyFourHour }
    }

    pub fn hour(self) -> i64 {
        self.since_midnight.as_secs() / 3600
    }

    /// Returns whether it could also be twelve hours later.
    pub fn may_be_pm(self) -> bool {
        self.form != Form::AmPm && (1..12).contains(&self.hour())
    }
}

/// Reads a number of days, which is how a spreadsheet writes a date or a time that has lost its format.
pub fn days(text: &str) -> Option<f64> {
    let decimals = DAYS.captures(text)?.name("decimals").map_or(0, |digits| digits.len());
    let days: f64 = text.replace(',', ".").parse().ok()?;
    // Few decimals cannot hold seconds: 0.8333 is 20:00, and not three seconds before.
    Some(if decimals < 6 { (days * 1440.0).round() / 1440.0 } else { days })
}

/// Reads a length of up to a day, such as `90`, `1.5`, `1:30`, `1h 30m` or `90 min`.
pub fn duration(text: &str) -> Option<SignedDuration> {
    let text = plain(text);
    let number = |text: &str| text.replace(',', ".").parse::<f64>().ok();
    let minutes = match number(&text) {
        // No table is booked for under a quarter of an hour, or for fifteen hours, which tells the unit.
        Some(days) if days < 0.25 => days * 1440.0,
        Some(hours) if hours < 15.0 => hours * 60.0,
        Some(minutes) => minutes,
        None => {
            let found = DURATION.captures(&text)?;
            let part = |group: &str| found.name(group).map_or(Some(0.0), |digits| number(digits.as_str()));
            part("hours")? * 60.0 + part("minutes")?
        }
    };
    (0.0..=1440.0).contains(&minutes).then(|| SignedDuration::from_mins(minutes.round() as i64))
}
