//! What the front desk does: giving a guest their rooms, and taking them back.

use std::collections::BTreeSet;

use super::selling::{check_left, find_type};
use crate::booking::{Booking, BookingNo, BookingRefusal, State};
use crate::rules::hotel::house::House;
use crate::rules::hotel::outcome::{Outcome, StayIs, Step};
use crate::rules::hotel::planning::{self, Want};
use crate::rules::hotel::refusal::Refusal;
use crate::rules::hotel::state::Hotel;
use crate::rules::hotel::stay::{Line, Presence, Stay, Wish};
use crate::values::{Day, Id, Time};
use crate::wire::warnings;

/// A guest who arrives in so many hours after midnight has come for the night before.
const SMALL_HOURS: i64 = 6;

/// It also undoes a `check_out` or a `no_show` if the nights are still free, and with `room_ids` it moves a guest.
pub fn check_in(hotel: &mut Hotel, number: BookingNo, room_ids: Vec<Id>, step: &Step<'_>) -> Result<Outcome, Refusal> {
    let Hotel { house, bookings } = hotel;
    let booking = &bookings[number];
    let stay = &booking.items;
    check_active(booking)?;
    let (today, tonight) = (house.settings().today(step.at), night_of(house, step.at));
    match stay.presence {
        _ if today < stay.booked.start => return Err(Refusal::TooEarly(stay.booked.start)),
        _ if tonight >= stay.booked.end => return Err(Refusal::StayOver(stay.booked.end)),
        Presence::InHouse if room_ids.is_empty() => return Err(Refusal::AlreadyCheckedIn("and keeps the same rooms")),
        Presence::InHouse => {}
        _ if booking.state == State::Pending || booking.due().0 > 0 => return Err(Refusal::NotPaid(booking.due().0)),
        _ => check_left(house, &Wish { nights: stay.booked.clone(), rooms: stay.rooms() }, Some(stay), today)?,
    }
    // A guest who comes before the small hours are over needs a room that has nobody in it for the night before.
    let own = Want { booking: number, nights: tonight..stay.booked.end };
    let rooms = if room_ids.is_empty() {
        stay.lines.iter().map(|line| choose(house, line, &own)).collect::<Result<_, _>>()?
    } else {
        share_out(house, stay, &room_ids, &own)?
    };
    let others = rooms.iter().flatten().flat_map(|room| house.guests_in(room)).filter(|(other, _)| *other != number);
    let words = "these bookings were to leave the rooms by now, and have not checked out";
    let others = BTreeSet::from_iter(others.map(|(other, _)| &bookings[*other].id));
    let warning = warnings::naming(words, others);
    bookings.change_items(number, Time::EPOCH, house, |stay| {
        (stay.presence, stay.left_on) = (Presence::InHouse, None);
        stay.lines.iter_mut().zip(rooms).for_each(|(line, rooms)| line.room_ids = rooms);
    });
    Ok(Outcome::of_stay(StayIs::CheckedIn, &bookings[number], warning))
}

pub fn check_out(hotel: &mut Hotel, number: BookingNo, step: &Step<'_>) -> Result<Outcome, Refusal> {
    let booking = &hotel.bookings[number];
    check_active(booking)?;
    if booking.items.presence != Presence::InHouse {
        return Err(Refusal::NotCheckedIn);
    }
    let warning =
        (booking.due().0 > 0).then(|| format!("{} is still to be paid", booking.due().written_in(booking.currency)));
    Ok(leave(hotel, number, Presence::Left, warning, step))
}

pub fn no_show(hotel: &mut Hotel, number: BookingNo, step: &Step<'_>) -> Result<Outcome, Refusal> {
    let booking = &hotel.bookings[number];
    check_active(booking)?;
    let check_in = booking.items.booked.start;
    match booking.items.presence {
        _ if booking.state == State::Pending => Err(Refusal::NotPaid(booking.due().0)),
        _ if hotel.house.settings().today(step.at) < check_in => Err(Refusal::TooEarly(check_in)),
        Presence::Expected => Ok(leave(hotel, number, Presence::NoShow, None, step)),
        Presence::InHouse => Err(Refusal::AlreadyCheckedIn("so check them out instead")),
        Presence::Left | Presence::NoShow => Err(Refusal::GuestGone),
    }
}

/// Frees the nights from today on. No money moves.
pub fn leave(
    hotel: &mut Hotel,
    number: BookingNo,
    presence: Presence,
    warning: Option<String>,
    step: &Step<'_>,
) -> Outcome {
    let today = hotel.house.settings().today(step.at);
    hotel.bookings.change_items(number, Time::EPOCH, &mut hotel.house, |stay| stay.leave(presence, today));
    let change = if presence == Presence::Left { StayIs::CheckedOut } else { StayIs::NoShow };
    Outcome::of_stay(change, &hotel.bookings[number], warning)
}

fn night_of(house: &House, now: Time) -> Day {
    house.settings().today(now.plus_ms(-SMALL_HOURS * 3_600_000))
}

fn check_active(booking: &Booking<Stay>) -> Result<(), BookingRefusal> {
    if booking.state.is_active() { Ok(()) } else { Err(BookingRefusal::BookingNotActive(booking.state.into())) }
}

/// A guest who was checked out by mistake gets the same rooms again, if those are still empty.
fn choose(house: &House, line: &Line, own: &Want) -> Result<Vec<Id>, Refusal> {
    let room_type = find_type(house, &line.room_type)?;
    let is_empty = |room: &Id| {
        room_type.rooms.contains(room) && house.guests_in(room).is_empty() && planning::is_free(house, room, own)
    };
    if !line.room_ids.is_empty() && line.room_ids.iter().all(is_empty) {
        return Ok(line.room_ids.clone());
    }
    let choose = |avoids_overstays| planning::choose(house, room_type, (own, line.quantity), avoids_overstays);
    choose(true).or_else(|| choose(false)).ok_or_else(|| Refusal::NoRoom(line.room_type.clone()))
}

/// Checks the rooms that the desk has chosen, and returns those of each of the stay's lines.
fn share_out(house: &House, stay: &Stay, room_ids: &[Id], own: &Want) -> Result<Vec<Vec<Id>>, Refusal> {
    let types = &house.settings().room_types;
    let mut rooms = vec![Vec::new(); stay.lines.len()];
    for room in room_ids {
        let room_type =
            types.iter().find(|it| it.rooms.contains(room)).ok_or_else(|| Refusal::UnknownRoom(room.clone()))?;
        let Some(index) = stay.lines.iter().position(|line| line.room_type == room_type.id) else {
            let why = format!("the room {room:?} is a {:?}, which was not booked; change the stay first", room_type.id);
            return Err(Refusal::InvalidRooms(why));
        };
        if !planning::is_free(house, room, own) {
            return Err(Refusal::RoomTaken(room.clone()));
        }
        rooms[index].push(room.clone());
    }
    match stay.lines.iter().zip(&rooms).find(|(line, rooms)| rooms.len() != line.quantity as usize) {
        Some((line, _)) => {
            Err(Refusal::InvalidRooms(format!("the stay needs {} of the type {:?}", line.quantity, line.room_type)))
        }
        None => Ok(rooms),
    }
}
