//! Changes what is known of a party, without changing its place.

use super::{notifying, offers};
use crate::notification::{self, Stamp};
use crate::rules::restaurant::availability;
use crate::rules::restaurant::command::PartyChange;
use crate::rules::restaurant::ids::{PartyId, VisitNo};
use crate::rules::restaurant::outcome::{Outcome, Step, VisitRef};
use crate::rules::restaurant::profile::Message;
use crate::rules::restaurant::refusal::Refusal;
use crate::rules::restaurant::room::Stage;
use crate::rules::restaurant::state::Restaurant;
use crate::rules::restaurant::texts::TABLE_STILL_HELD;
use crate::values::{Id, Phone};

/// A new phone gets the text that the old one had.
pub fn change_party(
    restaurant: &mut Restaurant,
    number: VisitNo,
    change: PartyChange,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    let PartyChange { name, phone, needs, profile, .. } = change;
    let needs_are_new = needs.is_some();
    let room = &mut restaurant.room;
    if let Some(needs) = needs.as_ref().filter(|_| !room[number].is_seated()) {
        availability::check_seatable(room.plan(), room[number].size, needs)?;
    }
    room.amend(number, |visit| {
        if let Some(name) = name {
            visit.name = Some(name.as_str().into()).filter(|_| !name.trim().is_empty());
        }
        let details = visit.details_mut();
        details.profile = details.profile.clone().with(&profile);
        details.needs = needs.unwrap_or_else(|| details.needs.clone());
    });
    let has_phone = phone.is_some();
    let (phone, warning) = notifying::read_phone(phone.filter(|it| !it.text.trim().is_empty()), &restaurant.settings);
    let link_stamp = has_phone.then(|| set_phone(restaurant, number, phone, step)).flatten();
    let corrected = Outcome::Corrected {
        visit: VisitRef::of(&restaurant.room, number),
        size: restaurant.room[number].size,
        link_stamp,
        warning,
    };
    offers::withdraw_if_unsuitable(restaurant, number, needs_are_new, step);
    match restaurant.room[number].stage {
        Stage::Waiting if link_stamp.is_some() => notifying::text_link(restaurant, number, step),
        Stage::Notified(offer) if link_stamp.is_some() => {
            notifying::text_offer(restaurant, number, TABLE_STILL_HELD, offer.expires_at, step)
        }
        _ => {}
    }
    Ok(corrected)
}

/// Returns the visit's new stamp if the phone is new. A link that went to a mistyped number must not open the visit.
pub fn set_phone(
    Restaurant { room, diary, .. }: &mut Restaurant,
    number: VisitNo,
    phone: Option<Phone>,
    step: &Step<'_>,
) -> Option<Stamp> {
    if room[number].phone == phone {
        return None;
    }
    let origin = format!("{} {:?}", room[number].link_stamp(number), step.event_id);
    let stamp = notification::fresh_stamp(number.0.get(), origin.as_bytes());
    room.amend(number, |visit| {
        visit.phone = phone;
        let details = visit.details_mut();
        (details.link_stamp, details.is_undelivered, details.text_failure) = (Some(stamp), false, None);
    });
    if let Some(booked) = room[number].details().reservation.filter(|booked| diary.get(*booked).is_some()) {
        diary.amend(booked, room.plan(), |booked| booked.link_stamp = stamp);
    }
    Some(stamp)
}

/// Keeps a guest's text for the host to read.
pub fn note_reply(
    Restaurant { room, diary, .. }: &mut Restaurant,
    party: PartyId,
    text: Id,
    step: &Step<'_>,
) -> Result<Outcome, Refusal> {
    let add_to = |earlier: &Option<Message>| Some(Message::after(earlier.as_ref(), &text, step.at));
    if let Some(number) = room.find(&party) {
        room.amend(number, |visit| visit.details_mut().profile.message = add_to(&visit.details().profile.message));
    } else if let Some((number, _)) = diary.expected(&party) {
        diary.amend(number, room.plan(), |it| it.profile.message = add_to(&it.profile.message));
    } else if let Some((_, visit)) = room.departed().find(&party) {
        room.note_message_of_departed(&party, add_to(&visit.details().profile.message));
    } else {
        let (number, _) = diary.ended.find(&party).filter(|(_, it)| it.is_whole).ok_or(Refusal::UnknownParty)?;
        let mut ended = diary.ended.take(&party).expect("it was just found");
        ended.reservation.profile.message = add_to(&ended.reservation.profile.message);
        diary.ended.add(number, ended);
    }
    Ok(Outcome::Replied { party })
}
