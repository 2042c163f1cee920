//! This test checks that a gateway's copy of a restaurant, which takes only what has changed, stays the same as one that
//! is loaded afresh.

use std::collections::BTreeMap;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::{booking_days, random};
use crate::engine::{EntityId, Machine, Published, Replay, Stored};
use crate::rules::restaurant::view::RestaurantView;
use crate::rules::restaurant::{FLOOR, Restaurant, absorb};
use crate::rules::testing::{Seed, seeds};
use crate::values::Time;

const EVENTS: u64 = 250;

/// Returns every record of a restaurant. No event takes more than a few numbers.
fn records(restaurant: &Restaurant) -> BTreeMap<EntityId, Vec<u8>> {
    let entities = b"fklmnoqrstv".iter().flat_map(|kind| (0..2 * EVENTS).map(|number| EntityId::new(*kind, number)));
    let record = |entity| {
        let mut stored = Vec::new();
        restaurant.save(entity, &mut stored).then_some((entity, stored))
    };
    entities.filter_map(record).collect()
}

fn shown(restaurant: &Restaurant, now: Time) -> Value {
    let view = RestaurantView { restaurant, now, has_opted_out: &|_| false, public_id: &|_| "".into(), next_serial: 0 };
    json!([view.tables(), view.groups(), view.line(), view.diary(view.today()), restaurant.next_deadline()])
}

#[test]
fn a_copy_that_absorbs_each_transaction_equals_one_that_is_loaded_afresh() {
    let mut absorbed = 0;
    for seed in seeds(30) {
        let _seed = Seed(seed);
        let mut rng = SmallRng::seed_from_u64(seed);
        let mut rules = Replay::<Restaurant>::new(0);
        let mut now = Time::from_ms(1_800_000_000_000);
        let mut copy: Option<(Restaurant, BTreeMap<EntityId, Vec<u8>>)> = None;
        for step in 0..EVENTS {
            now = now.plus_seconds(if rng.random_ratio(1, 60) { rng.random_range(0..9_000) } else { 1 });
            let event = match step {
                _ if seed % 3 == 0 => booking_days::next(rules.machine("r"), &mut now, &mut rng),
                0 => random::whole_room("r", &mut rng),
                _ => random::any_event("r", now, &mut rng),
            };
            rules.apply(Restaurant::check(event).unwrap(), now);
            let Some(restaurant) = rules.machine("r").filter(|_| rng.random_ratio(1, 4)) else { continue };

            let after = records(restaurant);
            let mut loaded = Restaurant::load(after.iter().map(|(entity, stored)| (*entity, &stored[..]))).unwrap();
            if let Some((mut copy, before)) = copy.take() {
                let changed = before.keys().chain(after.keys()).filter(|it| before.get(it) != after.get(it));
                let changes = BTreeMap::from_iter(changed.map(|it| (*it, after.get(it).map(Vec::as_slice))));
                let is_absorbed = absorb(&mut copy, &Vec::from_iter(changes.clone())).is_ok();
                assert_eq!(is_absorbed, !changes.contains_key(&FLOOR));
                if is_absorbed {
                    assert_eq!(records(&copy), after);
                    assert_eq!(shown(&copy, now), shown(&loaded, now));
                    (loaded, absorbed) = (copy, absorbed + 1);
                }
            }
            copy = Some((loaded, after));
        }
    }
    assert!(absorbed > 0);
}
