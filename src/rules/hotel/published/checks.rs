//! The checks that make a command of an event. Each takes the fields that it uses, and one that is left is refused if it
//! would have limited what the event does.

use super::event::HotelEvent;
use super::settings;
use super::types::{EVENT_TYPES, MAX_ROOMS_A_STAY};
use crate::booking::{BookingId, Dealing};
use crate::engine::Event;
use crate::rules::hotel::command::{Action, Command, Conditions, Hold, Snapshot, Status, StayChange};
use crate::rules::hotel::stay::Wish;
use crate::values::Id;
use crate::wire;
use crate::wire::checks::{self, Checked, day, id, invalid, needed};

const MAX_TYPES_A_STAY: usize = 20;
/// If a slip in one of these names were passed over, the event would do more than was meant.
const GUARDED: &[&str] =
    &["check_in", "check_out", "rooms", "room_ids", "guests", "from", "until", "amount", "min_refund"];

pub fn check(mut event: HotelEvent) -> Checked<Event<Command>> {
    let command = match event.kind.as_str() {
        "tick" => None,
        "configure" | "amend" => Some(settings::configure(&mut event)?),
        "set_rates" | "clear_rates" => Some(settings::change_rates(&mut event)?),
        _ => Some(other_command(&mut event)?),
    };
    Ok(Event {
        event_id: id("event_id", Some(event.event_id))?,
        venue_id: id("hotel_id", Some(event.hotel_id))?,
        at: event.at,
        key_name: id("key_name", event.key_name).ok(),
        command,
    })
}

fn other_command(event: &mut HotelEvent) -> Checked<Command> {
    let kind = event.kind.clone();
    if EVENT_TYPES.all.iter().all(|known| known.name != kind) {
        return Err(EVENT_TYPES.unknown(&kind));
    }
    // A result is a fact, which nothing narrows.
    let is_result = kind.ends_with("_result");
    if !is_result {
        wire::refuse_parts(&kind, event.unknown_fields.as_deref())?;
        wire::refuse_slips(event.unknown_fields.take(), GUARDED)?;
    }
    let command = match kind.as_str() {
        "hold" => Command::Hold(hold(event)?),
        "sync_stay" => Command::Sync(Box::new(snapshot(event)?)),
        "block_rooms" | "unblock_rooms" => block(event)?,
        "forget_guest" => Command::ForgetGuest(checks::phone(event.phone.take(), event.phone_region.take())?),
        _ => {
            let booking_id = BookingId(id("booking_id", event.booking_id.take())?);
            let action = action(event, &booking_id)?;
            let conditions = if is_result { Conditions::default() } else { conditions(event)? };
            Command::OfBooking { booking_id, action, conditions }
        }
    };
    if !is_result {
        checks::none_given(&kind, &event.limiting_fields())?;
    }
    Ok(command)
}

fn hold(event: &mut HotelEvent) -> Checked<Hold> {
    Ok(Hold {
        booking_id: BookingId(id("booking_id", event.booking_id.take())?),
        user_id: id("user_id", event.user_id.take())?,
        wish: wish(event)?,
        guests: checks::at_least(0, "guests", event.guests.take())?,
        phone: checks::unless_blank(event.phone.take()),
        phone_region: checks::phone_region(event.phone_region.take())?,
        client: checks::optional_id("client_hash", event.client_hash.take())?,
        currency: checks::currency(event.currency.take())?,
    })
}

fn snapshot(event: &mut HotelEvent) -> Checked<Snapshot> {
    let status = needed("status", event.status.take())?.0.parse();
    let status = status.map_err(|_| invalid("status", "must be booked, cancelled, no_show or finished"))?;
    let has_stay = event.check_in.is_some() || event.check_out.is_some() || checks::has_entries(&event.rooms);
    // The other system has decided how many sleep in a room.
    event.guests = None;
    Ok(Snapshot {
        booking_id: BookingId(id("booking_id", event.booking_id.take())?),
        status,
        wish: (status == Status::Booked || has_stay).then(|| wish(event)).transpose()?,
        nightly_price: event.nightly_price.take().map(|it| checks::price("nightly_price", it, None)).transpose()?,
        currency: checks::currency(event.currency.take())?,
        only_if_new: event.only_if_new == Some(true),
    })
}

fn block(event: &mut HotelEvent) -> Checked<Command> {
    let room_ids = needed("room_ids", event.room_ids.take().filter(|rooms| !rooms.is_empty()))?;
    let (from, until) = (day("from", event.from.take())?, day("until", event.until.take())?);
    if from.zip(until).is_some_and(|(from, until)| until < from) {
        return Err(invalid("until", "is before from"));
    }
    let is_blocked = event.kind == "block_rooms";
    Ok(Command::Block { room_ids: settings::room_ids("room_ids", room_ids)?, from, until, is_blocked })
}

fn action(event: &mut HotelEvent, booking_id: &BookingId) -> Checked<Action> {
    Ok(match event.kind.clone().as_str() {
        "change_stay" => Action::ChangeStay(Box::new(stay_change(event, booking_id)?)),
        "check_in" => {
            Action::CheckIn { room_ids: settings::room_ids("room_ids", event.room_ids.take().unwrap_or_default())? }
        }
        "check_out" => Action::CheckOut,
        "no_show" => Action::NoShow,
        kind => Action::Deal(Dealing::check(kind, &booking_id.0, event.dealing_fields())?),
    })
}

fn stay_change(event: &mut HotelEvent, booking_id: &BookingId) -> Checked<StayChange> {
    let pays_by = if event.tender.is_some() {
        Some("take_payment")
    } else {
        (event.method.is_some() || event.payment_key.is_some()).then_some("pay")
    };
    let change = StayChange {
        check_in: day("check_in", event.check_in.take())?,
        check_out: day("check_out", event.check_out.take())?,
        rooms: rooms(event)?,
        guests: checks::at_least(0, "guests", event.guests.take())?,
        payment: pays_by.map(|kind| Dealing::check(kind, &booking_id.0, event.dealing_fields())).transpose()?,
    };
    if change.check_in.or(change.check_out).is_none() && change.rooms.is_none() {
        return Err(invalid("check_in", "is missing, and so are check_out and rooms"));
    }
    Ok(change)
}

fn conditions(event: &mut HotelEvent) -> Checked<Conditions> {
    Ok(Conditions {
        user_id: checks::unless_blank(event.user_id.take()),
        check_in: day("check_in", event.check_in.take())?,
        check_out: day("check_out", event.check_out.take())?,
        rooms: rooms(event)?,
        currency: checks::currency(event.currency.take())?,
    })
}

fn wish(event: &mut HotelEvent) -> Checked<Wish> {
    let check_in = needed("check_in", day("check_in", event.check_in.take())?)?;
    let check_out = needed("check_out", day("check_out", event.check_out.take())?)?;
    Ok(Wish { nights: check_in..check_out, rooms: needed("rooms", rooms(event)?)? })
}

/// Entries of the same type are added up.
fn rooms(event: &mut HotelEvent) -> Checked<Option<Vec<(Id, u32)>>> {
    let Some(given) = event.rooms.take().filter(|rooms| !rooms.is_empty()) else { return Ok(None) };
    let mut rooms = Vec::<(Id, u32)>::with_capacity(1);
    for entry in checks::at_most(MAX_ROOMS_A_STAY as usize, "rooms", given)? {
        let room_type = id("room_type", Some(entry.room_type))?;
        let quantity = checks::between(1, MAX_ROOMS_A_STAY, "quantity", entry.quantity)?;
        match rooms.iter_mut().find(|(other, _)| *other == room_type) {
            Some((_, so_far)) => *so_far += quantity,
            None => rooms.push((room_type, quantity)),
        }
    }
    if rooms.len() > MAX_TYPES_A_STAY || rooms.iter().map(|(_, quantity)| quantity).sum::<u32>() > MAX_ROOMS_A_STAY {
        return Err(invalid(
            "rooms",
            &format!("is over the limit of {MAX_ROOMS_A_STAY} rooms of {MAX_TYPES_A_STAY} types"),
        ));
    }
    Ok(Some(rooms))
}
