//! How a visit begins, changes stage and ends, so that the room, the diary and the forecast move together.

use std::num::NonZeroU64;

use super::{lateness, recording};
use crate::rules::restaurant::deposits::Fate;
use crate::rules::restaurant::ending::Ending;
use crate::rules::restaurant::ids::VisitNo;
use crate::rules::restaurant::metrics;
use crate::rules::restaurant::outcome::{Cause, Outcome, Step, VisitRef};
use crate::rules::restaurant::room::{Stage, Visit};
use crate::rules::restaurant::state::Restaurant;
use crate::values::Time;

/// The history has a visit's own time of coming only if the log's is later by more than this.
const LATE_COMING_MS: i64 = 60_000;

/// Starts a visit at the back of the line.
pub fn begin(restaurant: &mut Restaurant, mut visit: Visit, step: &mut Step<'_>) -> VisitNo {
    if let Some(came_at) = visit.own_since.or(step.own_at()).filter(|at| step.at.ms_since(*at) > LATE_COMING_MS) {
        visit.details_mut().came_at = Some(came_at);
    }
    let number = VisitNo(NonZeroU64::new(step.next_serial()).expect("serials start at 1"));
    restaurant.room.add(number, Box::new(visit));
    number
}

/// Gives a visit an offer or a table, or takes its offer back. The first such move ends its wait.
/// If events' own times give that wait another length than the log does, that is returned, in seconds.
pub fn move_to(restaurant: &mut Restaurant, number: VisitNo, stage: Stage, step: &mut Step<'_>) -> Option<i32> {
    let is_seating = matches!(stage, Stage::Seated { .. });
    let (mut wait, mut waited_seconds) = (None, None);
    if !restaurant.room[number].was_called {
        // An offer is made now, however long ago the event that leads to it has happened.
        let own_end = step.own_at().filter(|_| is_seating || !lateness::is_late(&restaurant.settings, step));
        let visit = &restaurant.room[number];
        let waited_ms = waited_ms(visit, own_end, step.at);
        step.sample(metrics::wait_of(visit.size), waited_ms as f64 / 1000.0);
        let differs = waited_ms.abs_diff(step.at.ms_since(visit.joined_at)) >= 1000;
        wait = i32::try_from(waited_ms / 1000).ok();
        waited_seconds = wait.filter(|_| differs);
        learn_from_wait(restaurant, number, waited_ms, true, step);
    }
    let mut reservation = None;
    restaurant.room.amend(number, |visit| {
        reservation = visit.details().reservation;
        let is_fresh_start = match stage {
            Stage::Waiting => false,
            Stage::Notified(new) => visit.offer().is_none_or(|old| old.number != new.number),
            Stage::Seated { .. } => true,
        };
        if is_fresh_start {
            visit.forget_last_offer();
        }
        let resumes_meal = visit.ended_meal.take().is_some();
        let has_meal = visit.is_seated() || resumes_meal;
        if is_seating && !has_meal {
            visit.own_since = step.own_at();
        } else if has_meal && (step.own.is_some() || !is_seating) {
            visit.details_mut().own_moved_at = step.own_at().filter(|_| is_seating);
        }
        visit.end_holding_back();
        visit.was_called = true;
        visit.waited_seconds = visit.waited_seconds.or(wait.map(i32::cast_unsigned));
        visit.stage = stage;
        visit.touched_at = step.at;
    });
    if let Some(reservation) = reservation.filter(|_| is_seating) {
        restaurant.diary.fulfil(reservation, restaurant.room.plan(), step.at);
    }
    waited_seconds
}

/// Measures the wait of a party that has not been seated, by own times if both ends have one.
pub fn waited_ms(visit: &Visit, own_end: Option<Time>, now: Time) -> i64 {
    lateness::own_span_ms(visit.own_since, own_end).unwrap_or(now.ms_since(visit.joined_at))
}

/// Ends a visit for good, with any reservation that it came with. It returns what outcomes say of the visit, and the visit.
/// One with no `ending` was a mistake, and is no part of the history.
pub fn end(
    restaurant: &mut Restaurant,
    number: VisitNo,
    ending: Option<Ending>,
    step: &mut Step<'_>,
) -> (VisitRef, Box<Visit>) {
    if let Some(ending) = ending {
        recording::record_visit(restaurant, number, ending, step);
    }
    let as_it_was = VisitRef::of(&restaurant.room, number);
    let visit = restaurant.room.remove(number);
    if let Some(reservation) = visit.details().reservation {
        restaurant.diary.remove(reservation, restaurant.room.plan());
        if let Some(ending) = ending {
            // A party that has come and got no table has no bill for its deposit to come off.
            let has_eaten = visit.is_seated() || ending == Ending::Finished;
            restaurant.deposits.note(reservation, if has_eaten { Fate::Over } else { Fate::CancelledByRestaurant });
        }
    }
    (as_it_was, visit)
}

/// Ends a visit in such a way that a host can put it back, and its guest's page can say why.
pub fn end_and_keep(restaurant: &mut Restaurant, number: VisitNo, ending: Ending, step: &mut Step<'_>) -> VisitRef {
    let (as_it_was, ended) = end(restaurant, number, Some(ending), step);
    restaurant.room.keep_as_departed(number, *ended, ending, step.at);
    as_it_was
}

pub fn arrived(Restaurant { room, .. }: &Restaurant, number: VisitNo, warning: Option<String>) -> Outcome {
    Outcome::Arrived { visit: VisitRef::of(room, number), size: room[number].size, warning }
}

/// Ends a visit that has had no event of its own to end it.
pub fn force_end(restaurant: &mut Restaurant, number: VisitNo, cause: Cause, step: &mut Step<'_>) {
    let ended = end_because(restaurant, number, cause, step);
    step.publish(ended);
}

/// Ends a visit for another reason than the usual, and returns the outcome that says so.
pub fn end_because(restaurant: &mut Restaurant, number: VisitNo, cause: Cause, step: &mut Step<'_>) -> Outcome {
    let ending = match cause {
        Cause::Undone | Cause::Rebooked | Cause::Passed => None,
        Cause::Abandoned => Some(Ending::TimedOut),
        Cause::Finished => Some(Ending::Finished),
        _ => Some(Ending::Removed),
    };
    let (visit, ended) = end(restaurant, number, ending, step);
    let never_was = ended.is_seated() && ending.is_none();
    let cause = Some(cause);
    let outcome =
        if ended.is_seated() { Outcome::Finished { visit, cause } } else { Outcome::Cancelled { visit, cause } };
    outcome.correcting(None, never_was.then_some(ended.size))
}

/// Teaches the forecast how a quoted wait has ended: with a table, or with the party giving up.
pub fn learn_from_wait(
    restaurant: &mut Restaurant,
    number: VisitNo,
    waited_ms: i64,
    got_table: bool,
    step: &mut Step<'_>,
) {
    let Restaurant { room, forecast, settings, .. } = restaurant;
    let visit = &room[number];
    let Some(quote) = visit.quote.filter(|quote| quote.seconds > 0) else { return };

    forecast.learn(settings, |experience| experience.note_wait(waited_ms, got_table));
    if got_table {
        let result = match waited_ms / 1000 {
            seconds if seconds < quote.min_seconds.into() => metrics::QUOTED_TOO_LONG,
            seconds if seconds > quote.max_seconds.into() => metrics::QUOTED_TOO_SHORT,
            _ => metrics::QUOTED_WELL,
        };
        step.count(result);
        step.sample(metrics::QUOTE_ERROR, (waited_ms as f64 / 1000.0 - f64::from(quote.seconds)).abs());
        forecast.learn(settings, |experience| experience.note_quote(result == metrics::QUOTED_WELL));
    }
}
