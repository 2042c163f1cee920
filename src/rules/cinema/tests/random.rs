//! This module makes random cinema events, and runs the crash simulation on them. The events use so few seats,
//! bookings and payment keys that every race and refusal comes up.

use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};

use crate::crash_simulation::{self, Simulated};
use crate::rules::cinema::Cinema;
use crate::rules::cinema::published::CinemaEvent;
use crate::values::Time;

/// A test's shows all start within minutes, so each needs a screen of its own.
const SCREENS: u32 = 9;

/// Returns a random event. The id of a booking or a show cannot be used again, so the ids rise with `step`.
pub fn event(cinema_id: &str, step: u32, now: Time, rng: &mut SmallRng) -> CinemaEvent {
    let booking = step / 20 + rng.random_range(0..3);
    let key = u32::from(rng.random_ratio(1, 4));
    let result = |kind: &str, results: &[&str], rng: &mut SmallRng| {
        let result = results.choose(rng);
        json!({"type": kind, "booking_id": booking, "payment_key": key, "result": result})
    };
    let fields = match rng.random_range(0..130) {
        100.. => staff_event(booking, step, now, rng),
        0 => return configuration(cinema_id, rng),
        1 => json!({
            "type": "amend", "hold_seconds": rng.random_ratio(1, 2).then(|| rng.random_range(5..40)),
            "currency": json!([None, Some("EUR"), Some("JPY")].choose(rng)),
            "expected_version": rng.random_ratio(1, 3).then(|| rng.random_range(1..4)),
        }),
        2..10 => json!({
            "type": "schedule_show", "show_id": show_id(step, rng), "screen_id": rng.random_range(1..=SCREENS + 1),
            "movie": {"id": 1, "title": "Up"}, "base_price": rng.random_range(0..2000),
            "starts_at": now.plus_seconds(rng.random_range(0..300)), "capacity": rng.random_ratio(1, 5).then_some(5),
        }),
        10 => json!({"type": "cancel_show", "show_id": show_id(step, rng)}),
        11..40 => {
            let mut hold = if rng.random_ratio(1, 5) {
                json!({"shows": [seat_request(step, rng), seat_request(step, rng)]})
            } else {
                seat_request(step, rng)
            };
            hold["type"] = "hold".into();
            hold["booking_id"] = booking.into();
            hold["user_id"] = (step % 2).into();
            hold["at_counter"] = rng.random_ratio(1, 5).into();
            hold["queue_number"] = rng.random_range(0..4).into();
            hold["client_hash"] = rng.random_ratio(1, 3).then_some("one").into();
            hold["phone"] = json!([None, Some("+12025550143"), Some("none")].choose(rng));
            hold
        }
        40..60 => json!({"type": "pay", "booking_id": booking, "payment_key": key, "method": "card"}),
        60..82 => result("payment_result", &["approved", "approved", "declined", "unknown"], rng),
        82..89 => json!({"type": "cancel", "booking_id": booking, "quantity": rng.random_ratio(1, 5).then_some(2)}),
        89..=98 => result("refund_result", &["succeeded", "failed", "failed", "unknown"], rng),
        _ => json!({"type": "tick"}),
    };
    event_with_ids(fields, cinema_id, rng)
}

/// Returns what a manager, the counter or an usher might do, or a visitor of a waiting room.
fn staff_event(booking: u32, step: u32, now: Time, rng: &mut SmallRng) -> Value {
    let (mut event, tender) = (seat_request(step, rng), ["cash", "terminal", "free"].choose(rng));
    let seat = json!([format!("{}{}", ["A", "B"].choose(rng).unwrap(), rng.random_range(1..6))]);
    let part = [json!({}), json!({"quantity": 1}), json!({"seats": seat}), json!({"show_id": event["show_id"]})];
    let (kind, fields) = match rng.random_range(0..30) {
        0..6 => ("take_payment", json!({"tender": tender})),
        6..16 => (*["cancel", "refund", "admit"].choose(rng).unwrap(), part.choose(rng).unwrap().clone()),
        16..22 => {
            let seat_type = rng.random_ratio(1, 2).then_some("plush");
            (
                "exchange",
                json!({"show_id": event["show_id"], "seat_type": seat_type, "tender": tender.filter(|_| rng.random())}),
            )
        }
        22 => ("hand_back", json!({})),
        23 => ("resend_ticket", json!({})),
        other => {
            let show_id = event["show_id"].take();
            return match other {
                24 => {
                    json!({"type": "block_seats", "show_id": rng.random::<bool>().then_some(show_id), "screen_id": 1, "seats": seat})
                }
                25 => json!({"type": "unblock_seats", "screen_id": 1, "seats": seat}),
                26 => {
                    json!({"type": "amend_show", "show_id": show_id, "starts_at": now.plus_seconds(200), "screen_id": rng.random_range(1..=SCREENS)})
                }
                27 => {
                    let room = json!({"state": (["on", "paused", "off", "off"].choose(rng)), "at_once": 2, "choosing_seconds": 20});
                    json!({"type": "amend_show", "show_id": show_id, "waiting_room": room})
                }
                _ => json!({"type": "join_queue", "show_id": show_id, "quantity": 2}),
            };
        }
    };
    event = fields;
    (event["type"], event["booking_id"]) = (kind.into(), booking.into());
    event
}

/// Returns a random `configure` event in which every screen has the same two short rows.
pub fn configuration(cinema_id: &str, rng: &mut SmallRng) -> CinemaEvent {
    let rows =
        json!([{"row": "A", "seats": rng.random_range(3..6)}, {"row": "B", "plan": "WC|##DD", "seat_type": "plush"}]);
    let screens = Vec::from_iter((1..=SCREENS).map(|id| json!({"id": id, "rows": rows})));
    let fields = json!({
        "type": "configure", "name": "Lumen", "city": "Cork", "timezone": "Europe/Dublin", "screens": screens,
        "currency": if rng.random_ratio(1, 4) { "JPY" } else { "EUR" }, "hold_seconds": rng.random_range(5..40), "max_seats": 4,
        "pricing": [{"rule": "seat_type", "seat_type": "plush", "percent": 133}, {"rule": "weekend", "percent": 110}],
        "refunds": [{"seconds_before": 100, "percent": 75}, {"seconds_before": 50, "percent": 33}],
    });
    event_with_ids(fields, cinema_id, rng)
}

/// Returns one of the two show ids that are in use at this step.
fn show_id(step: u32, rng: &mut SmallRng) -> u32 {
    step / 100 + rng.random_range(0..2)
}

/// Returns what a hold asks of one show, which is either a number of seats or a list of named seats.
fn seat_request(step: u32, rng: &mut SmallRng) -> Value {
    if rng.random() {
        return json!({"show_id": show_id(step, rng), "quantity": rng.random_range(1..4)});
    }
    let mut seats = Vec::new();
    for _ in 0..rng.random_range(1..3) {
        let row = ["A", "B"][rng.random_range(0..2)];
        let number = rng.random_range(1..6);
        seats.push(format!("{row}{number}"));
    }
    json!({"show_id": show_id(step, rng), "seats": seats})
}

/// Makes an event by adding the cinema's id and an event id. There are so few event ids that some events are repeats.
fn event_with_ids(mut fields: Value, cinema_id: &str, rng: &mut SmallRng) -> CinemaEvent {
    fields["cinema_id"] = cinema_id.into();
    fields["event_id"] = rng.random_range(0..600).into();
    serde_json::from_value(fields).unwrap()
}

impl Simulated for Cinema {
    fn founding_event(id: &str, rng: &mut SmallRng) -> CinemaEvent {
        configuration(id, rng)
    }

    fn random_event(id: &str, number: u32, now: Time, rng: &mut SmallRng) -> CinemaEvent {
        event(id, number, now, rng)
    }
}

#[test]
fn no_crash_loses_or_repeats_anything() {
    crash_simulation::run::<Cinema>();
}
