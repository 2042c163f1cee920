//! How a reservation ends with no visit, so that the diary, the history, its deposit and the alerts move together.

use super::recording;
use crate::rules::restaurant::deposits::Fate;
use crate::rules::restaurant::ending::Ending;
use crate::rules::restaurant::ids::ReservationNo;
use crate::rules::restaurant::outcome::{ReservationRef, Step};
use crate::rules::restaurant::state::Restaurant;

/// Ends a reservation, and returns it as it was. One that was cancelled, missed or not paid for can be put back.
pub fn strike(
    restaurant: &mut Restaurant,
    number: ReservationNo,
    ending: Ending,
    fate: Fate,
    step: &mut Step<'_>,
) -> ReservationRef {
    recording::record_reservation(restaurant, number, ending, step);
    let Restaurant { room, diary, deposits, online, .. } = restaurant;
    let as_it_was = ReservationRef::of(room.plan(), &diary[number]);
    deposits.note(number, fate);
    online.note_freed(as_it_was.span.clone());
    if matches!(ending, Ending::Cancelled | Ending::NoShow | Ending::Unpaid) {
        diary.end(number, room.plan(), ending, step.at);
    } else {
        diary.remove(number, room.plan());
    }
    as_it_was
}
