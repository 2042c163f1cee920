//! Keeps a booking that another system has sold as that system has it. No money moves here, and no text is sent.

use std::collections::BTreeSet;

use xxhash_rust::xxh3::xxh3_64;

use super::desk;
use super::selling::{check_change, check_dates, check_left, new_booking, priced};
use crate::booking::{Booking, BookingNo, BookingRefusal, State, Told};
use crate::rules::hotel::command::{Snapshot, Status};
use crate::rules::hotel::outcome::{Outcome, StayIs, Step};
use crate::rules::hotel::refusal::Refusal;
use crate::rules::hotel::settings::Settings;
use crate::rules::hotel::state::Hotel;
use crate::rules::hotel::stay::{Presence, Stay, Wish};
use crate::sheets::words;
use crate::values::Time;

pub fn sync(hotel: &mut Hotel, mut snapshot: Snapshot, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    let currency = hotel.house.settings().currency;
    Refusal::unless(snapshot.currency.is_none_or(|given| given == currency), "currency")?;
    snapshot.wish.iter_mut().for_each(|wish| respell(wish, hotel.house.settings()));
    let known = hotel.bookings.find(&snapshot.booking_id).ok();
    let hash = hash_of(&snapshot, snapshot.status);
    if let Some((_, booking)) = known {
        if !booking.items.is_synced {
            return Err(BookingRefusal::BookingExists.into());
        } else if snapshot.only_if_new {
            return Ok(Outcome::Unchanged { booking_id: snapshot.booking_id, warning: None });
        } else if step.own_at().zip(booking.items.synced_at).is_some_and(|(own, latest)| own < latest) {
            return Err(Refusal::Superseded);
        }
    }
    // A file that is sent again must not undo what the desk has done since.
    let repeated = known.map(|(_, booking)| booking).filter(|booking| booking.items.synced_as == Some(hash));
    let (is_repeat, warning) = (repeated.is_some(), repeated.and_then(|booking| warn_of_changes(booking, &snapshot)));
    let was_said_over = known.is_some_and(|(_, booking)| {
        [Status::Finished, Status::NoShow]
            .iter()
            .any(|status| booking.items.synced_as == Some(hash_of(&snapshot, *status)))
    });
    let active = known.filter(|(_, booking)| booking.state.is_active()).map(|(number, _)| number);
    let known = known.map(|(number, _)| number);
    let outcome = match (snapshot.wish.take(), active) {
        _ if is_repeat => None,
        (Some(wish), Some(number)) if snapshot.status == Status::Booked => {
            change(hotel, number, (wish, was_said_over), &snapshot, step)?
        }
        (Some(wish), None) if snapshot.status == Status::Booked => add(hotel, known, wish, &snapshot, step)?,
        (_, Some(number)) => end(hotel, number, snapshot.status, step)?,
        (Some(wish), None) if known.is_none() => {
            remember_as_over(hotel, wish, &snapshot, step);
            None
        }
        (_, None) => None,
    };
    let own_at = step.own_at();
    if let Ok((number, _)) = hotel.bookings.find(&snapshot.booking_id)
        && (own_at.is_some() || !is_repeat)
    {
        let note = |stay: &mut Stay| (stay.synced_at, stay.synced_as) = (own_at.or(stay.synced_at), Some(hash));
        hotel.bookings.change_items(number, Time::EPOCH, &mut hotel.house, note);
    }
    Ok(outcome.unwrap_or(Outcome::Unchanged { booking_id: snapshot.booking_id, warning }))
}

/// People type a room type in any case, so one that the hotel lacks is taken for the only one that is spelled like it.
fn respell(wish: &mut Wish, settings: &Settings) {
    for place in 0..wish.rooms.len() {
        let typed = &wish.rooms[place].0;
        if settings.room_type(typed).is_none() {
            let key = words::key(typed);
            let alike = Vec::from_iter(settings.room_types.iter().filter(|it| words::key(&it.id) == key));
            if let [meant] = alike[..]
                && wish.rooms.iter().all(|(other, _)| *other != meant.id)
            {
                wish.rooms[place].0 = meant.id.clone();
            }
        }
    }
}

/// Hashes what a snapshot would say if it had this status. The hash is stored, so its text must never change.
fn hash_of(snapshot: &Snapshot, status: Status) -> i64 {
    let mut text = format!("{} {}", <&str>::from(status), snapshot.nightly_price.map_or(-1, |price| price.0));
    if let Some(Wish { nights, rooms }) = &snapshot.wish {
        let rooms = BTreeSet::from_iter(rooms.iter().map(|(room_type, quantity)| format!(" {quantity} {room_type}")));
        text.extend([format!(" {} {}", nights.start, nights.end)].into_iter().chain(rooms));
    }
    xxh3_64(text.as_bytes()).cast_signed()
}

fn warn_of_changes(booking: &Booking<Stay>, snapshot: &Snapshot) -> Option<String> {
    let wish = snapshot.wish.as_ref().filter(|_| snapshot.status == Status::Booked)?;
    let is_as_said =
        booking.state.is_active() && wish.nights == booking.items.booked && booking.items.has_rooms(&wish.rooms);
    (!is_as_said).then(|| "it has been changed or cancelled here since it last came like this, and stays so".into())
}

/// It takes the place of the `ended` booking that has its id, if there is one.
fn add(
    hotel: &mut Hotel,
    ended: Option<BookingNo>,
    wish: Wish,
    snapshot: &Snapshot,
    step: &mut Step<'_>,
) -> Result<Option<Outcome>, Refusal> {
    let Hotel { house, bookings } = hotel;
    let today = house.settings().today(step.at);
    if snapshot.only_if_new && wish.nights.end < today {
        return Ok(None);
    }
    check_dates(&wish.nights, today, Some(wish.nights.start))?;
    check_left(house, &wish, None, today)?;
    let stay = Stay { is_synced: true, ..priced(house, wish, None, snapshot.nightly_price)? };
    ended.into_iter().for_each(|number| bookings.forget(number, house));
    let new = new_booking(house, snapshot.booking_id.clone(), snapshot.booking_id.0.clone(), stay);
    let number = bookings.start(new, State::Confirmed, house, step)?;
    house.record(number, &bookings[number], step);
    Ok(Some(Outcome::of_stay(StayIs::Booked, &bookings[number], None)))
}

/// The desk knows better than a file whether a guest has left, so a stay with the same dates and rooms stays as it is,
/// unless it was the file that had said it was over.
fn change(
    hotel: &mut Hotel,
    number: BookingNo,
    (wish, was_said_over): (Wish, bool),
    snapshot: &Snapshot,
    step: &mut Step<'_>,
) -> Result<Option<Outcome>, Refusal> {
    let Hotel { house, bookings } = hotel;
    let (old, today) = (&bookings[number].items, house.settings().today(step.at));
    let is_same = !was_said_over && wish.nights == old.booked && old.has_rooms(&wish.rooms);
    if !is_same {
        check_dates(&wish.nights, today, Some(wish.nights.start))?;
        check_change(house, (number, old), &wish, today)?;
    }
    let mut new = priced(house, wish, Some(old), snapshot.nightly_price)?;
    if is_same && new.price() == old.price() {
        return Ok(None);
    } else if is_same {
        (new.presence, new.left_on) = (old.presence, old.left_on);
    }
    let ends_at = new.booked.end.start(&house.settings().zone);
    bookings.change_items(number, ends_at, house, |stay| *stay = new);
    house.record(number, &bookings[number], step);
    Ok(Some(Outcome::of_stay(StayIs::StayChanged, &bookings[number], None)))
}

fn end(hotel: &mut Hotel, number: BookingNo, status: Status, step: &mut Step<'_>) -> Result<Option<Outcome>, Refusal> {
    let stay = &hotel.bookings[number].items;
    Ok(match (status, stay.presence) {
        (Status::Cancelled | Status::NoShow, Presence::InHouse) => {
            return Err(Refusal::AlreadyCheckedIn("and must be checked out first"));
        }
        (Status::Cancelled, _) => {
            Some(hotel.bookings.call_off(number, ("synced", "stay_cancelled"), &mut hotel.house, step).into())
        }
        (_, Presence::Left | Presence::NoShow) => None,
        (Status::NoShow, _) => Some(desk::leave(hotel, number, Presence::NoShow, None, step)),
        _ => Some(desk::leave(hotel, number, Presence::Left, None, step)),
    })
}

/// The end of a booking can come before the booking, which must then be known for the older event that it is.
fn remember_as_over(hotel: &mut Hotel, wish: Wish, snapshot: &Snapshot, step: &mut Step<'_>) {
    let Hotel { house, bookings } = hotel;
    if check_dates(&wish.nights, house.settings().today(step.at), Some(wish.nights.start)).is_ok()
        && let Ok(stay) = priced(house, wish, None, snapshot.nightly_price)
    {
        let id = &snapshot.booking_id;
        let new = new_booking(house, id.clone(), id.0.clone(), Stay { is_synced: true, ..stay });
        bookings.start(new, State::Cancelled, house, step).ok();
    }
}
