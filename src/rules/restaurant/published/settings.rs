//! The checks on a `configure` or an `amend`.

use std::ops::RangeInclusive;

use jiff::civil::{self, Date};

use super::event::{self, EVENTS, RestaurantEvent};
use super::types::{MAX_PER_GUEST, SETTINGS};
use crate::booking::RefundTerms;
use crate::rules::restaurant::amendment::Amendment;
use crate::rules::restaurant::calendar::{self, OpeningHours};
use crate::rules::restaurant::deposits::DepositRule;
use crate::rules::restaurant::floor::Table;
use crate::rules::restaurant::ids::TableId;
use crate::rules::restaurant::settings::{JoinableRun, Section, TurnTime};
use crate::wire::Text;
use crate::wire::checks::{self, Checked, at_least, at_most, between, first_given, invalid};

/// The largest restaurants have about half as many. One step can make an offer for each.
const MAX_TABLES: usize = 2_000;

const MAX_TABLES_A_RUN: usize = 32;
const MAX_TURN_TIMES: usize = 100;
/// This bounds each list of hours or dates.
const MAX_ENTRIES: usize = 500;
const MAX_PLACE: u32 = 10_000;
const DAY_SECONDS: u32 = 86_400;

pub fn amendment(event: &mut RestaurantEvent) -> Checked<Amendment> {
    let narrowing = [
        ("starts_at", event.starts_at.is_some()),
        ("ends_at", event.ends_at.is_some()),
        ("date", event.date.is_some()),
        ("table_id", event.table_id.is_some()),
        ("party_id", event.party_id.is_some()),
    ];
    if let Some(field) = first_given(narrowing) {
        return Err(invalid(field, "cannot be obeyed: settings apply at once, to the whole restaurant"));
    }
    let misplaced = [
        ("size", event.size.is_some()),
        ("phone", event.phone.is_some()),
        ("needs", event.needs.is_some()),
        ("accepted", event.accepted.is_some()),
        ("assignment_id", event.assignment_id.is_some()),
        ("link_stamp", event.link_stamp.is_some()),
        ("is_temporary", event.is_temporary.is_some()),
        ("reason", event.reason.is_some()),
        ("status", event.status.is_some()),
        ("walk_in", event.walk_in.is_some()),
        ("is_row", event.is_row.is_some()),
        ("notes", event.notes.is_some()),
        ("tags", event.tags.is_some()),
        ("email", event.email.is_some()),
        ("other_party_id", event.other_party_id.is_some()),
        ("private_party", event.private_party.is_some()),
        ("by_host", event.by_host.is_some()),
        ("only_if_free", event.only_if_free.is_some()),
        ("send_link", event.send_link.is_some()),
        ("from_door", event.from_door.is_some()),
        ("second_party", event.second_party.is_some()),
        ("reply_text", event.reply_text.is_some()),
        ("code", event.code.is_some()),
        ("take_deposit", event.take_deposit.is_some()),
        ("booking_id", event.booking_id.is_some()),
        ("payment_key", event.payment_key.is_some()),
        ("method", event.method.is_some()),
        ("result", event.result.is_some()),
        ("provider_ref", event.provider_ref.is_some()),
        ("min_refund", event.min_refund.is_some()),
        ("amount", event.amount.is_some()),
    ];
    let own_fields = [&["event_id", "restaurant_id", "at", "type"], SETTINGS].concat();
    let warning = EVENTS.judge_unknown(event.unknown_fields.take(), &misplaced, &own_fields)?;
    let policy = *event.reservations.take().unwrap_or_default();
    let all_hours = |hours| at_most(MAX_ENTRIES, "hours", hours)?.into_iter().map(opening_hours).collect();
    let grace = |seconds| between(0, DAY_SECONDS, "grace_seconds", seconds);
    let bad_mode = |_| invalid("mode", "must be live, suggest or observe");
    Ok(Amendment {
        // No floor is empty, so an empty list can only come from a producer that has nothing to say.
        tables: event.tables.take().filter(|tables| !tables.is_empty()).map(tables).transpose()?,
        turn_times: policy.turn_times.map(turn_times).transpose()?,
        hours: policy.hours.map(all_hours).transpose()?,
        covers_per_quarter_hour: at_least(1, "covers_per_quarter_hour", policy.covers_per_quarter_hour)?,
        grace_seconds: policy.grace_seconds.map(grace).transpose()?,
        reminder_seconds: at_least(0, "reminder_seconds", policy.reminder_seconds)?,
        closed_dates: policy.closed_dates.map(closed_dates).transpose()?,
        min_notice_seconds: at_least(0, "min_notice_seconds", policy.min_notice_seconds)?,
        max_days_ahead: at_least(0, "max_days_ahead", policy.max_days_ahead)?,
        online: policy.online,
        max_online_size: at_least(1, "max_online_size", policy.max_online_size)?,
        currency: policy
            .currency
            .map(|code| code.parse())
            .transpose()
            .map_err(|why: String| invalid("currency", &why))?,
        deposits: policy.deposits.map(deposit_rules).transpose()?,
        refunds: policy.refunds.map(RefundTerms::check).transpose()?,
        walk_in_hours: event.walk_in_hours.take().map(all_hours).transpose()?,
        closes_at: event.closes_at.take().map(|time| time_of_day("closes_at", &time)).transpose()?,
        timezone: checks::timezone(event.timezone.take())?,
        name: checks::name("name", event.name.take())?,
        phone_region: checks::phone_region(event.phone_region.take())?,
        hold_seconds: at_least(1, "hold_seconds", event.hold_seconds)?,
        arrival_seconds: at_least(0, "arrival_seconds", event.arrival_seconds)?,
        aging_seconds: at_least(0, "aging_seconds", event.aging_seconds)?,
        requeue: match event.on_expiry.as_deref() {
            None => None,
            Some("drop") => Some(false),
            Some("requeue") => Some(true),
            Some(_) => return Err(invalid("on_expiry", "must be drop or requeue")),
        },
        mode: event.mode.as_ref().map(|Text(mode)| mode.parse()).transpose().map_err(bad_mode)?,
        max_join_age_seconds: at_least(1, "max_join_age_seconds", event.max_join_age_seconds)?,
        sections: event.sections.take().map(|all| all.into_iter().map(section).collect()).transpose()?,
        joinable: event.joinable.take().map(|all| all.into_iter().map(joinable_run).collect()).transpose()?,
        cleaning: event.cleaning,
        quotes: event.quotes,
        warning,
    })
}

fn tables(given: Vec<event::Table>) -> Checked<Vec<Table>> {
    let given = at_most(MAX_TABLES, "tables", given)?;
    checks::distinct("tables", given.iter().map(|table| &table.id))?;
    let place = |field, number| between(0, MAX_PLACE, field, number).map(|number| number as u16);
    let table = |given: event::Table| {
        Ok(Table {
            place: match (given.x, given.y) {
                (Some(x), Some(y)) => Some((place("a table's x", x)?, place("a table's y", y)?)),
                (None, None) => None,
                _ => return Err(invalid("a table's x and y", "must be given together")),
            },
            id: TableId(checks::id("a table's id", Some(given.id))?),
            capacity: between(1, u32::MAX, "a table's capacity", given.capacity)?,
        })
    };
    given.into_iter().map(table).collect()
}

fn section(given: event::Section) -> Checked<Section> {
    Ok(Section {
        features: checks::labels("features", &given.features.unwrap_or_default())?,
        min_size: at_least(1, "min_size", given.min_size)?,
        tables: table_ids("a section", given.tables)?,
        walk_in_only: given.walk_in_only,
    })
}

fn joinable_run(given: event::Run) -> Checked<JoinableRun> {
    Ok(JoinableRun {
        tables: at_most(MAX_TABLES_A_RUN, "a joinable run", table_ids("a joinable run", given.tables)?)?,
        lost_seats: given.lost_seats.map_or(0, |seats| seats.0),
        capacity: at_least(1, "a joinable run's capacity", given.capacity)?,
    })
}

/// The floor plan checks that these tables exist.
fn table_ids(field: &str, ids: Vec<Text>) -> Checked<Vec<TableId>> {
    checks::distinct(field, &ids)?;
    Ok(ids.into_iter().map(|Text(id)| TableId(id)).collect())
}

fn turn_times(given: Vec<event::TurnTime>) -> Checked<Vec<TurnTime>> {
    let mut turn_times: Vec<TurnTime> = Vec::new();
    for turn in at_most(MAX_TURN_TIMES, "turn_times", given)? {
        let up_to = between(1, u32::MAX, "a turn time's up_to", turn.up_to)?;
        let seconds = between(1, DAY_SECONDS, "a turn time's seconds", turn.seconds)?;
        if turn_times.iter().any(|other| other.up_to == up_to) {
            return Err(invalid("turn_times", &format!("has two entries for up_to {up_to}")));
        }
        turn_times.push(TurnTime { up_to, seconds });
    }
    Ok(turn_times)
}

fn opening_hours(given: event::Service) -> Checked<OpeningHours> {
    let mut hours =
        OpeningHours::read(&given.from, &given.until).ok_or_else(|| not_a_time_of_day("a time in hours"))?;
    hours.days = checks::weekdays("the days in hours", given.days)?;
    hours.date = given.date.map(|text| date("a date in hours", &text)).transpose()?;
    if hours.date.is_some() && hours.days.is_some() {
        return Err(invalid("an entry of hours", "has both days and a date"));
    }
    Ok(hours)
}

fn deposit_rules(given: Vec<event::DepositRule>) -> Checked<Vec<DepositRule>> {
    let read = |given: event::DepositRule| {
        if !(1..=MAX_PER_GUEST).contains(&given.per_guest.0) {
            return Err(invalid("a deposit's per_guest", &format!("must be from 1 to {MAX_PER_GUEST}")));
        }
        if given.date.is_some() && given.days.is_some() {
            return Err(invalid("a deposit", "has both days and a date"));
        }
        Ok(DepositRule {
            per_guest: given.per_guest,
            min_size: at_least(1, "a deposit's min_size", given.min_size)?,
            days: checks::weekdays("a deposit's days", given.days)?,
            date: given.date.map(|text| date("a deposit's date", &text)).transpose()?,
            is_no_show_fee: given.no_show_fee == Some(true),
        })
    };
    at_most(MAX_ENTRIES, "deposits", given)?.into_iter().map(read).collect()
}

fn closed_dates(given: Vec<event::Dates>) -> Checked<Vec<RangeInclusive<Date>>> {
    let read = |given: event::Dates| {
        let from = date("closed_dates.from", &given.from)?;
        let until = given.until.map_or(Ok(from), |until| date("closed_dates.until", &until))?;
        if until < from { Err(invalid("closed_dates.until", "is before its from")) } else { Ok(from..=until) }
    };
    at_most(MAX_ENTRIES, "closed_dates", given)?.into_iter().map(read).collect()
}

fn date(field: &str, text: &str) -> Checked<Date> {
    text.trim()
        .parse()
        .ok()
        .filter(|_| !text.contains(':'))
        .ok_or_else(|| invalid(field, "must be a day, such as 2027-12-25"))
}

fn time_of_day(field: &str, text: &str) -> Checked<civil::Time> {
    calendar::time_of_day(text).ok_or_else(|| not_a_time_of_day(field))
}

fn not_a_time_of_day(field: &str) -> crate::wire::BadRecord {
    invalid(field, "must be a time of day, such as 17:30")
}
