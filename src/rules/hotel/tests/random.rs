//! Makes random events for a hotel so small that every race and refusal comes up, and runs the audit and the crash
//! simulation on them.

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::crash_simulation::{self, Simulated};
use crate::engine::Published;
use crate::rules::hotel::Hotel;
use crate::rules::testing::{Reached, Seed, Trial, seeds};
use crate::values::{Day, Time};
use crate::wire::Format;

type Event = <Hotel as Published>::EventRecord;

impl Simulated for Hotel {
    const DEFAULT_SEEDS: u64 = 5;

    fn founding_event(id: &str, rng: &mut SmallRng) -> Event {
        let twins = Vec::from_iter(1..rng.random_range(3..7));
        let fields = json!({
            "type": "configure", "name": "Seaview", "city": "Cork", "timezone": "Asia/Tokyo", "currency": "EUR",
            "hold_seconds": rng.random_range(5..40), "refunds": [{"seconds_before": 86_400, "percent": 75}, {"seconds_before": 0, "percent": 33}],
            "room_types": [
                {"id": "twin", "rooms": twins, "max_guests": 2, "nightly_price": rng.random_range(0..200), "overbooking_percent": 34},
                {"id": "suite", "rooms": [8, 9], "max_guests": 4, "nightly_price": 301},
            ],
        });
        with_ids(fields, id, rng)
    }

    fn random_event(id: &str, number: u32, now: Time, rng: &mut SmallRng) -> Event {
        let first = Day::of(now, &jiff::tz::TimeZone::UTC) + rng.random_range(0..4);
        let (end, key) = (first + rng.random_range(1..4), rng.random_range(0..5) / 3);
        let rooms = json!([{"room_type": (["twin", "twin", "suite"].choose(rng)), "quantity": rng.random_range(1..3)}]);
        let room_ids = json!([rng.random_range(1..10)]);
        let mut fields = match rng.random_range(0..100) {
            0 => return Self::founding_event(id, rng),
            1..3 => {
                json!({"type": "set_rates", "from": first, "until": end, "nightly_price": 77, "min_nights": rng.random_range(1..3)})
            }
            3 => json!({"type": "clear_rates", "from": first, "until": end}),
            4..7 => {
                json!({"type": (["block_rooms", "unblock_rooms"].choose(rng)), "room_ids": room_ids, "from": first, "until": end})
            }
            7..25 => {
                json!({"type": "hold", "user_id": "u", "check_in": first, "check_out": end, "rooms": rooms, "phone": "+12025550143"})
            }
            25..38 => json!({"type": "pay", "payment_key": key, "method": "card"}),
            38..52 => {
                json!({"type": "payment_result", "payment_key": key, "result": (["approved", "approved", "declined", "unknown"].choose(rng))})
            }
            52..58 => json!({"type": "take_payment", "tender": (["cash", "terminal", "free"].choose(rng))}),
            58..64 => {
                json!({"type": "refund_result", "payment_key": key, "result": (["succeeded", "failed", "unknown"].choose(rng))})
            }
            64..68 => json!({"type": "change_stay", "check_out": end}),
            68..71 => {
                json!({"type": "change_stay", "check_in": first, "check_out": end, "rooms": rooms, "tender": "cash"})
            }
            71..74 => json!({"type": "change_stay", "rooms": rooms, "payment_key": key, "method": "card"}),
            74..80 => {
                let status = ["booked", "booked", "cancelled", "no_show", "finished"].choose(rng);
                json!({"type": "sync_stay", "status": status, "check_in": first, "check_out": end, "rooms": rooms})
            }
            80..90 => json!({"type": "check_in", "room_ids": rng.random_ratio(1, 4).then_some(room_ids)}),
            _ => json!({"type": (["cancel", "cancel", "refund", "hand_back", "check_out", "no_show"].choose(rng))}),
        };
        fields["booking_id"] = json!(fields["from"].is_null().then(|| number / 20 + rng.random_range(0..3)));
        with_ids(fields, id, rng)
    }
}

/// There are so few event ids that some events are repeats.
fn with_ids(mut fields: Value, hotel_id: &str, rng: &mut SmallRng) -> Event {
    (fields["hotel_id"], fields["event_id"]) = (hotel_id.into(), rng.random_range(0..600).into());
    serde_json::from_value(fields).unwrap()
}

#[test]
fn no_room_is_sold_or_given_twice_and_the_money_adds_up_whatever_comes() {
    let (mut reached, seeds) = (Reached::default(), seeds(100));
    for seed in seeds.clone() {
        let _seed = Seed(seed);
        let mut rng = SmallRng::seed_from_u64(seed);
        let (mut trial, mut now) = (Trial::<Hotel>::new(), Time::from_ms(1_800_000_000_000));
        for step in 0..500 {
            let most = if rng.random_ratio(1, 30) { 100_000 } else { 2 };
            now = now.plus_seconds(rng.random_range(0..most));
            let event = if step == 3 {
                Hotel::founding_event("h", &mut rng)
            } else {
                Hotel::random_event("h", step, now, &mut rng)
            };
            trial.apply(&Hotel::event_codec().to_bytes(&event, Format::Avro), now);
        }
        trial.audit();
        reached.add::<Hotel>(&trial.evidence);
    }
    if seeds.count() >= 100 {
        reached.assert_has(
            "expired confirmed declined late_payment refunded refund_failed difference_paid stay_changed booked checked_in \
             checked_out no_show rooms_unavailable rooms_sold stay_too_short no_room room_taken not_paid guest_gone stay_over",
        );
    }
}

#[test]
fn no_crash_loses_or_repeats_anything() {
    crash_simulation::run::<Hotel>();
}
