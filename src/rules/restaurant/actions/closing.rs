//! Visits that end with no event of their own: at closing time, when abandoned, and when the restaurant is removed.
//!
//! There may be more of them than one transaction can take, so each step ends only some.

use super::{blocking, notifying, paying, striking, visits};
use crate::rules::restaurant::calendar;
use crate::rules::restaurant::deposits::Fate;
use crate::rules::restaurant::door::{self, DoorSwitch, Shut};
use crate::rules::restaurant::ending::Ending;
use crate::rules::restaurant::ids::VisitNo;
use crate::rules::restaurant::metrics;
use crate::rules::restaurant::outcome::{Cause, Outcome, Step};
use crate::rules::restaurant::refusal::Refusal;
use crate::rules::restaurant::room::{self, Room};
use crate::rules::restaurant::state::{Restaurant, Service, Status};
use crate::values::Time;

const VISITS_PER_STEP: usize = 1_500;

/// The next closing time is planned at the first event after the last, so a restaurant that is idle has no deadline.
pub fn plan_closing_time(Restaurant { settings, service, room, .. }: &mut Restaurant, now: Time) {
    if settings.closes_at.is_none() {
        return;
    }
    let mut closes_at = service.closes_at.or_else(|| door::next_closing(settings, now));
    // Whoever is seated or put back after closing time must not keep a table through the next day.
    if room.has_visits() && door::shut(settings, DoorSwitch::default(), now) == Some(Shut::ForTheDay) {
        let services = settings.service_calendar();
        let is_before_service = |dawn: &Time| services.hours.is_none() || !services.has_start_within(now, *dawn);
        let dawn = calendar::next(calendar::DAWN, now, &services.zone).filter(is_before_service);
        closes_at = closes_at.into_iter().chain(dawn).min();
    }
    if closes_at != service.closes_at {
        service.edit().closes_at = closes_at;
    }
}

/// A private party that has booked beyond closing time keeps the restaurant open, though the door is shut.
pub fn close_on_time(restaurant: &mut Restaurant, step: &mut Step<'_>) {
    let diary = &restaurant.diary;
    let seated = diary.blocks.iter().filter(|(_, block)| block.party.is_some()).map(|(_, block)| block.span.clone());
    let begun = diary.iter().map(|(_, it)| it).take_while(|it| it.starts_at <= step.at);
    let arrived = begun.filter(|it| it.is_private() && !it.is_expected()).map(|it| it.span());
    if let Some(end) = seated.chain(arrived).filter(|span| span.contains(&step.at)).map(|span| span.end).max() {
        restaurant.service.edit().closes_at = Some(end);
        return;
    }
    step.publish(Outcome::Closed);
    close(restaurant, step);
}

/// Sets a deadline for the opening, if parties are in line while the restaurant is closed.
pub fn plan_opening(restaurant: &mut Restaurant, now: Time) {
    let is_awaited = restaurant.room.line().len() > 0 && restaurant.shut(now) == Some(Shut::ForTheDay);
    let Restaurant { settings, service, .. } = restaurant;
    let opens_at = is_awaited.then(|| door::opens_at(settings, service.door, now)).flatten();
    if opens_at != service.opens_at {
        service.edit().opens_at = opens_at;
    }
    // An old closing is forgotten, so that no later event has to look at the days since.
    if service.door.closed_at.is_some_and(|at| settings.service_calendar().has_start_within(at, now)) {
        service.edit().door.closed_at = None;
    }
}

/// Opens the door until the next closing or the next morning, whatever the hours and closed dates say.
pub fn open(restaurant: &mut Restaurant, now: Time) -> Outcome {
    restaurant.service.edit().door = DoorSwitch { closed_at: None, opened_at: Some(now) };
    Outcome::Opened
}

pub fn close(restaurant: &mut Restaurant, step: &mut Step<'_>) {
    let status = restaurant.service.status;
    *restaurant.service.edit() = Service { status, is_closing: true, ..Service::default() };
    restaurant.room.tidy_up();
    go_on_closing(restaurant, step);
}

pub fn go_on_closing(restaurant: &mut Restaurant, step: &mut Step<'_>) {
    for number in some_visits(&restaurant.room) {
        notifying::text_closing(restaurant, number, step);
        end_and_keep(restaurant, number, Cause::Closed, Ending::Closed, step);
    }
    restaurant.service.edit().is_closing = restaurant.room.has_visits();
}

pub fn remove(restaurant: &mut Restaurant, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    paying::check_removable(restaurant)?;
    restaurant.service.edit().status = Status::Removing;
    go_on_removing(restaurant, step);
    Ok(Outcome::Removed)
}

pub fn go_on_removing(restaurant: &mut Restaurant, step: &mut Step<'_>) {
    for number in some_visits(&restaurant.room) {
        visits::force_end(restaurant, number, Cause::Removed, step);
    }
    // A party that has arrived leaves the diary with its visit.
    let expected = restaurant.diary.iter().filter(|(_, it)| it.is_expected() || !restaurant.room.has_visits());
    for number in Vec::from_iter(expected.map(|(number, _)| number).take(VISITS_PER_STEP)) {
        let reservation = striking::strike(restaurant, number, Ending::Removed, Fate::CancelledByRestaurant, step);
        step.publish(Outcome::ReservationCancelled { reservation, cause: Some(Cause::Removed) });
    }
    let Restaurant { deposits, online, .. } = restaurant;
    deposits.take_fates();
    for _ in 0..VISITS_PER_STEP {
        let Some((_, number)) = deposits.bookings.first_deadline() else { break };
        deposits.bookings.forget(number, &mut deposits.by_reservation);
    }
    online.codes.remove_all(|_| true);
    online.alerts.remove_all(|_| true);
    forget_what_has_ended(restaurant, Time::END);
    blocking::end_blocks(restaurant, Time::END, step);
}

pub fn forget_what_has_ended(restaurant: &mut Restaurant, by: Time) {
    restaurant.last_heard.forget_by(by, VISITS_PER_STEP);
    restaurant.room.forget_departed_by(by, VISITS_PER_STEP);
    restaurant.diary.ended.forget_by(by, VISITS_PER_STEP);
}

/// Ends the waits that have lasted too long, and the visits that nothing has touched for days. It returns `false` if
/// some remain for the next step.
pub fn end_abandoned_visits(restaurant: &mut Restaurant, step: &mut Step<'_>) -> bool {
    for _ in 0..VISITS_PER_STEP {
        let waiting = restaurant.room.line().earliest().filter(|party| room::wait_ends_at(party.joined_at) <= step.at);
        if let Some(party) = waiting {
            end_and_keep(restaurant, party.visit, Cause::Abandoned, Ending::TimedOut, step);
        } else if let Some(number) = restaurant.room.first_abandoned(step.at) {
            visits::force_end(restaurant, number, Cause::Abandoned, step);
        } else {
            return true;
        }
        step.count(metrics::ABANDONED);
    }
    false
}

fn end_and_keep(restaurant: &mut Restaurant, number: VisitNo, cause: Cause, ending: Ending, step: &mut Step<'_>) {
    let (is_seated, cause) = (restaurant.room[number].is_seated(), Some(cause));
    restaurant.room.amend(number, room::Visit::forget_last_offer);
    let visit = visits::end_and_keep(restaurant, number, ending, step);
    step.publish(if is_seated { Outcome::Finished { visit, cause } } else { Outcome::Cancelled { visit, cause } });
}

/// Returns one step's share: first those in line, and then those at tables.
fn some_visits(room: &Room) -> Vec<VisitNo> {
    room.line().iter().map(|party| party.visit).chain(room.tables().all_visits()).take(VISITS_PER_STEP).collect()
}
