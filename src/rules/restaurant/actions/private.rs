//! Gives a private party its tables: a section or the room, or as many as a party needs that no one group can seat.

use std::cmp::Reverse;

use crate::rules::restaurant::availability::{self, Slot};
use crate::rules::restaurant::diary::Reservation;
use crate::rules::restaurant::ids::{ReservationNo, TableNo};
use crate::rules::restaurant::refusal::Refusal;
use crate::rules::restaurant::state::Restaurant;
use crate::values::Time;

/// Whether a reservation takes several tables that need not form a group.
pub fn is_private(restaurant: &Restaurant, it: &Reservation, is_accepted: bool) -> bool {
    it.wants_all_tables || is_accepted && it.size > restaurant.room.plan().largest_capacity()
}

/// Takes the tables of an accepted private party away from the reservations that have them. The caller must rehouse
/// those.
#[must_use]
pub fn make_way(restaurant: &mut Restaurant, it: &Reservation, slot: &Slot) -> Vec<ReservationNo> {
    let tables = usable_tables(restaurant, slot);
    let Restaurant { room, diary, .. } = restaurant;
    let mut evicted = Vec::new();
    for table in tables.into_iter().filter(|_| it.wants_all_tables) {
        for other in
            diary.at_table(room.plan(), table, it.span()).into_iter().filter(|other| Some(*other) != slot.replaces)
        {
            diary.amend(other, room.plan(), |other| other.table = None);
            evicted.push(other);
        }
    }
    evicted
}

/// Returns what stands against the reservation, which refuses it unless it `is_accepted`.
pub fn assign_tables(
    restaurant: &Restaurant,
    it: &mut Reservation,
    slot: &Slot,
    is_accepted: bool,
    now: Time,
) -> Result<Option<&'static str>, Refusal> {
    let plan = restaurant.room.plan();
    let mut tables = usable_tables(restaurant, slot);
    let wanted = plan
        .singles()
        .filter(|table| plan.meets_needs(*table, slot.want) && !restaurant.room.tables().is_blocked(*table));
    let is_free = |table: &TableNo| availability::is_clear(restaurant, *table, slot, now);
    let is_all_free = wanted.into_iter().all(|table| is_free(&table));
    tables.sort_by_key(|table| Reverse(plan[*table].capacity));
    let mut seats = 0;
    if !it.wants_all_tables {
        tables.retain(|table| {
            let is_taken = seats < u64::from(it.size) && is_free(table);
            seats += if is_taken { plan[*table].capacity.into() } else { 0 };
            is_taken
        });
    }
    let obstacle = match it.wants_all_tables {
        _ if tables.is_empty() => Some("no table that suits this party is free then"),
        true => (!is_all_free).then_some("some of those tables are taken then"),
        false => (seats < u64::from(it.size)).then_some("the tables that are free then have too few seats"),
    };
    let obstacle = availability::check_hours(restaurant, slot, now).err().or(obstacle);
    if let Some(why) = obstacle.filter(|_| !is_accepted) {
        return Err(Refusal::NoAvailability(why, Vec::new()));
    }
    (it.table, it.chosen_table) = (tables.first().copied(), None);
    tables.sort_unstable();
    it.private_tables = tables.into_iter().map(|table| plan[table].id.clone()).collect();
    if it.is_private() && (it.wants_all_tables || it.has_own_end) {
        // The room is theirs until the end, however late the guests come.
        it.no_show_at = it.no_show_at.map(|at| at.max(it.ends_at));
    }
    Ok(obstacle)
}

/// Lists the single tables that have what the party needs, and that are neither blocked nor another private party's.
fn usable_tables(Restaurant { room, diary, .. }: &Restaurant, slot: &Slot) -> Vec<TableNo> {
    let plan = room.plan();
    let is_usable = |table: &TableNo| {
        plan.meets_needs(*table, slot.want)
            && !room.tables().is_blocked(*table)
            && diary.blocks.is_clear(plan, *table, slot.span.clone(), slot.replaces)
    };
    plan.singles().filter(is_usable).collect()
}
