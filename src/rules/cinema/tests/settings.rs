//! These tests check `amend`, the version of a cinema's settings, and reading the settings back.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::properties::Trial;
use super::stories::{check, on_sale};
use crate::engine::changelog::Key;
use crate::engine::{EntityId, Stored};
use crate::rules::cinema::Cinema;
use crate::rules::cinema::published::CinemaOutcome;
use crate::values::Time;

/// Applies an event that has these fields, and returns its outcome.
fn send(trial: &mut Trial, kind: &str, mut fields: Value) -> CinemaOutcome {
    fields["type"] = kind.into();
    fields["cinema_id"] = "c".into();
    fields["event_id"] = format!("sent {}", trial.evidence.processed_to).into();
    trial.apply(fields.to_string().as_bytes(), Time::from_ms(1_800_000_000_000));
    last_outcome(trial)
}

fn last_outcome(trial: &Trial) -> CinemaOutcome {
    trial.evidence.outcomes.records.last().unwrap().1.clone()
}

fn versions(trial: &Trial) -> Vec<i64> {
    trial.evidence.outcomes.records.iter().filter_map(|(_, outcome)| outcome.version).collect()
}

/// Returns settings in which nothing is at its default.
fn every_setting() -> Value {
    json!({
        "name": "Lumen", "city": "Cork", "timezone": "Europe/Dublin", "currency": "EUR", "phone_region": "IE",
        "hold_seconds": 90, "max_seats": 6, "late_sales_seconds": 600,
        "screens": [{"id": "1", "rows": [
            {"row": "A", "plan": "W#|#.#"},
            {"row": "B", "seats": 4, "seat_type": "plush", "zones": [{"first": 2, "last": 3, "seat_type": "sofa"}]},
        ]}],
        "pricing": [
            {"rule": "seat_type", "percent": 150, "seat_type": "sofa", "days": []},
            {"rule": "weekend", "percent": 120, "days": ["friday"]},
        ],
        "refunds": [{"seconds_before": 60, "percent": 50}, {"seconds_before": 600, "percent": 75}],
    })
}

#[test]
fn an_amend_replaces_what_it_gives_and_keeps_the_rest() {
    on_sale(
        r#"max_seats=2 pricing=[{"rule":"seat_type","seat_type":"plush","percent":200}]"#,
        r#"18:00 amend hold_seconds=60 max_seats=null -> configured
           18:00 hold a s A1+A2+A3 -> rejected too_many_seats
           18:00 hold a s B2       -> held B2 1998
           18:02 amend pricing=[{"rule":"weekend","days":["fri"],"percent":300}] -> expired a, configured
           18:02 hold b s B2       -> held B2 2997
           18:02 amend pricing=[]  -> configured
           18:02 hold c s B3       -> held B3 999"#,
    );
}

#[test]
fn an_amend_of_any_one_setting_changes_only_that_one() {
    let others = json!({
        "name": "Lux", "city": "Oslo", "timezone": "Europe/Oslo", "currency": "NOK", "phone_region": "NO",
        "hold_seconds": 30, "max_seats": 2, "late_sales_seconds": 0, "screens": [], "pricing": [], "refunds": [],
    });
    for field in every_setting().as_object().unwrap().keys() {
        let mut trial = Trial::new();
        send(&mut trial, "configure", every_setting());
        assert_eq!(send(&mut trial, "amend", json!({field: others[field]})).version, Some(2), "{field}");
        let mut expected = every_setting();
        expected[field] = others[field].clone();
        expected["version"] = 2.into();
        assert_eq!(trial.cinema().settings(), expected);
    }
}

#[test]
fn of_two_who_have_read_the_same_version_only_the_first_changes_it() {
    let trial = check(
        "17:00 amend name=Lux                       -> rejected unknown_cinema
         17:00 configure expected_version=0         -> configured
         17:00 configure expected_version=0         -> rejected stale_version
         17:01 amend name=Lux expected_version=1    -> configured
         17:02 configure expected_version=2         -> configured
         17:02 amend city=Oslo expected_version=2   -> rejected stale_version",
    );
    assert_eq!(versions(&trial), [1, 1, 2, 3, 3]);
    assert!(last_outcome(&trial).message.unwrap().contains("at version 3"));
    assert_eq!(trial.cinema().settings()["city"], "Cork");
}

#[test]
fn a_cinema_that_does_not_exist_has_version_0_and_remembers_no_refusal() {
    let trial = check(
        "17:00 configure expected_version=1 event_id=x -> rejected stale_version
         17:00 configure expected_version=1 event_id=x -> rejected stale_version
         17:00 schedule_show s                         -> rejected unknown_cinema
         17:00 configure                               -> configured
         17:00 configure expected_version=1 event_id=x name=Lux -> configured",
    );
    assert_eq!(versions(&trial), [0, 0, 1, 2]);
}

#[test]
fn only_a_change_of_settings_obeys_a_version_and_a_producers_own_version_does_no_harm() {
    on_sale(
        "",
        "18:00 hold a s A1 expected_version=1     -> rejected unsupported_field
         18:00 schedule_show t expected_version=1 -> rejected unsupported_field
         18:00 cancel_show s expected_version=1   -> rejected unsupported_field
         18:00 hold a s A1 version=v2.1           -> held A1 999
         18:00 pay a k expected_version=1         -> rejected unsupported_field
         18:00 cancel a expected_version=1        -> rejected unsupported_field
         18:00 amend version=7                    -> configured",
    );
}

#[test]
fn an_amend_warns_of_what_no_longer_goes_with_the_settings_that_it_keeps() {
    let warning_of = |amendment: &str| {
        let pricing = r#"pricing=[{"rule":"seat_type","seat_type":"plush","percent":200}]"#;
        let trial = on_sale(pricing, &format!("18:00 amend {amendment} -> configured with a warning"));
        last_outcome(&trial).warning.unwrap()
    };
    assert_eq!(warning_of("currency=JPY"), r#"these shows keep their prices in an earlier currency: "s""#);
    assert!(warning_of(r#"screens=[{"id":1,"rows":[{"row":"A","seats":4}]}]"#).contains(r#"never apply: "plush""#));
    assert!(warning_of("parking=free capacity=3").ends_with("no effect: parking, capacity"));
}

#[test]
fn amendments_cannot_add_up_to_more_than_one_configure_could_carry() {
    let rows = Vec::from_iter((0..760).map(|row| json!({"row": format!("{row}-"), "plan": format!("{:.<1000}", "#")})));
    let rules = vec![json!({"rule": "seat_type", "seat_type": "x".repeat(256), "percent": 100}); 100];
    let mut trial = Trial::new();
    send(&mut trial, "configure", every_setting());
    assert_eq!(send(&mut trial, "amend", json!({"screens": [{"id": 1, "rows": rows}]})).version, Some(2));
    let before = trial.cinema().settings();

    let refusal = send(&mut trial, "amend", json!({"pricing": rules}));
    assert_eq!(refusal.code.unwrap(), "invalid_settings");
    assert!(refusal.message.unwrap().contains("the limit is 786432"));
    assert_eq!(trial.cinema().settings(), before);
}

#[test]
fn settings_that_are_read_back_make_the_same_cinema_and_change_nothing_in_their_own() {
    let fewest = json!({"name": "Lux", "city": "Oslo", "timezone": "UTC", "currency": "nok", "screens": []});
    for given in [every_setting(), fewest] {
        let mut trial = Trial::new();
        send(&mut trial, "configure", given);
        let settings = trial.cinema().settings();
        for (version, kind) in (2..).zip(["configure", "amend"]) {
            let outcome = send(&mut trial, kind, settings.clone());
            assert_eq!((outcome.kind.as_str(), outcome.version, outcome.warning), ("configured", Some(version), None));
        }
        let mut other = Trial::new();
        for _ in 0..3 {
            send(&mut other, "configure", settings.clone());
        }
        assert_eq!(*other.cinema().catalog, *trial.cinema().catalog);
    }
}

#[test]
fn the_version_is_stored_and_is_1_in_the_state_of_an_earlier_release() {
    let catalog = EntityId::new(b'c', 0);
    let load = |stored: &[u8]| Cinema::load([(catalog, stored)].into_iter()).unwrap().settings();
    let trial = check("17:00 configure -> configured\n17:00 amend name=Lux -> configured");
    let mut stored = Vec::new();
    assert!(trial.cinema().save(catalog, &mut stored));
    assert_eq!(load(&stored)["version"], 2);

    let is_catalog = |record: &Value| {
        let key = Key::parse(record["key"].as_str().unwrap().as_bytes());
        matches!(key, Ok(Key::Entity(_, entity)) if entity == catalog)
    };
    let lines = include_str!("../../../../tests/released/3/cinema-state.jsonl").lines();
    let released = lines.map(|line| serde_json::from_str::<Value>(line).unwrap()).find(is_catalog).unwrap();
    assert_eq!(load(&BASE64_STANDARD.decode(released["value"].as_str().unwrap()).unwrap())["version"], 1);
}
