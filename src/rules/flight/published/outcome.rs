//! The record that an outcome is published as.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::booking::{BookingOutcome, copy_outcome};
use crate::engine::{self, Envelope};
use crate::rules::flight::itinerary::Trip;
use crate::rules::flight::leg::Leg;
use crate::rules::flight::outcome::{FlightOutcome, Outcome};
use crate::rules::flight::refusal::Refusal;
use crate::rules::flight::seating::{Cabin, Seats};
use crate::values::{Currency, Id, Money, Time};
use crate::wire::{Codec, Datum, codec, derive};

pub static OUTCOMES: LazyLock<Codec<FlightRecord>> = LazyLock::new(|| codec!("flight-outcome"));

/// `schemas/flight-outcome.avsc` documents the fields of this and the records within it.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, Datum!)]
#[serde(rename = "FlightOutcome")]
pub struct FlightRecord {
    #[serde(rename = "type")]
    pub kind: Id,
    pub itinerary_id: Option<Id>,
    pub flight_id: Option<Id>,
    pub at: Time,
    #[serialize_always]
    pub event_id: Option<Id>,
    pub booking_id: Option<Id>,
    pub passengers: Option<i32>,
    pub cabin: Option<Id>,
    pub legs: Option<Vec<BookedLeg>>,
    pub cabins: Option<Vec<CabinSize>>,
    pub unseated: Option<Vec<Unseated>>,
    pub amount: Option<Money>,
    pub fee: Option<Money>,
    pub currency: Option<Currency>,
    pub expires_at: Option<Time>,
    pub payment_key: Option<Id>,
    pub state: Option<Id>,
    pub tender: Option<Id>,
    pub code: Option<Id>,
    pub message: Option<String>,
    pub warning: Option<String>,
    pub version: Option<i64>,
    pub key_name: Option<Id>,
}

#[derive(Clone, Debug, Serialize, Deserialize, Datum!, utoipa::ToSchema)]
#[schema(as = Leg)]
pub struct BookedLeg {
    #[schema(value_type = String)]
    pub flight_id: Id,
    #[schema(value_type = String)]
    pub cabin: Id,
    #[schema(value_type = String)]
    pub from: Id,
    #[schema(value_type = String)]
    pub to: Id,
    /// It has the offset of its airport, as `arrives_at` has.
    pub departs_at: String,
    pub arrives_at: String,
    /// For one passenger.
    pub fare: Money,
}

#[derive(Clone, Debug, Serialize, Deserialize, Datum!)]
pub struct CabinSize {
    pub id: Id,
    pub seats: i32,
    pub overbooking_percent: i32,
}

#[derive(Clone, Debug, Serialize, Deserialize, Datum!)]
pub struct Unseated {
    pub itinerary_id: Id,
    pub cabin: Id,
    pub passengers: i32,
}

impl engine::Outcome for Outcome {
    type Record = FlightRecord;

    fn into_record(self, envelope: Envelope<'_>) -> FlightRecord {
        let own_id = || Some(envelope.venue_id.clone());
        let mut record = FlightRecord {
            at: envelope.at,
            event_id: envelope.event_id.cloned(),
            key_name: envelope.key_name.cloned(),
            ..FlightRecord::default()
        };
        if matches!(self, Self::OfFlight(_)) {
            record.flight_id = own_id();
        } else {
            (record.itinerary_id, record.booking_id) = (own_id(), own_id());
        }
        let kind = match self {
            Self::OfFlight(outcome) => record.set_flight(outcome),
            Self::Booking { outcome, warning } => {
                record.warning = warning;
                record.set_booking(outcome)
            }
            Self::CalledOff { outcome, flight_id } => {
                record.flight_id = Some(flight_id);
                record.set_booking(outcome)
            }
            Self::LegChanged { flight_id, trip, warning } => {
                (record.flight_id, record.warning) = (Some(flight_id), warning);
                record.set_trip(trip);
                "leg_changed"
            }
            Self::CheckedIn { flight_id, passengers } => {
                (record.flight_id, record.passengers) = (Some(flight_id), Some(passengers.cast_signed()));
                "checked_in"
            }
            Self::GuestForgotten => "guest_forgotten",
            Self::Rejected { refusal, payment_key } => {
                record.set_refusal(&refusal);
                (record.flight_id, record.payment_key) = (refusal.into_flight(), payment_key);
                "rejected"
            }
        };
        record.kind = Id::const_new(kind);
        record
    }
}

impl FlightRecord {
    /// This and the next return the outcome's type.
    fn set_flight(&mut self, outcome: FlightOutcome) -> &'static str {
        match outcome {
            FlightOutcome::Configured { cabins, version, warning } => {
                let size = |it: Cabin| CabinSize {
                    id: it.id,
                    seats: it.seats.cast_signed(),
                    overbooking_percent: it.overbooking_percent.cast_signed(),
                };
                self.cabins = Some(cabins.into_iter().map(size).collect());
                (self.version, self.warning) = (Some(version), warning);
                "configured"
            }
            FlightOutcome::Seats { seats, are_taken } => {
                (self.booking_id, self.cabin) = (Some(seats.itinerary_id), Some(seats.cabin));
                self.passengers = Some(seats.passengers.cast_signed());
                if are_taken { "seats_taken" } else { "seats_freed" }
            }
            FlightOutcome::Closed { unseated, passengers } => {
                let party = |Seats { itinerary_id, cabin, passengers, .. }| Unseated {
                    itinerary_id,
                    cabin,
                    passengers: passengers.cast_signed(),
                };
                self.unseated = Some(unseated.into_iter().map(party).collect());
                self.passengers = Some(passengers.cast_signed());
                "flight_closed"
            }
            FlightOutcome::Reopened => "flight_reopened",
            FlightOutcome::Cancelled => "flight_cancelled",
            FlightOutcome::Rejected(refusal) => {
                self.set_refusal(&refusal);
                "rejected"
            }
        }
    }

    fn set_booking(&mut self, outcome: BookingOutcome<Trip>) -> &'static str {
        let (kind, trip) = copy_outcome!(outcome => self);
        trip.into_iter().for_each(|trip| self.set_trip(trip));
        kind
    }

    fn set_trip(&mut self, trip: Trip) {
        self.passengers = Some(trip.passengers.cast_signed());
        self.legs = Some(trip.legs.into_iter().map(|it| it.leg.into()).collect());
    }

    fn set_refusal(&mut self, refusal: &Refusal) {
        (self.code, self.message) = (Some(Id::const_new(refusal.code())), Some(refusal.to_string()));
        if let Refusal::StaleVersion { present, .. } = refusal {
            self.version = Some(*present);
        }
    }
}

impl From<Leg> for BookedLeg {
    fn from(Leg { flight_id, cabin, route, fare, .. }: Leg) -> Self {
        let (departs_at, arrives_at) = (route.departs().to_string(), route.arrives().to_string());
        Self { flight_id, cabin, from: route.from, to: route.to, departs_at, arrives_at, fare }
    }
}
