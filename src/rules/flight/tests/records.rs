//! These tests check that the records match their schemas, that timetables are read, and that the audit finds what it is
//! for.

use serde_json::{Value, json};

use super::stories::on_sale;
use crate::audit;
use crate::engine::Published;
use crate::rules::flight::published::{EVENTS, OUTCOMES};
use crate::rules::flight::{FlightVenue, import};
use crate::rules::testing::{check_against, check_event_types, rows_of};
use crate::values::Time;

#[test]
fn each_published_type_has_exactly_its_schemas_fields() {
    check_against(&EVENTS);
    check_against(&OUTCOMES);
}

#[test]
fn the_list_of_types_agrees_with_the_checks() {
    check_event_types::<FlightVenue>(&json!({
        "from": "LIS", "to": "MAD", "departs_at": "2027-03-05T07:00:00Z", "arrives_at": "2027-03-05T09:20:00+01:00",
        "currency": "EUR", "cabins": [{"id": "y", "seats": 2, "fare": 100, "overbooking_percent": 0}], "flight_id": "f",
        "refunds": [{"seconds_before": 0, "percent": 50}], "user_id": "u", "passengers": 1, "hold_seconds": 60,
        "legs": [{"flight_id": "f", "cabin": "y"}], "payment_key": "k", "method": "card", "tender": "cash", "phone": "+12025550143",
    }));
}

#[test]
fn a_malformed_event_names_its_fault() {
    let legs = |count| Value::from_iter((0..count).map(|id| json!({"flight_id": id, "cabin": "y"})));
    let flight = |to, departs_at| {
        json!({"type": "configure", "flight_id": "f", "from": "LIS", "to": to, "departs_at": departs_at,
            "arrives_at": "2027-03-05T09:00:00Z", "currency": "EUR", "cabins": [{"id": "y", "seats": 1, "fare": 1}]})
    };
    for (mut event, fault) in [
        (json!({"type": "hold", "itinerary_id": "a", "user_id": "u", "passengers": 1, "legs": legs(7)}), "6"),
        (json!({"type": "cancel", "itinerary_id": "a", "flight_id": "f"}), "flight_id"),
        (json!({"type": "cancel_flight", "itinerary_id": "a", "flight_id": "f"}), "itinerary_id"),
        (json!({"type": "cancel", "itinerary_id": "a", "pasengers": 1}), "did you mean passengers?"),
        (flight("MAD", "2027-03-05T10:00:00Z"), "arrives_at"),
        (flight("MAD", "2027-03-05T07:00:00"), "departs_at"),
    ] {
        event["event_id"] = "e".into();
        let error = FlightVenue::decode(Some(event.to_string().as_bytes()).into()).unwrap_err();
        assert!(error.detail.contains(fault), "{error} lacks {fault}");
    }
}

#[test]
fn a_timetable_has_a_row_for_each_cabin_and_a_bad_one_costs_its_whole_flight() {
    let sheet = "Flight;From;To;Departs;Arrives;Cabin;Seats;Fare
        a;LIS;MAD;2027-03-05T07:00Z;2027-03-05 09:20+01:00;economy;150;59,90
        b;LIS;MAD;2027-03-05T08:00Z;2027-03-05T10:20+01:00;economy;150;59,90
        a;LIS;MAD;2027-03-05T07:00Z;2027-03-05 09:20+01:00;business;12;199
        b;LIS;MAD;2027-03-05T08:00Z;2027-03-05T10:20+01:00;business;a few;199
        c;LIS;MAD;2027-03-05 09:00;2027-03-05 11:20;economy;150;59,90";
    let rows = rows_of(import::events, sheet, json!({"currency": "EUR"})).unwrap();
    assert_eq!(rows_of(import::events, &sheet.replace('\n', "\r"), json!({"currency": "EUR"})).unwrap().len(), 3);
    let [Ok(first), Err(second), Err(third)] = &rows[..] else { panic!("{rows:?}") };
    let fares = json!([first["arrives_at"], first["cabins"][0]["fare"], first["cabins"][1]["fare"]]);
    assert_eq!(fares, json!(["2027-03-05T09:20:00+01:00", 5990, 19_900]));
    assert!(second.contains("a few") && third.contains("airport's offset"), "{rows:?}");
}

#[test]
fn the_audit_finds_a_leg_left_held_a_leg_that_is_missing_and_an_oversold_cabin() {
    let breaches_without = |kind: &str| {
        let mut trial = on_sale("09:00 hold a 2 f2+f1 -> *\n09:00 cancel a -> *\n09:00 hold b 2 f1 -> *");
        let outcomes = &mut trial.evidence.outcomes.records;
        outcomes.remove(outcomes.iter().rposition(|(_, outcome)| outcome.kind == kind).unwrap());
        let findings = audit::check::<FlightVenue>(&trial.evidence, 60_000);
        let all = findings.breaches.into_iter().chain(findings.ledger.close(Time::END, None).breaches);
        Vec::from_iter(all.map(|breach| breach.rule))
    };
    assert_eq!(breaches_without("seats_freed"), ["cabin_oversold", "legs_mismatch"]);
    assert_eq!(breaches_without("seats_taken"), ["legs_mismatch"]);
}
