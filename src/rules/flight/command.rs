//! What a well-formed event asks of a flight or an itinerary.

use super::leg::WantedLeg;
use super::message::Message;
use super::seating::Schedule;
use crate::booking::Dealing;
use crate::engine::Asker;
use crate::values::{Currency, Id, Phone};

#[derive(Debug)]
pub enum Command {
    OfFlight(FlightCommand),
    Hold(Box<Hold>),
    OfTrip(Box<TripRequest>),
    ForgetGuest(Phone),
    /// Only the messages about a check-in have a real asker.
    Message(Box<Message>, Asker),
}

#[derive(Debug)]
pub enum FlightCommand {
    Configure { schedule: Box<Schedule>, expected_version: Option<i64>, warning: Option<String> },
    Close,
    Reopen,
    Cancel,
}

#[derive(Debug)]
pub struct Hold {
    pub user_id: Id,
    pub passengers: u32,
    /// In the order flown.
    pub legs: Vec<WantedLeg>,
    pub hold_seconds: u32,
    pub phone: Option<Phone>,
    /// Says why the phone that was given cannot be used.
    pub warning: Option<String>,
    pub client: Option<Id>,
}

/// An event about an itinerary that has been held.
#[derive(Debug)]
pub struct TripRequest {
    pub action: TripAction,
    pub conditions: Conditions,
    /// The event itself, which is stored if it must wait for the hold's answer.
    pub encoded: Vec<u8>,
}

#[derive(Debug)]
pub enum TripAction {
    Deal(Dealing),
    CheckIn { flight_id: Id },
}

/// The fields that describe an event's itinerary. Each must be true of all of it.
#[derive(Debug, Default)]
pub struct Conditions {
    pub user_id: Option<Id>,
    pub passengers: Option<u32>,
    pub legs: Option<Vec<WantedLeg>>,
    pub currency: Option<Currency>,
}

impl TripAction {
    pub fn payment_key(&self) -> Option<Id> {
        match self {
            Self::Deal(dealing) => dealing.key().map(|key| key.0.clone()),
            Self::CheckIn { .. } => None,
        }
    }
}
