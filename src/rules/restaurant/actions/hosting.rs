//! What a host may do besides seating. Each of these overrules or corrects the rules' own offers.

use super::{assigning, notifying, offers, seating, warnings};
use crate::rules::restaurant::availability;
use crate::rules::restaurant::ids::{PartyId, TableId, TableNo, VisitNo};
use crate::rules::restaurant::outcome::{Cause, Outcome, Step, TableRef, VisitRef};
use crate::rules::restaurant::refusal::Refusal;
use crate::rules::restaurant::room::{Stage, Visit};
use crate::rules::restaurant::settings::Mode;
use crate::rules::restaurant::state::{Restaurant, Status};
use crate::rules::restaurant::texts::TABLE_STILL_HELD;

/// A table that the host names need only be free, even if a reservation or another party is due it.
pub fn call(
    restaurant: &mut Restaurant,
    number: VisitNo,
    table: Option<TableId>,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let named = table.map(|id| find_table(restaurant, &id)).transpose()?;
    if restaurant.room[number].stage != Stage::Waiting {
        return Err(Refusal::NotWaiting);
    }
    if restaurant.settings.mode == Mode::Observe || restaurant.service.status != Status::Open {
        return Err(Refusal::NoOffers);
    }
    let chooser = restaurant.chooser(step.at, step.hold_start);
    let table = match named {
        Some(table) => chooser.is_free(table).then_some(table),
        None => chooser.table_for(restaurant.room.waiting_party(number)),
    };
    Ok(offers::offer(restaurant, number, table.ok_or(Refusal::TableNotFree)?, Some(Cause::Called), step))
}

/// The table goes to somebody else or waits for the host, since it would otherwise go straight back to this party.
pub fn withdraw(restaurant: &mut Restaurant, number: VisitNo, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    let offer = restaurant.room[number].offer().ok_or(Refusal::NotNotified)?;
    let withdrawn = offers::withdraw(restaurant, number, Some(Cause::Host), step);
    offers::offer_free_tables(restaurant, &[number], step);
    if restaurant.is_running(Mode::Live) {
        let room = &mut restaurant.room;
        let unwanted = room.plan().members(offer.table).filter(|member| room.tables().visit_at(*member).is_none());
        for member in Vec::from_iter(unwanted) {
            seating::await_reset(room, member, step);
        }
    }
    Ok(withdrawn)
}

/// The party keeps its place, and loses an offer that it has outgrown.
pub fn resize(
    restaurant: &mut Restaurant,
    number: VisitNo,
    size: u32,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let room = &mut restaurant.room;
    if !room[number].is_seated() {
        availability::check_seatable(room.plan(), size, &room[number].details().needs)?;
    }
    room.amend(number, |visit| {
        visit.size = size;
        visit.touched_at = step.at;
    });
    let resized = Outcome::Resized { visit: VisitRef::of(room, number), size };
    withdraw_if_outgrown(restaurant, number, step);
    Ok(resized)
}

pub fn withdraw_if_outgrown(restaurant: &mut Restaurant, number: VisitNo, step: &mut Step<'_>) {
    let room = &restaurant.room;
    if room[number].offer().is_some_and(|offer| room.plan()[offer.table].capacity < room[number].size) {
        let withdrawn = offers::withdraw(restaurant, number, None, step);
        step.publish(withdrawn);
    }
}

pub fn put_back(
    Restaurant { room, .. }: &mut Restaurant,
    party: &PartyId,
    step: &Step<'_>,
) -> Result<Outcome, Refusal> {
    if room.find(party).is_some() {
        return Err(Refusal::PartyAlreadyActive);
    }
    let number = room.put_back(party, step.at, Visit::forget_last_offer).ok_or(Refusal::NothingToPutBack)?;
    Ok(Outcome::PutBack { visit: VisitRef::of(room, number), size: room[number].size, cause: None })
}

pub fn text_again(restaurant: &Restaurant, number: VisitNo, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    let visit = &restaurant.room[number];
    let expires_at = visit.offer().ok_or(Refusal::NotNotified)?.expires_at;
    if visit.phone.is_none() || !restaurant.settings.sends_texts() {
        return Err(Refusal::NoPhone);
    }
    notifying::text_offer(restaurant, number, TABLE_STILL_HELD, expires_at, step);
    Ok(Outcome::Texted { visit: VisitRef::of(&restaurant.room, number), expires_at })
}

/// Whoever has the table keeps it. Its reservations move where there is room, and a warning names the rest.
pub fn block(restaurant: &mut Restaurant, id: &TableId, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    let table = find_table(restaurant, id)?;
    restaurant.room.set_aside(table, |aside| aside.is_blocked = true);
    assigning::move_stranded(restaurant, step);
    let warning = warnings::of_block(restaurant, table, step.at);
    Ok(Outcome::TableBlocked { table: TableRef::of(restaurant.room.plan(), table), warning })
}

pub fn unblock(restaurant: &mut Restaurant, id: &TableId, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    let table = find_table(restaurant, id)?;
    restaurant.room.set_aside(table, |aside| aside.is_blocked = false);
    assigning::move_stranded(restaurant, step);
    Ok(Outcome::TableUnblocked(TableRef::of(restaurant.room.plan(), table)))
}

pub fn reset(restaurant: &mut Restaurant, id: &TableId) -> Result<Outcome, Refusal> {
    let table = find_table(restaurant, id)?;
    restaurant.room.set_aside(table, |aside| aside.awaits_reset = false);
    Ok(Outcome::TableReset(TableRef::of(restaurant.room.plan(), table)))
}

pub fn pause_line(restaurant: &mut Restaurant, is_paused: bool) -> Outcome {
    restaurant.service.edit().is_line_paused = is_paused;
    if is_paused { Outcome::LinePaused } else { Outcome::LineResumed }
}

fn find_table(restaurant: &Restaurant, id: &TableId) -> Result<TableNo, Refusal> {
    restaurant.room.plan().find(id).ok_or(Refusal::UnknownTable)
}
