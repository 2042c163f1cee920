//! An itinerary asks its flights for seats, and gets all of them or frees them all.

use xxhash_rust::xxh3::xxh3_64;

use super::travelling;
use crate::booking::{BookingId, BookingRefusal, NewBooking};
use crate::engine::Tracked;
use crate::notification::fresh_stamp;
use crate::rules::flight::command::{Command, Hold};
use crate::rules::flight::itinerary::{Asking, CheckIn, Flights, Itinerary, Trip, TripLeg};
use crate::rules::flight::leg::{Leg, WantedLeg, terms_of};
use crate::rules::flight::message::{Message, Says};
use crate::rules::flight::outcome::{Outcome, Step, rejected};
use crate::rules::flight::published::{self, free, send};
use crate::rules::flight::refusal::Refusal;

/// This is long enough for a few workers to fail over, one after another.
const ANSWER_WITHIN_SECONDS: u32 = 30;

/// Sends the request to the first flight. There is an answer at once only if the legs cannot be right.
pub fn begin(hold: Hold, step: &mut Step<'_>) -> (Itinerary, Option<Outcome>) {
    let Hold { user_id, passengers, legs, hold_seconds, phone, warning, client } = hold;
    // Of two itineraries that want the same last seats, the one that loses the first shared leg takes none of the others.
    let mut wanted = legs.clone();
    wanted.sort_unstable_by(|one, other| other.flight_id.cmp(&one.flight_id));
    if let Some([twice, _]) = wanted.array_windows().find(|[one, other]| one.flight_id == other.flight_id) {
        let refusal = Refusal::BadConnection(twice.flight_id.clone(), "is there twice".into());
        return (Itinerary::default(), Some(rejected(refusal, None, step)));
    }
    // An itinerary's serials begin again once it is forgotten, so the time is part of this.
    let serial = step.next_serial();
    let hold = fresh_stamp(step.at.ms().cast_unsigned(), &xxh3_64(step.public_id(serial).as_bytes()).to_le_bytes());
    let first = wanted[wanted.len() - 1].flight_id.clone();
    send(
        step,
        first,
        Message { passengers, wanted, client_hash: client, ..Message::new(Says::Take, step.venue_id, hold) },
    );
    let asking = Asking {
        asker: step.asker(),
        hold,
        gives_up_at: step.hold_start.plus_seconds(ANSWER_WITHIN_SECONDS),
        user_id,
        phone,
        warning,
        passengers,
        hold_seconds,
        wanted: legs,
        changed: Vec::new(),
        waiting: Vec::new(),
    };
    (Itinerary { asking: Tracked::new(Some(Box::new(asking))), ..Itinerary::default() }, None)
}

pub fn on_answer(itinerary: Option<&mut Itinerary>, answer: Message, step: &mut Step<'_>) {
    let awaited = itinerary.filter(|it| it.asking.as_ref().is_some_and(|asking| asking.hold == answer.hold));
    if let Some(asking) = awaited.as_ref().and_then(|it| it.asking.as_deref())
        && answer.refusal.is_none()
        && !answer.seen.is_empty()
        && trip_of(asking, &answer).is_ok()
    {
        return take_seen(answer, step);
    }
    let Some((mut asking, itinerary)) = awaited.and_then(|it| Some((it.asking.edit().take()?, it))) else {
        // The hold has ended meanwhile, and what it freed then may have been taken only since.
        return free(step, answer.hold, answer.taken.iter().map(|leg| &leg.flight_id));
    };
    let (asker, waiting) = (asking.asker.clone(), std::mem::take(&mut asking.waiting));
    step.answering(&asker, |step| {
        let held = match answer.refusal {
            Some(why) => Err(Refusal::of_leg(why, answer.sender.clone())),
            None => trip_of(&asking, &answer).and_then(|trip| hold(itinerary, *asking, trip, step)),
        };
        Some(held.unwrap_or_else(|refusal| {
            free(step, answer.hold, answer.taken.iter().map(|leg| &leg.flight_id));
            rejected(refusal, None, step)
        }))
    });
    apply_waiting(itinerary, waiting, step);
}

/// Sends the request round again, to the legs that have only been looked at.
fn take_seen(answer: Message, step: &mut Step<'_>) {
    let Message { hold, passengers, taken, seen, client_hash, .. } = answer;
    let first = seen[0].flight_id.clone();
    let wanted = seen.into_iter().rev().map(|Leg { flight_id, cabin, .. }| WantedLeg { flight_id, cabin }).collect();
    let request = Message::new(Says::Take, step.venue_id, hold);
    send(step, first, Message { passengers, wanted, taken, is_checked: true, client_hash, ..request });
}

/// Ends a hold that has no answer. Nothing says how far its request has come, so every leg is told.
pub fn give_up(itinerary: &mut Itinerary, refusal: Refusal, step: &mut Step<'_>) {
    let Some(asking) = itinerary.asking.edit().take() else { return };
    free(step, asking.hold, asking.wanted.iter().map(|leg| &leg.flight_id));
    step.answering(&asking.asker, |step| Some(rejected(refusal, None, step)));
    apply_waiting(itinerary, asking.waiting, step);
}

/// Keeps a flight's new times until the answer comes, which may have its old ones.
pub fn on_change(itinerary: &mut Itinerary, news: Message) {
    let Some(asking) = itinerary.asking.edit() else { return };
    for leg in news.taken {
        asking.changed.retain(|known| known.flight_id != leg.flight_id || known.version > leg.version);
        asking.changed.push(leg);
    }
}

/// Puts the legs of an answer in the order flown, and checks that they fit together.
fn trip_of(asking: &Asking, answer: &Message) -> Result<Trip, Refusal> {
    let mut legs = Vec::with_capacity(asking.wanted.len());
    for wanted in &asking.wanted {
        let is_it = |leg: &&Leg| leg.flight_id == wanted.flight_id;
        let mut leg = answer
            .taken
            .iter()
            .chain(&answer.seen)
            .find(is_it)
            .ok_or_else(|| Refusal::UnknownFlight(wanted.flight_id.clone()))?
            .clone();
        if let Some(news) =
            asking.changed.iter().filter(is_it).max_by_key(|it| it.version).filter(|it| it.version > leg.version)
        {
            (leg.route, leg.version) = (news.route.clone(), news.version);
        }
        legs.push(TripLeg {
            sold_departure: leg.route.departs_at,
            sold_arrival: leg.route.arrives_at,
            leg,
            check_in: CheckIn::None,
        });
    }
    let trip = Trip { hold: asking.hold, passengers: asking.passengers, legs, cancelled_flight_id: None };
    if let Some((flight_id, fault)) = trip.bad_connection() {
        return Err(Refusal::BadConnection(flight_id.clone(), fault));
    }
    let currency = trip.first().currency;
    if trip.legs.iter().any(|it| it.leg.currency != currency) {
        return Err(Refusal::MixedCurrencies);
    }
    trip.price().ok_or(Refusal::AmountTooLarge)?;
    Ok(trip)
}

fn hold(itinerary: &mut Itinerary, asking: Asking, trip: Trip, step: &mut Step<'_>) -> Result<Outcome, Refusal> {
    let currency = trip.first().currency;
    let seconds_left = (trip.first().route.departs_at.ms_since(step.hold_start) / 1000).max(1);
    let refund_terms = terms_of(trip.legs.iter().map(|it| &it.leg));
    let new = NewBooking {
        id: BookingId(step.venue_id.clone()),
        user_id: asking.user_id,
        last_start: trip.last().route.arrives_at,
        items: trip,
        currency,
        refund_terms,
        hold_seconds: asking.hold_seconds.min(seconds_left.try_into().unwrap_or(u32::MAX)),
        phone: asking.phone,
        client: None,
    };
    Ok(Outcome::Booking { outcome: itinerary.bookings.hold(new, &mut Flights, step)?, warning: asking.warning })
}

/// Applies the events that came while the flights were being asked, each as its own answer.
fn apply_waiting(itinerary: &mut Itinerary, waiting: Vec<Vec<u8>>, step: &mut Step<'_>) {
    for (asker, command) in waiting.iter().filter_map(|encoded| published::read_waiting(encoded)) {
        let Command::OfTrip(request) = command else { continue };
        step.answering(&asker, |step| match itinerary.booking() {
            Some(_) => travelling::request(itinerary, *request, step),
            None => {
                Some(rejected(BookingRefusal::BookingNotActive("refused").into(), request.action.payment_key(), step))
            }
        });
    }
}
