//! Builders of the events of hotels and flights, all of the chain `lumen`, and the means to run their processor.

use jiff::{SignedDuration, Timestamp, ToSpan};
use serde_json::{Value, json};

use super::{Deployment, Process, event, wait_for};

fn with_venue(field: &str, id: &str, kind: &str, fields: Value) -> Value {
    let mut event = event(kind, fields);
    event.as_object_mut().unwrap().remove("restaurant_id");
    event[field] = format!("lumen/{id}").into();
    event
}

/// Returns the event that opens `lumen/inn`, whose twins cost 900 a night.
pub fn hotel(twins: u32, hold_seconds: u32) -> Value {
    let twins = json!({"id": "twin", "rooms": Vec::from_iter(1..=twins), "max_guests": 2, "nightly_price": 900});
    let fields = json!({"name": "Inn", "city": "Cork", "timezone": "UTC", "currency": "EUR", "room_types": [twins],
        "hold_seconds": hold_seconds});
    with_venue("hotel_id", "inn", "configure", fields)
}

pub fn of_stay(kind: &str, booking: &str, mut fields: Value) -> Value {
    fields["booking_id"] = booking.into();
    with_venue("hotel_id", "inn", kind, fields)
}

/// Returns the event that holds a twin for two nights, beginning so many days ahead.
pub fn stay(booking: &str, days: i64) -> Value {
    let check_in = jiff::tz::TimeZone::UTC.to_datetime(Timestamp::now()).date() + days.days();
    let fields = json!({"user_id": booking, "check_in": check_in.to_string(), "check_out": (check_in + 2.days()).to_string(),
        "rooms": [{"room_type": "twin", "quantity": 1}], "phone": "+12025550143"});
    of_stay("hold", booking, fields)
}

/// Returns the event that puts a flight on sale, at 900 a seat. It connects to those that have the next `place`.
pub fn flight(id: &str, place: i64, seats: u32) -> Value {
    let at = |hours| (Timestamp::now() + SignedDuration::from_hours(48 + 3 * place + hours)).to_string();
    let fields = json!({"from": format!("AP{place}"), "to": format!("AP{}", place + 1), "departs_at": at(0), "arrives_at": at(1),
        "currency": "EUR", "cabins": [{"id": "economy", "seats": seats, "fare": 900}]});
    with_venue("flight_id", id, "configure", fields)
}

pub fn of_trip(kind: &str, itinerary: &str, fields: Value) -> Value {
    with_venue("itinerary_id", itinerary, kind, fields)
}

/// Returns the event that holds one seat on each of the flights.
pub fn trip(itinerary: &str, flights: &[&str]) -> Value {
    let legs = Vec::from_iter(flights.iter().map(|id| json!({"flight_id": format!("lumen/{id}"), "cabin": "economy"})));
    of_trip("hold", itinerary, json!({"user_id": itinerary, "passengers": 1, "legs": legs, "phone": "+12025550143"}))
}

impl Deployment {
    /// Starts a processor of some rule sets. `name` names its state directory.
    pub fn worker_of(&self, rule_sets: &[&str], name: &str) -> Process {
        let dir = self.path(name);
        self.service(&[&["process"], rule_sets, &["--state-dir", dir.to_str().unwrap()]].concat())
    }

    /// Waits until there are at least `count` outcomes of flights and itineraries with these types, and returns them.
    #[track_caller]
    pub fn await_flight_outcomes(&self, kinds: &[&str], count: usize) -> Vec<Value> {
        wait_for(&format!("{count} of {kinds:?}"), || {
            let mut outcomes = self.tail("flight-outcomes");
            outcomes.retain(|outcome| kinds.iter().any(|kind| outcome["type"] == *kind));
            (outcomes.len() >= count).then_some(outcomes)
        })
    }
}
