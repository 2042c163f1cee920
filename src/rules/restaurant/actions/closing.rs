//! Visits that end with no event of their own: at closing time, when abandoned, and when the restaurant is removed.
//!
//! There may be more of them than one transaction can take, so each step ends only some.

use super::{notifying, visits};
use crate::rules::restaurant::calendar;
use crate::rules::restaurant::ids::VisitNo;
use crate::rules::restaurant::metrics;
use crate::rules::restaurant::outcome::{Cause, Outcome, ReservationRef, Step};
use crate::rules::restaurant::room::Room;
use crate::rules::restaurant::state::{Restaurant, Service, Status};
use crate::values::Time;

const VISITS_PER_STEP: usize = 5_000;

/// The next closing time is planned at the first event after the last, so a restaurant that is idle has no deadline.
pub fn plan_closing_time(Restaurant { settings, service, .. }: &mut Restaurant, now: Time) {
    if let (Some(time_of_day), None) = (settings.closes_at, service.closes_at) {
        service.edit().closes_at = calendar::next(time_of_day, now, &settings.zone_or_utc());
    }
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
        visits::force_end(restaurant, number, Cause::Closed, step);
    }
    restaurant.service.edit().is_closing = restaurant.room.has_visits();
}

pub fn remove(restaurant: &mut Restaurant, step: &mut Step<'_>) -> Outcome {
    restaurant.service.edit().status = Status::Removing;
    go_on_removing(restaurant, step);
    Outcome::Removed
}

pub fn go_on_removing(restaurant: &mut Restaurant, step: &mut Step<'_>) {
    for number in some_visits(&restaurant.room) {
        visits::force_end(restaurant, number, Cause::Removed, step);
    }
    let Restaurant { room, diary, .. } = restaurant;
    for number in Vec::from_iter(diary.iter().map(|(number, _)| number).take(VISITS_PER_STEP)) {
        let reservation = ReservationRef::of(room.plan(), &diary[number]);
        diary.remove(number, room.plan());
        step.publish(Outcome::ReservationCancelled { reservation, cause: Some(Cause::Removed) });
    }
    forget_what_has_ended(restaurant, Time::END);
}

pub fn forget_what_has_ended(restaurant: &mut Restaurant, by: Time) {
    restaurant.last_heard.forget_by(by, VISITS_PER_STEP);
    restaurant.room.forget_departed_by(by, VISITS_PER_STEP);
}

/// Returns `false` if some remain for the next step.
pub fn end_abandoned_visits(restaurant: &mut Restaurant, step: &mut Step<'_>) -> bool {
    for _ in 0..VISITS_PER_STEP {
        let Some(number) = restaurant.room.first_abandoned(step.at) else { return true };
        step.count(metrics::ABANDONED);
        visits::force_end(restaurant, number, Cause::Abandoned, step);
    }
    restaurant.room.first_abandoned(step.at).is_none()
}

/// Returns one step's share: first those in line, and then those at tables.
fn some_visits(room: &Room) -> Vec<VisitNo> {
    room.line().iter().map(|party| party.visit).chain(room.tables().all_visits()).take(VISITS_PER_STEP).collect()
}
