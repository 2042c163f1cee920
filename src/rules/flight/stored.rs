//! A flight as entities is its schedule and each itinerary's seats. An itinerary is its asking, or its booking.
//!
//! `schemas/state-*.avsc` document the fields.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::itinerary::{Asking, Flights, Itinerary, TRIP_PAGE, Trip, TripLeg};
use super::leg::{Leg, Route, WantedLeg};
use super::seating::{Cabin, Flight, Schedule, Seats};
use super::state::FlightVenue;
use crate::booking::stored::{StoredAccount, StoredRefundTier};
use crate::booking::{Booking, BookingNo};
use crate::engine::{Asker, Damage, EntityId, Stored, Tracked, changelog};
use crate::texts::Contact;
use crate::values::{Currency, Id, Money, Phone, Time};
use crate::wire::{Codec, Datum, codec, derive};

const ASKING: EntityId = EntityId::new(b'a', 0);
pub const SCHEDULE: EntityId = EntityId::new(b'f', 0);
pub const SEATS_KIND: u8 = b's';
const TRIP_KIND: u8 = b't';

static ASKINGS: LazyLock<Codec<StoredAsking>> = LazyLock::new(|| codec!("state-asking"));
static FLIGHTS: LazyLock<Codec<StoredSchedule>> = LazyLock::new(|| codec!("state-flight"));
static SEATS: LazyLock<Codec<StoredSeats>> = LazyLock::new(|| codec!("state-seats"));
static TRIPS: LazyLock<Codec<StoredTrip>> = LazyLock::new(|| codec!("state-trip"));

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Flight")]
struct StoredSchedule {
    route: Route,
    currency: Currency,
    cabins: Vec<StoredCabin>,
    refunds: Option<Vec<StoredRefundTier>>,
    version: i64,
    status: Id,
    tell_from: Option<i64>,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Cabin")]
struct StoredCabin {
    id: Id,
    seats: u32,
    fare: Money,
    overbooking_percent: u32,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Seats")]
struct StoredSeats {
    itinerary_id: Id,
    hold: i64,
    cabin: Id,
    passengers: u32,
    taken_at: Time,
    network: Option<i32>,
    check_in: Option<i64>,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Asking")]
struct StoredAsking {
    event_id: Id,
    key_name: Option<Id>,
    hold: i64,
    gives_up_at: Time,
    user_id: Id,
    phone: Option<Phone>,
    warning: Option<String>,
    passengers: u32,
    hold_seconds: u32,
    wanted: Vec<WantedLeg>,
    changed: Vec<Leg>,
    waiting: Vec<Waiting>,
}

#[derive(Serialize, Deserialize, Datum!)]
struct Waiting {
    #[serde(with = "serde_bytes")]
    event: Vec<u8>,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "Trip")]
struct StoredTrip {
    account: StoredAccount,
    hold: i64,
    passengers: u32,
    legs: Vec<StoredLeg>,
    cancelled_flight_id: Option<Id>,
}

#[derive(Serialize, Deserialize, Datum!)]
#[serde(rename = "TripLeg")]
struct StoredLeg {
    leg: Leg,
    sold_departure: Time,
    sold_arrival: Time,
    check_in: Id,
}

impl Stored for FlightVenue {
    fn take_changes(&mut self, changed: &mut Vec<EntityId>) {
        match self {
            Self::Flight(flight) => {
                changed.extend(flight.schedule.take_change().then_some(SCHEDULE));
                changed.extend(flight.take_changed_seats().map(|number| EntityId::new(SEATS_KIND, number)));
            }
            Self::Itinerary(itinerary) => {
                changed.extend(itinerary.asking.take_change().then_some(ASKING));
                changed.extend(itinerary.bookings.take_changes().map(|number| EntityId::new(TRIP_KIND, number.0)));
            }
        }
    }

    fn save(&self, entity: EntityId, out: &mut Vec<u8>) -> bool {
        match (self, entity.kind()) {
            (Self::Flight(flight), SEATS_KIND) => {
                changelog::write_if_some(&SEATS, flight.get(entity.number()).map(store_seats).as_ref(), out)
            }
            (Self::Flight(flight), _) if entity == SCHEDULE => {
                changelog::write_if_some(&FLIGHTS, Some(&store_schedule(&flight.schedule)), out)
            }
            (Self::Itinerary(itinerary), TRIP_KIND) => {
                let booking = itinerary.bookings.get(BookingNo(entity.number()));
                changelog::write_if_some(&TRIPS, booking.map(store_trip).as_ref(), out)
            }
            (Self::Itinerary(itinerary), _) if entity == ASKING => {
                changelog::write_if_some(&ASKINGS, itinerary.asking.as_deref().map(store_asking).as_ref(), out)
            }
            // The id has passed from a venue of one kind to one of the other.
            _ => false,
        }
    }

    fn load<'a>(mut entities: impl Iterator<Item = (EntityId, &'a [u8])>) -> Result<Self, Damage> {
        let mut itinerary = Itinerary::default();
        match entities.next() {
            Some((SCHEDULE, stored)) => {
                let mut flight = Flight::new(read_schedule(stored)?);
                for (entity, stored) in entities {
                    flight.add(entity.number(), read_seats(stored)?);
                }
                return Ok(Self::Flight(Box::new(flight)));
            }
            Some((ASKING, stored)) => itinerary.asking = Tracked::new(Some(Box::new(read_asking(stored)?))),
            Some((entity, stored)) if entity.kind() == TRIP_KIND => {
                itinerary.bookings.add(BookingNo(entity.number()), read_trip(stored)?, &mut Flights);
                // An asking that was never there must not count as a change.
                itinerary.asking.take_change();
            }
            _ => return Err(Damage::unreadable("a venue is neither a flight nor an itinerary")),
        }
        match entities.next() {
            None => Ok(Self::Itinerary(Box::new(itinerary))),
            Some(_) => Err(Damage::unreadable("an itinerary has more than one record")),
        }
    }

    fn describe(entity: EntityId, stored: &[u8]) -> Result<serde_json::Value, Damage> {
        match entity.kind() {
            SEATS_KIND => changelog::to_json(&SEATS, stored),
            TRIP_KIND => changelog::to_json(&TRIPS, stored),
            _ if entity == ASKING => changelog::to_json(&ASKINGS, stored),
            _ => changelog::to_json(&FLIGHTS, stored),
        }
    }
}

/// Returns whom an entity is for. An itinerary has no link until it is held.
pub fn contact_in(entity: EntityId, stored: &[u8]) -> Result<Option<Contact>, Damage> {
    Ok(match entity.kind() {
        TRIP_KIND => Some(changelog::read(&TRIPS, stored)?.account.into_contact(TRIP_PAGE)),
        _ if entity == ASKING => {
            let phone = changelog::read(&ASKINGS, stored)?.phone;
            phone.map(|phone| Contact { id: Id::default(), links: Vec::new(), phone: Some(phone) })
        }
        _ => None,
    })
}

fn store_schedule(schedule: &Schedule) -> StoredSchedule {
    let Schedule { route, currency, cabins, refund_terms, version, status, tell_from } = schedule.clone();
    let store = |Cabin { id, seats, fare, overbooking_percent }| StoredCabin { id, seats, fare, overbooking_percent };
    StoredSchedule {
        route,
        currency,
        cabins: cabins.into_iter().map(store).collect(),
        refunds: refund_terms.as_ref().map(StoredRefundTier::of),
        version,
        status: Id::const_new(status.into()),
        tell_from: tell_from.map(u64::cast_signed),
    }
}

pub fn read_schedule(stored: &[u8]) -> Result<Schedule, Damage> {
    let StoredSchedule { route, currency, cabins, refunds, version, status, tell_from } =
        changelog::read(&FLIGHTS, stored)?;
    let load = |StoredCabin { id, seats, fare, overbooking_percent }| Cabin { id, seats, fare, overbooking_percent };
    Ok(Schedule {
        route,
        currency,
        cabins: cabins.into_iter().map(load).collect(),
        refund_terms: refunds.as_deref().map(StoredRefundTier::load),
        version,
        status: status.parse().map_err(|_| Damage::unreadable("a flight has an unknown status"))?,
        tell_from: tell_from.map(i64::cast_unsigned),
    })
}

fn store_seats(seats: &Seats) -> StoredSeats {
    let Seats { itinerary_id, hold, cabin, passengers, taken_at, network, check_in } = seats.clone();
    StoredSeats { itinerary_id, hold, cabin, passengers, taken_at, network, check_in: check_in.map(u64::cast_signed) }
}

pub fn read_seats(stored: &[u8]) -> Result<Seats, Damage> {
    let StoredSeats { itinerary_id, hold, cabin, passengers, taken_at, network, check_in } =
        changelog::read(&SEATS, stored)?;
    Ok(Seats { itinerary_id, hold, cabin, passengers, taken_at, network, check_in: check_in.map(i64::cast_unsigned) })
}

fn store_asking(asking: &Asking) -> StoredAsking {
    StoredAsking {
        event_id: asking.asker.event_id.clone(),
        key_name: asking.asker.key_name.clone(),
        hold: asking.hold,
        gives_up_at: asking.gives_up_at,
        user_id: asking.user_id.clone(),
        phone: asking.phone,
        warning: asking.warning.clone(),
        passengers: asking.passengers,
        hold_seconds: asking.hold_seconds,
        wanted: asking.wanted.clone(),
        changed: asking.changed.clone(),
        waiting: asking.waiting.iter().map(|event| Waiting { event: event.clone() }).collect(),
    }
}

fn read_asking(stored: &[u8]) -> Result<Asking, Damage> {
    let stored = changelog::read(&ASKINGS, stored)?;
    if stored.wanted.is_empty() {
        return Err(Damage::unreadable("an itinerary has no legs"));
    }
    Ok(Asking {
        asker: Asker { event_id: stored.event_id, key_name: stored.key_name },
        hold: stored.hold,
        gives_up_at: stored.gives_up_at,
        user_id: stored.user_id,
        phone: stored.phone,
        warning: stored.warning,
        passengers: stored.passengers,
        hold_seconds: stored.hold_seconds,
        wanted: stored.wanted,
        changed: stored.changed,
        waiting: stored.waiting.into_iter().map(|waiting| waiting.event).collect(),
    })
}

fn store_trip(booking: &Booking<Trip>) -> StoredTrip {
    let Trip { hold, passengers, legs, cancelled_flight_id } = booking.items.clone();
    let store = |TripLeg { leg, sold_departure, sold_arrival, check_in }| StoredLeg {
        leg,
        sold_departure,
        sold_arrival,
        check_in: Id::const_new(check_in.into()),
    };
    StoredTrip {
        account: StoredAccount::of(booking),
        hold,
        passengers,
        legs: legs.into_iter().map(store).collect(),
        cancelled_flight_id,
    }
}

fn read_trip(stored: &[u8]) -> Result<Booking<Trip>, Damage> {
    let StoredTrip { account, hold, passengers, legs, cancelled_flight_id } = changelog::read(&TRIPS, stored)?;
    let load = |StoredLeg { leg, sold_departure, sold_arrival, check_in }| {
        Some(TripLeg { leg, sold_departure, sold_arrival, check_in: check_in.parse().ok()? })
    };
    let legs = legs.into_iter().map(load).collect::<Option<Vec<_>>>().filter(|legs| !legs.is_empty());
    account.load(Trip {
        hold,
        passengers,
        legs: legs.ok_or_else(|| Damage::unreadable("an itinerary has no legs, or a damaged one"))?,
        cancelled_flight_id,
    })
}
