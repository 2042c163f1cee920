//! What a flight does for an itinerary: it takes seats, frees them, and checks their party in.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::engine::Asker;
use crate::rules::flight::message::{LegRefusal, Message, Says};
use crate::rules::flight::outcome::{FlightOutcome, Step};
use crate::rules::flight::published::{send, send_for};
use crate::rules::flight::seating::{Flight, Seats, Status};
use crate::values::Time;

/// One network may take one in so many of a flight's seats, or else the least, within about the time of a hold. A flight
/// does not hear of payments, so it cannot count only the seats that are unpaid.
const CLIENT_SHARE: u32 = 3;
const LEAST_CLIENT_SEATS: u32 = 9;
const CLIENT_SHARE_MS: i64 = 15 * 60_000;

/// A request that would leave fewer seats than this takes none until all of its legs have been looked at.
const LAST_SEATS: u32 = 9;

/// Takes seats for the next leg that is wanted, and passes the request on. The last leg, or one that refuses, answers.
pub fn take(flight: Option<&mut Flight>, mut message: Message, step: &mut Step<'_>) {
    let Some(wanted) = message.wanted.pop() else { return };
    let network = message
        .client_hash
        .as_ref()
        .map(|client| xxh3_64_with_seed(client.as_bytes(), xxh3_64(step.venue_id.as_bytes())) as i32);
    let seats = Seats {
        itinerary_id: message.sender.clone(),
        hold: message.hold,
        cabin: wanted.cabin,
        passengers: message.passengers,
        taken_at: step.at,
        network,
        check_in: None,
    };
    match flight
        .ok_or(LegRefusal::UnknownFlight)
        .and_then(|flight| check_left(flight, &seats, step.at).map(|()| flight))
    {
        Ok(flight) if only_looks(flight, &seats, &message) => {
            message.seen.push(flight.schedule.as_leg(step.venue_id, &seats.cabin));
        }
        Ok(flight) => {
            message.taken.push(flight.schedule.as_leg(step.venue_id, &seats.cabin));
            flight.add(step.next_serial(), seats.clone());
            step.publish(FlightOutcome::Seats { seats, are_taken: true }.into());
        }
        Err(why) => message.refusal = Some(why),
    }
    match message.wanted.last().filter(|_| message.refusal.is_none()) {
        Some(next) => send(step, next.flight_id.clone(), message),
        None => {
            let itinerary_id = std::mem::replace(&mut message.sender, step.venue_id.clone());
            send(step, itinerary_id, Message { says: Says::Answer, wanted: Vec::new(), ..message });
        }
    }
}

/// A hold that is bound to fail on another leg must not have a flight's last seats even for a moment, or all who ask in
/// that moment would be refused, and nobody would get them.
fn only_looks(flight: &Flight, wanted: &Seats, message: &Message) -> bool {
    let has_other_legs = !(message.wanted.is_empty() && message.taken.is_empty());
    let allowance = flight.schedule.cabin(&wanted.cabin).map_or(0, |cabin| cabin.allowance());
    let takes_last_seats = flight.sold(&wanted.cabin) + wanted.passengers + LAST_SEATS > allowance;
    !message.seen.is_empty() || (has_other_legs && takes_last_seats && !message.is_checked)
}

fn check_left(flight: &Flight, wanted: &Seats, now: Time) -> Result<(), LegRefusal> {
    let schedule = &flight.schedule;
    let cabin = schedule.cabin(&wanted.cabin).ok_or(LegRefusal::UnknownCabin)?;
    let is_over_share = |network| {
        let share = schedule.cabins.iter().map(|cabin| cabin.seats).sum::<u32>() / CLIENT_SHARE;
        flight.taken_by(network, now.plus_ms(-CLIENT_SHARE_MS)) + wanted.passengers > share.max(LEAST_CLIENT_SEATS)
    };
    Err(match schedule.status {
        Status::Cancelled => LegRefusal::Cancelled,
        Status::Closed => LegRefusal::Closed,
        Status::Open if !schedule.is_on_sale(now) => LegRefusal::Departed,
        Status::Open if flight.sold(&cabin.id) + wanted.passengers > cabin.allowance() => LegRefusal::SoldOut,
        // Two holds have the same number only by the rarest chance, and then the second must not replace the first.
        Status::Open if flight.has_hold(wanted.hold) => LegRefusal::SoldOut,
        Status::Open if wanted.network.is_some_and(is_over_share) => LegRefusal::ClientShare,
        Status::Open => return Ok(()),
    })
}

/// The seats may never have been taken, or may have been freed before.
pub fn free(flight: &mut Flight, message: &Message, step: &mut Step<'_>) {
    if let Some(seats) = flight.find(&message.sender, message.hold).and_then(|number| flight.remove(number)) {
        step.publish(FlightOutcome::Seats { seats, are_taken: false }.into());
    }
}

/// A flight may be late, so check-in goes on after its time of departure, until it is closed or was to arrive.
pub fn check_in(flight: Option<&mut Flight>, message: Message, asker: &Asker, step: &mut Step<'_>) {
    let checked_in = flight.ok_or(LegRefusal::Departed).and_then(|flight| {
        let number = flight.find(&message.sender, message.hold).ok_or(LegRefusal::NoSeats)?;
        let has_checked_in = flight.get(number).is_some_and(|seats| seats.check_in.is_some());
        match flight.schedule.status {
            Status::Cancelled => return Err(LegRefusal::Cancelled),
            _ if has_checked_in => {}
            Status::Closed => return Err(LegRefusal::Closed),
            Status::Open if step.at >= flight.schedule.route.arrives_at => return Err(LegRefusal::Departed),
            Status::Open => flight.check_in(number, step.next_serial()),
        }
        Ok(())
    });
    let answer =
        Message { refusal: checked_in.err(), ..Message::new(Says::CheckInAnswer, step.venue_id, message.hold) };
    send_for(asker, step, message.sender, answer);
}
