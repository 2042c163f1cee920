//! Reads a date as people and spreadsheets write it, without guessing which number is the month.

use std::sync::LazyLock;

use jiff::SignedDuration;
use jiff::civil::{self, Date, DateTime, Weekday};
use jiff::fmt::strtime;
use regex::{Captures, Regex};

use super::words::pattern;
use crate::values::{weekday, weekday_name};

pub const DAY_SECONDS: f64 = 86_400.0;
/// An earlier year is a misreading, such as 27 for 2027.
pub const FIRST_YEAR: i16 = 1970;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// These match the forms in which the month cannot be mistaken.
static CLEAR_FORMS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    let (day, month) = (r"(?<day>\d{1,2})(st|nd|rd|th)?", r"(?<month>[a-z]{3,9})\.?");
    let year = r"([-/, ]+'?(?<year>\d{4}|\d{2}))?";
    [
        pattern(r"^(?<year>\d{4})[-/.](?<month>\d{1,2}|[a-z]{3,9})[-/.](?<day>\d{1,2})$"),
        pattern(r"^(?<year>20\d{2})(?<month>\d{2})(?<day>\d{2})$"),
        pattern(&format!("^{day}( of)?[-/. ]*{month}{year}$")),
        pattern(&format!("^{month}[-/ ]*{day}{year}$")),
    ]
});
static NUMBERS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?<first>\d{1,2})[-/.](?<second>\d{1,2})([-/.](?<third>\d{4}|\d{2}))?\.?$"));

/// A date as it is written, which may stand for more than one day.
#[derive(Clone, Copy)]
pub struct WrittenDate {
    form: Form,
    weekday: Option<Weekday>,
}

#[derive(Clone, Copy)]
enum Form {
    Clear { year: Option<i16>, month: i16, day: i16 },
    Numbers { first: i16, second: i16, third: Option<i16> },
}

/// Which of a date's numbers comes first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum First {
    Day,
    Month,
    Year,
}

impl First {
    pub const ALL: [Self; 3] = [Self::Day, Self::Month, Self::Year];

    /// Returns the order in a pattern such as `%d/%m/%Y` or `DD/MM/YYYY`, if it has a number for the month.
    pub fn in_format(format: &str) -> Option<Self> {
        let format = if format.contains('%') { format.to_owned() } else { format.to_lowercase() };
        let (day, month) = (format.find(['d', 'e'])?, format.find('m')?);
        let is_year_first = format.find(['y', 'Y']).is_some_and(|year| year < day.min(month));
        match (is_year_first, day < month) {
            (false, true) => Some(Self::Day),
            (false, false) => Some(Self::Month),
            (true, false) => Some(Self::Year),
            (true, true) => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Day => "day",
            Self::Month => "month",
            Self::Year => "year",
        }
    }

    /// Returns a `--date-format` that chooses this order.
    pub fn format(self) -> &'static str {
        match self {
            Self::Day => "%d/%m/%Y",
            Self::Month => "%m/%d/%Y",
            Self::Year => "%y/%m/%d",
        }
    }
}

impl WrittenDate {
    /// Reads text that is a date and nothing more, trying the user's `format` before the usual forms.
    pub fn read(text: &str, format: Option<&str>) -> Option<Self> {
        let formatted = format.and_then(|format| strtime::parse(format, text).ok());
        let formatted = formatted.filter(|parsed| parsed.hour().is_none()).and_then(|parsed| parsed.to_date().ok());
        if let Some(date) = formatted.filter(|date| date.year() >= FIRST_YEAR) {
            return Some(date.into());
        }
        let (weekday, text) = without_weekday(text);
        let form = match NUMBERS.captures(text) {
            Some(found) => Form::Numbers {
                first: number(&found, "first")?,
                second: number(&found, "second")?,
                third: number(&found, "third"),
            },
            None => {
                let found = CLEAR_FORMS.iter().find_map(|form| form.captures(text))?;
                let month = number(&found, "month").or_else(|| month_named(&found["month"]))?;
                Form::Clear { year: number(&found, "year"), month, day: number(&found, "day")? }
            }
        };
        Some(Self { form, weekday })
    }

    pub fn has_year(self) -> bool {
        matches!(self.form, Form::Clear { year: Some(_), .. } | Form::Numbers { third: Some(_), .. })
    }

    /// Returns the day that this is if its numbers are in an order. There is none if that day is not in the calendar,
    /// or is not the day of the week that was written with it.
    pub fn in_order(self, order: First, default_year: Option<i16>) -> Option<Date> {
        let (year, month, day) = match (self.form, order) {
            (Form::Clear { year, month, day }, _) => (year, month, day),
            (Form::Numbers { first, second, third }, First::Day) => (third, second, first),
            (Form::Numbers { first, second, third }, First::Month) => (third, first, second),
            (Form::Numbers { first, second, third }, First::Year) => (Some(first), second, third?),
        };
        let year = year.or(default_year)?;
        let year = if year < 100 { year + 2000 } else { year };
        let date = Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()?;
        (year >= FIRST_YEAR && self.weekday.is_none_or(|weekday| weekday == date.weekday())).then_some(date)
    }
}

impl From<Date> for WrittenDate {
    fn from(date: Date) -> Self {
        let form = Form::Clear { year: Some(date.year()), month: date.month().into(), day: date.day().into() };
        Self { form, weekday: None }
    }
}

/// Returns the moment that a spreadsheet means by a number of days, to the second, if it is from 1970 to 2099.
pub fn from_serial(days: f64, is_1904: bool) -> Option<DateTime> {
    let days = if is_1904 { days + 1462.0 } else { days };
    if !(25_569.0..73_051.0).contains(&days) {
        return None;
    }
    // Day 0 is not the last of 1899, because spreadsheets count a 29 February 1900 that never was.
    let day_zero = civil::date(1899, 12, 30).at(0, 0, 0, 0);
    day_zero.checked_add(SignedDuration::from_secs((days * DAY_SECONDS).round() as i64)).ok()
}

/// Splits off a day of the week, such as `Fri` or `Tues.`, from the beginning of a date.
fn without_weekday(text: &str) -> (Option<Weekday>, &str) {
    let (word, rest) = text.split_at(text.find(|sign: char| !sign.is_ascii_alphabetic()).unwrap_or(text.len()));
    match word.get(..3).and_then(weekday).filter(|day| weekday_name(*day).starts_with(&word.to_lowercase())) {
        Some(day) => (Some(day), rest.trim_start_matches(['.', ',', ' '])),
        None => (None, text),
    }
}

fn month_named(word: &str) -> Option<i16> {
    let word = word.to_lowercase();
    MONTHS.iter().position(|month| month.starts_with(&word)).map(|index| index as i16 + 1)
}

fn number(found: &Captures<'_>, group: &str) -> Option<i16> {
    found.name(group)?.as_str().parse().ok()
}
