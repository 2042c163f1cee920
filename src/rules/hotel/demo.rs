//! Sets up the hotels of `maitred demo`: one with simulated guests, and one that sells to the visitor.

use rand::RngExt;
use serde_json::{Value, json};

use super::state::Hotel;
use crate::rules::demo::{self, Demo};
use crate::rules::shoppers::Shoppers;
use crate::values::{Day, Time};

const CROWDED: &str = "harbour/inn";

pub fn demo(seed: u64, now: Time) -> Demo {
    let today = Day::of(now, &jiff::tz::TimeZone::system());
    let wish = move |number: u32, rng: &mut rand::rngs::SmallRng| {
        let check_in = today + rng.random_range(1..8);
        json!({
            "type": "hold",
            "hotel_id": CROWDED,
            "booking_id": format!("guest-{number}"),
            "check_in": check_in,
            "check_out": check_in + rng.random_range(1..4),
            "rooms": [{"room_type": if rng.random() { "double" } else { "suite" }, "quantity": 1}],
        })
    };
    let tell = |it: &Value| {
        format!("{} to {}", it["check_in"].as_str().unwrap_or("?"), it["check_out"].as_str().unwrap_or("?"))
    };
    let weekends = json!({
        "type": "set_rates", "hotel_id": "demo/seaview", "from": today, "until": today + 365,
        "days": ["friday", "saturday"], "room_type": "double", "nightly_price": 14_500,
    });
    Demo {
        crowd: Box::new(Shoppers::<Hotel>::new(seed, now, vec![hotel(CROWDED, "Harbour Inn", "Porto")], wish, tell)),
        showroom_id: "demo/seaview",
        showroom: vec![hotel("demo/seaview", "Hotel Seaview", "Lisbon"), weekends],
        past: Vec::new(),
        pages: |links, _| vec![("Hotels", format!("{}/hotels", links.url))],
    }
}

fn hotel(id: &str, name: &str, city: &str) -> Value {
    json!({
        "type": "configure",
        "hotel_id": id,
        "name": name,
        "city": city,
        "timezone": demo::local_zone(),
        "currency": "EUR",
        "phone_region": "PT",
        "room_types": [
            {"id": "double", "rooms": ["101", "102", "103", "104", "105", "106"], "max_guests": 2, "nightly_price": 11_000},
            {"id": "suite", "rooms": ["201", "202"], "max_guests": 4, "nightly_price": 24_000},
        ],
    })
}
