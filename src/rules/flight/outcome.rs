//! What flights and itineraries decide.

use super::itinerary::Trip;
use super::refusal::Refusal;
use super::seating::{Cabin, Seats};
use crate::booking::BookingOutcome;
use crate::engine;
use crate::values::Id;

pub type Step<'a> = engine::Step<'a, Outcome>;

#[derive(Debug)]
pub enum Outcome {
    OfFlight(FlightOutcome),
    Booking {
        outcome: BookingOutcome<Trip>,
        warning: Option<String>,
    },
    /// It is cancelled because this flight is.
    CalledOff {
        outcome: BookingOutcome<Trip>,
        flight_id: Id,
    },
    LegChanged {
        flight_id: Id,
        trip: Trip,
        warning: Option<String>,
    },
    CheckedIn {
        flight_id: Id,
        passengers: u32,
    },
    GuestForgotten,
    Rejected {
        refusal: Refusal,
        payment_key: Option<Id>,
    },
}

#[derive(Debug)]
pub enum FlightOutcome {
    Configured {
        cabins: Vec<Cabin>,
        version: i64,
        warning: Option<String>,
    },
    Seats {
        seats: Seats,
        are_taken: bool,
    },
    /// `passengers` counts all who have no seat, and `unseated` may be only the first of their parties.
    Closed {
        unseated: Vec<Seats>,
        passengers: u32,
    },
    Reopened,
    Cancelled,
    Rejected(Refusal),
}

impl From<BookingOutcome<Trip>> for Outcome {
    fn from(outcome: BookingOutcome<Trip>) -> Self {
        Self::Booking { outcome, warning: None }
    }
}

impl From<FlightOutcome> for Outcome {
    fn from(outcome: FlightOutcome) -> Self {
        Self::OfFlight(outcome)
    }
}

/// Counts an itinerary's refusal, and makes its outcome.
pub fn rejected(refusal: Refusal, payment_key: Option<Id>, step: &mut Step<'_>) -> Outcome {
    step.count_refusal(refusal.code());
    Outcome::Rejected { refusal, payment_key }
}
