//! Erases all that says who a guest is. Their places in line, tables and reservations stand.

use super::notifying;
use crate::rules::restaurant::command::GivenPhone;
use crate::rules::restaurant::diary::Reservation;
use crate::rules::restaurant::last_heard::Heard;
use crate::rules::restaurant::outcome::Outcome;
use crate::rules::restaurant::profile::Profile;
use crate::rules::restaurant::refusal::Refusal;
use crate::rules::restaurant::state::Restaurant;

pub fn forget_guest(restaurant: &mut Restaurant, phone: GivenPhone) -> Result<Outcome, Refusal> {
    let phone = notifying::usable_phone(Some(phone), &restaurant.settings)?;
    let Restaurant { room, diary, online, last_heard, deposits, .. } = restaurant;
    let mut parties = room.forget_guest(phone);
    parties.extend(diary.ended.forget_guest(phone));
    for number in Vec::from_iter(diary.iter().filter(|(_, it)| it.phone == Some(phone)).map(|(number, _)| number)) {
        parties.push(diary[number].party_id.clone());
        diary.amend(number, room.plan(), |it: &mut Reservation| {
            (it.name, it.phone, it.profile) = (None, None, Profile::NONE);
        });
    }
    for party in parties {
        // The fingerprint stays, or the next copy of the same snapshot would bring the guest back.
        if let Some(heard) = last_heard.of(&party).cloned() {
            last_heard.put(Heard { row: heard.row.map(|row| row.without_guest()), ..heard });
        }
    }
    deposits.bookings.forget_phone(phone, &mut deposits.by_reservation);
    online.codes.remove_all(|it| it.phone == phone);
    online.alerts.remove_all(|it| it.phone == phone);
    Ok(Outcome::GuestForgotten)
}
