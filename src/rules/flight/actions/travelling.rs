//! What becomes of an itinerary that has its seats. However its booking ends, every leg is freed in the same step.

use crate::booking::{Booking, BookingNo, BookingRefusal, Dealing, RefundTerms, State, Told};
use crate::engine::Asker;
use crate::rules::flight::command::{Conditions, TripAction, TripRequest};
use crate::rules::flight::itinerary::{CheckIn, Flights, Itinerary, Trip};
use crate::rules::flight::leg::{Leg, is_freed};
use crate::rules::flight::message::{LegRefusal, Message, Says};
use crate::rules::flight::outcome::{Outcome, Step, rejected};
use crate::rules::flight::published::{free, send_for};
use crate::rules::flight::refusal::Refusal;
use crate::values::{Id, Money, Time};

const MAX_WAITING: usize = 20;
/// A passenger whose flight has moved by this much may cancel for a full refund.
const LARGE_MOVE_MS: i64 = 3_600_000;

pub fn request(itinerary: &mut Itinerary, request: TripRequest, step: &mut Step<'_>) -> Option<Outcome> {
    let payment_key = request.action.payment_key();
    let Some((number, _)) = itinerary.booking() else {
        let Some(asking) = itinerary.asking.edit().as_mut().filter(|asking| asking.waiting.len() < MAX_WAITING) else {
            return Some(rejected(Refusal::StillAsking, payment_key, step));
        };
        asking.waiting.push(request.encoded);
        return None;
    };
    let done = freeing(itinerary, number, step, |itinerary, step| act(itinerary, number, request, step));
    done.unwrap_or_else(|refusal| Some(rejected(refusal, payment_key, step)))
}

pub fn fire(itinerary: &mut Itinerary, step: &mut Step<'_>) {
    let Some((number, _)) = itinerary.booking() else { return };
    if let Some(expired) = freeing(itinerary, number, step, |it, step| it.bookings.fire(number, &mut Flights, step)) {
        step.publish(expired.into());
    }
}

/// Hears that a flight has new times, or has been closed or cancelled.
pub fn on_news(itinerary: &mut Itinerary, news: Message, step: &mut Step<'_>) {
    let Some((number, _)) = active(itinerary, news.hold) else { return };
    if news.says == Says::LegChanged {
        news.taken.into_iter().for_each(|leg| change_leg(itinerary, number, leg, step));
        if let Some(closed) = news.refusal {
            on_closing(itinerary, number, (news.sender, closed == LegRefusal::NoSeats), step);
        }
        return;
    }
    let note_cause = |trip: &mut Trip| trip.cancelled_flight_id = Some(news.sender.clone());
    itinerary.bookings.change_items(number, Time::EPOCH, &mut Flights, note_cause);
    call_off(itinerary, number, news.sender, ("flight_cancelled", "trip_called_off"), step);
}

/// Ends the itinerary because of one of its flights. `why` is the outcome's code, and the kind of its text.
fn call_off(
    itinerary: &mut Itinerary,
    number: BookingNo,
    flight_id: Id,
    why: (&'static str, &'static str),
    step: &mut Step<'_>,
) {
    freeing(itinerary, number, step, |itinerary, step| {
        step.following(|step| {
            let outcome = itinerary.bookings.call_off(number, why, &mut Flights, step);
            Outcome::CalledOff { outcome, flight_id }
        });
    });
}

/// Nobody may pay for a flight that they can no longer check in for.
fn on_closing(itinerary: &mut Itinerary, number: BookingNo, (flight_id, is_unseated): (Id, bool), step: &mut Step<'_>) {
    let booking = &itinerary.bookings[number];
    if booking.state == State::Pending {
        call_off(itinerary, number, flight_id, ("sales_closed", "trip_cancelled"), step);
    } else if let Some(place) = booking.items.place_of(&flight_id) {
        let check_in = match booking.items.legs[place].check_in {
            CheckIn::NoSeat if !is_unseated => CheckIn::Done,
            _ if is_unseated => CheckIn::NoSeat,
            _ => return,
        };
        itinerary.bookings.change_items(number, Time::EPOCH, &mut Flights, |trip| trip.legs[place].check_in = check_in);
    }
}

pub fn on_check_in(itinerary: Option<&mut Itinerary>, answer: Message, asker: &Asker, step: &mut Step<'_>) {
    let flight_id = answer.sender;
    let found = itinerary.and_then(|itinerary| {
        let (number, booking) = active(itinerary, answer.hold)?;
        Some((number, booking.items.place_of(&flight_id)?, booking.items.passengers, itinerary))
    });
    step.answering(asker, |step| {
        let Some((number, place, passengers, itinerary)) = found else {
            return Some(rejected(BookingRefusal::BookingNotActive("cancelled").into(), None, step));
        };
        set_check_in(itinerary, number, place, if answer.refusal.is_none() { CheckIn::Done } else { CheckIn::None });
        Some(match answer.refusal {
            None => Outcome::CheckedIn { flight_id, passengers },
            Some(LegRefusal::Cancelled) => rejected(Refusal::FlightCancelled(flight_id), None, step),
            Some(_) => rejected(Refusal::CheckInClosed(flight_id), None, step),
        })
    });
}

fn active(itinerary: &Itinerary, hold: i64) -> Option<(BookingNo, &Booking<Trip>)> {
    itinerary.booking().filter(|(_, booking)| booking.items.hold == hold && booking.state.is_active())
}

/// Does some work, and frees every leg if that has ended the booking.
fn freeing<T>(
    itinerary: &mut Itinerary,
    number: BookingNo,
    step: &mut Step<'_>,
    work: impl FnOnce(&mut Itinerary, &mut Step<'_>) -> T,
) -> T {
    let was_active = itinerary.bookings[number].state.is_active();
    let result = work(itinerary, step);
    if let Some(ended) = itinerary.bookings.get(number).filter(|booking| was_active && !booking.state.is_active()) {
        let now = step.at;
        let legs = ended.items.legs.iter().map(|it| &it.leg).filter(|leg| is_freed(leg.route.arrives_at, now));
        free(step, ended.items.hold, legs.map(|leg| &leg.flight_id));
    }
    result
}

fn act(
    itinerary: &mut Itinerary,
    number: BookingNo,
    request: TripRequest,
    step: &mut Step<'_>,
) -> Result<Option<Outcome>, Refusal> {
    let booking = &itinerary.bookings[number];
    check(&request.conditions, booking)?;
    match request.action {
        TripAction::Deal(Dealing::Cancel { .. }) if booking.state.is_active() && booking.items.has_checked_in() => {
            Err(Refusal::AlreadyCheckedIn)
        }
        TripAction::Deal(dealing) => Ok(itinerary.bookings.deal(number, dealing, &mut Flights, step)?),
        TripAction::CheckIn { flight_id } => ask_to_check_in(itinerary, number, flight_id, step).map(|()| None),
    }
}

fn check(conditions: &Conditions, booking: &Booking<Trip>) -> Result<(), Refusal> {
    let Conditions { user_id, passengers, legs, currency } = conditions;
    let own_legs = || booking.items.legs.iter().map(|it| (&it.leg.flight_id, &it.leg.cabin));
    let mismatches = [
        ("user_id", user_id.as_ref().is_some_and(|id| *id != booking.user_id)),
        ("passengers", passengers.is_some_and(|count| count != booking.items.passengers)),
        ("legs", legs.as_ref().is_some_and(|legs| !legs.iter().map(|leg| (&leg.flight_id, &leg.cabin)).eq(own_legs()))),
        ("currency", currency.is_some_and(|currency| currency != booking.currency)),
    ];
    crate::wire::checks::first_given(mismatches).map_or(Ok(()), |field| Err(Refusal::FieldMismatch(field)))
}

fn ask_to_check_in(
    itinerary: &mut Itinerary,
    number: BookingNo,
    flight_id: Id,
    step: &mut Step<'_>,
) -> Result<(), Refusal> {
    let booking = &itinerary.bookings[number];
    match booking.state {
        State::Confirmed => {}
        State::Pending => return Err(Refusal::NotPaid),
        ended => return Err(BookingRefusal::BookingNotActive(ended.into()).into()),
    }
    let place = booking.items.place_of(&flight_id).ok_or_else(|| Refusal::UnknownLeg(flight_id.clone()))?;
    send_for(&step.asker(), step, flight_id, Message::new(Says::CheckIn, step.venue_id, booking.items.hold));
    set_check_in(itinerary, number, place, CheckIn::Asked);
    Ok(())
}

/// A check-in that is done stays so.
fn set_check_in(itinerary: &mut Itinerary, number: BookingNo, place: usize, check_in: CheckIn) {
    if matches!(itinerary.bookings[number].items.legs[place].check_in, CheckIn::None | CheckIn::Asked) {
        itinerary.bookings.change_items(number, Time::EPOCH, &mut Flights, |trip| trip.legs[place].check_in = check_in);
    }
}

/// The itinerary stands even if a connection no longer works, since its passengers may rather fly than be refunded.
fn change_leg(itinerary: &mut Itinerary, number: BookingNo, news: Leg, step: &mut Step<'_>) {
    let bookings = &mut itinerary.bookings;
    let trip = &bookings[number].items;
    let Some(place) = trip.place_of(&news.flight_id).filter(|place| trip.legs[*place].leg.version < news.version)
    else {
        return;
    };
    if trip.legs[place].leg.route == news.route {
        return;
    }
    let sold = &trip.legs[place];
    let moves =
        [news.route.departs_at.ms_since(sold.sold_departure), news.route.arrives_at.ms_since(sold.sold_arrival)];
    let is_large = moves.iter().any(|ms| ms.abs() >= LARGE_MOVE_MS);
    bookings.change_items(number, news.route.arrives_at, &mut Flights, |trip| {
        (trip.legs[place].leg.route, trip.legs[place].leg.version) = (news.route, news.version);
    });
    let warning = bookings[number].items.bad_connection().map(|(id, fault)| format!("the flight {id:?} {fault}"));
    if is_large || warning.is_some() {
        bookings.change_terms(number, RefundTerms::in_full(), &mut Flights);
    }
    let booking = &bookings[number];
    if booking.state == State::Confirmed {
        Flights.text(booking, if warning.is_some() { "trip_connection_lost" } else { "trip_changed" }, Money(0), step);
        Flights.record(number, booking, step);
    }
    step.publish(Outcome::LegChanged { flight_id: news.flight_id, trip: booking.items.clone(), warning });
}
