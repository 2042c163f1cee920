//! The stored forms of all that is not a guest's. `schemas/state-*.avsc` document their fields.
//!
//! Loading applies none of the limits on input, so what was once accepted always loads.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use compact_str::ToCompactString;
use jiff::civil::{Date, Weekday};
use serde::{Deserialize, Serialize};

use crate::booking::stored::StoredRefundTier;
use crate::engine::{Damage, changelog};
use crate::rules::restaurant::calendar::{self, OpeningHours};
use crate::rules::restaurant::deposits::DepositRule;
use crate::rules::restaurant::door::DoorSwitch;
use crate::rules::restaurant::floor::{FloorPlan, Table};
use crate::rules::restaurant::forecast::{Experience, Wait};
use crate::rules::restaurant::ids::{TableId, TableNo};
use crate::rules::restaurant::room::{Aside, Room};
use crate::rules::restaurant::settings::{JoinableRun, Mode, ReservationPolicy, Section, Settings, TurnTime};
use crate::rules::restaurant::state::{Service, Status};
use crate::values::{Currency, Id, Money, Time, weekday, weekday_names};
use crate::wire::{Codec, Datum, checks, codec, derive};

pub static FLOORS: LazyLock<Codec<StoredFloor>> = LazyLock::new(|| codec!("state-floor", released 1, 2, 3));
pub static SERVICES: LazyLock<Codec<StoredService>> = LazyLock::new(|| codec!("state-service"));
pub static TABLES: LazyLock<Codec<StoredTable>> = LazyLock::new(|| codec!("state-table"));
pub static EXPERIENCES: LazyLock<Codec<StoredExperience>> = LazyLock::new(|| codec!("state-experience"));

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Floor")]
pub struct StoredFloor {
    tables: Vec<FloorTable>,
    name: Option<Id>,
    timezone: Option<Id>,
    phone_region: Option<Id>,
    hold_seconds: u32,
    arrival_seconds: u32,
    aging_seconds: u32,
    requeue: bool,
    observe: Option<bool>,
    max_join_age_seconds: Option<u32>,
    house: Option<StoredHouse>,
    version: Option<i64>,
    is_recording: Option<bool>,
    walk_in_hours: Option<Vec<StoredHours>>,
}

#[derive(Serialize, Deserialize, Datum!)]
struct FloorTable {
    id: Id,
    capacity: u32,
    x: Option<u32>,
    y: Option<u32>,
}

/// The default is what a floor had before there were such settings, which includes having no quotes.
#[derive(Default, Serialize, Deserialize, Datum!)]
#[serde(rename = "House")]
struct StoredHouse {
    sections: Vec<StoredSection>,
    joinable: Vec<StoredRun>,
    reservations: StoredPolicy,
    closes_at: Option<Id>,
    suggest: bool,
    cleaning: bool,
    quotes: bool,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Section")]
struct StoredSection {
    tables: Vec<Id>,
    features: Option<Vec<Id>>,
    min_size: Option<i32>,
    walk_in_only: Option<bool>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Run")]
struct StoredRun {
    tables: Vec<Id>,
    lost_seats: Option<i32>,
    capacity: Option<i32>,
}

#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, Deserialize, Datum!)]
#[serde(rename = "Policy")]
struct StoredPolicy {
    turn_times: Option<Vec<StoredTurnTime>>,
    hours: Option<Vec<StoredHours>>,
    covers_per_quarter_hour: Option<i32>,
    grace_seconds: Option<i32>,
    reminder_seconds: Option<i32>,
    closed_dates: Option<Vec<StoredDates>>,
    min_notice_seconds: Option<i32>,
    max_days_ahead: Option<i32>,
    online: Option<bool>,
    max_online_size: Option<i32>,
    currency: Option<Currency>,
    deposits: Option<Vec<StoredDepositRule>>,
    refunds: Option<Vec<StoredRefundTier>>,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "DepositRule")]
struct StoredDepositRule {
    per_guest: Money,
    min_size: Option<i32>,
    days: Option<Vec<Id>>,
    date: Option<Id>,
    no_show_fee: Option<bool>,
}

impl StoredDepositRule {
    fn of(rule: &DepositRule) -> Self {
        Self {
            per_guest: rule.per_guest,
            min_size: rule.min_size.map(u32::cast_signed),
            days: rule.days.as_deref().map(weekday_names),
            date: rule.date.map(|date| date.to_compact_string()),
            no_show_fee: rule.is_no_show_fee.then_some(true),
        }
    }

    fn load(self) -> Result<DepositRule, Damage> {
        Ok(DepositRule {
            per_guest: self.per_guest,
            min_size: self.min_size.map(i32::cast_unsigned),
            days: self.days.map(load_days),
            date: self.date.map(|date| load_date(&date)).transpose()?,
            is_no_show_fee: self.no_show_fee.is_some(),
        })
    }
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Dates")]
struct StoredDates {
    from: Id,
    until: Id,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "TurnTime")]
struct StoredTurnTime {
    up_to: i32,
    seconds: i32,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Service")]
struct StoredHours {
    days: Option<Vec<Id>>,
    from: Id,
    until: Id,
    date: Option<Id>,
}

impl StoredFloor {
    pub fn of(plan: &FloorPlan, settings: &Settings) -> Self {
        let store_table = |number| FloorTable {
            id: plan[number].id.0.clone(),
            capacity: plan[number].capacity,
            x: plan[number].place.map(|(x, _)| x.into()),
            y: plan[number].place.map(|(_, y)| y.into()),
        };
        let store_section = |section: &Section| StoredSection {
            tables: store_ids(&section.tables),
            features: Some(section.features.clone()),
            min_size: section.min_size.map(u32::cast_signed),
            walk_in_only: section.walk_in_only,
        };
        let store_run = |run: &JoinableRun| StoredRun {
            tables: store_ids(&run.tables),
            lost_seats: Some(run.lost_seats),
            capacity: run.capacity.map(u32::cast_signed),
        };
        Self {
            tables: plan.singles().map(store_table).collect(),
            name: settings.name.clone(),
            timezone: settings.timezone.clone(),
            phone_region: settings.phone_region.map(|region| region.to_compact_string()),
            hold_seconds: settings.hold_seconds,
            arrival_seconds: settings.arrival_seconds,
            aging_seconds: settings.aging_seconds,
            requeue: settings.requeue,
            observe: (settings.mode == Mode::Observe).then_some(true),
            max_join_age_seconds: settings.max_join_age_seconds,
            version: Some(settings.version),
            is_recording: settings.is_recording.then_some(true),
            walk_in_hours: settings.walk_in_hours.as_deref().map(store_hours),
            house: Some(StoredHouse {
                sections: settings.sections.iter().map(store_section).collect(),
                joinable: settings.joinable.iter().map(store_run).collect(),
                reservations: StoredPolicy::of(&settings.reservations),
                closes_at: settings.closes_at.map(calendar::written),
                suggest: settings.mode == Mode::Suggest,
                cleaning: settings.cleaning,
                quotes: settings.quotes,
            }),
        }
    }

    pub fn load(self) -> Result<(FloorPlan, Settings), Damage> {
        let house = self.house.unwrap_or_default();
        let load_section = |section: StoredSection| Section {
            tables: load_ids(section.tables),
            // Up to version 3, features were stored as they had been typed.
            features: section.features.iter().flatten().filter_map(|feature| checks::label(feature)).collect(),
            min_size: section.min_size.map(i32::cast_unsigned),
            walk_in_only: section.walk_in_only,
        };
        let load_run = |run: StoredRun| JoinableRun {
            tables: load_ids(run.tables),
            lost_seats: run.lost_seats.unwrap_or(0),
            capacity: run.capacity.map(i32::cast_unsigned),
        };
        let settings = Settings {
            name: self.name,
            timezone: self.timezone,
            phone_region: self.phone_region.map(|code| code.parse()).transpose().map_err(Damage::Unreadable)?,
            mode: match (self.observe, house.suggest) {
                (Some(_), _) => Mode::Observe,
                (None, true) => Mode::Suggest,
                (None, false) => Mode::Live,
            },
            hold_seconds: self.hold_seconds,
            arrival_seconds: self.arrival_seconds,
            aging_seconds: self.aging_seconds,
            requeue: self.requeue,
            max_join_age_seconds: self.max_join_age_seconds,
            sections: house.sections.into_iter().map(load_section).collect(),
            joinable: house.joinable.into_iter().map(load_run).collect(),
            reservations: house.reservations.load()?,
            closes_at: house.closes_at.map(|time| calendar::time_of_day(&time).ok_or_else(bad_time)).transpose()?,
            cleaning: house.cleaning,
            walk_in_hours: self.walk_in_hours.map(load_hours).transpose()?,
            quotes: house.quotes,
            version: self.version.unwrap_or(1),
            is_recording: self.is_recording.is_some(),
        };
        let tables = self.tables.into_iter().map(|table| Table {
            id: TableId(table.id),
            capacity: table.capacity,
            place: table.x.zip(table.y).map(|(x, y)| (x as u16, y as u16)),
        });
        let plan = FloorPlan::new(tables.collect(), &settings.sections, &settings.joinable, usize::MAX);
        Ok((plan.map_err(Damage::unreadable)?, settings))
    }
}

impl StoredPolicy {
    fn of(policy: &ReservationPolicy) -> Self {
        let store_turn =
            |turn: &TurnTime| StoredTurnTime { up_to: turn.up_to.cast_signed(), seconds: turn.seconds.cast_signed() };
        let store_dates = |it: &RangeInclusive<Date>| StoredDates {
            from: it.start().to_compact_string(),
            until: it.end().to_compact_string(),
        };
        Self {
            turn_times: Some(policy.turn_times.iter().map(store_turn).collect()),
            hours: policy.hours.as_deref().map(store_hours),
            closed_dates: (!policy.closed_dates.is_empty())
                .then(|| policy.closed_dates.iter().map(store_dates).collect()),
            min_notice_seconds: policy.min_notice_seconds.map(u32::cast_signed),
            max_days_ahead: policy.max_days_ahead.map(u32::cast_signed),
            online: policy.online,
            max_online_size: policy.max_online_size.map(u32::cast_signed),
            currency: policy.currency,
            deposits: (!policy.deposits.is_empty())
                .then(|| policy.deposits.iter().map(StoredDepositRule::of).collect()),
            refunds: policy.refunds.as_ref().map(StoredRefundTier::of),
            covers_per_quarter_hour: policy.covers_per_quarter_hour.map(u32::cast_signed),
            grace_seconds: policy.grace_seconds.map(u32::cast_signed),
            reminder_seconds: policy.reminder_seconds.map(u32::cast_signed),
        }
    }

    fn load(self) -> Result<ReservationPolicy, Damage> {
        let load_turn = |turn: StoredTurnTime| TurnTime {
            up_to: turn.up_to.cast_unsigned(),
            seconds: turn.seconds.cast_unsigned(),
        };
        let load_dates = |it: StoredDates| Ok(load_date(&it.from)?..=load_date(&it.until)?);
        Ok(ReservationPolicy {
            turn_times: self.turn_times.into_iter().flatten().map(load_turn).collect(),
            hours: self.hours.map(load_hours).transpose()?,
            closed_dates: self.closed_dates.into_iter().flatten().map(load_dates).collect::<Result<_, Damage>>()?,
            min_notice_seconds: self.min_notice_seconds.map(i32::cast_unsigned),
            max_days_ahead: self.max_days_ahead.map(i32::cast_unsigned),
            online: self.online,
            max_online_size: self.max_online_size.map(i32::cast_unsigned),
            currency: self.currency,
            deposits: self.deposits.into_iter().flatten().map(StoredDepositRule::load).collect::<Result<_, _>>()?,
            refunds: self.refunds.as_deref().map(StoredRefundTier::load),
            covers_per_quarter_hour: self.covers_per_quarter_hour.map(i32::cast_unsigned),
            grace_seconds: self.grace_seconds.map(i32::cast_unsigned),
            reminder_seconds: self.reminder_seconds.map(i32::cast_unsigned),
        })
    }
}

fn store_hours(all: &[OpeningHours]) -> Vec<StoredHours> {
    let store = |hours: &OpeningHours| {
        let (from, until) = hours.written();
        let days = hours.days.as_deref().map(weekday_names);
        StoredHours { days, from, until, date: hours.date.map(|date| date.to_compact_string()) }
    };
    all.iter().map(store).collect()
}

fn load_hours(all: Vec<StoredHours>) -> Result<Vec<OpeningHours>, Damage> {
    let load = |stored: StoredHours| {
        let mut hours = OpeningHours::read(&stored.from, &stored.until).ok_or_else(bad_time)?;
        hours.days = stored.days.map(load_days);
        hours.date = stored.date.map(|date| load_date(&date)).transpose()?;
        Ok(hours)
    };
    all.into_iter().map(load).collect()
}

fn load_days(names: Vec<Id>) -> Vec<Weekday> {
    names.iter().filter_map(|name| weekday(name)).collect()
}

fn load_date(text: &str) -> Result<Date, Damage> {
    text.parse().map_err(Damage::unreadable)
}

fn store_ids(ids: &[TableId]) -> Vec<Id> {
    ids.iter().map(|id| id.0.clone()).collect()
}

fn load_ids(ids: Vec<Id>) -> Vec<TableId> {
    ids.into_iter().map(TableId).collect()
}

fn bad_time() -> Damage {
    Damage::unreadable("a floor has a time of day that cannot be read")
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "ServiceState")]
pub struct StoredService {
    status: Id,
    is_line_paused: bool,
    is_closing: bool,
    closes_at: Option<Time>,
    late_until: Option<Time>,
    closed_at: Option<Time>,
    opened_at: Option<Time>,
    opens_at: Option<Time>,
}

impl StoredService {
    pub fn of(service: &Service) -> Self {
        let Service { status, is_line_paused, is_closing, closes_at, late_until, door, opens_at } = *service;
        let DoorSwitch { closed_at, opened_at } = door;
        Self {
            status: Id::const_new(status.into()),
            is_line_paused,
            is_closing,
            closes_at,
            late_until,
            closed_at,
            opened_at,
            opens_at,
        }
    }

    pub fn load(self) -> Result<Service, Damage> {
        let Self { status, is_line_paused, is_closing, closes_at, late_until, closed_at, opened_at, opens_at } = self;
        Ok(Service {
            door: DoorSwitch { closed_at, opened_at },
            opens_at,
            status: status.parse().map_err(|_| unknown_status())?,
            is_line_paused,
            is_closing,
            closes_at,
            late_until,
        })
    }
}

/// Up to version 3, the floor's record also had the state of the service.
#[derive(Default, Serialize, Deserialize)]
pub struct RetiredFromFloor {
    status: Option<Id>,
    night: Option<Night>,
}

#[derive(Default, Serialize, Deserialize)]
struct Night {
    is_line_paused: bool,
    is_closing: bool,
    ends_at: Option<Time>,
}

/// Returns the service that an old floor has, or else one that is open.
pub fn service_in_old_floor(stored: &[u8]) -> Result<Service, Damage> {
    let RetiredFromFloor { status, night } = changelog::read_retired(&FLOORS, stored)?.unwrap_or_default();
    let status = match status.as_deref() {
        None => Status::Open,
        Some("paused") => Status::Paused,
        Some("closing") => Status::Removing,
        Some(_) => return Err(unknown_status()),
    };
    let Night { is_line_paused, is_closing, ends_at } = night.unwrap_or_default();
    Ok(Service { status, is_line_paused, is_closing, closes_at: ends_at, ..Service::default() })
}

fn unknown_status() -> Damage {
    Damage::unreadable("a restaurant has an unknown status")
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "TableAside")]
pub struct StoredTable {
    table_id: Id,
    blocked: bool,
    awaits_reset: bool,
}

impl StoredTable {
    /// Returns `None` for a table that is not set aside.
    pub fn of(room: &Room, table: TableNo) -> Option<Self> {
        let Aside { is_blocked, awaits_reset } = room.tables().aside(table);
        (is_blocked || awaits_reset).then(|| Self {
            table_id: room.plan()[table].id.0.clone(),
            blocked: is_blocked,
            awaits_reset,
        })
    }

    pub fn load(self, table: TableNo, room: &mut Room) -> Result<(), Damage> {
        if room.plan().find(&TableId(self.table_id)) != Some(table) || room.plan().is_group(table) {
            return Err(Damage::unreadable("a missing table is set aside"));
        }
        room.set_aside(table, |aside| *aside = Aside { is_blocked: self.blocked, awaits_reset: self.awaits_reset });
        Ok(())
    }
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Experience")]
pub struct StoredExperience {
    meals: u32,
    pace: u32,
    pace_by_size: Vec<u32>,
    walk_ms: u32,
    lapses: u32,
    last_join_at: Time,
    gap_ms: Option<u32>,
    sizes: Vec<u32>,
    waits: Vec<i64>,
    spread: u32,
}

impl StoredExperience {
    pub fn of(experience: &Experience) -> Self {
        Self {
            meals: experience.meals,
            pace: experience.pace,
            pace_by_size: experience.pace_by_size.clone(),
            walk_ms: experience.walk_ms,
            lapses: experience.lapses,
            last_join_at: experience.last_join_at,
            gap_ms: experience.gap_ms,
            sizes: experience.sizes.clone(),
            waits: experience.waits.iter().map(|wait| wait.seconds * 2 + i64::from(wait.got_table)).collect(),
            spread: experience.spread,
        }
    }

    pub fn load(self) -> Experience {
        Experience {
            meals: self.meals,
            pace: self.pace,
            pace_by_size: self.pace_by_size,
            walk_ms: self.walk_ms,
            lapses: self.lapses,
            last_join_at: self.last_join_at,
            gap_ms: self.gap_ms,
            sizes: self.sizes,
            waits: self.waits.iter().map(|wait| Wait { seconds: wait / 2, got_table: wait % 2 == 1 }).collect(),
            spread: self.spread,
        }
    }
}
