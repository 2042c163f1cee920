//! Where and when a flight goes, and what an itinerary knows of each of its flights.

use std::fmt;
use std::str::FromStr;

use jiff::civil::DateTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

use crate::booking::RefundTerms;
use crate::booking::stored::StoredRefundTier;
use crate::values::{Currency, Id, Money, Time};
use crate::wire::{Datum, derive};

pub const MAX_LEGS: usize = 6;
pub const LEAST_CONNECTION_MS: i64 = 30 * 60_000;
/// A flight is forgotten so long after its arrival.
pub const FLIGHT_KEPT_SECONDS: u32 = 30 * 86_400;
/// An itinerary that ends frees no leg that arrived longer ago than this, since its flight may be forgotten.
const FREED_WITHIN_SECONDS: u32 = 28 * 86_400;

/// Messages carry this and the next two as they are stored. `schemas/state-asking.avsc` documents their fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Datum!)]
pub struct Route {
    pub from: Id,
    pub to: Id,
    pub departs_at: Time,
    pub departs_offset: i32,
    pub arrives_at: Time,
    pub arrives_offset: i32,
}

/// A flight and a cabin that a buyer wants.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Datum!)]
#[serde(rename = "Leg")]
pub struct WantedLeg {
    pub flight_id: Id,
    pub cabin: Id,
}

/// A flight on which an itinerary has seats.
#[derive(Clone, Debug, Serialize, Deserialize, Datum!)]
#[serde(rename = "TakenLeg")]
pub struct Leg {
    pub flight_id: Id,
    pub cabin: Id,
    pub route: Route,
    /// Messages can overtake each other, so this tells a newer route from an older.
    pub version: i64,
    pub fare: Money,
    pub currency: Currency,
    pub refunds: Option<Vec<StoredRefundTier>>,
}

/// An instant, as the clocks of an airport show it.
#[derive(Clone, Copy, Debug)]
pub struct LocalTime {
    pub at: Time,
    pub offset_seconds: i32,
}

impl Route {
    pub fn departs(&self) -> LocalTime {
        LocalTime { at: self.departs_at, offset_seconds: self.departs_offset }
    }

    pub fn arrives(&self) -> LocalTime {
        LocalTime { at: self.arrives_at, offset_seconds: self.arrives_offset }
    }

    /// Says why a passenger cannot go on from this flight to the `next`, if they cannot.
    pub fn fault_before(&self, next: &Self) -> Option<String> {
        if next.from != self.to {
            Some(format!("leaves from {}, and the leg before it reaches {}", next.from, self.to))
        } else if next.departs_at.ms_since(self.arrives_at) < LEAST_CONNECTION_MS {
            Some(format!("leaves at {}, and needs 30 minutes after the arrival at {}", next.departs(), self.arrives()))
        } else {
            None
        }
    }
}

/// Returns the terms of an itinerary with these legs, which give at any time the least that one of them gives.
pub fn terms_of<'a>(legs: impl IntoIterator<Item = &'a Leg>) -> RefundTerms {
    let own = legs.into_iter().filter_map(|leg| leg.refunds.as_deref().map(StoredRefundTier::load));
    own.reduce(|all, terms| all.and(&terms)).unwrap_or_else(RefundTerms::in_full)
}

/// Whether an itinerary that ends `now` frees a leg with this arrival.
pub fn is_freed(arrives_at: Time, now: Time) -> bool {
    now < arrives_at.plus_seconds(FREED_WITHIN_SECONDS)
}

impl LocalTime {
    pub fn offset(self) -> Offset {
        Offset::from_seconds(self.offset_seconds).unwrap_or(Offset::UTC)
    }

    pub fn clock(self) -> DateTime {
        self.offset().to_datetime(self.at.timestamp())
    }
}

impl FromStr for LocalTime {
    type Err = String;

    /// Epoch milliseconds are taken too, as UTC.
    fn from_str(text: &str) -> Result<Self, String> {
        let at = Time::deserialize(serde_json::Value::from(text)).map_err(|why| why.to_string())?;
        let offset = Pieces::parse(text.trim()).ok().and_then(|pieces| pieces.to_numeric_offset());
        Ok(Self { at, offset_seconds: offset.map_or(0, Offset::seconds) })
    }
}

impl fmt::Display for LocalTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.at.timestamp().display_with_offset(self.offset()).fmt(f)
    }
}
