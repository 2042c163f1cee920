//! The limits on a guest who books alone, and the code by which they confirm their phone.

use super::notifying::{self, usable_phone};
use super::paying;
use crate::rules::restaurant::command::{GivenPhone, ReservationRequest};
use crate::rules::restaurant::diary::Reservation;
use crate::rules::restaurant::ids::ReservationNo;
use crate::rules::restaurant::online::PhoneCode;
use crate::rules::restaurant::origin::Source;
use crate::rules::restaurant::outcome::{Outcome, Step};
use crate::rules::restaurant::refusal::Refusal;
use crate::rules::restaurant::state::Restaurant;
use crate::rules::restaurant::{calendar, repacking};
use crate::values::{Id, Phone, Time};

const CODE_LASTS_SECONDS: u32 = 15 * 60;
const TEXTS_AN_HOUR: u32 = 3;
const WRONG_TRIES_A_TEXT: u32 = 5;
/// This bounds what a restaurant pays for codes that are asked for in bad faith.
const PHONES_AN_HOUR: usize = 2_000;
const RESERVATIONS_A_PHONE: usize = 4;
const OTHER_TIMES: usize = 6;

/// Texts a code. While an earlier one still works, that is sent again, since the first text may only be slow.
pub fn send_code(
    restaurant: &mut Restaurant,
    phone: GivenPhone,
    code: Id,
    step: &mut Step<'_>,
) -> Result<Outcome, Refusal> {
    restaurant.settings.check_online(1)?;
    let phone = usable_phone(Some(phone), &restaurant.settings)?;
    let codes = &mut restaurant.online.codes;
    let valid_until = step.hold_start.plus_seconds(CODE_LASTS_SECONDS);
    let mut new = PhoneCode { phone, code, first_sent_at: step.at, valid_until, texts: 1, wrong_tries: 0 };
    let number = match codes.find_all(|it| it.phone == phone).pop() {
        Some(number) if codes[number].texts >= TEXTS_AN_HOUR => return Err(Refusal::TooManyCodes("this phone")),
        Some(number) => {
            let old = &codes[number];
            (new.first_sent_at, new.texts) = (old.first_sent_at, old.texts + 1);
            if still_works(old, step.at) {
                new.code = old.code.clone();
            }
            number
        }
        None if codes.len() >= PHONES_AN_HOUR => return Err(Refusal::TooManyCodes("this restaurant")),
        None => step.next_serial(),
    };
    notifying::text_code(&new, &restaurant.settings, step);
    codes.put(number, new);
    Ok(Outcome::CodeSent { expires_at: valid_until })
}

/// Returns the phone if the code is the one that was texted to it. This refusal alone changes something: a wrong try is
/// counted, or the code could be guessed.
pub fn confirm_phone(
    Restaurant { settings, online, .. }: &mut Restaurant,
    phone: Option<GivenPhone>,
    code: Option<&Id>,
    now: Time,
) -> Result<Phone, Refusal> {
    let phone = usable_phone(phone, settings)?;
    let number = online.codes.find_all(|it| it.phone == phone && still_works(it, now)).pop();
    let (number, code) = number.zip(code).ok_or(Refusal::CodeNeeded)?;
    let sent = &online.codes[number];
    if sent.code == *code {
        return Ok(phone);
    }
    online.codes.put(number, PhoneCode { wrong_tries: sent.wrong_tries + 1, ..sent.clone() });
    Err(Refusal::WrongCode)
}

/// Checks all that limits only a guest's own booking.
pub fn check_new(
    restaurant: &mut Restaurant,
    request: &ReservationRequest,
    new: &Reservation,
    now: Time,
) -> Result<(), Refusal> {
    restaurant.settings.check_online(new.size)?;
    let phone = confirm_phone(restaurant, request.phone.clone(), request.code.as_ref(), now)?;
    if restaurant.diary.iter().filter(|(_, it)| it.phone == Some(phone)).count() >= RESERVATIONS_A_PHONE {
        return Err(Refusal::PhoneLimit(RESERVATIONS_A_PHONE, "reservations"));
    }
    check_one_at_a_time(restaurant, phone, new)?;
    check_offered(restaurant, request, new, now)
}

/// Checks all that limits only a guest's own change.
pub fn check_change(
    restaurant: &Restaurant,
    number: ReservationNo,
    request: &ReservationRequest,
    new: &Reservation,
    now: Time,
) -> Result<(), Refusal> {
    let old = &restaurant.diary[number];
    if request.phone.is_some() && old.origin.source == Source::Online {
        return Err(Refusal::PhoneConfirmed);
    }
    if (new.size, new.starts_at) == (old.size, old.starts_at) {
        return Ok(());
    }
    paying::check_change(restaurant, number, (old, new), now)?;
    // A party that the staff have booked may be above the limit, and can still shrink.
    restaurant.settings.check_online(if new.size <= old.size && new.starts_at == old.starts_at {
        1
    } else {
        new.size
    })?;
    if old.is_private() || old.wants_all_tables {
        return Err(Refusal::NoOnlineBooking("a private party is changed by the staff"));
    }
    if old.starts_at < now && new.starts_at != old.starts_at {
        return Err(Refusal::TooLateToChange("its time has come"));
    }
    if new.starts_at == old.starts_at {
        return Ok(());
    }
    old.phone.map_or(Ok(()), |phone| check_one_at_a_time(restaurant, phone, new))?;
    check_offered(restaurant, request, new, now)
}

/// A start between two that are offered would take the room of both.
fn check_offered(
    restaurant: &Restaurant,
    request: &ReservationRequest,
    new: &Reservation,
    now: Time,
) -> Result<(), Refusal> {
    let day = calendar::service_date(new.starts_at, &restaurant.settings.zone_or_utc());
    let days = [Ok(day), day.yesterday(), day.tomorrow()].into_iter().flatten();
    if days.flat_map(|day| repacking::starts_on(restaurant, day)).any(|start| start == new.starts_at) {
        return Ok(());
    }
    let refusal = Refusal::NoAvailability("the restaurant does not offer that time", Vec::new());
    Err(with_other_times(restaurant, refusal, request, new, now))
}

/// Adds the nearest times of the same day to a guest's refusal for want of room.
pub fn with_other_times(
    restaurant: &Restaurant,
    refusal: Refusal,
    request: &ReservationRequest,
    it: &Reservation,
    now: Time,
) -> Refusal {
    let (&Refusal::NoAvailability(why, _), true) = (&refusal, request.is_public) else { return refusal };
    let day = calendar::service_date(it.starts_at, &restaurant.settings.zone_or_utc());
    let own = restaurant.diary.expected(&it.party_id).map(|(number, _)| number);
    let mut times = repacking::free_times(restaurant, day, it.size, &it.needs, own, now);
    times.sort_by_key(|time| time.ms_since(it.starts_at).abs());
    times.truncate(OTHER_TIMES);
    times.sort_unstable();
    Refusal::NoAvailability(why, times)
}

fn check_one_at_a_time(restaurant: &Restaurant, phone: Phone, new: &Reservation) -> Result<(), Refusal> {
    let mut own = restaurant.diary.iter().map(|(_, it)| it).filter(|it| it.phone == Some(phone));
    let overlaps =
        own.any(|it| it.party_id != new.party_id && it.starts_at < new.ends_at && new.starts_at < it.ends_at);
    if overlaps { Err(Refusal::PhoneBooked) } else { Ok(()) }
}

fn still_works(code: &PhoneCode, now: Time) -> bool {
    now <= code.valid_until && code.wrong_tries < WRONG_TRIES_A_TEXT
}
