//! The OpenAPI document, as a JSON Schema validator reads it, and a cinema's settings, which it describes too.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::*;

/// Asserts that one schema of the served document takes all of the values, or none of them.
#[track_caller]
fn assert_validity(deployment: &Deployment, gateway: &Gateway, schema: &str, values: &[Value], expected: bool) {
    let document = deployment.path("openapi.json");
    fs::write(&document, gateway.get("/openapi.json").fetch().ok().to_string()).unwrap();
    let mut python = Command::new(project_path("tests/python"));
    python.arg(project_path("tests/validate.py")).arg(document).arg(schema).arg(json!(values).to_string());
    let verdicts: Vec<bool> = serde_json::from_str(&output_of(&mut python)).unwrap();
    assert_eq!(verdicts.len(), values.len());
    for (value, is_valid) in values.iter().zip(verdicts) {
        assert_eq!(is_valid, expected, "{value} as {schema}");
    }
}

fn example(name: &str) -> Vec<Value> {
    json_lines(&fs::read_to_string(project_path("examples").join(name)).unwrap())
}

#[test]
fn each_type_of_event_has_a_schema_that_takes_the_examples_and_refuses_mistakes() {
    let deployment = Deployment::new(1);
    let gateway = deployment.gateway(&[]);

    let mut right = [example("evening.jsonl"), example("premiere.jsonl")].concat();
    right.extend([
        event("reserve", json!({"party_id": "a", "size": 2, "starts_at": "2027-03-05 19:30", "phone": null})),
        event("sync_reservation", json!({"party_id": "a", "status": "cancelled"})),
        event("amend", json!({"mode": null, "reservations": {"grace_seconds": 0}})),
        event("cancel", json!({"party_id": "a"})),
        cinema_event("amend", json!({"hold_seconds": 60, "expected_version": 0})),
        cinema_event("hold", json!({"booking_id": "b", "user_id": "u", "shows": [{"show_id": "s", "quantity": 2}]})),
    ]);
    assert_validity(&deployment, &gateway, "Event", &right, true);

    let malformed = [
        event("dance", json!({})),
        event("join", json!({"party_id": "a"})),
        event("join", json!({"party_id": null, "size": 2})),
        event("join", json!({"party_id": "a", "size": 0})),
        event("join", json!({"party_id": "a", "size": 2, "at": "2027-03-05 19:30"})),
        event("cancel", json!({"booking_id": "b"})),
        event("configure", json!({"tables": []})),
        event("configure", json!({"tables": [{"id": "T1"}]})),
        event("configure", json!({"tables": [{"id": "T1", "capacity": 2}], "mode": "asleep"})),
        event("configure", json!({"tables": [{"id": "T1", "capacity": 2}], "mdoe": "observe"})),
        event("sync_reservation", json!({"party_id": "a", "status": "booked", "size": 2, "starts_at": null})),
        cinema_event("cancel", json!({"party_id": "a"})),
        cinema_event("amend", json!({"refunds": [{"seconds_before": 0, "percent": 101}]})),
        cinema_event("hold", json!({"booking_id": "b", "user_id": "u", "show_id": "s"})),
        cinema_event("refund_result", json!({"booking_id": "b", "payment_key": "k", "result": "approved"})),
    ];
    assert_validity(&deployment, &gateway, "Event", &malformed, false);
    for event in &malformed {
        assert_eq!(gateway.event(event).fetch().status, 400, "{event}");
    }

    let with_a_setting = event("join", json!({"party_id": "a", "size": 2, "hold_seconds": 60}));
    assert_validity(&deployment, &gateway, "RestaurantJoin", &[with_a_setting], false);
}

#[test]
fn a_cinemas_settings_are_read_back_by_its_own_system_and_can_be_posted_as_they_are() {
    let deployment = Deployment::new(1);
    let _worker = deployment.cinema_worker(&[]).ready();
    let gateway = deployment.gateway(&[]);
    let path = "/v1/cinemas/lumen%2Fquay/settings";
    let read = || gateway.get(path).bearer_auth(&gateway.lumen_key).fetch();
    let post = |kind: &str, fields: Value| gateway.event(&cinema_event(kind, fields)).fetch();

    assert_eq!(read().problem(), "404 unknown_cinema");
    assert_eq!(post("amend", json!({"name": "Lux"})).problem(), "404 unknown_cinema");
    gateway.send(&premiere("EUR", 90));
    let amended = post("amend", json!({"name": "Lux", "expected_version": 1})).ok();
    assert_eq!(amended["version"], 2);
    let stale = post("amend", json!({"city": "Oslo", "expected_version": 1}));
    assert_eq!(stale.problem(), "409 stale_version");

    let settings = read().ok();
    let expected = json!({
        "name": "Lux", "city": "Cork", "timezone": "UTC", "currency": "EUR", "hold_seconds": 90, "max_seats": 10,
        "screens": [{"id": "1", "rows": [{"row": "A", "seats": 1000}]}], "pricing": [],
        "refunds": [{"seconds_before": 0, "percent": 50}], "late_sales_seconds": 0, "version": 2,
    });
    assert_eq!(settings, expected);
    let again = post("configure", settings.clone()).ok();
    assert_eq!((&again["version"], &again["warning"]), (&json!(3), &Value::Null));
    let mut unchanged = settings.clone();
    unchanged["version"] = 3.into();
    assert_eq!(read().ok(), unchanged);

    assert_validity(&deployment, &gateway, "Event", &[cinema_event("configure", expected)], true);
    assert_validity(&deployment, &gateway, "CinemaSettings", &[settings], true);
    assert_validity(&deployment, &gateway, "Outcome", &[amended, stale.body["outcome"].clone()], true);

    assert_eq!(gateway.get(path).fetch().problem(), "401 no_key");
    assert_eq!(gateway.read(path).problem(), "403 other_chain");
    let as_host = gateway.get("/v1/cinemas/bistro%2Fscreen/settings").bearer_auth(&gateway.host_key);
    assert_eq!(as_host.fetch().problem(), "403 host_key");
    assert_eq!(deployment.audited_totals(), "");
}
