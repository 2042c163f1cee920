//! What the diary does by itself: it reminds guests, and strikes out those who have not come.

use jiff::civil;

use super::{assigning, notifying, striking};
use crate::booking::State;
use crate::rules::restaurant::deposits::Fate;
use crate::rules::restaurant::ending::Ending;
use crate::rules::restaurant::outcome::{Cause, Outcome, ReservationRef, Step};
use crate::rules::restaurant::settings::Settings;
use crate::rules::restaurant::state::Restaurant;
use crate::rules::restaurant::texts::RESERVATION_REMINDER;
use crate::rules::restaurant::{availability, calendar};
use crate::values::Time;

const NIGHT_BEGINS: civil::Time = civil::time(22, 0, 0, 0);
const NIGHT_ENDS: civil::Time = civil::time(7, 0, 0, 0);
/// A reminder that would come at night comes at this time on the evening before.
const EVENING: civil::Time = civil::time(20, 0, 0, 0);

/// Returns when the guest of a reservation is reminded, unless that has passed.
pub fn reminder_time(starts_at: Time, settings: &Settings, now: Time) -> Option<Time> {
    let usual = starts_at.plus_ms(-settings.reservations.reminder_ms()?);
    let time = if is_night(usual, settings) { calendar::last(EVENING, usual, &settings.zone()?)? } else { usual };
    (time > now).then_some(time)
}

pub fn remind_and_strike_no_shows(restaurant: &mut Restaurant, step: &mut Step<'_>) {
    let mut has_made_room = false;
    while let Some((_, number)) = restaurant.diary.first_deadline().filter(|(due, _)| *due <= step.at) {
        // Nobody is reminded to come to a closed restaurant, or blamed for staying away from one.
        let is_closed = availability::is_closed_at(restaurant, restaurant.diary[number].starts_at);
        if restaurant.diary[number].remind_at.is_none() {
            let outcome = if is_closed {
                let reservation =
                    striking::strike(restaurant, number, Ending::Cancelled, Fate::CancelledByRestaurant, step);
                Outcome::ReservationCancelled { reservation, cause: Some(Cause::Closed) }
            } else {
                Outcome::NoShow(striking::strike(restaurant, number, Ending::NoShow, Fate::NoShow, step))
            };
            step.publish(outcome);
            has_made_room = true;
            continue;
        }
        let Restaurant { room, diary, settings, deposits, .. } = restaurant;
        let reservation = ReservationRef::of(room.plan(), &diary[number]);
        let is_sure = !is_closed && deposits.in_state(number, State::Pending).is_none();
        // A new time zone, or a processor that is far behind, can still bring a reminder into the night.
        let morning = end_of_night(step.hold_start, settings);
        let mut is_texted = false;
        diary.amend(number, room.plan(), |it| {
            it.remind_at = morning.filter(|morning| *morning < it.starts_at);
            is_texted =
                morning.is_none() && is_sure && notifying::text_reservation(it, RESERVATION_REMINDER, settings, step);
        });
        if is_texted {
            step.publish(Outcome::Reminded(reservation));
        }
    }
    if has_made_room {
        assigning::move_stranded(restaurant, Time::END, step);
    }
}

/// Returns when guests may be texted again, if it is night.
pub fn end_of_night(now: Time, settings: &Settings) -> Option<Time> {
    is_night(now, settings).then(|| calendar::next(NIGHT_ENDS, now, &settings.zone_or_utc())).flatten()
}

/// With no time zone, nobody knows when the night is.
fn is_night(time: Time, settings: &Settings) -> bool {
    settings
        .zone()
        .is_some_and(|zone| !(NIGHT_ENDS..=NIGHT_BEGINS).contains(&zone.to_datetime(time.timestamp()).time()))
}
