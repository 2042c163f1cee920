//! Random events over so few parties, tables and ids that every race and refusal comes up.

use std::ops::Range;

use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;

use crate::restaurant::{RestaurantEvent, Table};
use crate::wire::{Count, Text};

/// The seeds to try: `SEEDS=7..8` repeats a failure, and `SEEDS=0..100000` looks further.
pub fn seeds(by_default: u64) -> Range<u64> {
    let Ok(text) = std::env::var("SEEDS") else { return 0..by_default };
    let range = text.split_once("..").and_then(|(from, to)| Some(from.parse().ok()?..to.parse().ok()?));
    range.filter(|range| !range.is_empty()).expect("SEEDS is a range such as 0..1000")
}

/// Prints the seed if a test panics while this is alive.
pub struct Seed(pub u64);

impl Drop for Seed {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("repeat this with SEEDS={}..{}", self.0, self.0 + 1);
        }
    }
}

pub fn event(restaurant_id: &str, rng: &mut SmallRng) -> RestaurantEvent {
    let party = Some(Text(format!("p{}", rng.random_range(0..10)).into()));
    let table = Some(Text(format!("T{}", rng.random_range(0..5)).into()));
    let size = Some(Count(rng.random_range(1..=5)));
    let phone =
        [None, Some("+12025550143"), Some("+12025550199"), Some("none")][rng.random_range(0..4)].map(Text::from);
    let (kind, party_id, table_id, size) = match rng.random_range(0..100) {
        0..4 => return configuration(restaurant_id, rng),
        4..40 => ("join", party, None, size),
        40..50 => ("confirm", party, None, None),
        50..62 => ("seat", party, None, None),
        62..70 => ("seat", party, table, size.filter(|_| rng.random())),
        70..78 => ("cancel", party, None, None),
        78..96 => ("free_table", party.filter(|_| rng.random_ratio(1, 4)), table, None),
        96 => ("pause", None, None, None),
        97 | 98 => ("resume", None, None, None),
        _ => (if rng.random_ratio(1, 4) { "remove" } else { "tick" }, None, None, None),
    };
    RestaurantEvent { party_id, table_id, size, phone, ..blank(kind, restaurant_id, rng) }
}

pub fn configuration(restaurant_id: &str, rng: &mut SmallRng) -> RestaurantEvent {
    let mut table = |number: i32| {
        let capacity = if rng.random_ratio(1, 8) { 3 } else { 2 + number % 3 * 2 - number / 3 };
        (number == 0 || rng.random_ratio(5, 6))
            .then(|| Table { id: Text(format!("T{number}").into()), capacity: Count(capacity) })
    };
    let mut tables: Vec<_> = (0..5).filter_map(&mut table).collect();
    tables.shuffle(rng);
    let mut seconds = |most| rng.random_ratio(9, 10).then(|| Count(rng.random_range(1..=most)));
    RestaurantEvent {
        tables: Some(tables),
        hold_seconds: seconds(20),
        arrival_seconds: seconds(30),
        aging_seconds: seconds(40),
        max_join_age_seconds: seconds(5),
        mode: rng.random_ratio(1, 10).then(|| "observe".into()),
        on_expiry: rng.random::<bool>().then(|| "requeue".into()),
        ..blank("configure", restaurant_id, rng)
    }
}

fn blank(kind: &str, restaurant_id: &str, rng: &mut SmallRng) -> RestaurantEvent {
    RestaurantEvent::new(kind, restaurant_id, &format!("e{}", rng.random_range(0..600)))
}
