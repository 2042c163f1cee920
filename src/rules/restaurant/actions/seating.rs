//! A party sits down, and later leaves its table.

use super::{assigning, blocking, lateness, offers, rebooking, reservations, undoing, visits};
use crate::rules::restaurant::command::{Overrules, Sitting};
use crate::rules::restaurant::ending::Ending;
use crate::rules::restaurant::ids::{PartyId, TableId, TableNo, VisitNo};

use crate::rules::restaurant::outcome::{Cause, Outcome, Step, TableRef, VisitRef};
use crate::rules::restaurant::refusal::Refusal;
use crate::rules::restaurant::room::{Room, Stage, Visit, VisitDetails};
use crate::rules::restaurant::settings::Settings;
use crate::rules::restaurant::state::Restaurant;
use crate::values::Time;
use crate::wire::warnings;

/// A table that comes free is looked at for the stranded reservations that start within this time.
const SOON_SECONDS: u32 = 4 * 3600;

pub fn seat_as_offered(
    restaurant: &mut Restaurant,
    number: VisitNo,
    sitting: &Sitting,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let offer = restaurant.room[number].offer().ok_or(Refusal::NotNotified)?;
    let stays_until = end_of(sitting, &restaurant.settings, step.at)?;
    correct_party(&mut restaurant.room, number, sitting.size, stays_until);
    let (visit, size, waited_seconds) = sit(restaurant, number, offer.table, step);
    // The offer has left every reservation its table, unless the party now stays for longer.
    let warning =
        (*sitting != Sitting::default()).then(|| assigning::rescue_from_party(restaurant, number, step)).flatten();
    Ok(Outcome::Seated { visit, size, booked_for: None, cause: None, waited_seconds, warning })
}

/// The dining room is right and the state is wrong, so whoever had the table gives way. The event
/// may limit what it `overrules`, though.
pub fn seat_as_reported(
    restaurant: &mut Restaurant,
    party: PartyId,
    table: &TableId,
    sitting: &Sitting,
    overrules: Overrules,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let room = &restaurant.room;
    let table = restaurant.find_table(table)?;
    let active = room.find(&party);
    let is_in_the_way =
        |other| overrules == Overrules::Nothing || overrules == Overrules::AnOffer && room[other].is_seated();
    if others_at(room, table, active).any(is_in_the_way) {
        return Err(Refusal::TableNotFree);
    }
    if has_later_party(room, table, active, step) {
        return Err(Refusal::StaleSignal);
    }
    let stays_until = end_of(sitting, &restaurant.settings, step.at)?;
    if active.is_some_and(|number| room[number].is_seated() && room[number].stage.table() == Some(table)) {
        return Err(Refusal::AlreadySeated);
    }

    let mut booked_for = None;
    if let Some(missed) = undoing::missed_booking(restaurant, &party).filter(|_| active.is_none()) {
        undoing::revive(restaurant, missed, step.at);
    }
    let number = match (active, reservations::due_now(&restaurant.diary, &party, step.at), sitting.size) {
        (Some(number), ..) => number,
        (None, Some(reservation), size) => {
            booked_for = Some(restaurant.diary[reservation].starts_at);
            reservations::receive(restaurant, reservation, size, step)
        }
        (None, None, size) if undoing::is_back(&restaurant.room, &party, size, step.at) => {
            let number = restaurant.room.put_back(&party, step.at, Visit::forget_last_offer).expect("it has departed");
            rebooking::restore_booking(restaurant, number, step);
            number
        }
        (None, None, Some(size)) => {
            let mut visit = Visit::new(party, size, step.at, VisitDetails::NONE);
            // It never waited, and a wait of zero would flatter the figures.
            visit.was_called = true;
            visits::begin(restaurant, visit, step)
        }
        (None, None, None) => return Err(Refusal::UnknownParty),
    };
    correct_party(&mut restaurant.room, number, sitting.size, stays_until);
    Ok(seat_at(restaurant, number, table, booked_for, step))
}

/// Whether the event is from before another party that is at the table now sat down.
pub fn has_later_party(room: &Room, table: TableNo, own: Option<VisitNo>, step: &Step<'_>) -> bool {
    step.own.is_some() && others_at(room, table, own).any(|other| room[other].own_seated_at() > step.own_at())
}

pub fn others_at(room: &Room, table: TableNo, own: Option<VisitNo>) -> impl Iterator<Item = VisitNo> + use<> {
    room.tables().visits_at(table).into_iter().filter(move |other| Some(*other) != own)
}

/// Seats a party at any table, and whoever had that gives way.
pub fn seat_at(
    restaurant: &mut Restaurant,
    number: VisitNo,
    table: TableNo,
    booked_for: Option<Time>,
    step: &mut Step<'_>,
) -> Outcome {
    let cause = restaurant.room.plan().is_group(table).then_some(Cause::Displaced);
    for other in others_at(&restaurant.room, table, Some(number)) {
        let displaced = if restaurant.room[other].is_seated() {
            Outcome::Finished { visit: visits::end_and_keep(restaurant, other, Ending::Removed, step), cause }
        } else {
            offers::withdraw(restaurant, other, cause, step)
        };
        step.publish(displaced);
    }
    restaurant.room.set_aside(table, |aside| aside.awaits_reset = false);
    let (visit, size, waited_seconds) = sit(restaurant, number, table, step);
    let mut warning = assigning::rescue_from_party(restaurant, number, step);
    let is_kept = blocking::is_in_force(restaurant, table, restaurant.room[number].details().reservation, step.at);
    warnings::add(&mut warning, is_kept.then(|| "this table is blocked now, or a private party's".into()));
    Outcome::Seated { visit, size, booked_for, cause: None, waited_seconds, warning }
}

/// Two parties change places, so neither table is free for a moment.
pub fn swap(
    restaurant: &mut Restaurant,
    one: VisitNo,
    other: VisitNo,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let room = &mut restaurant.room;
    let (Stage::Seated { table: ones, since: one_since }, Stage::Seated { table: others, since }) =
        (room[one].stage, room[other].stage)
    else {
        return Err(Refusal::NotSeated);
    };
    room.amend(other, |visit| visit.stage = Stage::Waiting);
    move_meal(restaurant, one, Stage::Seated { table: others, since: one_since }, Cause::Swapped, step);
    move_meal(restaurant, other, Stage::Seated { table: ones, since }, Cause::Swapped, step);
    let mut warning = None;
    for number in [one, other] {
        restaurant
            .room
            .amend(number, |visit| visit.details_mut().own_moved_at = step.own_at().or(visit.own_seated_at()));
        warnings::add(&mut warning, assigning::rescue_from_party(restaurant, number, step));
    }
    let [party, other] = [one, other].map(|number| restaurant.room[number].party_id.clone());
    Ok(Outcome::Swapped { party, other, warning })
}

/// The party goes on with the same meal, so this counts as no seating.
pub fn move_meal(
    Restaurant { room, .. }: &mut Restaurant,
    number: VisitNo,
    stage: Stage,
    cause: Cause,
    step: &mut Step<'_>,
) {
    room.amend(number, |visit| (visit.stage, visit.touched_at, visit.ended_meal) = (stage, step.at, None));
    let (visit, size) = (VisitRef::of(room, number), room[number].size);
    step.publish(Outcome::Seated {
        visit,
        size,
        booked_for: None,
        cause: Some(cause),
        waited_seconds: None,
        warning: None,
    });
}

pub fn free_table(
    restaurant: &mut Restaurant,
    table: &TableId,
    party: Option<PartyId>,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let room = &restaurant.room;
    let named = restaurant.find_table(table)?;
    let number = sole_party_at(room, named).ok_or(Refusal::TableNotOccupied)?;
    if !room[number].is_seated() {
        return Err(Refusal::TableNotOccupied);
    }
    if party.is_some_and(|party| party != room[number].party_id) || has_later_party(room, named, None, step) {
        return Err(Refusal::StaleSignal);
    }
    Ok(finish(restaurant, number, step))
}

/// Ends the meal of a party that is seated.
pub fn finish(restaurant: &mut Restaurant, number: VisitNo, step: &mut Step<'_>) -> Outcome {
    let (visit, ended) = visits::end(restaurant, number, Some(Ending::Finished), step);
    let Stage::Seated { table, since } = ended.stage else { unreachable!("only a seated party has a meal") };
    let meal_ms = lateness::own_span_ms(ended.own_since, step.own_at()).unwrap_or(step.at.ms_since(since));
    restaurant.forecast.learn(&restaurant.settings, |experience| experience.note_meal(ended.size, meal_ms));
    restaurant.room.keep_as_departed(number, *ended, Ending::Finished, step.at);
    offers::end_pauses_after_withdrawal(&mut restaurant.room);
    if !restaurant.diary.is_empty() {
        assigning::move_stranded(restaurant, step.at.plus_seconds(SOON_SECONDS), step);
    }
    if restaurant.settings.cleaning {
        for member in Vec::from_iter(restaurant.room.plan().members(table)) {
            await_reset(&mut restaurant.room, member, step);
        }
    }
    Outcome::Finished { visit, cause: None }
}

/// Keeps a table from being offered until a host resets it.
pub fn await_reset(room: &mut Room, single: TableNo, step: &mut Step<'_>) {
    room.set_aside(single, |aside| aside.awaits_reset = true);
    step.publish(Outcome::TableSetAside(TableRef::of(room.plan(), single)));
}

/// Any one table of a party's group stands for the whole, but a group does not stand for two parties.
fn sole_party_at(room: &Room, table: TableNo) -> Option<VisitNo> {
    let mut visits = room.plan().members(table).map(|member| room.tables().visit_at(member));
    let first = visits.next()??;
    visits.all(|other| other == Some(first)).then_some(first)
}

/// Returns when a party has said that it will leave.
fn end_of(sitting: &Sitting, settings: &Settings, now: Time) -> Result<Option<Time>, Refusal> {
    let Some(when) = sitting.ends_at else { return Ok(None) };
    let end = when.resolve(settings.zone().as_ref()).map_err(Refusal::InvalidTime)?;
    if end > now.plus_seconds(reservations::MAX_OWN_LENGTH_SECONDS) {
        return Err(Refusal::InvalidTime("ends_at must be within a day".into()));
    }
    Ok(Some(end.max(now)))
}

/// Those who sit down are the party, whatever it said at the door.
fn correct_party(room: &mut Room, number: VisitNo, size: Option<u32>, stays_until: Option<Time>) {
    if size.is_some() || stays_until.is_some() {
        room.amend(number, |visit| {
            visit.size = size.unwrap_or(visit.size);
            if stays_until.is_some() {
                visit.details_mut().stays_until = stays_until;
            }
        });
    }
}

/// Seats a party at a table that nobody else has. It returns what the outcome says of the visit, its size and its wait.
fn sit(
    restaurant: &mut Restaurant,
    number: VisitNo,
    table: TableNo,
    step: &mut Step<'_>,
) -> (VisitRef, u32, Option<i32>) {
    let Restaurant { room, forecast, settings, .. } = restaurant;
    let visit = &room[number];
    let size = visit.size;
    let seated = VisitRef {
        party: visit.party_id.clone(),
        table: Some(TableRef::of(room.plan(), table)),
        offer: visit.offer().map(|offer| offer.number),
    };
    if let Some(offer) = visit.offer() {
        forecast.learn(settings, |experience| {
            experience.note_offer(false);
            // After a confirmation, the time of the offer is no longer known.
            if !offer.is_confirmed {
                experience.note_walk(step.at.ms_since(visit.touched_at));
            }
        });
    }
    // A party that moves to another table, or is put back, goes on with the same meal.
    let since = match (visit.stage, &visit.ended_meal) {
        (Stage::Seated { since, .. }, _) => since,
        (_, meal) => meal.as_ref().map_or(step.at, |meal| meal.since),
    };
    (seated, size, visits::move_to(restaurant, number, Stage::Seated { table, since }, step))
}
