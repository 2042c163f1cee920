//! Gives reservations their tables, and other tables when those are lost.

use std::collections::BTreeSet;
use std::ops::Range;

use super::private;

use crate::rules::restaurant::availability::{self, Slot};
use crate::rules::restaurant::command::ReservationRequest;
use crate::rules::restaurant::diary::Reservation;

use crate::rules::restaurant::ids::{ReservationNo, TableId, TableNo, VisitNo};
use crate::rules::restaurant::outcome::{Cause, Outcome, ReservationRef, Step};
use crate::rules::restaurant::refusal::Refusal;
use crate::rules::restaurant::repacking::{self, Effort, Moves, Placement};
use crate::rules::restaurant::state::Restaurant;
use crate::values::Time;
use crate::wire::warnings;

/// How many reservations one step tries to find a new table for.
const MAX_MOVED: usize = 200;

/// Gives a reservation the table that the request names, or the best one.
///
/// One that another system has accepted is never refused for want of room. It gets any table that can
/// be found, or none, and the warning is returned. The caller must [`make_moves`] before it adds the reservation.
pub fn assign_table(
    restaurant: &Restaurant,
    it: &mut Reservation,
    replaces: Option<ReservationNo>,
    request: &ReservationRequest,
    now: Time,
) -> Result<(Option<String>, Moves), Refusal> {
    let slot = slot_of(restaurant, it, replaces);
    (it.is_stranded, it.private_tables) = (false, Vec::new());
    if private::is_private(restaurant, it, request.is_accepted) {
        let obstacle = private::assign_tables(restaurant, it, &slot, request.is_accepted, now)?;
        return Ok((obstacle.map(overbooking), Vec::new()));
    }
    let named = request.table.as_ref().map(|id| restaurant.room.plan().find_in_any_order(id).ok_or(id));
    // A table that was chosen earlier is kept for as long as it will do.
    let kept = it.chosen_table.as_ref().filter(|_| named.is_none()).and_then(|id| restaurant.room.plan().find(id));
    let named =
        named.or(kept.filter(|table| availability::check_table(restaurant, *table, &slot, now).is_ok()).map(Ok));
    let best = || repacking::find_table(restaurant, &slot, now, &mut Effort::default());
    let in_policy = availability::check_policy(restaurant, &slot, now);
    let found = match named {
        Some(Ok(table)) => {
            availability::check_table(restaurant, table, &slot, now).map(|table| Placement { table, moves: Vec::new() })
        }
        Some(Err(_)) if !request.is_fact() => return Err(Refusal::UnknownTable),
        _ => best(),
    };
    let (obstacle, is_found) = (in_policy.err().or(found.as_ref().err().copied()), found.is_ok());
    if let Some(why) = obstacle.filter(|_| !request.is_accepted) {
        return Err(Refusal::NoAvailability(why, Vec::new()));
    }
    let placement = found.ok().or_else(|| named?.ok().and_then(|_| best().ok()));
    it.table = placement.as_ref().map(|placement| placement.table);
    let chosen = named.and_then(Result::ok).filter(|_| is_found || request.is_fact());
    it.chosen_table = chosen.map(|table| restaurant.room.plan()[table].id.clone());
    let mut warning = named.and_then(Result::err).map(no_such_table);
    warnings::add(&mut warning, obstacle.map(overbooking));
    Ok((warning, placement.map(|placement| placement.moves).unwrap_or_default()))
}

/// Moves reservations all at once, since each may take the table that another leaves.
pub fn make_moves(restaurant: &mut Restaurant, moves: &Moves, step: &mut Step<'_>) {
    let Restaurant { room, diary, .. } = restaurant;
    moves.iter().for_each(|(number, _)| diary.amend(*number, room.plan(), |it| it.table = None));
    moves.iter().for_each(|(number, table)| diary.amend(*number, room.plan(), |it| it.table = Some(*table)));
    moves.iter().for_each(|(number, _)| announce_move(restaurant, *number, step));
}

fn overbooking(why: &str) -> String {
    format!("this is an overbooking: {why}")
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

/// Gives each of these reservations the best table that is left, if there is one, and says so. It returns a
/// warning that names those that are left with none.
pub fn rehouse(restaurant: &mut Restaurant, numbers: Vec<ReservationNo>, step: &mut Step<'_>) -> Option<String> {
    let mut effort = Effort::default();
    for (tried, number) in numbers.iter().enumerate() {
        if tried < MAX_MOVED {
            move_to_best_table(restaurant, *number, &mut effort, step);
        }
        announce_move(restaurant, *number, step);
    }
    let homeless = numbers.iter().map(|number| &restaurant.diary[*number]).filter(|it| it.table.is_none());
    warnings::naming("these reservations have lost their tables to this one", homeless.map(|it| &it.party_id))
}

/// Finds tables for the reservations that start before `until` and have none that they can use, or another than they
/// have chosen. It follows whatever can make room for them.
pub fn move_stranded(restaurant: &mut Restaurant, until: Time, step: &mut Step<'_>) {
    move_to_chosen_tables(restaurant, until, step);
    let Restaurant { room, diary, .. } = &*restaurant;
    let unsettled = diary.unsettled().take_while(|(_, it)| it.starts_at < until);
    let stranded = unsettled.filter(|(_, it)| it.is_expected() && (it.table.is_none() || it.is_stranded));
    let mut stranded = BTreeSet::from_iter(stranded.map(|(number, it)| (it.starts_at, number)).take(MAX_MOVED));
    // Those that were stored by format 3 or earlier are not marked.
    for (table, _) in room.tables().all_aside().into_iter().filter(|(_, aside)| aside.is_blocked) {
        stranded.extend(
            diary
                .at_table(room.plan(), table, step.at..until)
                .into_iter()
                .map(|number| (diary[number].starts_at, number)),
        );
    }
    rescue(restaurant, stranded.into_iter().map(|(_, number)| number).take(MAX_MOVED).collect(), step);
}

/// Moves the reservations that need a party's table before it is likely to have left. A warning names those that stay.
pub fn rescue_from_party(restaurant: &mut Restaurant, number: VisitNo, step: &mut Step<'_>) -> Option<String> {
    let visit = &restaurant.room[number];
    let table = visit.stage.table().filter(|_| !restaurant.diary.is_empty())?;
    let stay = step.at..visit.likely_leaves_at(&restaurant.settings.reservations, step.at);
    rescue_from(restaurant, table, stay, step);
    super::warnings::of_taking(restaurant, number, step.at)
}

/// Moves the reservations that have a table during a span, and can no longer use it.
pub fn rescue_from(restaurant: &mut Restaurant, table: TableNo, span: Range<Time>, step: &mut Step<'_>) {
    rescue(restaurant, restaurant.diary.at_table(restaurant.room.plan(), table, span), step);
}

/// Gives each of these that lacks a usable table another, and marks those for which there is none.
pub fn rescue(restaurant: &mut Restaurant, numbers: Vec<ReservationNo>, step: &mut Step<'_>) {
    let mut effort = Effort::default();
    for (tried, number) in numbers.into_iter().enumerate() {
        let it = &restaurant.diary[number];
        let slot = slot_of(restaurant, it, Some(number));
        // A party that has arrived gets the first table that comes free.
        if !it.is_expected() {
            continue;
        }
        let is_usable = it.table.is_some_and(|table| availability::is_ready(restaurant, table, &slot, step.at));
        let is_stranded = !is_usable && it.table.is_some();
        if !is_usable && tried < MAX_MOVED && move_to_best_table(restaurant, number, &mut effort, step) {
            announce_move(restaurant, number, step);
        } else if is_stranded != restaurant.diary[number].is_stranded {
            restaurant.diary.amend(number, restaurant.room.plan(), |it| it.is_stranded = is_stranded);
        }
    }
}

/// Moves the reservations that have had to make do with another table to their own, where that has become possible.
pub fn move_to_chosen_tables(restaurant: &mut Restaurant, until: Time, step: &mut Step<'_>) {
    let unsettled = restaurant.diary.unsettled().take_while(|(_, it)| it.starts_at < until);
    let misplaced = unsettled.filter(|(_, it)| it.chosen_table.is_some());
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

fn move_to_best_table(
    restaurant: &mut Restaurant,
    number: ReservationNo,
    effort: &mut Effort,
    step: &mut Step<'_>,
) -> bool {
    let it = &restaurant.diary[number];
    if it.is_private() || it.wants_all_tables {
        return false;
    }
    let slot = slot_of(restaurant, it, Some(number));
    let Ok(Placement { table, moves }) = repacking::find_table(restaurant, &slot, step.at, effort) else {
        return false;
    };
    restaurant.diary.amend(number, restaurant.room.plan(), |it| it.table = None);
    make_moves(restaurant, &moves, step);
    restaurant.diary.amend(number, restaurant.room.plan(), |it| (it.table, it.is_stranded) = (Some(table), false));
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
    restaurant.diary.amend(number, restaurant.room.plan(), |it| (it.table, it.is_stranded) = (Some(table), false));
    announce_move(restaurant, number, step);
    rehouse(restaurant, evicted, step);
    true
}

fn slot_of(restaurant: &Restaurant, reservation: &Reservation, replaces: Option<ReservationNo>) -> Slot {
    Slot::of(restaurant.room.plan(), reservation, replaces)
}
