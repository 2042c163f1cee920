//! What a `configure` says besides the tables. `schemas/restaurant-event.avsc` documents each setting.

use std::ops::RangeInclusive;

use jiff::civil::{self, Date};
use jiff::tz::TimeZone;

use super::calendar::{self, Calendar, OpeningHours};
use super::deposits::{DepositDue, DepositRule};
use super::ids::TableId;
use super::refusal::Refusal;
use crate::booking::RefundTerms;
use crate::values::{Currency, Id, Money, PhoneRegion, Time};

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub name: Option<Id>,
    pub timezone: Option<Id>,
    pub phone_region: Option<PhoneRegion>,
    pub mode: Mode,
    pub hold_seconds: u32,
    pub arrival_seconds: u32,
    pub aging_seconds: u32,
    /// Whether a party whose first offer runs out goes back in line.
    pub requeue: bool,
    pub max_join_age_seconds: Option<u32>,
    pub sections: Vec<Section>,
    pub joinable: Vec<JoinableRun>,
    pub reservations: ReservationPolicy,
    pub closes_at: Option<civil::Time>,
    /// With no list, a party may join at any time at which the restaurant is not closed.
    pub walk_in_hours: Option<Vec<OpeningHours>>,
    /// Whether a table waits to be reset after each meal.
    pub cleaning: bool,
    pub quotes: bool,
    /// It is 0 until the settings are a restaurant's, and then grows by one with each change.
    pub version: i64,
    /// Whether the `configure` was part of a recording of old events.
    pub is_recording: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            name: None,
            timezone: None,
            phone_region: None,
            mode: Mode::Live,
            hold_seconds: 300,
            arrival_seconds: 600,
            aging_seconds: 1800,
            requeue: false,
            max_join_age_seconds: None,
            sections: Vec::new(),
            joinable: Vec::new(),
            reservations: ReservationPolicy::default(),
            closes_at: None,
            walk_in_hours: None,
            cleaning: false,
            quotes: true,
            version: 0,
            is_recording: false,
        }
    }
}

/// The names are published.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Mode {
    Live,
    /// The rules suggest offers, and only a host makes them.
    Suggest,
    /// The rules only record what hosts do, with no offers and no texts.
    Observe,
}

/// Tables that have something in common. A later section goes over an earlier one, and features add up.
#[derive(Clone, Debug, PartialEq)]
pub struct Section {
    pub tables: Vec<TableId>,
    pub features: Vec<Id>,
    pub min_size: Option<u32>,
    pub walk_in_only: Option<bool>,
}

/// Tables that stand side by side, so that any neighbours among them can be joined.
#[derive(Clone, Debug, PartialEq)]
pub struct JoinableRun {
    pub tables: Vec<TableId>,
    /// How many seats go where two tables meet. Below zero, seats are gained.
    pub lost_seats: i32,
    /// What all of the tables seat together, if that is not what `lost_seats` gives.
    pub capacity: Option<u32>,
}

/// What is `None` or empty here was not given, and has its default.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReservationPolicy {
    pub turn_times: Vec<TurnTime>,
    /// With no list, a reservation may start at any time. With an empty one, it never may.
    pub hours: Option<Vec<OpeningHours>>,
    pub covers_per_quarter_hour: Option<u32>,
    pub grace_seconds: Option<u32>,
    pub reminder_seconds: Option<u32>,
    /// The days of service on which the restaurant is closed, to walk-ins too.
    pub closed_dates: Vec<RangeInclusive<Date>>,
    pub min_notice_seconds: Option<u32>,
    pub max_days_ahead: Option<u32>,
    /// Whether guests may book by themselves.
    pub online: Option<bool>,
    pub max_online_size: Option<u32>,
    /// There is one if there are deposits.
    pub currency: Option<Currency>,
    pub deposits: Vec<DepositRule>,
    pub refunds: Option<RefundTerms>,
}

/// How long a table is booked for by parties of up to some size.
#[derive(Clone, Debug, PartialEq)]
pub struct TurnTime {
    pub up_to: u32,
    pub seconds: u32,
}

impl Settings {
    pub fn zone(&self) -> Option<TimeZone> {
        TimeZone::get(self.timezone.as_ref()?).ok()
    }

    pub fn zone_or_utc(&self) -> TimeZone {
        self.zone().unwrap_or(TimeZone::UTC)
    }

    /// Says when reservations may start.
    pub fn booking_calendar(&self) -> Calendar<'_> {
        let policy = &self.reservations;
        Calendar { hours: policy.hours.as_deref(), closed_dates: &policy.closed_dates, zone: self.zone_or_utc() }
    }

    /// Says when the door opens. A restaurant that takes no reservations has empty hours for those, and still opens.
    pub fn service_calendar(&self) -> Calendar<'_> {
        let bookings = self.booking_calendar();
        Calendar {
            hours: self.walk_in_hours.as_deref().or(bookings.hours.filter(|hours| !hours.is_empty())),
            ..bookings
        }
    }

    pub fn sends_texts(&self) -> bool {
        self.mode != Mode::Observe
    }

    /// A guest's phone is confirmed by a text, so a restaurant that sends none takes no booking online.
    pub fn books_online(&self) -> bool {
        self.reservations.online == Some(true) && self.sends_texts()
    }

    /// Checks that a party of this size may book by itself.
    pub fn check_online(&self, size: u32) -> Result<(), Refusal> {
        match self.reservations.max_online_size {
            _ if !self.books_online() => Err(Refusal::NoOnlineBooking("this restaurant takes no bookings online")),
            Some(most) if size > most => Err(Refusal::TooLargeOnline(most)),
            _ => Ok(()),
        }
    }

    /// Returns what the highest of the rules that match a reservation asks for.
    pub fn deposit_due(&self, size: u32, starts_at: Time) -> Option<DepositDue> {
        let currency = self.reservations.currency?;
        let day = calendar::service_date(starts_at, &self.zone_or_utc());
        let rules = self.reservations.deposits.iter().filter(|rule| rule.applies_to(size, day));
        let rule = rules.max_by_key(|rule| rule.per_guest.0)?;
        let amount = Money::within(i128::from(rule.per_guest.0) * i128::from(size)).unwrap_or(Money::MAX);
        Some(DepositDue { amount, currency, is_no_show_fee: rule.is_no_show_fee })
    }
}

impl ReservationPolicy {
    /// Returns how long a party has its table. One that is larger than every entry has the largest one's time.
    pub fn turn_seconds(&self, size: u32) -> u32 {
        let fitting = self.turn_times.iter().filter(|turn| turn.up_to >= size).min_by_key(|turn| turn.up_to);
        let largest = self.turn_times.iter().max_by_key(|turn| turn.up_to);
        match (fitting.or(largest), size) {
            (Some(turn), _) => turn.seconds,
            (None, ..=2) => 90 * 60,
            (None, 3..=4) => 105 * 60,
            (None, 5..) => 120 * 60,
        }
    }

    /// Returns how late a party may be before it is a no-show.
    pub fn grace_seconds(&self) -> u32 {
        self.grace_seconds.unwrap_or(15 * 60)
    }

    /// Returns how long before its start a party is reminded, or `None` if there are no reminders.
    pub fn reminder_ms(&self) -> Option<i64> {
        let seconds = self.reminder_seconds.unwrap_or(3 * 3600);
        (seconds > 0).then_some(i64::from(seconds) * 1000)
    }
}
