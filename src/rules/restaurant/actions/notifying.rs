//! The texts that guests are sent. Nobody is texted who has no usable phone, or in observe mode.

use compact_str::format_compact;

use crate::booking::{Booking, BookingNo, Inventory};
use crate::notification::{Detail, Notification, Subject};
use crate::rules::restaurant::command::GivenPhone;
use crate::rules::restaurant::deposits::{ByReservation, Deposit};
use crate::rules::restaurant::diary::Reservation;
use crate::rules::restaurant::ids::{PartyId, VisitNo};
use crate::rules::restaurant::online::{Alert, PhoneCode};
use crate::rules::restaurant::outcome::Step;
use crate::rules::restaurant::refusal::Refusal;
use crate::rules::restaurant::room::Stage;
use crate::rules::restaurant::settings::Settings;
use crate::rules::restaurant::state::Restaurant;
use crate::rules::restaurant::texts::{
    CLOSED_FOR_THE_NIGHT, DEPOSIT_DUE, DEPOSIT_REFUNDED, JOINED, PHONE_CODE, TABLE_AVAILABLE, TABLE_STILL_HELD,
};
use crate::values::{Id, Money, Phone, Time};

/// A text about the line is sent within this time, or not at all.
const TEXT_LASTS_SECONDS: u32 = 30 * 60;
const REFUND_TEXT_LASTS_SECONDS: u32 = 24 * 3600;

/// Returns a party's phone or, if that is unusable, a warning. A bad phone never costs a party its place.
pub fn read_phone(given: Option<GivenPhone>, settings: &Settings) -> (Option<Phone>, Option<String>) {
    let parse = |GivenPhone { text, region }| Phone::parse(&text, region.or(settings.phone_region));
    match given.map(parse).transpose() {
        Ok(phone) => (phone, None),
        Err(why) => (None, Some(format!("this party will get no texts, because its phone is unusable: {why}"))),
    }
}

/// Returns a phone that an event cannot do without.
pub fn usable_phone(given: Option<GivenPhone>, settings: &Settings) -> Result<Phone, Refusal> {
    let GivenPhone { text, region } = given.ok_or_else(|| Refusal::InvalidPhone("there is none".into()))?;
    Phone::parse(&text, region.or(settings.phone_region)).map_err(|why| Refusal::InvalidPhone(why.to_string()))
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
    let Some(text) = about(reservation, kind, settings, step) else { return false };
    send(text, &reservation.party_id, reservation.name.as_deref(), settings, step);
    reservation.texted_at = Some(step.hold_start);
    true
}

/// Sends the link at which a reservation's deposit is paid.
pub fn text_deposit_due(it: &mut Reservation, deposit: &Booking<Deposit>, settings: &Settings, step: &mut Step<'_>) {
    let Some(mut text) = about(it, DEPOSIT_DUE, settings, step) else { return };
    text.expires_at = deposit.expires_at;
    text.subject = subject(&it.party_id, Some(("amount", &deposit.amount().written_in(deposit.currency))), step);
    send(text, &it.party_id, it.name.as_deref(), settings, step);
    it.texted_at = Some(step.hold_start);
}

/// Tells the guest of a deposit that money is on its way back, if their phone is still known.
pub fn text_refund(restaurant: &Restaurant, number: BookingNo, refund: Money, step: &mut Step<'_>) {
    let Restaurant { room, diary, settings, deposits, .. } = restaurant;
    let deposit = &deposits.bookings[number];
    let (booked, party) = (deposit.items.reservation, PartyId(deposit.user_id.clone()));
    let reservation = diary.get(booked).or_else(|| Some(&diary.ended.get(booked)?.reservation));
    let departed = room.departed().find(&party).map(|(_, visit)| visit);
    let visit = room.find(&party).map(|number| &room[number]).or(departed.as_ref());
    let phone = reservation
        .and_then(|it| it.phone)
        .or(visit.filter(|it| it.details().reservation == Some(booked)).and_then(|it| it.phone));
    let Some(phone) = phone.filter(|_| settings.sends_texts()) else { return };
    let (serial, stale_at) = (step.next_serial(), step.hold_start.plus_seconds(REFUND_TEXT_LASTS_SECONDS));
    let mut text = Notification::new(&step.public_id(serial), deposit.stamp(), DEPOSIT_REFUNDED, phone, stale_at);
    text.subject = subject(&party, Some(("amount", &refund.written_in(deposit.currency))), step);
    send(text, &party, None, settings, step);
}

pub fn text_code(code: &PhoneCode, settings: &Settings, step: &mut Step<'_>) {
    let (serial, nobody) = (step.next_serial(), PartyId::default());
    let mut text = Notification::new(&step.public_id(serial), step.at.ms(), PHONE_CODE, code.phone, code.valid_until);
    text.subject = subject(&nobody, Some(("code", &code.code)), step);
    send(text, &nobody, None, settings, step);
}

/// Its link is the restaurant's page for booking, which is signed with no id and a stamp of 0.
pub fn text_alert(alert: &Alert, starts_at: Time, settings: &Settings, step: &mut Step<'_>) {
    let (serial, stale_at) = (step.next_serial(), starts_at.min(step.hold_start.plus_seconds(TEXT_LASTS_SECONDS)));
    let mut text = Notification::new(&step.public_id(serial), 0, TABLE_AVAILABLE, alert.phone, stale_at);
    text.notification_id += &format_compact!("-{}", step.at.ms());
    (text.starts_at, text.size) = (Some(starts_at), Some(alert.size.cast_signed()));
    text.subject = subject("", None, step);
    send(text, &alert.party_id, None, settings, step);
}

fn about(it: &Reservation, kind: &'static str, settings: &Settings, step: &mut Step<'_>) -> Option<Notification> {
    let phone = it.phone.filter(|_| settings.sends_texts())?;
    let (serial, stale_at) = (step.next_serial(), it.no_show_at.unwrap_or(it.starts_at));
    let text = Notification::new(&step.public_id(serial), it.link_stamp, kind, phone, stale_at);
    Some(Notification { starts_at: Some(it.starts_at), size: Some(it.size.cast_signed()), ..text })
}

/// Gives a text the id that its link is signed with, and a value that a notification has no field for.
fn subject(id: &str, detail: Option<(&str, &str)>, step: &Step<'_>) -> Option<Box<Subject>> {
    let details = Vec::from_iter(detail.map(|(name, value)| Detail { name: name.into(), value: value.into() }));
    Some(Box::new(Subject {
        venue_kind: ByReservation::VENUE.into(),
        venue_id: step.venue_id.clone(),
        id: id.into(),
        details,
    }))
}

fn send(mut text: Notification, party: &PartyId, guest_name: Option<&str>, settings: &Settings, step: &mut Step<'_>) {
    text.created_at = Some(step.hold_start);
    text.restaurant_id = Some(step.venue_id.clone());
    text.party_id = Some(party.0.clone()).filter(|id| !id.is_empty());
    text.venue_name = settings.name.clone();
    text.guest_name = guest_name.map(Id::from);
    text.timezone = settings.timezone.clone();
    step.notify(text);
}
