//! What a host may do besides seating. Each of these overrules or corrects the rules' own offers.

use super::{assigning, blocking, notifying, offers, seating};
use crate::rules::restaurant::availability;
use crate::rules::restaurant::ids::{TableId, VisitNo};
use crate::rules::restaurant::outcome::{Cause, Outcome, Step, TableRef, VisitRef};
use crate::rules::restaurant::refusal::Refusal;
use crate::rules::restaurant::room::Stage;
use crate::rules::restaurant::settings::Mode;
use crate::rules::restaurant::state::{Restaurant, Status};
use crate::rules::restaurant::texts::TABLE_STILL_HELD;

/// For so long after a host has taken its offer back, a party is not offered another table that was free already.
const PAUSE_AFTER_WITHDRAWAL_SECONDS: u32 = 120;

/// A table that the host names need only be free, even if a reservation or another party is due it.
pub fn call(
    restaurant: &mut Restaurant,
    number: VisitNo,
    table: Option<TableId>,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let named = table.map(|id| restaurant.find_table(&id)).transpose()?;
    if restaurant.room[number].stage != Stage::Waiting {
        return Err(Refusal::NotWaiting);
    }
    if restaurant.settings.mode == Mode::Observe || restaurant.service.status != Status::Open {
        return Err(Refusal::NoOffers);
    }
    let chooser = restaurant.chooser(step.at, step.hold_start);
    let party = restaurant.room.waiting_party(number);
    if chooser.is_closed && party.reservation.is_none() {
        return Err(Refusal::Closed);
    }
    let will_do =
        |table| chooser.is_free(table) && !blocking::is_in_force(restaurant, table, party.reservation, step.at);
    let table = match named {
        Some(table) => will_do(table).then_some(table),
        None => chooser.table_for(party),
    };
    Ok(offers::offer(restaurant, number, table.ok_or(Refusal::TableNotFree)?, Some(Cause::Called), step))
}

/// The table goes to somebody else or waits for the host, since it would otherwise go straight back to this party.
pub fn withdraw(restaurant: &mut Restaurant, number: VisitNo, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    let offer = restaurant.room[number].offer().ok_or(Refusal::NotNotified)?;
    let withdrawn = offers::withdraw(restaurant, number, Some(Cause::Host), step);
    pause_offers_to(restaurant, number, step);
    offers::offer_free_tables(restaurant, &[], step);
    if restaurant.is_running(Mode::Live) {
        let room = &mut restaurant.room;
        let unwanted = room.plan().members(offer.table).filter(|member| room.tables().visit_at(*member).is_none());
        for member in Vec::from_iter(unwanted) {
            seating::await_reset(room, member, step);
        }
    }
    Ok(withdrawn)
}

/// Keeps the rules from undoing at once what a host has just taken back.
pub fn pause_offers_to(restaurant: &mut Restaurant, number: VisitNo, step: &Step<'_>) {
    let pause = restaurant.is_running(Mode::Live).then(|| step.hold_start.plus_seconds(PAUSE_AFTER_WITHDRAWAL_SECONDS));
    restaurant.room.amend(number, |visit| {
        let details = visit.details_mut();
        (details.was_withdrawn, details.held_back_until) = (true, pause);
    });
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
    let visit = VisitRef::of(room, number);
    offers::withdraw_if_unsuitable(restaurant, number, false, step);
    // A larger party stays longer.
    let warning = assigning::rescue_from_party(restaurant, number, step);
    Ok(Outcome::Resized { visit, size, warning })
}

pub fn text_again(restaurant: &mut Restaurant, number: VisitNo, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    let visit = &restaurant.room[number];
    let expires_at = visit.offer().ok_or(Refusal::NotNotified)?.expires_at;
    if visit.phone.is_none() || !restaurant.settings.sends_texts() {
        return Err(Refusal::NoPhone);
    }
    notifying::text_offer(restaurant, number, TABLE_STILL_HELD, expires_at, step);
    Ok(Outcome::Texted { visit: VisitRef::of(&restaurant.room, number), expires_at })
}

pub fn reset(restaurant: &mut Restaurant, id: &TableId) -> Result<Outcome, Refusal> {
    let table = restaurant.find_table(id)?;
    restaurant.room.set_aside(table, |aside| aside.awaits_reset = false);
    offers::end_pauses_after_withdrawal(&mut restaurant.room);
    Ok(Outcome::TableReset(TableRef::of(restaurant.room.plan(), table)))
}

pub fn pause_line(restaurant: &mut Restaurant, is_paused: bool) -> Outcome {
    restaurant.service.edit().is_line_paused = is_paused;
    if is_paused { Outcome::LinePaused } else { Outcome::LineResumed }
}
