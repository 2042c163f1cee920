//! These tests check that a hotel's records match their schemas, that malformed events are refused, and that the audit
//! finds what it is for.

use serde_json::json;

use super::stories::open;
use crate::audit;
use crate::engine::Published;
use crate::rules::hotel::Hotel;
use crate::rules::testing::{check_against, check_event_types};

#[test]
fn each_published_type_has_exactly_its_schemas_fields() {
    check_against(Hotel::event_codec());
    check_against(Hotel::outcome_codec());
}

#[test]
fn the_list_of_types_agrees_with_the_checks() {
    check_event_types::<Hotel>(&json!({
        "name": "Seaview", "city": "Cork", "timezone": "UTC", "currency": "EUR", "hold_seconds": 60,
        "room_types": [{"id": "twin", "rooms": [1], "max_guests": 2, "nightly_price": 100, "overbooking_percent": 0}],
        "refunds": [{"seconds_before": 0, "percent": 50}], "from": "2027-03-05", "until": "2027-03-06", "days": ["friday"],
        "nightly_price": 100, "min_nights": 2, "room_ids": [1], "booking_id": "b", "user_id": "u", "guests": 2,
        "check_in": "2027-03-05", "check_out": "2027-03-06", "rooms": [{"room_type": "twin", "quantity": 1}],
        "payment_key": "k", "method": "card", "tender": "cash", "phone": "+12025550143",
    }));
}

#[test]
fn a_malformed_event_names_its_fault() {
    let twins = |id| json!({"id": id, "rooms": [1, 2], "max_guests": 2, "nightly_price": 100});
    for (mut event, fault) in [
        (json!({"type": "amend", "room_types": [twins("a"), twins("b")]}), "\"1\""),
        (json!({"type": "amend", "hold_second": 60}), "did you mean hold_seconds?"),
        (json!({"type": "change_stay", "booking_id": 1, "check_out": "05/03/2027"}), "05/03/2027"),
        (
            json!({"type": "change_stay", "booking_id": 1, "check_in": "2027-03-05", "checkOut": "2027-03-09"}),
            "did you mean check_out?",
        ),
        (json!({"type": "set_rates", "from": "2027-03-09", "until": "2027-03-05", "nightly_price": 1}), "until"),
        (json!({"type": "cancel", "booking_id": 1, "room_ids": [1]}), "room_ids"),
    ] {
        (event["event_id"], event["hotel_id"]) = ("e".into(), "h".into());
        let error = Hotel::decode(Some(event.to_string().as_bytes()).into()).unwrap_err();
        assert!(error.detail.contains(fault), "{error} lacks {fault}");
    }
}

#[test]
fn the_audit_finds_a_night_sold_twice_and_a_room_given_twice() {
    let mut trial = open(
        "",
        "09:00 sync_stay a booked 0 2 twin -> *
         09:00 sync_stay b booked 0 2 twin -> *
         15:00 check_in a                  -> checked_in 1
         15:00 check_in b                  -> checked_in 2",
    );
    let outcomes = &mut trial.evidence.outcomes.records;
    outcomes[2].1.rooms.as_mut().unwrap()[0].quantity = 2;
    outcomes[4].1.room_ids = Some(vec!["1".into()]);
    let breaches = audit::check::<Hotel>(&trial.evidence, 60_000).breaches;
    assert_eq!(Vec::from_iter(breaches.iter().map(|breach| breach.rule)), ["room_oversold", "room_given_twice"]);
}
