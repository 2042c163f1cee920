//! Offers and suggestions, and what follows when a hold runs out.

use super::{assigning, notifying, visits};
use crate::rules::restaurant::choosing::{Choice, Search};
use crate::rules::restaurant::ending::Ending;
use crate::rules::restaurant::ids::{OfferNo, TableNo, VisitNo};
use crate::rules::restaurant::metrics;
use crate::rules::restaurant::outcome::{Cause, Outcome, Step, VisitRef};
use crate::rules::restaurant::room::{self, Offer, Room, Stage, Visit};
use crate::rules::restaurant::settings::Mode;
use crate::rules::restaurant::state::{Restaurant, Status};
use crate::rules::restaurant::texts::{HOLD_LAPSED, HOLD_LAPSED_IN_LINE, OFFER_WITHDRAWN, TABLE_READY};

/// A guest who is told much later that the hold has run out has found out already.
const LAPSE_TEXT_LASTS_SECONDS: u32 = 10 * 60;

/// Makes every offer that can be made, to anybody but the parties that are `left_out`.
pub fn offer_free_tables(restaurant: &mut Restaurant, left_out: &[VisitNo], step: &mut Step<'_>) {
    if !restaurant.is_running(Mode::Live) {
        return;
    }
    let withheld = restaurant.room.withhold(left_out);
    let mut search = Search::default();
    while let Some(Choice { party, table }) = restaurant.chooser(step.at, step.hold_start).next(&mut search) {
        let offered = offer(restaurant, party.visit, table, None, step);
        step.publish(offered);
    }
    restaurant.room.readmit(withheld);
}

/// Each list of suggestions replaces the last, so nothing need be remembered.
pub fn suggest(restaurant: &Restaurant, step: &mut Step<'_>) {
    let room = &restaurant.room;
    let name = |Choice { party, table }| (room[party.visit].party_id.clone(), room.plan()[table].id.clone());
    let choices = restaurant.chooser(step.at, step.hold_start).suggestions();
    step.publish(Outcome::Suggested(choices.into_iter().map(name).collect()));
}

/// Holds a free table for a waiting party, and texts it. An offer has a `cause` if a host has made it.
pub fn offer(
    restaurant: &mut Restaurant,
    number: VisitNo,
    table: TableNo,
    cause: Option<Cause>,
    step: &mut Step<'_>,
) -> Outcome {
    let Restaurant { room, diary, settings, .. } = &*restaurant;
    let mut expires_at = step.hold_start.plus_seconds(settings.hold_seconds);
    // A party that has checked in for its reservation is known to be here, and keeps its table for its whole stay.
    if let Some(booking) = room[number].details().reservation.and_then(|booked| diary.get(booked)) {
        expires_at =
            expires_at.max(booking.ends_at.min(room[number].likely_leaves_at(&settings.reservations, step.hold_start)));
    }
    let offer = Offer { number: OfferNo(step.next_serial()), table, expires_at, is_confirmed: false };
    let waited_seconds = visits::move_to(restaurant, number, Stage::Notified(offer), step);
    step.count(metrics::OFFERS);
    notifying::text_offer(restaurant, number, TABLE_READY, expires_at, step);
    Outcome::Offered {
        visit: VisitRef::of(&restaurant.room, number),
        size: restaurant.room[number].size,
        expires_at,
        cause,
        waited_seconds,
        // The rules' own offers leave every reservation its table, whereas a host's may not.
        warning: cause.and_then(|_| assigning::rescue_from_party(restaurant, number, step)),
    }
}

/// Takes a notified party's offer back, and gives it its old place in line.
pub fn withdraw(restaurant: &mut Restaurant, number: VisitNo, cause: Option<Cause>, step: &mut Step<'_>) -> Outcome {
    if let Some(offer) = restaurant.room[number].offer() {
        // The guest may be on the way for as long as the hold would have lasted.
        let stale_at = offer.expires_at.max(step.hold_start.plus_seconds(restaurant.settings.hold_seconds));
        notifying::text_offer(restaurant, number, OFFER_WITHDRAWN, stale_at, step);
    }
    let visit = VisitRef::of(&restaurant.room, number);
    restaurant.room.amend(number, Visit::forget_last_offer);
    visits::move_to(restaurant, number, Stage::Waiting, step);
    Outcome::Withdrawn { visit, cause }
}

/// Takes back an offer of a table that the party has outgrown, or that lacks what it now needs.
pub fn withdraw_if_unsuitable(restaurant: &mut Restaurant, number: VisitNo, needs_are_new: bool, step: &mut Step<'_>) {
    let Restaurant { room, diary, .. } = &*restaurant;
    let Some(Offer { table, .. }) = room[number].offer() else { return };
    let party = room.waiting_party(number);
    let is_private = party.reservation.and_then(|booked| diary.get(booked)).is_some_and(|booking| booking.is_private());
    let is_too_small = room.plan()[table].capacity < party.want.size && !is_private;
    if is_too_small || needs_are_new && !room.plan().meets_needs(table, party.want) {
        let withdrawn = withdraw(restaurant, number, None, step);
        step.publish(withdrawn);
    }
}

/// Lets the rules call the parties whose offers a host has just taken back. It follows whatever frees a table, since
/// those parties must not lose their turn.
pub fn end_pauses_after_withdrawal(room: &mut Room) {
    for number in Vec::from_iter(room.held_back().filter(|number| room[*number].details().was_withdrawn)) {
        room.amend(number, Visit::end_holding_back);
    }
}

/// Ends the holds that have run out. While the restaurant is paused, none does.
pub fn expire_holds(restaurant: &mut Restaurant, step: &mut Step<'_>) {
    let mut requeued = Vec::new();
    while restaurant.service.status == Status::Open
        && let Some(number) = restaurant.room.tables().first_hold_ending_by(step.at)
    {
        if expire(restaurant, number, step) {
            requeued.push(number);
        }
    }
    // Everybody else has a turn before those who have just missed theirs. Parties that no text
    // reaches would otherwise pass a table between them for ever, so they all stand aside first.
    let untold = restaurant.room.untold();
    if requeued.iter().any(|number| untold.contains(number)) {
        let left_out = Vec::from_iter(untold.iter().chain(&requeued).copied());
        offer_free_tables(restaurant, &left_out, step);
    }
    if !requeued.is_empty() {
        offer_free_tables(restaurant, &requeued, step);
    }
}

/// Returns whether the party is back in line. One that was never told of its offer always is.
fn expire(restaurant: &mut Restaurant, number: VisitNo, step: &mut Step<'_>) -> bool {
    restaurant.room.amend(number, note_lapse);
    let was_untold = restaurant.room[number].details().text_failure.is_some();
    let has_second_chance = restaurant.settings.requeue && !restaurant.room[number].was_requeued;
    let is_requeued =
        (was_untold || has_second_chance) && step.at < room::wait_ends_at(restaurant.room[number].joined_at);
    if !was_untold {
        let kind = if is_requeued { HOLD_LAPSED_IN_LINE } else { HOLD_LAPSED };
        notifying::text_offer(restaurant, number, kind, step.at.plus_seconds(LAPSE_TEXT_LASTS_SECONDS), step);
    }
    let visit = if is_requeued {
        let as_it_was = VisitRef::of(&restaurant.room, number);
        restaurant.room.amend(number, |visit| visit.was_requeued |= !was_untold);
        visits::move_to(restaurant, number, Stage::Waiting, step);
        as_it_was
    } else {
        visits::end_and_keep(restaurant, number, Ending::Lapsed, step)
    };
    if !was_untold {
        restaurant.forecast.learn(&restaurant.settings, |experience| experience.note_offer(true));
    }

    step.publish(Outcome::Expired { visit, is_requeued, cause: was_untold.then_some(Cause::Undelivered) });
    is_requeued
}

/// Remembers which offer has run out, so that a late report of its unsent text can still give the party its place back.
fn note_lapse(visit: &mut Visit) {
    let Some(offer) = visit.offer() else { return };

    let details = visit.details_mut();
    if offer.is_confirmed {
        // The party knew of its table, from its page or from the host.
        details.text_failure = None;
        return;
    }
    details.lapsed_offer = Some(offer.number);
}
