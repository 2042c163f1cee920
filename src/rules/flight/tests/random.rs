//! Runs the crash simulation on five small flights and the itineraries that fight over them. It loses, delays and repeats
//! their messages, and in the end the audit must find that each itinerary has all of its legs or none.

use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};

use crate::crash_simulation::{self, Simulated, VENUES};
use crate::rules::flight::FlightVenue;
use crate::rules::flight::published::FlightEvent;
use crate::values::Time;

/// A simulation lets a few days pass, so some outlast the flights.
const FIRST_DEPARTURE_MS: i64 = 1_800_000_000_000 + 6 * 86_400_000;

/// The places in `VENUES` of the flights, in the order flown. It is not that of their ids.
const FLOWN: [usize; 5] = [2, 0, 3, 1, 4];

impl Simulated for FlightVenue {
    const MUST_REACH: &'static str = "held confirmed expired cancelled refund_requested sold_out timed_out \
        unknown_flight sales_closed bad_connection leg_changed checked_in flight_closed flight_cancelled seats_sold";

    fn founding_event(id: &str, rng: &mut SmallRng) -> FlightEvent {
        let place = FLOWN.iter().position(|flight| VENUES[*flight] == id).unwrap() as u32;
        let delay = if rng.random_ratio(1, 8) { 100 } else { rng.random_range(0..20) };
        let departs_at = Time::from_ms(FIRST_DEPARTURE_MS).plus_seconds((place * 120 + delay) * 60);
        let fields = json!({
            "type": "configure", "flight_id": id, "from": format!("AP{place}"), "to": format!("AP{}", place + 1),
            "departs_at": departs_at, "arrives_at": departs_at.plus_seconds(3600), "currency": "EUR",
            "cabins": [{"id": "y", "seats": rng.random_range(8..16), "fare": rng.random_range(0..99), "overbooking_percent": 25}],
        });
        with_id(fields, rng)
    }

    fn random_event(id: &str, number: u32, _: Time, rng: &mut SmallRng) -> FlightEvent {
        let legs = FLOWN.iter().skip_while(|flight| VENUES[**flight] != id).take(rng.random_range(1..4));
        let legs = Vec::from_iter(legs.map(|flight| json!({"flight_id": VENUES[*flight], "cabin": "y"})));
        let of_flight = |kind: &str, rng: &mut SmallRng| with_id(json!({"type": kind, "flight_id": id}), rng);
        let mut fields = match rng.random_range(0..300) {
            0 => return of_flight("cancel_flight", rng),
            1..4 => return of_flight("close_flight", rng),
            4..14 => return of_flight("reopen_flight", rng),
            14..26 => return Self::founding_event(id, rng),
            26..120 => json!({"type": "hold", "user_id": "u", "passengers": rng.random_range(1..4), "legs": legs,
                "hold_seconds": rng.random_range(5..40), "phone": "+12025550143"}),
            120..165 => json!({"type": "pay", "payment_key": "k", "method": "card"}),
            165..210 => {
                json!({"type": "payment_result", "payment_key": "k", "result": (["approved", "approved", "declined"].choose(rng))})
            }
            210..225 => json!({"type": "take_payment", "tender": "cash"}),
            225..245 => json!({"type": "refund_result", "payment_key": "k", "result": "succeeded"}),
            245..265 => json!({"type": "check_in", "flight_id": id}),
            _ => json!({"type": (["cancel", "refund"].choose(rng))}),
        };
        fields["itinerary_id"] = format!("{id}{}", number / 6 + rng.random_range(0..2)).into();
        with_id(fields, rng)
    }
}

/// There are so few event ids that some events are repeats. An event can wait for longer than the simulation's short
/// dedup window, so only events of one kind share an id, or the audit could not tell which answer is whose.
fn with_id(mut fields: Value, rng: &mut SmallRng) -> FlightEvent {
    fields["event_id"] = format!("{} {} {}", fields["type"], fields["result"], rng.random_range(0..12)).into();
    serde_json::from_value(fields).unwrap()
}

#[test]
fn after_any_crashes_each_itinerary_has_all_of_its_legs_or_none() {
    crash_simulation::run::<FlightVenue>();
}
