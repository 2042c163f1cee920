//! These tests check that the cinema's records match their schemas, that the state of earlier releases can still be
//! read, and that malformed events are refused.

use serde_json::{Value, json};

use crate::engine::Published;
use crate::payment::ORDERS;
use crate::rules::cinema::Cinema;
use crate::rules::cinema::published::{EVENTS, OUTCOMES};
use crate::rules::testing::{check_against, check_event_types, check_released_state};

#[test]
fn each_published_type_has_exactly_its_schemas_fields() {
    check_against(&EVENTS);
    check_against(&OUTCOMES);
    check_against(&ORDERS);
}

#[test]
fn the_list_of_types_agrees_with_the_checks() {
    check_event_types::<Cinema>(&json!({
        "booking_id": "b", "user_id": "u", "show_id": "s", "seats": ["A1"], "quantity": 1, "payment_key": "k",
        "method": "card", "shows": [{"show_id": "s", "quantity": 1}], "screen_id": "1", "capacity": 9, "minutes": 90,
        "movie": {"id": "m", "title": "Up"}, "starts_at": "2027-03-05T21:00:00Z", "base_price": 999,
        "name": "Lumen", "city": "Cork", "timezone": "UTC", "currency": "EUR", "hold_seconds": 60, "max_seats": 4,
        "screens": [{"id": "1", "rows": [{"row": "A", "seats": 2, "zones": [{"first": 1, "last": 1, "seat_type": "x"}]}]}],
        "pricing": [{"rule": "weekend", "percent": 120, "seat_type": "x", "days": ["friday"]}],
        "refunds": [{"seconds_before": 0, "percent": 50}], "expected_version": 0, "phone": "+12025550143", "tender": "cash", "max_tickets": 4, "late_sales_seconds": 60,
        "waiting_room": {"state": "on", "per_minute": 60, "at_once": 5, "choosing_seconds": 60},
    }));
}

#[test]
fn a_malformed_event_names_its_fault() {
    let rows = |rows: Value| json!({"screens": [{"id": 1, "rows": rows}]});
    let tier = json!({"seconds_before": 60, "percent": 50});
    for (kind, fields, fault) in [
        ("configure", json!({"currency": "euro"}), "currency \"euro\" is not an ISO 4217 code"),
        ("configure", json!({"timezone": null}), "timezone is missing"),
        ("configure", json!({"max_seats": 501}), "max_seats is 501; the limit is 500"),
        ("configure", rows(json!([])), "screen \"1\": a screen has no seats"),
        ("configure", rows(json!([{"row": "A"}])), "row \"A\": seats is missing"),
        ("configure", rows(json!([{"row": "A", "seats": 3, "plan": "##"}])), "seats is 3, and the plan has 2"),
        ("configure", rows(json!([{"row": "A", "plan": "#é#"}])), "plan may have only"),
        ("configure", rows(json!([{"row": 1, "seats": 11}, {"row": 11, "seats": 1}])), "two seats the name \"111\""),
        (
            "configure",
            rows(json!([{"row": "A", "seats": 2, "zones": [{"first": 2, "last": 3, "seat_type": "x"}]}])),
            "last is 3",
        ),
        (
            "configure",
            rows((0..101).map(|row| json!({"row": format!("{row}-"), "seats": 1000})).collect()),
            "limit of 100000",
        ),
        ("configure", json!({"pricing": [{"rule": "tuesday", "percent": 50}]}), "expected `seat_type` or `weekend`"),
        ("configure", json!({"pricing": [{"rule": "weekend", "percent": 1.2}]}), "pricing[0].percent"),
        ("configure", json!({"pricing": [{"rule": "weekend", "percent": 120, "days": ["Fr"]}]}), "days of the week"),
        ("configure", json!({"refunds": [tier, tier]}), "two tiers at 60"),
        ("configure", json!({"hold_second": 60}), "did you mean hold_seconds?"),
        ("configure", rows(json!([{"row": "A", "seats": 2, "seatType": "x"}])), "did you mean seat_type?"),
        ("configure", json!({"screen_id": 1}), "screen_id cannot be obeyed"),
        ("configure", json!({"expectedVersion": 1}), "did you mean expected_version?"),
        ("amend", json!({"hold_second": 60}), "did you mean hold_seconds?"),
        ("amend", rows(json!([{"row": "A", "seats": 2, "seatType": "x"}])), "did you mean seat_type?"),
        ("amend", json!({"show_id": "s", "hold_seconds": 60}), "show_id cannot be obeyed"),
        ("amend", json!({"max_seats": 0}), "max_seats must be at least 1"),
        ("amend", json!({"expected_version": -1}), "expected_version must be at least 0"),
        ("configure", rows(json!([{"row": "A", "plan": "#DDD"}])), "half of a seat for two"),
        (
            "configure",
            rows(json!([{"row": "A", "seats": 2, "labels": ["A1"]}])),
            "labels has 1 names, and the row has 2",
        ),
        (
            "configure",
            rows(json!([{"row": "A", "seats": 1}, {"row": "B", "labels": ["A1"]}])),
            "two seats the name \"A1\"",
        ),
        ("schedule_show", json!({"waiting_room": {"perMinute": 5}}), "did you mean per_minute?"),
        ("exchange", json!({"fromSeats": ["A1"]}), "did you mean from_seats?"),
        ("take_payment", json!({"tender": "card"}), "must be cash, terminal or free"),
        ("schedule_show", json!({"minute": 90}), "did you mean minutes?"),
        ("schedule_show", json!({"minutes": 0}), "minutes must be at least 1"),
        ("schedule_show", json!({"base_price": 12.0}), "with no decimal point: 1250 for 12.50"),
        ("schedule_show", json!({"base_price": "12,50"}), "with no decimal point"),
        ("schedule_show", json!({"base_price": -1}), "base_price must be from 0"),
        ("schedule_show", json!({"screen_id": null}), "screen_id is missing"),
        ("cancel", json!({"seat": "A1", "state": "gone"}), "\"seat\" is not a field; did you mean seats?"),
        ("cancel", json!({"minRefund": 3000}), "did you mean min_refund?"),
        ("cancel", json!({"quantiy": 1}), "did you mean quantity?"),
        ("cancel", json!({"shows": [{"show_id": "s", "seat_ids": ["A1"]}]}), "\"shows.seat_ids\" is not a field"),
        ("cancel_show", json!({"bookingId": 1}), "did you mean booking_id?"),
        ("pay", json!({"method": "pm_1", "seat": "A1"}), "did you mean seats?"),
        ("pay", json!({"method": "4242 4242 4242 4242"}), "method looks like a card's number"),
        ("hold", json!({}), "seats is missing, and so is quantity"),
        ("hold", json!({"seats": ["A1"], "quantity": 2}), "quantity is 2, and seats names 1"),
        ("hold", json!({"shows": [{"show_id": "s", "quantity": 1}]}), "shows cannot stand beside"),
        ("hold", json!({"show_id": null, "shows": [{"show_id": "s", "quantity": 1001}]}), "1001 seats in all"),
        ("payment_result", json!({"result": "succeeded"}), "one of approved, declined, unknown"),
        ("join", json!({}), "unknown type \"join\"; expected configure, amend, schedule_show"),
    ] {
        let mut event = match kind {
            "configure" => {
                json!({"name": "Lumen", "city": "Cork", "timezone": "UTC", "currency": "EUR", "screens": []})
            }
            "amend" => json!({}),
            "schedule_show" => json!({
                "show_id": "s", "screen_id": 1, "movie": {"id": 1, "title": 1917}, "base_price": "1250",
                "starts_at": "2027-03-05T21:00:00Z",
            }),
            _ => json!({"show_id": "s", "booking_id": 1, "user_id": 1, "payment_key": 1}),
        };
        event["event_id"] = "e".into();
        event["cinema_id"] = "c".into();
        event["type"] = kind.into();
        event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let error = Cinema::decode(Some(event.to_string().as_bytes()).into()).unwrap_err();
        assert!(error.detail.contains(fault), "{error} lacks {fault}");
    }
}

#[test]
fn released_state_opens_whole() {
    check_released_state::<Cinema>(include_str!("../../../../tests/released/2/cinema-state.jsonl"));
    check_released_state::<Cinema>(include_str!("../../../../tests/released/3/cinema-state.jsonl"));
}
