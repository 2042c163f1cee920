//! These tests change some settings and keep the rest, and read the settings back.

use rand::SeedableRng;
use rand::rngs::SmallRng;
use serde_json::{Value, json};

use super::random;
use super::stories::{check, summary};
use crate::engine::{Published, Replay};
use crate::rules::restaurant::Restaurant;
use crate::rules::restaurant::published::settings_as_json;
use crate::rules::testing::{Seed, seeds};
use crate::values::Time;

/// Applies an event of the type `kind` with these fields, and returns its answer and the settings afterwards.
fn play(rules: &mut Replay<Restaurant>, kind: &str, mut fields: Value) -> (String, Value) {
    (fields["type"], fields["restaurant_id"]) = (kind.into(), "r".into());
    fields["event_id"] = format!("{kind} {:x}", xxhash_rust::xxh3::xxh3_64(fields.to_string().as_bytes())).into();
    let event = Restaurant::decode(Some(fields.to_string().as_bytes()).into()).unwrap();
    let answer = summary(&rules.apply(event, Time::from_ms(1)).outcomes[0]);
    let restaurant = rules.machine("r").unwrap();
    (answer, settings_as_json(restaurant.room.plan(), &restaurant.settings))
}

#[test]
fn a_new_floor_keeps_every_other_setting() {
    let mut rules = Replay::new(0);
    let tables = |ids: &[&str]| Vec::from_iter(ids.iter().map(|id| json!({"id": id, "capacity": 2})));
    let (_, mut expected) = play(
        &mut rules,
        "configure",
        json!({
            "tables": tables(&["A", "B", "C", "D", "E"]), "mode": "observe", "timezone": "Europe/London",
            "sections": [{"tables": ["C"], "features": ["bar"]}, {"tables": ["C", "D"], "features": ["patio"]}],
            "joinable": [{"tables": ["A", "B", "C", "D"], "lost_seats": 1}],
            "reservations": {"hours": [{"from": "17:00", "until": "22:00"}], "grace_seconds": 60},
        }),
    );
    let change = json!({"tables": tables(&["A", "B", "D"]), "reservations": {"grace_seconds": 120}});
    let (answer, actual) = play(&mut rules, "amend", change);
    expected["tables"] = tables(&["A", "B", "D"]).into();
    expected["sections"] = json!([{"tables": ["D"], "features": ["patio"]}]);
    expected["joinable"] = json!([{"tables": ["A", "B"], "lost_seats": 1}]);
    expected["reservations"]["grace_seconds"] = 120.into();
    expected["version"] = 2.into();
    assert_eq!((answer.as_str(), actual), ("configured with a warning", expected));
}

#[test]
fn the_settings_that_are_read_back_make_the_same_restaurant() {
    for seed in seeds(100) {
        let _seed = Seed(seed);
        let configure = serde_json::to_value(random::whole_room("r", &mut SmallRng::seed_from_u64(seed))).unwrap();
        let (mut first, mut second) = (Replay::new(0), Replay::new(0));
        let (_, settings) = play(&mut first, "configure", configure);
        assert_eq!(play(&mut second, "configure", settings).0, "configured");
        let [first, second] = [&first, &second].map(|rules| rules.machine("r").unwrap());
        assert_eq!((&*first.settings, first.room.plan()), (&*second.settings, second.room.plan()));
    }
}

#[test]
fn two_managers_cannot_overwrite_each_other() {
    let outcomes = check(
        "12:00 amend T1=2                                -> rejected unknown_restaurant
         12:00 amend create_if_missing=true              -> rejected invalid_settings
         12:00 configure T1=2 expected_version=1         -> rejected stale_version
         12:00 amend T1=2 create_if_missing=true expected_version=0 -> configured
         12:01 amend hold_seconds=60 expected_version=1  -> configured
         12:02 amend hold_seconds=90 expected_version=1  -> rejected stale_version
         12:02 configure T1=4 expected_version=1         -> rejected stale_version
         12:03 amend closes_at=23:00                     -> rejected invalid_settings
         12:04 close expected_version=2                  -> rejected unsupported_field
         12:05 join ana 2                                -> queued ana, offered ana T1
         12:05 amend T1=4                                -> rejected table_in_use
         12:07 configure T1=2                            -> expired ana T1, configured",
    );
    assert_eq!(Vec::from_iter(outcomes.iter().filter_map(|outcome| outcome.version)), [0, 0, 1, 2, 2, 2, 2, 3]);
}
