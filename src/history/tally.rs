//! Sums of ended visits. They can be added to each other and a visit can be taken out again, so a report over years
//! reads a few stored sums and no visit.

use std::collections::BTreeMap;

use strum::EnumCount;

use super::HistoryRecord;
use crate::wire::Datum;

/// A longer wait counts as this long, and a larger party as this large.
const MAX_WAIT_MINUTES: i32 = 1440;
const MAX_SIZE: i32 = 100;

/// The order is stored.
#[derive(Clone, Copy, strum::EnumCount)]
pub enum Figure {
    Parties,
    Joins,
    Seatings,
    Covers,
    WalkAways,
    Lapsed,
    Bookings,
    NoShows,
    Cancellations,
    Quotes,
    QuoteErrorSeconds,
    Meals,
    MealSeconds,
}

#[derive(Clone, Default)]
pub struct Tally {
    figures: [i64; Figure::COUNT],
    /// How many waits have lasted each whole number of minutes, from 0 up.
    waits: Vec<i64>,
}

/// The tallies of one venue in one day or month, each under its day of the month, hour or party size.
#[derive(Default)]
pub struct Cells(BTreeMap<i64, Tally>);

/// What the cells of a stored row are by, and for how long a period. The names are stored.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Facet {
    DaysOfMonth,
    HoursOfMonth,
    SizesOfMonth,
    HoursOfDay,
    SizesOfDay,
    /// Its cell for each day on which a party has sat down has the floor's tables, as [`Figure::Parties`].
    TablesOfMonth,
}

impl Facet {
    /// Returns the day or the month that a record counts for, such as `2027-03`.
    pub fn period_of(self, record: &HistoryRecord) -> &str {
        let is_daily = matches!(self, Self::HoursOfDay | Self::SizesOfDay);
        if is_daily { &record.day } else { record.day.rsplit_once('-').map_or("", |(month, _)| month) }
    }

    fn cell_of(self, record: &HistoryRecord) -> i64 {
        match self {
            Self::DaysOfMonth | Self::TablesOfMonth => record.day.rsplit('-').next().and_then(|day| day.parse().ok()),
            Self::HoursOfMonth | Self::HoursOfDay => Some(record.hour.into()),
            Self::SizesOfMonth | Self::SizesOfDay => Some(record.size.min(MAX_SIZE).into()),
        }
        .unwrap_or(0)
    }
}

impl Tally {
    pub fn get(&self, figure: Figure) -> i64 {
        self.figures[figure as usize]
    }

    /// Counts a record in with a `sign` of 1, or out with -1.
    pub fn count(&mut self, it: &HistoryRecord, sign: i64) {
        let ending = it.ending.as_str();
        let is_booking = matches!(it.source.as_str(), "booking" | "online") && !matches!(ending, "unpaid" | "removed");
        let quote = it.quoted_seconds.filter(|seconds| *seconds > 0).zip(it.waited_seconds);
        let changes = [
            (Figure::Parties, 1),
            (Figure::Joins, (it.source == "line").into()),
            (Figure::Seatings, it.seated_at.is_some().into()),
            (Figure::Covers, it.seated_at.map_or(0, |_| it.size.into())),
            (Figure::WalkAways, (ending == "left").into()),
            (Figure::Lapsed, (ending == "lapsed").into()),
            (Figure::Bookings, is_booking.into()),
            (Figure::NoShows, (ending == "no_show").into()),
            (Figure::Cancellations, (ending == "cancelled").into()),
            (Figure::Quotes, quote.is_some().into()),
            (Figure::QuoteErrorSeconds, quote.map_or(0, |(quoted, waited)| quoted.abs_diff(waited).into())),
            (Figure::Meals, it.meal_seconds.is_some().into()),
            (Figure::MealSeconds, it.meal_seconds.map_or(0, i64::from)),
        ];
        changes.into_iter().for_each(|(figure, change)| self.figures[figure as usize] += sign * change);
        if let Some(seconds) = it.waited_seconds {
            self.add_waits((seconds.saturating_add(30) / 60).clamp(0, MAX_WAIT_MINUTES) as usize, sign);
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.figures.iter_mut().zip(other.figures).for_each(|(own, other)| *own += other);
        other.waits.iter().enumerate().for_each(|(minutes, count)| self.add_waits(minutes, *count));
    }

    pub fn waits(&self) -> i64 {
        self.waits.iter().sum()
    }

    /// Returns the shortest wait, in minutes, that at least so many percent of the waits are no longer than.
    pub fn wait_percentile(&self, percent: i64) -> Option<usize> {
        let (all, mut counted) = (self.waits(), 0);
        self.waits.iter().position(|count| {
            counted += count;
            counted > 0 && counted * 100 >= all * percent
        })
    }

    fn add_waits(&mut self, minutes: usize, count: i64) {
        if self.waits.len() <= minutes {
            self.waits.resize(minutes + 1, 0);
        }
        self.waits[minutes] += count;
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.figures.iter().for_each(|figure| figure.write(out));
        let waits = || self.waits.iter().enumerate().filter(|(_, count)| **count != 0);
        waits().count().write(out);
        for (minutes, count) in waits() {
            minutes.write(out);
            count.write(out);
        }
    }

    /// Adds a tally from the front of `bytes` to this one.
    fn add_stored(&mut self, bytes: &mut &[u8]) -> Option<()> {
        for figure in &mut self.figures {
            *figure += i64::read(bytes)?;
        }
        for _ in 0..usize::read(bytes)? {
            let minutes = usize::read(bytes).filter(|minutes| *minutes <= MAX_WAIT_MINUTES as usize)?;
            self.add_waits(minutes, i64::read(bytes)?);
        }
        Some(())
    }
}

impl Cells {
    pub fn iter(&self) -> impl Iterator<Item = (i64, &Tally)> {
        self.0.iter().filter(|(_, tally)| tally.get(Figure::Parties) > 0).map(|(cell, tally)| (*cell, tally))
    }

    /// Counts a record in with a `sign` of 1, or out with -1.
    pub fn count(&mut self, facet: Facet, record: &HistoryRecord, sign: i64) {
        let tally = self.0.entry(facet.cell_of(record)).or_default();
        if facet == Facet::TablesOfMonth {
            let tables = &mut tally.figures[Figure::Parties as usize];
            *tables = record.tables.map_or(0, i64::from).max(*tables);
        } else {
            tally.count(record, sign);
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::new();
        for (cell, tally) in self.iter() {
            cell.write(&mut out);
            tally.write(&mut out);
        }
        out
    }

    /// Adds stored cells to these, each to the one that `place` gives, and leaves out those that it gives none. It
    /// returns `None` if the bytes are damaged.
    pub fn add_stored(&mut self, mut bytes: &[u8], place: impl Fn(i64) -> Option<i64>) -> Option<()> {
        let mut left_out = Tally::default();
        while !bytes.is_empty() {
            let tally = place(i64::read(&mut bytes)?).map_or(&mut left_out, |cell| self.0.entry(cell).or_default());
            tally.add_stored(&mut bytes)?;
        }
        Some(())
    }
}
