//! Sets up the airlines of `maitred demo`: one with simulated buyers, and one that sells to the visitor.

use rand::RngExt;
use serde_json::{Value, json};

use super::state::FlightVenue;
use crate::rules::demo::Demo;
use crate::rules::shoppers::Shoppers;
use crate::values::{Day, Time};

/// Each flight's airports, its hour of departure in UTC, its minutes in the air, and its fare.
const TIMETABLE: [(&str, &str, u32, u32, i64); 7] = [
    ("LIS", "MAD", 6, 80, 5_900),
    ("MAD", "ZRH", 9, 135, 8_900),
    ("ZRH", "ATH", 13, 160, 11_900),
    ("LIS", "ZRH", 8, 170, 17_900),
    ("ATH", "ZRH", 7, 170, 11_900),
    ("ZRH", "MAD", 12, 140, 8_900),
    ("MAD", "LIS", 17, 80, 5_900),
];

pub fn demo(seed: u64, now: Time) -> Demo {
    let tomorrow = Day::of(now, &jiff::tz::TimeZone::UTC) + 1;
    let wish = move |number: u32, rng: &mut rand::rngs::SmallRng| {
        let legs = (rng.random_range(0..3)..3)
            .map(|leg| json!({"flight_id": id("swallow", leg, tomorrow), "cabin": "economy"}));
        let legs = Vec::from_iter(legs);
        json!({"type": "hold", "itinerary_id": format!("swallow/{number}"), "passengers": rng.random_range(1..4), "legs": legs})
    };
    let tell = |outcome: &Value| {
        let legs = outcome["legs"].as_array().map_or(&[][..], Vec::as_slice);
        let airports = legs.first().map(|leg| &leg["from"]).into_iter().chain(legs.iter().map(|leg| &leg["to"]));
        format!("{} seats {}", outcome["passengers"], Vec::from_iter(airports.filter_map(Value::as_str)).join("-"))
    };
    Demo {
        crowd: Box::new(Shoppers::<FlightVenue>::new(
            seed,
            now,
            flights("swallow", tomorrow).take(3).collect(),
            wish,
            tell,
        )),
        showroom_id: "demo/flights",
        showroom: (0..7).flat_map(|days| flights("demo", tomorrow + days)).collect(),
        past: Vec::new(),
        pages: |links, _| vec![("Flights", format!("{}/flights", links.url))],
    }
}

fn id(chain: &str, place: usize, day: Day) -> String {
    format!("{chain}/{}-{day}", 101 + place)
}

fn flights(chain: &'static str, day: Day) -> impl Iterator<Item = Value> {
    TIMETABLE.into_iter().enumerate().map(move |(place, (from, to, hour, minutes, fare))| {
        let departs_at = day.start(&jiff::tz::TimeZone::UTC).plus_seconds(hour * 3600);
        json!({
            "type": "configure",
            "flight_id": id(chain, place, day),
            "from": from,
            "to": to,
            "departs_at": local(departs_at, from),
            "arrives_at": local(departs_at.plus_seconds(minutes * 60), to),
            "currency": "EUR",
            "cabins": [{"id": "economy", "seats": 30, "fare": fare}, {"id": "business", "seats": 4, "fare": 3 * fare}],
        })
    })
}

fn local(time: Time, airport: &str) -> String {
    let zone = match airport {
        "LIS" => "Europe/Lisbon",
        "ATH" => "Europe/Athens",
        _ => "Europe/Zurich",
    };
    let offset = jiff::tz::TimeZone::get(zone).expect("the zones are built in").to_offset(time.timestamp());
    time.timestamp().display_with_offset(offset).to_string()
}
