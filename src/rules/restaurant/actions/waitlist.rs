//! What a guest does: joining the line, confirming an offer, and leaving.

use super::{lateness, notifying, visits};
use crate::rules::restaurant::availability;
use crate::rules::restaurant::command::Join;
use crate::rules::restaurant::door::Shut;
use crate::rules::restaurant::ending::Ending;
use crate::rules::restaurant::ids::VisitNo;
use crate::rules::restaurant::outcome::{Cause, Outcome, Step, VisitRef};
use crate::rules::restaurant::profile::Profile;
use crate::rules::restaurant::refusal::Refusal;
use crate::rules::restaurant::room::{Offer, Stage, Visit, VisitDetails};
use crate::rules::restaurant::state::Restaurant;
use crate::values::Time;
use crate::wire::warnings;

const MAX_WAITING: usize = 1_000_000;
/// A guest's own join looks through the whole line, so it has a lower limit.
const MAX_WAITING_FOR_PUBLIC: usize = 5_000;

pub fn join(restaurant: &mut Restaurant, join: Join, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    check_join(restaurant, &join, step.at)?;
    Ok(enqueue(restaurant, join, step.own_at(), step))
}

/// Puts a party that has no visit at the back of the line. `own_since` is when it says that it joined.
pub fn enqueue(restaurant: &mut Restaurant, join: Join, own_since: Option<Time>, step: &mut Step<'_>) -> Outcome {
    let now = step.at;
    let Join { party, size, phone, name, needs, profile, .. } = join;
    let profile = Profile::NONE.with(&profile);
    let (phone, mut warning) = notifying::read_phone(phone, &restaurant.settings);
    let mut visit = Visit::new(party.clone(), size, now, VisitDetails { needs, profile, ..VisitDetails::NONE });
    visit.phone = phone;
    visit.name = name.map(|name| name.as_str().into());
    visit.own_since = own_since;
    warnings::add(&mut warning, lateness::hold_back(restaurant, step).apply_to(&mut visit));
    let is_held_back = visit.is_passed_over();
    let number = visits::begin(restaurant, visit, step);

    // An upload is no rush of guests, and nobody is there to be told a wait.
    let mut quote = None;
    if !is_held_back {
        restaurant.forecast.learn(&restaurant.settings, |experience| experience.note_join(size, now));
        quote = restaurant.forecast.quote(restaurant.room.waiting_party(number), restaurant.chooser(now, now));
        restaurant.room.note_quote(number, quote);
    }
    let position = restaurant.settings.quotes.then_some(restaurant.room.line().len());
    Outcome::Queued { visit: VisitRef { party, table: None, offer: None }, size, position, quote, warning }
}

fn check_join(restaurant: &Restaurant, join: &Join, now: Time) -> Result<(), Refusal> {
    let Restaurant { room, settings, service, .. } = restaurant;
    if let (Some(at), Some(limit)) = (join.at, settings.max_join_age_seconds)
        && now > at.plus_seconds(limit)
    {
        return Err(Refusal::JoinTooOld { age: now.ms_since(at) / 1000, limit });
    }
    if room.find(&join.party).is_some() {
        return Err(Refusal::PartyAlreadyActive);
    }
    availability::check_seatable(room.plan(), join.size, &join.needs)?;
    if restaurant.shut(now).is_some_and(|shut| join.is_public || shut > Shut::ToPublic) {
        return Err(Refusal::Closed);
    }
    if service.is_line_paused {
        return Err(Refusal::LinePaused);
    }
    let limit = if join.is_public { MAX_WAITING_FOR_PUBLIC } else { MAX_WAITING };
    if room.line().len() >= limit {
        return Err(Refusal::LineFull(limit));
    }
    if join.is_public
        && !join.is_second_party
        && let (Some(phone), _) = notifying::read_phone(join.phone.clone(), settings)
    {
        let mut visits = room.line().iter().map(|party| party.visit).chain(room.tables().all_visits());
        if visits.any(|number| room[number].phone == Some(phone) && !room[number].is_seated()) {
            return Err(Refusal::PhoneInLine);
        }
    }
    Ok(())
}

/// A party that is on its way gets the time that it takes to arrive, once.
pub fn confirm(restaurant: &mut Restaurant, number: VisitNo, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    let offer = restaurant.room[number].offer().ok_or(Refusal::NotNotified)?;
    if offer.is_confirmed {
        return Err(Refusal::AlreadyConfirmed);
    }
    let expires_at = offer.expires_at.max(step.hold_start.plus_seconds(restaurant.settings.arrival_seconds));
    visits::move_to(restaurant, number, Stage::Notified(Offer { expires_at, is_confirmed: true, ..offer }), step);
    Ok(Outcome::Extended { visit: VisitRef::of(&restaurant.room, number), expires_at, cause: None })
}

/// A cancellation that comes after the offer does not fail: it gives the table up.
pub fn cancel(
    restaurant: &mut Restaurant,
    number: VisitNo,
    by_host: bool,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    if restaurant.room[number].is_seated() {
        return Err(Refusal::AlreadySeated);
    }
    if !restaurant.room[number].was_called && !by_host {
        let waited_ms = visits::waited_ms(&restaurant.room[number], step.own_at(), step.at);
        visits::learn_from_wait(restaurant, number, waited_ms, false, step);
    }
    restaurant.room.amend(number, Visit::forget_last_offer);
    let visit = visits::end_and_keep(restaurant, number, if by_host { Ending::Removed } else { Ending::Left }, step);
    Ok(Outcome::Cancelled { visit, cause: by_host.then_some(Cause::Host) })
}
