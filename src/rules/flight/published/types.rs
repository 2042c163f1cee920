//! The types of the events of flights and itineraries, with the fields that each one has.

use crate::values::Money;
use crate::wire::event_types::Allows::{AtLeast, Between, SomeEntries, Words};
use crate::wire::event_types::{EventType, EventTypes, Limit};

pub const EVENT_TYPES: EventTypes = EventTypes { all: TYPES, limits: LIMITS };

pub const MAX_PASSENGERS: u32 = 1_000;
pub const MAX_SEATS: u32 = 1_000_000;

pub const CONFIGURE: EventType = of_flight("configure", "Creates the flight, or replaces all of its settings.")
    .required(&["from", "to", "departs_at", "arrives_at", "currency", "cabins"])
    .optional(&["refunds", "expected_version"]);

const fn of_flight(name: &'static str, summary: &'static str) -> EventType {
    EventType::new(name, summary).of_kind("flight")
}

const TYPES: &[EventType] = &[
    CONFIGURE,
    of_flight("close_flight", "Ends sales and check-in, and lists who has checked in and has no seat."),
    of_flight("reopen_flight", "Undoes a close_flight."),
    of_flight("cancel_flight", "Cancels the flight, and each itinerary on it with a full refund."),
    EventType::new("hold", "Starts an itinerary, with seats on every leg or on none.")
        .required(&["user_id", "passengers", "legs"])
        .optional(&["hold_seconds", "phone", "phone_region", "client_hash"]),
    EventType::new("pay", "Asks for a charge. A payment_key that the itinerary has seen never charges again.")
        .required(&["payment_key", "method"])
        .optional(&["user_id", "amount"]),
    EventType::PAYMENT_RESULT.required(&["payment_key", "result"]),
    EventType::new("take_payment", "Confirms a hold that the staff have been paid for.")
        .required(&["tender"])
        .optional(&["amount"]),
    EventType::new("cancel", "Gives up all legs, by the terms.").optional(&["min_refund", "user_id"]),
    EventType::new("refund", "Cancels the itinerary, and gives back all that was paid."),
    EventType::new("hand_back", "Notes that the staff have given back what is owed at the counter.")
        .optional(&["amount"]),
    EventType::REFUND_RESULT.required(&["payment_key", "result"]),
    EventType::new("check_in", "Checks all of the passengers in for one leg.").required(&["flight_id"]),
    EventType::FORGET_GUEST,
    EventType::TICK,
];

const LIMITS: &[Limit] = &[
    ("passengers", Between(1, MAX_PASSENGERS as i64)),
    ("legs", SomeEntries),
    ("cabins", SomeEntries),
    ("cabins.seats", Between(0, MAX_SEATS as i64)),
    ("cabins.fare", Between(0, Money::MAX.0)),
    ("cabins.overbooking_percent", Between(0, 100)),
    ("hold_seconds", AtLeast(1)),
    ("tender", Words(&["cash", "terminal", "free"])),
    ("refunds.seconds_before", AtLeast(0)),
    ("refunds.percent", Between(0, 100)),
];
