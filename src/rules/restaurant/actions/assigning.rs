//! Gives reservations their tables, and other tables when those are lost.

use std::collections::BTreeSet;

use crate::rules::restaurant::availability::{self, BLOCK_LASTS_SECONDS, Slot};
use crate::rules::restaurant::command::ReservationRequest;
use crate::rules::restaurant::diary::Reservation;

use crate::rules::restaurant::ids::{ReservationNo, TableId, TableNo};
use crate::rules::restaurant::outcome::{Cause, Outcome, ReservationRef, Step};
use crate::rules::restaurant::refusal::Refusal;
use crate::rules::restaurant::state::Restaurant;
use crate::values::Time;
use crate::wire::warnings;

/// How many reservations one step tries to find a new table for.
const MAX_MOVED: usize = 200;

/// Gives a reservation the table that the request names, or the best one.
///
/// One that another system has accepted is never refused for want of room. It gets any table that can
/// be found, or none, and the warning is returned.
pub fn assign_table(
    restaurant: &Restaurant,
    it: &mut Reservation,
    replaces: Option<ReservationNo>,
    request: &ReservationRequest,
    now: Time,
) -> Result<Option<String>, Refusal> {
    let slot = slot_of(restaurant, it, replaces);
    let named = request.table.as_ref().map(|id| restaurant.room.plan().find_in_any_order(id).ok_or(id));
    // A table that was chosen earlier is kept for as long as it will do.
    let kept = it.chosen_table.as_ref().filter(|_| named.is_none()).and_then(|id| restaurant.room.plan().find(id));
    let named =
        named.or(kept.filter(|table| availability::check_table(restaurant, *table, &slot, now).is_ok()).map(Ok));
    let found = match named {
        Some(Ok(table)) => availability::check_table(restaurant, table, &slot, now),
        Some(Err(_)) if !request.is_fact() => return Err(Refusal::UnknownTable),
        _ => availability::best_table(restaurant, &slot, now),
    };
    let obstacle = availability::check_policy(restaurant, &slot).and(found).err();
    if let Some(why) = obstacle.filter(|_| !request.is_accepted) {
        return Err(Refusal::NoAvailability(why));
    }
    it.table = found.or_else(|_| availability::best_table(restaurant, &slot, now)).ok();
    let chosen = named.and_then(Result::ok).filter(|_| found.is_ok() || request.is_fact());
    it.chosen_table = chosen.map(|table| restaurant.room.plan()[table].id.clone());
    let mut warning = named.and_then(Result::err).map(no_such_table);
    warnings::add(&mut warning, obstacle.map(|why| format!("this is an overbooking: {why}")));
    Ok(warning)
}

pub fn no_such_table(id: &TableId) -> String {
    format!("the floor has no table or group {id:?}, so maitred has chosen for itself")
}

/// Clears a table for the reservation that another system has put there, unless one that is in the way has
/// chosen it too. It returns those that have lost their table, which the caller must [`rehouse`].
#[must_use]
pub fn make_way(
    restaurant: &mut Restaurant,
    it: &Reservation,
    replaces: Option<ReservationNo>,
    table: TableNo,
    now: Time,
) -> Vec<ReservationNo> {
    let slot = slot_of(restaurant, it, replaces);
    let Restaurant { room, diary, .. } = restaurant;
    let mut others = diary.at_table(room.plan(), table, it.span());
    others.retain(|other| Some(*other) != replaces);
    let can_move = |other: &ReservationNo| {
        let other = &diary[*other];
        other.chosen_table.as_ref() != other.table.map(|table| &room.plan()[table].id)
    };
    if !others.iter().all(can_move) || !availability::would_do_if_unbooked(restaurant, table, &slot, now) {
        return Vec::new();
    }
    for other in &others {
        restaurant.diary.amend(*other, restaurant.room.plan(), |other| other.table = None);
    }
    others
}

/// Gives each of these reservations the best table that is left, if there is one, and says so.
pub fn rehouse(restaurant: &mut Restaurant, numbers: Vec<ReservationNo>, step: &mut Step<'_>) {
    for number in numbers {
        move_to_best_table(restaurant, number, step.at);
        announce_move(restaurant, number, step);
    }
}

/// Finds tables for the reservations that have none, or a blocked one, or another than they have chosen. It
/// follows whatever can make room for an overbooking, or take a reservation's table away.
pub fn move_stranded(restaurant: &mut Restaurant, step: &mut Step<'_>) {
    move_to_chosen_tables(restaurant, step);
    let Restaurant { room, diary, .. } = &*restaurant;
    let mut stranded = BTreeSet::new();
    let without_table = diary.unsettled().filter(|(_, it)| it.is_expected() && it.table.is_none());
    stranded.extend(without_table.map(|(number, it)| (it.starts_at, number)).take(MAX_MOVED));
    for (table, _) in room.tables().all_aside().into_iter().filter(|(_, aside)| aside.is_blocked) {
        let soon = Time::EPOCH..step.at.plus_seconds(BLOCK_LASTS_SECONDS).plus_ms(1);
        let expected = diary.at_table(room.plan(), table, soon).into_iter().filter(|it| diary[*it].is_expected());
        stranded.extend(expected.map(|number| (diary[number].starts_at, number)));
    }
    for (_, number) in stranded.into_iter().take(MAX_MOVED) {
        if move_to_best_table(restaurant, number, step.at) {
            announce_move(restaurant, number, step);
        }
    }
}

/// Moves the reservations that have had to make do with another table to their own, where that has become possible.
pub fn move_to_chosen_tables(restaurant: &mut Restaurant, step: &mut Step<'_>) {
    let misplaced = restaurant.diary.unsettled().filter(|(_, it)| it.chosen_table.is_some());
    let mut misplaced = Vec::from_iter(misplaced.map(|(number, _)| number).take(MAX_MOVED));
    // One that moves can make room for another that was tried before it.
    let mut left = usize::MAX;
    while misplaced.len() < left {
        left = misplaced.len();
        misplaced.retain(|number| !move_to_chosen_table(restaurant, *number, step));
    }
}

/// Publishes that a reservation has another table, unless its party is here already.
pub fn announce_move(Restaurant { room, diary, .. }: &Restaurant, number: ReservationNo, step: &mut Step<'_>) {
    if diary[number].is_expected() {
        let reservation = ReservationRef::of(room.plan(), &diary[number]);
        let warning =
            reservation.table.is_none().then(|| "this is an overbooking: its table has gone to another".into());
        step.publish(Outcome::Reserved { reservation, cause: Some(Cause::Moved), warning });
    }
}

fn move_to_best_table(restaurant: &mut Restaurant, number: ReservationNo, now: Time) -> bool {
    let slot = slot_of(restaurant, &restaurant.diary[number], Some(number));
    let Ok(table) = availability::best_table(restaurant, &slot, now) else { return false };
    restaurant.diary.amend(number, restaurant.room.plan(), |reservation| reservation.table = Some(table));
    true
}

/// Returns whether the reservation is at its chosen table afterwards.
fn move_to_chosen_table(restaurant: &mut Restaurant, number: ReservationNo, step: &mut Step<'_>) -> bool {
    let it = restaurant.diary[number].clone();
    let Some(table) = it.missed_table(restaurant.room.plan()) else { return true };
    let evicted = make_way(restaurant, &it, Some(number), table, step.at);
    if availability::check_table(restaurant, table, &slot_of(restaurant, &it, Some(number)), step.at).is_err() {
        return false;
    }
    restaurant.diary.amend(number, restaurant.room.plan(), |reservation| reservation.table = Some(table));
    announce_move(restaurant, number, step);
    rehouse(restaurant, evicted, step);
    true
}

fn slot_of(restaurant: &Restaurant, reservation: &Reservation, replaces: Option<ReservationNo>) -> Slot {
    Slot { want: restaurant.room.plan().want(reservation.size, &reservation.needs), span: reservation.span(), replaces }
}
