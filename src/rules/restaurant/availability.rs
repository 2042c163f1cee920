//! Whether a party can be seated or booked, and at which table. Nothing here changes anything.

use std::ops::Range;

use super::calendar;
use super::diary::Reservation;
use super::floor::{FloorPlan, Want};
use super::ids::{ReservationNo, TableNo};
use super::refusal::Refusal;
use super::settings::ReservationPolicy;
use super::state::Restaurant;
use crate::values::{Id, Time};

const HORIZON_YEARS: i64 = 5;

/// A table that is wanted for some time.
pub struct Slot {
    pub want: Want,
    pub span: Range<Time>,
    /// The reservation that is being changed, which is not in its own way.
    pub replaces: Option<ReservationNo>,
}

/// Why a reservation cannot be had, in the words that are published.
pub type Obstacle = &'static str;

/// Checks that the floor has a table for a party, whether or not one is free.
pub fn check_seatable(plan: &FloorPlan, size: u32, needs: &[Id]) -> Result<(), Refusal> {
    if size > plan.largest_capacity() {
        return Err(Refusal::PartyTooLarge(plan.largest_capacity()));
    }
    if plan.has_table_for(size, needs) { Ok(()) } else { Err(Refusal::NoSuitableTable) }
}

/// Checks all that can stand against a reservation apart from the tables.
pub fn check_policy(restaurant: &Restaurant, slot: &Slot, now: Time) -> Result<(), Obstacle> {
    check_hours(restaurant, slot, now)?;
    let (policy, diary) = (&restaurant.settings.reservations, &restaurant.diary);
    let covers = diary.covers_in_quarter_of(slot.span.start, slot.replaces) + u64::from(slot.want.size);
    if policy.covers_per_quarter_hour.is_some_and(|limit| covers > limit.into()) {
        return Err("that quarter of an hour has its covers");
    }
    Ok(())
}

/// Checks the day and the time. A reservation that keeps its start has given its notice already, and one that an
/// earlier release has taken beyond the horizon can still be changed.
pub fn check_hours(restaurant: &Restaurant, slot: &Slot, now: Time) -> Result<(), Obstacle> {
    let Restaurant { settings, diary, .. } = restaurant;
    let (policy, days, start) = (&settings.reservations, settings.booking_calendar(), slot.span.start);
    let day = calendar::service_date(start, &days.zone);
    if is_closed_at(restaurant, start) {
        return Err("the restaurant is closed then");
    }
    if !days.is_open(start) {
        return Err("that is outside the opening hours");
    }
    let known = slot.replaces.and_then(|own| diary.get(own).or_else(|| Some(&diary.ended.get(own)?.reservation)));
    if known.is_some_and(|own| own.starts_at == start || is_beyond_horizon(policy, own.starts_at, now)) {
        return Ok(());
    }
    if policy.min_notice_seconds.is_some_and(|seconds| start < now.plus_seconds(seconds)) {
        return Err("that is sooner than the restaurant takes reservations");
    }
    let days_ahead = || (day - calendar::service_date(now, &days.zone)).get_days();
    if is_beyond_horizon(policy, start, now)
        || now != Time::EPOCH && policy.max_days_ahead.is_some_and(|most| days_ahead() > most.cast_signed())
    {
        return Err("that is further ahead than the restaurant takes reservations");
    }
    Ok(())
}

/// Whether a time is on a closed date, or in what is left of a service that a host has closed.
pub fn is_closed_at(Restaurant { settings, service, .. }: &Restaurant, time: Time) -> bool {
    let days = settings.booking_calendar();
    let has_times = settings.closes_at.is_some() || days.hours.is_some();
    let is_since = |closed_at: Time| {
        closed_at <= time
            && !days.has_start_within(closed_at, time)
            && !settings.service_calendar().has_start_within(closed_at, time)
    };
    days.is_closed_on(calendar::service_date(time, &days.zone)) && !days.is_open(time)
        || has_times && service.door.closed_at.is_some_and(is_since)
}

/// Whether a start can only be a slip. At the epoch, a file that has no times is being replayed.
pub fn is_beyond_horizon(policy: &ReservationPolicy, start: Time, now: Time) -> bool {
    // The last day that may be booked lasts until the morning after it.
    let asked_for = policy.max_days_ahead.map_or(0, |days| (i64::from(days) + 2) * calendar::DAY_MS);
    now != Time::EPOCH && start.ms_since(now) > asked_for.max(HORIZON_YEARS * calendar::YEAR_MS)
}

/// This refuses a reservation that is accepted too, since its guest's phone would be kept for as long.
pub fn check_horizon(policy: &ReservationPolicy, start: Time, now: Time) -> Result<(), Refusal> {
    if is_beyond_horizon(policy, start, now) {
        return Err(Refusal::InvalidTime(format!("{start} is over {HORIZON_YEARS} years ahead")));
    }
    Ok(())
}

/// Finds the table that wastes least among those that can be booked.
pub fn best_table(restaurant: &Restaurant, slot: &Slot, now: Time) -> Result<TableNo, Obstacle> {
    let plan = restaurant.room.plan();
    if let Some(table) =
        plan.best_for(slot.want, |table| plan.is_bookable(table) && is_clear(restaurant, table, slot, now))
    {
        return Ok(table);
    }
    Err(match plan.best_for(slot.want, |table| plan.is_bookable(table)) {
        Some(_) => "every table that suits this party is taken then",
        None => "no table that can be booked suits this party",
    })
}

/// Checks a table that a host has named, which may be one that is kept for walk-ins or for larger parties.
pub fn check_table(restaurant: &Restaurant, table: TableNo, slot: &Slot, now: Time) -> Result<TableNo, Obstacle> {
    let plan = restaurant.room.plan();
    if plan[table].capacity < slot.want.size {
        return Err("that table is too small");
    }
    if !plan.meets_needs(table, slot.want) {
        return Err("that table lacks what this party needs");
    }
    if is_clear(restaurant, table, slot, now) { Ok(table) } else { Err("that table is taken then") }
}

/// Whether only other reservations could keep [`check_table`] from passing.
pub fn would_do_if_unbooked(restaurant: &Restaurant, table: TableNo, slot: &Slot, now: Time) -> bool {
    let plan = restaurant.room.plan();
    plan[table].capacity >= slot.want.size
        && plan.meets_needs(table, slot.want)
        && is_ready(restaurant, table, slot, now)
}

/// Whether no reservation, no party that is there now and no block is in the way.
pub fn is_clear(restaurant: &Restaurant, table: TableNo, slot: &Slot, now: Time) -> bool {
    restaurant.diary.is_clear(restaurant.room.plan(), table, slot.span.clone(), slot.replaces)
        && is_ready(restaurant, table, slot, now)
}

/// Whether a table is not blocked, and any party that is at it now is likely to have left.
pub fn is_ready(restaurant: &Restaurant, table: TableNo, slot: &Slot, now: Time) -> bool {
    let Restaurant { room, settings, .. } = restaurant;
    let is_left_in_time = |member| {
        let visit = room.tables().visit_at(member);
        visit.is_none_or(|visit| room[visit].likely_leaves_at(&settings.reservations, now) <= slot.span.start)
    };
    room.plan().members(table).all(is_left_in_time) && !is_blocked(restaurant, table, slot)
}

pub fn is_blocked(Restaurant { room, diary, .. }: &Restaurant, table: TableNo, slot: &Slot) -> bool {
    room.tables().is_blocked(table) || !diary.blocks.is_clear(room.plan(), table, slot.span.clone(), slot.replaces)
}

impl Slot {
    /// Makes the slot of a party that stays for its turn time.
    pub fn usual(
        restaurant: &Restaurant,
        size: u32,
        needs: &[Id],
        start: Time,
        replaces: Option<ReservationNo>,
    ) -> Self {
        let end = start.plus_seconds(restaurant.settings.reservations.turn_seconds(size));
        Self { want: restaurant.room.plan().want(size, needs), span: start..end, replaces }
    }
    pub fn of(plan: &FloorPlan, reservation: &Reservation, replaces: Option<ReservationNo>) -> Self {
        Self { want: plan.want(reservation.size, &reservation.needs), span: reservation.span(), replaces }
    }
}
