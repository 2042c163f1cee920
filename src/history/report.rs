//! Makes a report from the stored tallies, and gives visits the form in which they are reported.

use std::collections::BTreeMap;

use jiff::ToSpan;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::HistoryRecord;
use super::tally::{Cells, Facet, Figure, Tally};
use crate::values::{Id, Money, Time};
use crate::wire::checks::{Checked, invalid};

const MAX_DAYS: i32 = 1100;
const DEFAULT_DAYS: i32 = 28;

/// Which venues a report is of, and for which days of service. Both ends are included.
#[derive(Clone)]
pub struct Scope {
    pub venue_kind: &'static str,
    pub chain: Id,
    /// With no list, it is of all the chain's venues.
    pub venues: Option<Vec<Id>>,
    pub from: Date,
    pub until: Date,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, ToSchema, clap::ValueEnum, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Grouping {
    Restaurant,
    #[default]
    Day,
    Hour,
    Size,
}

/// The stored rows of one facet, from one period to another.
pub struct Reading {
    pub facet: Facet,
    pub first: String,
    pub last: String,
}

/// Gathers the stored rows that a report needs.
pub struct ReportBuilder {
    scope: Scope,
    by: Grouping,
    /// By the restaurant or the month, if the report's rows are. Otherwise all is under the empty name.
    tallies: BTreeMap<Id, Cells>,
    tables: BTreeMap<Id, Cells>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct Report {
    pub from: String,
    pub until: String,
    pub rows: Vec<ReportRow>,
    pub total: ReportRow,
    pub coverage: Coverage,
}

/// How far a report can be believed.
#[serde_with::skip_serializing_none]
#[derive(Serialize, ToSchema)]
pub struct Coverage {
    /// All that had ended by then is counted.
    pub complete_until: Option<Time>,
    /// Says what may be missing.
    pub warning: Option<String>,
}

#[derive(Default, Serialize, ToSchema)]
pub struct ReportRow {
    /// The restaurant, day, hour or party size.
    pub group: String,
    /// The parties that joined the line.
    pub joins: i64,
    /// Those whose wait ended in an offer or a table.
    pub waits: i64,
    pub median_wait_minutes: Option<usize>,
    pub p90_wait_minutes: Option<usize>,
    /// How far a wait was from its quote on average, where that was above zero.
    pub quote_error_minutes: Option<f64>,
    pub seatings: i64,
    pub covers: i64,
    /// The seatings for each table and day.
    pub turns: Option<f64>,
    pub meal_minutes: Option<f64>,
    pub walk_aways: i64,
    /// The parties that lost their place when a hold ran out.
    pub lapsed: i64,
    pub bookings: i64,
    pub no_shows: i64,
    pub cancellations: i64,
}

/// An ended visit, or a reservation that has ended with none.
#[derive(Default, Serialize, ToSchema)]
pub struct VisitRow {
    pub restaurant_id: String,
    pub party_id: String,
    /// The day of service of its booked start, or else of its coming.
    day: String,
    hour: i32,
    size: i32,
    /// `line`, `walk_in`, `booking` or `online`.
    source: String,
    /// `finished`, `left`, `lapsed`, `removed`, `closed`, `timed_out`, `cancelled`, `no_show` or `unpaid`.
    ending: String,
    pub table_id: Option<String>,
    quoted_seconds: Option<i32>,
    waited_seconds: Option<i32>,
    meal_seconds: Option<i32>,
    /// What it has paid, in the currency's minor unit.
    deposit: Option<Money>,
    currency: Option<&'static str>,
    /// How many decimals the currency has.
    decimals: Option<u32>,
    booked_at: Option<Time>,
    starts_at: Option<Time>,
    came_at: Option<Time>,
    seated_at: Option<Time>,
    ended_at: Time,
    timezone: String,
    /// Unique within the restaurant.
    id: String,
}

/// Reads a day, unless the text is missing or blank.
pub fn day(field: &str, text: Option<&str>) -> Checked<Option<Date>> {
    let is_in_range = |day: &Date| (1970..9999).contains(&day.year());
    let parse = |text: &str| text.trim().parse().ok().filter(is_in_range).filter(|_| !text.contains(':'));
    let given = text.filter(|text| !text.trim().is_empty());
    given.map(|text| parse(text).ok_or_else(|| invalid(field, "must be a day, such as 2027-03-05"))).transpose()
}

/// Reads the days of a report. Without them it is of the last four weeks, up to a day that is tomorrow in UTC, since
/// that may have begun where the restaurant is.
pub fn days(from: Option<&str>, until: Option<&str>, now: Time) -> Checked<(Date, Date)> {
    let (from, until) = (day("from", from)?, day("until", until)?);
    let tomorrow = jiff::tz::TimeZone::UTC.to_datetime(now.timestamp()).date().saturating_add(1.day());
    let until = until.unwrap_or(from.map_or(tomorrow, |from| from.max(tomorrow)));
    let from = from.unwrap_or(until.saturating_sub(DEFAULT_DAYS.days()));
    match (until - from).get_days() {
        ..0 => Err(invalid("until", "is before from")),
        MAX_DAYS.. => Err(invalid("from", &format!("is too long before until; a report has at most {MAX_DAYS} days"))),
        _ => Ok((from, until)),
    }
}

impl Scope {
    /// Returns the rows of a monthly facet for every month that the days touch.
    pub fn months(&self, facet: Facet) -> Reading {
        Reading { facet, first: month_of(self.from), last: month_of(self.until) }
    }

    pub fn days(&self, facet: Facet) -> Reading {
        Reading { facet, first: self.from.to_string(), last: self.until.to_string() }
    }

    /// Takes whole months from the first facet, and the days that are left at both ends from the second.
    fn months_and_days(&self, monthly: Facet, daily: Facet) -> Vec<Reading> {
        let (day_before, day_after) = (self.from.saturating_sub(1.day()), self.until.saturating_add(1.day()));
        let (head_end, tail_start) = (day_before.last_of_month(), day_after.first_of_month());
        let (first, last) = (head_end.saturating_add(1.day()), tail_start.saturating_sub(1.day()));
        if first > last {
            return vec![self.days(daily)];
        }
        vec![
            Reading { facet: daily, first: self.from.to_string(), last: head_end.to_string() },
            Reading { facet: monthly, first: month_of(first), last: month_of(last) },
            Reading { facet: daily, first: tail_start.to_string(), last: self.until.to_string() },
        ]
    }
}

fn month_of(day: Date) -> String {
    day.strftime("%Y-%m").to_string()
}

impl ReportBuilder {
    pub fn new(scope: Scope, by: Grouping) -> Self {
        Self { scope, by, tallies: BTreeMap::new(), tables: BTreeMap::new() }
    }

    pub fn readings(&self) -> Vec<Reading> {
        let mut readings = match self.by {
            Grouping::Restaurant | Grouping::Day => vec![self.scope.months(Facet::DaysOfMonth)],
            Grouping::Hour => self.scope.months_and_days(Facet::HoursOfMonth, Facet::HoursOfDay),
            Grouping::Size => self.scope.months_and_days(Facet::SizesOfMonth, Facet::SizesOfDay),
        };
        readings.push(self.scope.months(Facet::TablesOfMonth));
        readings
    }

    /// Adds one stored row. It returns `None` if that is damaged.
    pub fn add(&mut self, facet: Facet, venue_id: &str, period: &str, cells: &[u8]) -> Option<()> {
        let Scope { from, until, .. } = self.scope;
        let name = match self.by {
            Grouping::Restaurant => venue_id,
            Grouping::Day => period,
            Grouping::Hour | Grouping::Size => "",
        };
        let all = if facet == Facet::TablesOfMonth { &mut self.tables } else { &mut self.tallies };
        let sums = all.entry(name.into()).or_default();
        if !matches!(facet, Facet::DaysOfMonth | Facet::TablesOfMonth) {
            return sums.add_stored(cells, Some);
        }
        let first = if period == month_of(from) { from.day() } else { 1 };
        let last = if period == month_of(until) { until.day() } else { 31 };
        let is_by_day = self.by == Grouping::Day;
        sums.add_stored(cells, |day| {
            (first.into()..=last.into()).contains(&day).then_some(if is_by_day { day } else { 0 })
        })
    }

    pub fn finish(self, coverage: Coverage) -> Report {
        let tables_in = |cells: &Cells, only: Option<i64>| -> i64 {
            let days = cells.iter().filter(|(day, _)| only.is_none_or(|only| only == *day));
            days.map(|(_, tally)| tally.get(Figure::Parties)).sum()
        };
        let (mut rows, mut total) = (Vec::new(), Tally::default());
        for (name, cells) in &self.tallies {
            for (cell, tally) in cells.iter() {
                let (group, day) = match self.by {
                    Grouping::Restaurant => (name.to_string(), None),
                    Grouping::Day => (format!("{name}-{cell:02}"), Some(cell)),
                    Grouping::Hour | Grouping::Size => (cell.to_string(), None),
                };
                rows.push(ReportRow::of(group, tally, self.tables.get(name).map_or(0, |cells| tables_in(cells, day))));
                total.add(tally);
            }
        }
        let table_days = self.tables.values().map(|cells| tables_in(cells, None)).sum();
        let total = ReportRow::of("total".into(), &total, table_days);
        Report { from: self.scope.from.to_string(), until: self.scope.until.to_string(), rows, total, coverage }
    }
}

impl Coverage {
    /// A worker that is running says every few seconds how far it has come.
    const STALE_AFTER_MS: i64 = 5 * 60_000;

    /// `lost_before` is the last time at which records were found to have left their topic unread.
    pub fn new(complete_until: Option<Time>, lost_before: Option<Time>, now: Time) -> Self {
        let mut warning = match complete_until {
            None => Some("the history worker has yet to catch up, so visits are missing".into()),
            Some(time) if now.ms_since(time) > Self::STALE_AFTER_MS => {
                Some(format!("the history worker is behind or stopped, so visits that ended after {time} are missing"))
            }
            Some(_) => None,
        };
        let loss =
            lost_before.map(|time| format!("some visits that ended before {time} left Kafka before they were read"));
        crate::wire::warnings::add(&mut warning, loss);
        Self { complete_until, warning }
    }
}

impl ReportRow {
    fn of(group: String, tally: &Tally, table_days: i64) -> Self {
        let ratio =
            |sum: i64, count: i64, scale: f64| (count > 0).then(|| (sum as f64 / count as f64 * scale).round() / scale);
        Self {
            group,
            joins: tally.get(Figure::Joins),
            waits: tally.waits(),
            median_wait_minutes: tally.wait_percentile(50),
            p90_wait_minutes: tally.wait_percentile(90),
            quote_error_minutes: ratio(tally.get(Figure::QuoteErrorSeconds), 60 * tally.get(Figure::Quotes), 10.0),
            seatings: tally.get(Figure::Seatings),
            covers: tally.get(Figure::Covers),
            turns: ratio(tally.get(Figure::Seatings), table_days, 100.0),
            meal_minutes: ratio(tally.get(Figure::MealSeconds), 60 * tally.get(Figure::Meals), 10.0),
            walk_aways: tally.get(Figure::WalkAways),
            lapsed: tally.get(Figure::Lapsed),
            bookings: tally.get(Figure::Bookings),
            no_shows: tally.get(Figure::NoShows),
            cancellations: tally.get(Figure::Cancellations),
        }
    }
}

impl From<HistoryRecord> for VisitRow {
    fn from(it: HistoryRecord) -> Self {
        Self {
            restaurant_id: it.venue_id.into(),
            party_id: it.party_id.into(),
            day: it.day.into(),
            hour: it.hour,
            size: it.size,
            source: it.source.into(),
            ending: it.ending.into(),
            table_id: it.table_id.map(Into::into),
            quoted_seconds: it.quoted_seconds,
            waited_seconds: it.waited_seconds,
            meal_seconds: it.meal_seconds,
            deposit: it.amount,
            currency: it.currency.map(|currency| currency.code()),
            decimals: it.currency.map(|currency| currency.decimals()),
            booked_at: it.booked_at,
            starts_at: it.starts_at,
            came_at: it.came_at,
            seated_at: it.seated_at,
            ended_at: it.ended_at,
            timezone: it.timezone.into(),
            id: it.id.into(),
        }
    }
}
