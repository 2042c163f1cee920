//! Reads a column of dates and times. What one cell leaves open, the others in its column or a flag may settle.

use std::sync::LazyLock;

use jiff::SignedDuration;
use jiff::civil::{self, Date, DateTime};
use jiff::fmt::strtime;
use jiff::tz::TimeZone;
use regex::Regex;

use super::dates::{self, FIRST_YEAR, First, WrittenDate};
use super::grid::Origin;
use super::mapping::Clock;
use super::sheet::{Row, Sheet};
use super::times::{self, Form, HALF_A_DAY, WrittenTime};
use super::words::{key, pattern, plain, quoted};
use crate::values::{Time, When};

/// No date and time is longer, so longer text is refused unread.
const MAX_BYTES: usize = 100;
const EVENING_HOUR: i64 = 17;

/// This matches the space in `22:10:00 -0500`, which RFC 3339 does not have.
static SPACED_OFFSET: LazyLock<Regex> = LazyLock::new(|| pattern(r"(:\d\d:\d\d) ([+-]\d\d:?\d\d)$"));

/// One of a sheet's times: when its reservations start, when they end, or when they were made.
pub struct TimeColumn<'a> {
    sheet: &'a Sheet<'a>,
    /// The field that has a date and a time together, followed for the start by the two that have them apart.
    fields: &'static [&'static str],
    /// The zone that a flag or the header gives to this column.
    zone: Option<TimeZone>,
    /// The orders in which all of the column's dates can be read.
    orders: Vec<First>,
    /// The line whose date left only one order.
    deciding_line: Option<u64>,
    habits: Habits,
    /// Whether its cells are dates, so that `05.03` is no time.
    has_dates_only: bool,
}

/// What a column's times show about its clock.
#[derive(Default)]
struct Habits {
    has_am_pm: bool,
    has_24_hour_time: bool,
    has_evening: bool,
    /// This is the first line with a time from 1:00 to 9:59 that has no am or pm.
    early_line: Option<u64>,
}

/// What a row's cells say, before anything is assumed.
#[derive(Clone, Copy, Default)]
struct Written {
    /// A time that has an offset leaves nothing open, and has neither of the other parts.
    exact: Option<Time>,
    date: Option<WrittenDate>,
    time: Option<WrittenTime>,
}

impl<'a> TimeColumn<'a> {
    /// Looks through the whole column. `fields` is either one field, or `starts_at`, `date` and `time`.
    pub fn survey(sheet: &'a Sheet<'a>, fields: &'static [&'static str]) -> Self {
        Self::survey_as(sheet, fields, false)
    }

    /// Does the same for one field whose times of day do not matter.
    pub fn survey_dates(sheet: &'a Sheet<'a>, field: &'static [&'static str]) -> Self {
        Self::survey_as(sheet, field, true)
    }

    /// Lets one column's dates settle the order in the others, unless they contradict each other.
    pub fn agree(columns: &mut [Self]) {
        let orders =
            Vec::from_iter(First::ALL.into_iter().filter(|order| columns.iter().all(|it| it.orders.contains(order))));
        let deciding_line = columns.iter().find_map(|column| column.deciding_line);
        for column in columns.iter_mut().filter(|_| !orders.is_empty()) {
            (column.orders, column.deciding_line) = (orders.clone(), deciding_line);
        }
    }

    /// Returns the date that is written in a row, with no regard to any time or offset after it.
    pub fn date(&self, row: Row<'_>) -> Result<Option<Date>, String> {
        let text = self.text(row);
        let unreadable =
            || format!("{} is not a date such as 2027-03-05; for another form give --date-format", quoted(&text));
        match self.written(row).map_err(|_| unreadable())? {
            Written { date: Some(date), .. } => self.day(date, row).map(Some),
            Written { exact: None, time: None, .. } => Ok(None),
            _ => text.get(..10).and_then(|date| date.parse().ok()).map(Some).ok_or_else(unreadable),
        }
    }

    fn survey_as(sheet: &'a Sheet<'a>, fields: &'static [&'static str], has_dates_only: bool) -> Self {
        let mapping = sheet.mapping;
        let given_zone = mapping.zones.iter().rfind(|(field, _)| fields.contains(&field.as_str()));
        let says_utc = fields.iter().filter_map(|field| sheet.header_of(field)).any(|name| key(name).ends_with("utc"));
        let zone = given_zone.map(|(_, zone)| zone.clone()).or(says_utc.then_some(TimeZone::UTC));
        let given_order = mapping.date_format.as_deref().and_then(First::in_format);
        let orders = given_order.map_or(First::ALL.to_vec(), |order| vec![order]);
        let mut column =
            Self { sheet, fields, zone, orders, deciding_line: None, habits: Habits::default(), has_dates_only };

        let mut fitting = First::ALL.to_vec();
        let mut deciding_line = None;
        for row in sheet.rows() {
            let Ok(written) = column.written(row) else { continue };
            if let Some(time) = written.time {
                column.habits.observe(time, row.line());
            }
            let Some(date) = written.date else { continue };
            let fits = |order: &First| date.in_order(*order, mapping.year).is_some();
            // A date that is wrong in every order says nothing about the others.
            if First::ALL.iter().any(fits) {
                fitting.retain(fits);
            }
            if fitting.len() == 1 {
                deciding_line.get_or_insert(row.line());
            }
        }
        // If the dates contradict each other, each has to speak for itself.
        if given_order.is_none() && !fitting.is_empty() {
            column.orders = fitting;
            column.deciding_line = deciding_line;
        }
        column
    }

    /// Says in which order the dates are read, if it was the column that showed this.
    pub fn note_on_dates(&self) -> Option<String> {
        let line = self.deciding_line?;
        Some(format!("dates are read with the {} first, as on line {line} they must be", self.orders[0].name()))
    }

    /// A workbook stores a typed 7:30 as half past seven in the morning, and keeps no sign of what was meant.
    pub fn note_on_mornings(&self) -> Option<String> {
        // Beside times with am or pm, each such row is refused as ambiguous.
        let line = self.habits.early_line.filter(|_| !self.habits.has_am_pm)?;
        (self.sheet.origin() != Origin::Text && self.sheet.mapping.clock.is_none()).then(|| {
            format!("line {line} has a time in the morning; if such times are meant for the evening, give --clock pm")
        })
    }

    /// Returns when a reservation starts.
    pub fn start(&self, row: Row<'_>) -> Result<Option<When>, String> {
        let time = match self.written(row)? {
            Written { exact: Some(time), .. } => When::Exact(time),
            Written { date: None, time: None, .. } => return Ok(None),
            Written { date: None, .. } if self.sheet.has("date") => {
                return Err("the date is empty; each row needs its own".into());
            }
            Written { date: None, .. } => {
                return Err("the date is missing; if no column has it, give --set date=2027-03-05 or the like".into());
            }
            Written { time: None, .. } => {
                return Err("the time is missing; if a column has it, name that with --column time=HEADER".into());
            }
            Written { date: Some(date), time: Some(time), .. } => self.moment(date, self.settle(time, row)?, row)?,
        };
        Ok(Some(time))
    }

    /// Returns when a reservation was made. That can be at any hour, so the clock has 24, and a date alone will do.
    pub fn made(&self, row: Row<'_>) -> Result<Option<When>, String> {
        match self.written(row)? {
            Written { exact: Some(time), .. } => Ok(Some(When::Exact(time))),
            Written { date: None, time: None, .. } => Ok(None),
            Written { date: None, .. } => Err(format!("{} has no date", quoted(&self.text(row)))),
            Written { date: Some(date), time, .. } => {
                self.moment(date, time.map_or(SignedDuration::ZERO, |time| time.since_midnight), row).map(Some)
            }
        }
    }

    /// Returns when a reservation ends. `home` is the restaurant's zone, if that is known.
    pub fn end(&self, row: Row<'_>, start: When, home: Option<&TimeZone>) -> Result<Option<When>, String> {
        match self.written(row)? {
            Written { exact: Some(time), .. } => Ok(Some(When::Exact(time))),
            Written { date: None, time: None, .. } => Ok(None),
            Written { time: None, .. } => Err(format!("{} has no time", quoted(&self.text(row)))),
            Written { date: Some(date), time: Some(time), .. } => {
                self.moment(date, self.settle(time, row)?, row).map(Some)
            }
            Written { date: None, time: Some(time), .. } => self.next_after(start, time, home).map(Some),
        }
    }

    /// Returns the first moment after `start` at which a clock shows a time, which may be past midnight.
    fn next_after(&self, start: When, time: WrittenTime, home: Option<&TimeZone>) -> Result<When, String> {
        let (start, zone) = match (start, &self.zone) {
            (When::Local(start), None) => (start, None),
            _ => {
                let zone = self.zone.as_ref().or(home).ok_or("it has no time zone; give --zone ends_at=ZONE")?;
                (zone.to_datetime(start.resolve(home)?.timestamp()), Some(zone))
            }
        };
        let is_open = time.may_be_pm() && (time.form == Form::Bare || self.sheet.mapping.clock == Some(Clock::Pm));
        let same_day = [Some(time.since_midnight), is_open.then(|| time.since_midnight + HALF_A_DAY)];
        let mut same_day = same_day.into_iter().flatten().filter_map(|time| on(start.date(), time));
        let next_day = on(start.date(), time.since_midnight + SignedDuration::from_hours(24));
        let next_day = next_day.filter(|end| end.duration_since(start) <= HALF_A_DAY);
        let end = same_day.find(|end| *end > start).or(next_day).ok_or("it is not after the start")?;
        When::Local(end).in_zone(zone)
    }

    fn moment(&self, date: WrittenDate, since_midnight: SignedDuration, row: Row<'_>) -> Result<When, String> {
        let local = on(self.day(date, row)?, since_midnight).ok_or_else(|| self.unreadable(row))?;
        When::Local(local).in_zone(self.zone.as_ref())
    }

    /// Returns the one day that a date can be.
    fn day(&self, date: WrittenDate, row: Row<'_>) -> Result<Date, String> {
        let year = self.sheet.mapping.year;
        let text = || quoted(&self.text(row));
        if !date.has_year() && year.is_none() {
            return Err(format!("{} has no year; give it with --year", text()));
        }
        let mut readings =
            Vec::from_iter(self.orders.iter().filter_map(|order| Some((*order, date.in_order(*order, year)?))));
        readings.dedup_by_key(|(_, day)| *day);
        match readings[..] {
            [] => Err(format!("{} is not a day in the calendar, or is on another day of the week", text())),
            [(_, day)] => Ok(day),
            _ => {
                let choices =
                    readings.iter().map(|(order, day)| format!("--date-format '{}' for {day}", order.format()));
                Err(format!("{} is ambiguous; give {}", text(), Vec::from_iter(choices).join(", or ")))
            }
        }
    }

    /// Decides in which half of the day a time is, and returns how long after midnight.
    fn settle(&self, time: WrittenTime, row: Row<'_>) -> Result<SignedDuration, String> {
        match self.sheet.mapping.clock {
            Some(Clock::Pm) if time.may_be_pm() => Ok(time.since_midnight + HALF_A_DAY),
            None if self.habits.leave_open(time) => Err(format!(
                "{} is ambiguous, since it may be in the morning or the evening; add am or pm, or give --clock pm or \
                 --clock 24h",
                quoted(&self.text(row))
            )),
            _ => Ok(time.since_midnight),
        }
    }

    fn written(&self, row: Row<'_>) -> Result<Written, String> {
        let cell = |place: usize| self.fields.get(place).and_then(|field| row.get(field));
        let read = |place: usize| match cell(place) {
            Some(text) => self
                .read_cell(text, self.has_dates_only || self.fields[place] == "date")
                .ok_or_else(|| self.unreadable(row)),
            None => Ok(Written::default()),
        };
        if let Some(written) = self.read_strictly(&self.text(row)) {
            return Ok(written);
        }
        let whole = read(0)?;
        if whole.date.is_some() && whole.time.is_some() {
            return Ok(whole);
        }
        let (date, time) = (read(1)?, read(2)?);
        // A date is often written with its midnight, which is not the time of the meal.
        let time_in_date = date.time.filter(|time| !time.since_midnight.is_zero());
        Ok(Written {
            exact: None,
            date: whole.date.or(date.date).or(time.date),
            time: whole.time.or(time.time).or(time_in_date),
        })
    }

    /// Returns the row's first field, or else its date and its time with a space between them.
    fn text(&self, row: Row<'_>) -> String {
        match row.get(self.fields[0]) {
            Some(whole) => plain(whole),
            None => plain(&Vec::from_iter(self.fields.iter().filter_map(|field| row.get(field))).join(" ")),
        }
    }

    /// Reads a date and time that is in the user's format, or that has an offset.
    fn read_strictly(&self, text: &str) -> Option<Written> {
        if text.is_empty() || text.len() > MAX_BYTES {
            return None;
        }
        let exact = |time| Written { exact: Some(time), ..Written::default() };
        if let Some(format) = &self.sheet.mapping.date_format
            && let Ok(parsed) = strtime::parse(format, text)
            && let Ok(local) = parsed.to_datetime()
            && parsed.hour().is_some()
            && local.year() >= FIRST_YEAR
        {
            if parsed.offset().is_some() {
                return Some(exact(Time::from_ms(parsed.to_timestamp().ok()?.as_millisecond())));
            }
            let mut time = WrittenTime::on_24_hour_clock(local.time());
            if parsed.meridiem().is_some() {
                time.form = Form::AmPm;
            }
            return Some(Written { exact: None, date: Some(local.date().into()), time: Some(time) });
        }
        // The span 19:30-21:00 would pass for a time with an offset.
        let has_dash = text.split_once(' ').is_some_and(|(_, time)| time.contains('-'));
        let is_span = has_dash && matches!(text.matches(':').count(), 2 | 4) && !SPACED_OFFSET.is_match(text);
        match When::read(&SPACED_OFFSET.replace(text, "$1$2").replace(" UTC", "Z")) {
            Ok(When::Exact(time)) if !is_span => Some(exact(time)),
            _ => None,
        }
    }

    /// Reads a date, a time, or a date and then a time. `05.03` can be either, so it matters which is expected.
    fn read_cell(&self, text: &str, expects_date: bool) -> Option<Written> {
        if text.len() > MAX_BYTES {
            return None;
        }
        let text = plain(text);
        let format = self.sheet.mapping.date_format.as_deref();
        if !expects_date && let Some(time) = WrittenTime::read(&text) {
            return Some(Written { time: Some(time), ..Written::default() });
        }
        if let Some(date) = WrittenDate::read(&text, format) {
            return Some(Written { date: Some(date), ..Written::default() });
        }
        if let Some(days) = times::days(&text) {
            let moment = dates::from_serial(days, self.sheet.origin() == Origin::Workbook { is_1904: true })?;
            let time = (days.fract() != 0.0).then(|| WrittenTime::on_24_hour_clock(moment.time()));
            return Some(Written { exact: None, date: Some(moment.date().into()), time });
        }
        // Both parts may have spaces, so each place where they could meet is tried.
        text.rmatch_indices([' ', 'T', 't']).find_map(|(place, _)| {
            let time = WrittenTime::read(&text[place + 1..])?;
            let date = text[..place].trim_end_matches(" at").trim_end_matches([',', '@', '-', ' ']);
            Some(Written { exact: None, date: Some(WrittenDate::read(date, format)?), time: Some(time) })
        })
    }

    fn unreadable(&self, row: Row<'_>) -> String {
        format!(
            "{} is not a date and time such as 2027-03-05 19:30; for another form give --date-format, such as \
             '%d/%m/%Y %H:%M'",
            quoted(&self.text(row))
        )
    }
}

impl Habits {
    fn observe(&mut self, time: WrittenTime, line: u64) {
        self.has_am_pm |= time.form == Form::AmPm;
        self.has_24_hour_time |= time.form == Form::TwentyFourHour || (time.form == Form::Bare && time.hour() > 12);
        self.has_evening |= time.hour() >= EVENING_HOUR;
        if time.may_be_pm() && time.hour() < 10 {
            self.early_line.get_or_insert(line);
        }
    }

    /// Returns whether a time may be in either half of the day. `7:30` is in the morning only among daytime rows that
    /// are on a 24-hour clock. `07:30` and `11:30` are too, unless other rows have am or pm.
    fn leave_open(&self, time: WrittenTime) -> bool {
        let is_daytime = self.has_24_hour_time && !self.has_evening;
        let lacks_zero = time.form == Form::Bare && time.hour() < 10;
        time.may_be_pm() && (self.has_am_pm || (lacks_zero && !is_daytime))
    }
}

fn on(day: Date, since_midnight: SignedDuration) -> Option<DateTime> {
    day.to_datetime(civil::Time::midnight()).checked_add(since_midnight).ok()
}
