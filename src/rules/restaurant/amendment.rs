//! Lays the settings that an event gives over those that a restaurant has. A `configure` is laid over the defaults.

use std::ops::RangeInclusive;

use foldhash::HashSet;
use jiff::civil::{self, Date};

use super::calendar::OpeningHours;
use super::deposits::DepositRule;
use super::floor::{FloorPlan, Table};
use super::ids::TableId;
use super::settings::{JoinableRun, Mode, ReservationPolicy, Section, Settings, TurnTime};
use crate::booking::RefundTerms;
use crate::values::{Currency, Id, PhoneRegion};
use crate::wire::checks::{Checked, invalid};
use crate::wire::warnings;

const MAX_GROUPS: usize = 5_000;

/// What is `None` here was not given, and stays as it is.
#[derive(Debug, PartialEq)]
pub struct Amendment {
    pub tables: Option<Vec<Table>>,
    pub name: Option<Id>,
    pub timezone: Option<Id>,
    pub phone_region: Option<PhoneRegion>,
    pub mode: Option<Mode>,
    pub hold_seconds: Option<u32>,
    pub arrival_seconds: Option<u32>,
    pub aging_seconds: Option<u32>,
    pub requeue: Option<bool>,
    pub max_join_age_seconds: Option<u32>,
    pub sections: Option<Vec<Section>>,
    pub joinable: Option<Vec<JoinableRun>>,
    pub turn_times: Option<Vec<TurnTime>>,
    pub hours: Option<Vec<OpeningHours>>,
    pub covers_per_quarter_hour: Option<u32>,
    pub grace_seconds: Option<u32>,
    pub reminder_seconds: Option<u32>,
    pub closed_dates: Option<Vec<RangeInclusive<Date>>>,
    pub min_notice_seconds: Option<u32>,
    pub max_days_ahead: Option<u32>,
    pub online: Option<bool>,
    pub max_online_size: Option<u32>,
    pub currency: Option<Currency>,
    pub deposits: Option<Vec<DepositRule>>,
    pub refunds: Option<RefundTerms>,
    pub walk_in_hours: Option<Vec<OpeningHours>>,
    pub closes_at: Option<civil::Time>,
    pub cleaning: Option<bool>,
    pub quotes: Option<bool>,
    /// Names the event's unknown fields.
    pub warning: Option<String>,
}

/// A whole floor and all settings, which are known to agree with each other.
#[derive(Debug, PartialEq)]
pub struct Configuration {
    pub plan: FloorPlan,
    pub settings: Settings,
    pub warning: Option<String>,
}

impl Amendment {
    pub fn over_defaults(self) -> Checked<Configuration> {
        self.over(&FloorPlan::default(), Settings::default())
    }

    pub fn over(self, old_plan: &FloorPlan, old: Settings) -> Checked<Configuration> {
        let tables = self.tables.unwrap_or_else(|| old_plan.singles().map(|table| old_plan[table].clone()).collect());
        if tables.is_empty() {
            return Err(invalid("tables", "must list at least one table"));
        }
        let mut kept = KeptLists { on_floor: tables.iter().map(|table| &table.id).collect(), gone: Vec::new() };
        let policy = old.reservations;
        let settings = Settings {
            name: self.name.or(old.name),
            timezone: self.timezone.or(old.timezone),
            phone_region: self.phone_region.or(old.phone_region),
            mode: self.mode.unwrap_or(old.mode),
            hold_seconds: self.hold_seconds.unwrap_or(old.hold_seconds),
            arrival_seconds: self.arrival_seconds.unwrap_or(old.arrival_seconds),
            aging_seconds: self.aging_seconds.unwrap_or(old.aging_seconds),
            requeue: self.requeue.unwrap_or(old.requeue),
            max_join_age_seconds: self.max_join_age_seconds.or(old.max_join_age_seconds),
            sections: self.sections.unwrap_or_else(|| kept.sections(old.sections)),
            joinable: self.joinable.unwrap_or_else(|| kept.runs(&old.joinable)),
            reservations: ReservationPolicy {
                turn_times: self.turn_times.unwrap_or(policy.turn_times),
                hours: self.hours.or(policy.hours),
                covers_per_quarter_hour: self.covers_per_quarter_hour.or(policy.covers_per_quarter_hour),
                grace_seconds: self.grace_seconds.or(policy.grace_seconds),
                reminder_seconds: self.reminder_seconds.or(policy.reminder_seconds),
                closed_dates: self.closed_dates.unwrap_or(policy.closed_dates),
                min_notice_seconds: self.min_notice_seconds.or(policy.min_notice_seconds),
                max_days_ahead: self.max_days_ahead.or(policy.max_days_ahead),
                online: self.online.or(policy.online),
                max_online_size: self.max_online_size.or(policy.max_online_size),
                currency: self.currency.or(policy.currency),
                deposits: self.deposits.unwrap_or(policy.deposits),
                refunds: self.refunds.or(policy.refunds),
            },
            walk_in_hours: self.walk_in_hours.or(old.walk_in_hours),
            closes_at: self.closes_at.or(old.closes_at),
            cleaning: self.cleaning.unwrap_or(old.cleaning),
            quotes: self.quotes.unwrap_or(old.quotes),
            ..old
        };
        let has_hours = settings.reservations.hours.is_some() || settings.walk_in_hours.is_some();
        let has_dates = !settings.reservations.closed_dates.is_empty();
        if settings.timezone.is_none() && (settings.closes_at.is_some() || has_hours || has_dates) {
            return Err(invalid("timezone", "is missing, and closes_at, hours and closed_dates are read in it"));
        }
        check_online_and_deposits(&settings)?;
        let mut warning = self.warning;
        warnings::add(&mut warning, kept.warning());
        let plan = FloorPlan::new(tables, &settings.sections, &settings.joinable, MAX_GROUPS)?;
        Ok(Configuration { plan, settings, warning })
    }
}

fn check_online_and_deposits(settings: &Settings) -> Checked<()> {
    let policy = &settings.reservations;
    if policy.online == Some(true) && policy.hours.is_none() {
        return Err(invalid(
            "reservations.hours",
            "is missing, and guests could book online for any time of the night",
        ));
    }
    let Some(first) = policy.deposits.first() else { return Ok(()) };
    if settings.timezone.is_none() {
        return Err(invalid("timezone", "is missing, and the days of deposits are read in it"));
    }
    let missing = || {
        invalid("reservations.currency", &format!("is missing, so a deposit of {} means nothing", first.per_guest.0))
    };
    let step = policy.currency.ok_or_else(missing)?.step().cast_signed();
    if policy.deposits.iter().any(|rule| rule.per_guest.0 % step != 0) {
        return Err(invalid("a deposit's per_guest", &format!("must be a multiple of {step} in this currency")));
    }
    Ok(())
}

/// Takes the tables that have left the floor out of the sections and runs that are kept.
struct KeptLists<'a> {
    on_floor: HashSet<&'a TableId>,
    gone: Vec<TableId>,
}

impl KeptLists<'_> {
    fn is_gone(&mut self, table: &TableId) -> bool {
        let is_gone = !self.on_floor.contains(table);
        self.gone.extend(is_gone.then(|| table.clone()));
        is_gone
    }

    fn sections(&mut self, mut sections: Vec<Section>) -> Vec<Section> {
        for section in &mut sections {
            section.tables.retain(|table| !self.is_gone(table));
        }
        sections.retain(|section| !section.tables.is_empty());
        sections
    }

    /// The tables on either side of one that has gone are not neighbours, so its run is split.
    fn runs(&mut self, runs: &[JoinableRun]) -> Vec<JoinableRun> {
        let mut kept = Vec::new();
        for run in runs {
            let parts = run.tables.split(|table| self.is_gone(table)).filter(|part| part.len() > 1);
            kept.extend(parts.map(|part| JoinableRun {
                tables: part.to_vec(),
                lost_seats: run.lost_seats,
                capacity: run.capacity.filter(|_| part.len() == run.tables.len()),
            }));
        }
        kept
    }

    fn warning(mut self) -> Option<String> {
        self.gone.sort_unstable();
        self.gone.dedup();
        warnings::naming("these tables have left the floor, and so their sections and joinable runs", self.gone)
    }
}
