//! What becomes of a party whose table a snapshot gives to another.
//!
//! Another system tells of one booking at a time. So the party that seems to have gone may be the other half of a swap,
//! or the new one may have been put there by mistake.

use super::{recording, seating, visits};
use crate::rules::restaurant::ending::Ending;
use crate::rules::restaurant::ids::{TableNo, VisitNo};
use crate::rules::restaurant::last_heard::{BookingStatus, DoneHere, Heard};
use crate::rules::restaurant::outcome::{Cause, Outcome, Step};
use crate::rules::restaurant::room::{Stage, Visit};
use crate::rules::restaurant::state::Restaurant;
use crate::values::Time;

/// Only so many of the parties that have left last are looked at, which bounds the cost of an event.
const MAX_LOOKED_AT: usize = 100;

/// Whether another party has sat down at a table after this snapshot, or a later one has it sitting there.
pub fn is_anothers_since(restaurant: &Restaurant, table: TableNo, own: Option<VisitNo>, step: &Step<'_>) -> bool {
    let Restaurant { room, last_heard, .. } = restaurant;
    let is_later = |other: VisitNo| match last_heard.of(&room[other].party_id) {
        // It is only here because of a swap that its own system has yet to tell of.
        Some(heard) if heard.since == Some(DoneHere::Displaced) => false,
        Some(heard) if heard.status == Some(BookingStatus::Seated) && heard.has_newer_snapshot(step.own_at(), None) => {
            room[other].is_seated()
        }
        _ => step.own.is_some() && room[other].own_seated_at() > step.own_at(),
    };
    seating::others_at(room, table, own).any(is_later)
}

/// Seats a party as a snapshot says. One that sat there, and that the other system knows, takes the table that this
/// one leaves. If there is none its meal ends, in such a way that [`restore`] can take that back.
pub fn seat(
    restaurant: &mut Restaurant,
    number: VisitNo,
    table: TableNo,
    booked_for: Option<Time>,
    step: &mut Step<'_>,
) -> Outcome {
    let room = &restaurant.room;
    let mut left =
        room[number].stage.table().filter(|own| room[number].is_seated() && !room.plan().overlap(*own, table));
    let mut swap = None;
    for other in seating::others_at(room, table, Some(number)) {
        let Restaurant { room, last_heard, .. } = restaurant;
        let (Stage::Seated { table: own, since }, Some(heard)) =
            (room[other].stage, last_heard.of(&room[other].party_id))
        else {
            continue;
        };
        let own_id = room.plan()[own].id.clone();
        last_heard.put(Heard { since: Some(DoneHere::Displaced), table: Some(own_id), ..heard.clone() });
        if let Some(table) = left.take() {
            room.amend(other, |visit| visit.stage = Stage::Waiting);
            swap = Some((other, Stage::Seated { table, since }));
        } else {
            let cause = room.plan().is_group(table).then_some(Cause::Displaced);
            let visit = visits::end_and_keep(restaurant, other, Ending::Removed, step);
            step.publish(Outcome::Finished { visit, cause });
        }
    }
    let seated = seating::seat_at(restaurant, number, table, booked_for, step);
    if let Some((other, stage)) = swap {
        seating::move_meal(restaurant, other, stage, Cause::Swapped, step);
    }
    seated
}

/// Gives a table that has come free back to the party that a snapshot has recently displaced from it.
pub fn restore(restaurant: &mut Restaurant, table: TableNo, step: &mut Step<'_>) {
    let Restaurant { room, last_heard, .. } = restaurant;
    let was_displaced = |(_, visit): &(_, Visit)| {
        last_heard.of(&visit.party_id).is_some_and(|heard| {
            visit.ended_meal.is_some()
                && heard.since == Some(DoneHere::Displaced)
                && heard.table.as_ref() == Some(&room.plan()[table].id)
        })
    };
    let displaced = room.departed().latest_first().take(MAX_LOOKED_AT).find(was_displaced);
    let Some(party) = displaced.filter(|_| room.tables().visits_at(table).is_empty()).map(|(_, it)| it.party_id) else {
        return;
    };
    let number = room.put_back(&party, step.at, Visit::forget_last_offer).expect("it was just found");
    recording::take_back(recording::id_of_visit(number, &room[number]), &party, step);
    let since = room[number].ended_meal.as_ref().map_or(step.at, |meal| meal.since);
    seating::move_meal(restaurant, number, Stage::Seated { table, since }, Cause::Restored, step);
}
