//! Why a well-formed event changes nothing at a flight or an itinerary.

use super::message::LegRefusal;
use crate::booking::BookingRefusal;
use crate::values::Id;

/// The variant's name is the published `code`. One that has a flight's id first is published with that.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Refusal {
    #[error("the flight {0:?} has not been configured")]
    UnknownFlight(Id),
    #[error("no itinerary has this id; it has not been held, or its hold was refused")]
    UnknownItinerary,
    #[error("{0} has this id, and flights and itineraries cannot share one")]
    IdInUse(&'static str),
    #[error("the flight is at version {present}, not {expected}, so nothing was done")]
    StaleVersion { expected: i64, present: i64 },
    #[error("{0}")]
    SeatsSold(String),
    #[error("the flight {0:?} has been cancelled")]
    FlightCancelled(Id),
    #[error("the flight has arrived, so nothing was refunded; if it never flew, refund each itinerary")]
    FlightFlown,
    #[error("the flight {0:?} has no such cabin")]
    UnknownCabin(Id),
    #[error("the flight {0:?} {1}")]
    SalesClosed(Id, &'static str),
    #[error("the flight {0:?} has too few seats left in that cabin")]
    SoldOut(Id),
    #[error("buyers on this network have taken as many seats of {0:?} as one network may; try again in a few minutes")]
    ClientShare(Id),
    #[error("the flight {0:?} {1}")]
    BadConnection(Id, String),
    #[error("these flights are sold in different currencies")]
    MixedCurrencies,
    #[error("the price is over the limit of 10^15 minor units")]
    AmountTooLarge,
    #[error("a flight has not answered in time, so nothing is held; try again")]
    TimedOut,
    #[error("the flights have yet to answer this itinerary's hold; send this again when they have")]
    StillAsking,
    #[error("the flight {0:?} is no leg of this itinerary")]
    UnknownLeg(Id),
    #[error("an itinerary is paid for before it is checked in")]
    NotPaid,
    #[error("check-in for the flight {0:?} has closed")]
    CheckInClosed(Id),
    #[error("a leg has been checked in, so only the airline can refund the itinerary")]
    AlreadyCheckedIn,
    #[error("the {0} that this event gives is not that of its itinerary, so nothing was done")]
    FieldMismatch(&'static str),
    #[error(transparent)]
    Booking(#[from] BookingRefusal),
}

impl Refusal {
    /// Words a flight's refusal of seats.
    pub fn of_leg(why: LegRefusal, flight_id: Id) -> Self {
        match why {
            LegRefusal::UnknownFlight => Self::UnknownFlight(flight_id),
            LegRefusal::UnknownCabin => Self::UnknownCabin(flight_id),
            LegRefusal::Departed => Self::SalesClosed(flight_id, "has departed"),
            LegRefusal::Closed => Self::SalesClosed(flight_id, "has been closed"),
            LegRefusal::Cancelled => Self::SalesClosed(flight_id, "has been cancelled"),
            LegRefusal::SoldOut | LegRefusal::NoSeats => Self::SoldOut(flight_id),
            LegRefusal::ClientShare => Self::ClientShare(flight_id),
        }
    }

    pub fn code(&self) -> &'static str {
        match self {
            Self::Booking(refusal) => refusal.into(),
            own => own.into(),
        }
    }

    pub fn into_flight(self) -> Option<Id> {
        match self {
            Self::UnknownFlight(id)
            | Self::FlightCancelled(id)
            | Self::UnknownCabin(id)
            | Self::SalesClosed(id, _)
            | Self::SoldOut(id)
            | Self::ClientShare(id)
            | Self::BadConnection(id, _)
            | Self::UnknownLeg(id)
            | Self::CheckInClosed(id) => Some(id),
            _ => None,
        }
    }
}
