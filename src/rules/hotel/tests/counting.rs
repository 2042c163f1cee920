//! Compares every answer, and what buyers are shown, with a plain count that shares no code with the rules.

use std::collections::BTreeMap;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::stories::open;
use crate::rules::testing::story::{day, time};
use crate::rules::testing::{Seed, seeds};

/// Four twins, with a quarter more sold.
const ALLOWANCE: i32 = 5;
const NIGHTS: i32 = 16;

#[derive(Clone, Copy)]
struct Stay {
    first: i32,
    end: i32,
    quantity: i32,
}

fn sold<'a>(stays: impl Iterator<Item = &'a Stay>, night: i32) -> i32 {
    stays.filter(|stay| (stay.first..stay.end).contains(&night)).map(|stay| stay.quantity).sum()
}

#[test]
fn a_stay_is_sold_exactly_when_each_night_has_enough_left() {
    let now = time("09:00").parse().unwrap();
    for seed in seeds(30) {
        let _seed = Seed(seed);
        let mut rng = SmallRng::seed_from_u64(seed);
        let mut trial = open("room_types=1+2+3+4%25", "08:00 tick -> ");
        let mut stays = BTreeMap::<u32, Stay>::new();
        for step in 0..200_u32 {
            let first = rng.random_range(0..NIGHTS - 4);
            let new = Stay { first, end: first + rng.random_range(1..5), quantity: rng.random_range(1..3) };
            let old = stays.keys().nth(rng.random_range(0..2 * stays.len() + 1)).copied();
            if let Some(id) = old.filter(|_| rng.random()) {
                assert_eq!(
                    trial.ask(json!({"type": "cancel", "hotel_id": "h", "booking_id": id}), now)["type"],
                    "cancelled"
                );
                stays.remove(&id);
                continue;
            }
            let id = old.unwrap_or(step);
            let others = || stays.iter().filter(|(other, _)| **other != id).map(|(_, stay)| stay);
            let short = (new.first..new.end).filter(|night| sold(others(), *night) + new.quantity > ALLOWANCE);
            let short = Vec::from_iter(short.map(day));
            let event = json!({
                "type": if old.is_some() { "change_stay" } else { "hold" }, "hotel_id": "h", "booking_id": id, "user_id": "u",
                "check_in": day(new.first), "check_out": day(new.end), "rooms": [{"room_type": "twin", "quantity": new.quantity}],
            });
            let answer = trial.ask(event, now);
            if short.is_empty() {
                assert_eq!(answer["amount"], 100 * new.quantity * (new.end - new.first), "{answer}");
                stays.insert(id, new);
            } else {
                assert_eq!(answer["nights"], json!(short));
            }

            let shown = json!(trial.venue("h").vacancies("h", day(0)..day(NIGHTS), now).unwrap());
            let left = shown["room_types"][0]["nights"].as_array().unwrap().iter().map(|night| night["left"].clone());
            assert_eq!(
                Value::from_iter(left),
                Value::from_iter((0..NIGHTS).map(|night| ALLOWANCE - sold(stays.values(), night)))
            );
        }
        trial.audit();
    }
}
