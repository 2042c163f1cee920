//! What flights and itineraries tell each other.
//!
//! No message relies on another having come first. The one order that matters, that seats are freed after they are taken,
//! is kept by freeing them again whenever an answer comes that nobody awaits.

use serde::{Deserialize, Serialize};

use super::leg::{Leg, WantedLeg};
use crate::values::Id;
use crate::wire::{self, Datum, derive};

/// `schemas/flight-event.avsc` documents the fields.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, Datum!)]
pub struct Message {
    pub says: Says,
    pub sender: Id,
    pub hold: i64,
    pub passengers: u32,
    pub wanted: Vec<WantedLeg>,
    pub taken: Vec<Leg>,
    pub seen: Vec<Leg>,
    pub is_checked: bool,
    pub refusal: Option<LegRefusal>,
    pub client_hash: Option<Id>,
}

wire::words! {
    /// `Take`, `Free` and `CheckIn` are for a flight, and the others for an itinerary.
    pub enum Says { Take, Answer, Free, LegChanged, LegCancelled, CheckIn, CheckInAnswer }
}

wire::words! {
    pub enum LegRefusal { UnknownFlight, UnknownCabin, Departed, Closed, Cancelled, SoldOut, ClientShare, NoSeats }
}

impl Message {
    pub fn new(says: Says, sender: &Id, hold: i64) -> Self {
        let (sender, wanted, taken, seen) = (sender.clone(), Vec::new(), Vec::new(), Vec::new());
        Self {
            says,
            sender,
            hold,
            passengers: 0,
            wanted,
            taken,
            seen,
            is_checked: false,
            refusal: None,
            client_hash: None,
        }
    }

    pub fn is_for_flight(&self) -> bool {
        matches!(self.says, Says::Take | Says::Free | Says::CheckIn)
    }
}
