//! The texts that guests are sent. Nobody is texted who has no usable phone, or in observe mode.

use compact_str::format_compact;

use crate::notification::Notification;
use crate::rules::restaurant::command::GivenPhone;
use crate::rules::restaurant::diary::Reservation;
use crate::rules::restaurant::ids::{PartyId, VisitNo};
use crate::rules::restaurant::outcome::Step;
use crate::rules::restaurant::room::Stage;
use crate::rules::restaurant::settings::Settings;
use crate::rules::restaurant::state::Restaurant;
use crate::rules::restaurant::texts::{CLOSED_FOR_THE_NIGHT, JOINED, TABLE_STILL_HELD};
use crate::values::{Id, Phone, Time};

/// A text about the line is sent within this time, or not at all.
const TEXT_LASTS_SECONDS: u32 = 30 * 60;

/// Returns a party's phone or, if that is unusable, a warning. A bad phone never costs a party its place.
pub fn read_phone(given: Option<GivenPhone>, settings: &Settings) -> (Option<Phone>, Option<String>) {
    let parse = |GivenPhone { text, region }| Phone::parse(&text, region.or(settings.phone_region));
    match given.map(parse).transpose() {
        Ok(phone) => (phone, None),
        Err(why) => (None, Some(format!("this party will get no texts, because its phone is unusable: {why}"))),
    }
}

/// Texts a notified party about the offer that it has.
pub fn text_offer(
    restaurant: &mut Restaurant,
    number: VisitNo,
    kind: &'static str,
    stale_at: Time,
    step: &mut Step<'_>,
) {
    let Restaurant { room, settings, .. } = restaurant;
    let visit = &room[number];
    let (Some(phone), Some(offer)) = (visit.phone.filter(|_| settings.sends_texts()), visit.offer()) else { return };
    let assignment_id = step.public_id(offer.number.0);
    let mut text = Notification::new(&assignment_id, visit.link_stamp(number), kind, phone, stale_at);
    if kind == TABLE_STILL_HELD {
        // An offer can have several of these, and each needs an id of its own.
        text.notification_id += &format_compact!("-{}", step.next_serial());
    }
    text.table_id = Some(room.plan()[offer.table].id.0.clone());
    text.assignment_id = Some(assignment_id);
    send(text, &visit.party_id, visit.name.as_deref(), settings, step);
    room.note_text(number, step.hold_start);
}

/// Sends a waiting party the link to its page, unless it may have gone.
pub fn text_link(Restaurant { room, settings, .. }: &mut Restaurant, number: VisitNo, step: &mut Step<'_>) {
    let visit = &room[number];
    let is_there = visit.stage == Stage::Waiting && (!visit.is_passed_over() || visit.details().was_withdrawn);
    let Some(phone) = visit.phone.filter(|_| settings.sends_texts() && is_there) else { return };
    let (serial, stale_at) = (step.next_serial(), step.hold_start.plus_seconds(TEXT_LASTS_SECONDS));
    let mut text = Notification::new(&step.public_id(serial), visit.link_stamp(number), JOINED, phone, stale_at);
    text.size = Some(visit.size.cast_signed());
    send(text, &visit.party_id, visit.name.as_deref(), settings, step);
    room.note_text(number, step.hold_start);
}

/// Tells a party that has not been seated that it will not be tonight.
pub fn text_closing(Restaurant { room, settings, .. }: &mut Restaurant, number: VisitNo, step: &mut Step<'_>) {
    let visit = &room[number];
    let Some(phone) = visit.phone.filter(|_| settings.sends_texts() && !visit.is_seated()) else { return };
    let stale_at = step.hold_start.plus_seconds(TEXT_LASTS_SECONDS);
    let mut text =
        Notification::new(&step.public_id(number.0.get()), visit.link_stamp(number), "closed", phone, stale_at);
    // The id ends in a shorter word than the kind. A party that was put back may be closed out again, with another text.
    text.kind = Id::const_new(CLOSED_FOR_THE_NIGHT);
    text.notification_id.extend(visit.texted_at.map(|at| format!("-{}", at.ms())));
    send(text, &visit.party_id, visit.name.as_deref(), settings, step);
    room.note_text(number, step.hold_start);
}

/// Returns whether a text is sent.
pub fn text_reservation(
    reservation: &mut Reservation,
    kind: &'static str,
    settings: &Settings,
    step: &mut Step<'_>,
) -> bool {
    let Some(phone) = reservation.phone.filter(|_| settings.sends_texts()) else { return false };
    let serial = step.next_serial();
    let stale_at = reservation.no_show_at.unwrap_or(reservation.starts_at);
    let mut text = Notification::new(&step.public_id(serial), reservation.link_stamp, kind, phone, stale_at);
    text.starts_at = Some(reservation.starts_at);
    text.size = Some(reservation.size.cast_signed());
    send(text, &reservation.party_id, reservation.name.as_deref(), settings, step);
    reservation.texted_at = Some(step.hold_start);
    true
}

fn send(mut text: Notification, party: &PartyId, guest_name: Option<&str>, settings: &Settings, step: &mut Step<'_>) {
    text.created_at = Some(step.hold_start);
    text.restaurant_id = Some(step.venue_id.clone());
    text.party_id = Some(party.0.clone());
    text.venue_name = settings.name.clone();
    text.guest_name = guest_name.map(Id::from);
    text.timezone = settings.timezone.clone();
    step.notify(text);
}
