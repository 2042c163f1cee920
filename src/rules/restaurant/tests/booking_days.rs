//! Makes random days of a restaurant whose guests book alone and pay deposits. Unlike those of `random`, these events
//! look at the restaurant, since they need its codes and its deposits' ids.

use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};

use crate::rules::restaurant::calendar::QUARTER_HOUR_MS;
use crate::rules::restaurant::{Restaurant, RestaurantEvent};
use crate::values::Time;

const PHONES: [&str; 5] = ["+12025550141", "+12025550142", "+12025550143", "+12025550144", "+12025550145"];

/// Returns the restaurant's next event, and moves the clock on to it.
pub fn next(restaurant: Option<&Restaurant>, now: &mut Time, rng: &mut SmallRng) -> RestaurantEvent {
    let longest_pause = if rng.random_ratio(1, 30) { 5000 } else { 100 };
    *now = now.plus_seconds(rng.random_range(0..longest_pause));
    let mut event = restaurant.map_or_else(configuration, |restaurant| event(restaurant, *now, rng));
    (event["restaurant_id"], event["event_id"]) = ("r".into(), rng.random::<u32>().to_string().into());
    serde_json::from_value(event).unwrap()
}

fn configuration() -> Value {
    json!({
        "type": "configure", "timezone": "UTC", "phone_region": "US",
        "tables": [{"id": "T1", "capacity": 2}, {"id": "T2", "capacity": 2}, {"id": "T3", "capacity": 4}],
        "joinable": [{"tables": ["T1", "T2"]}],
        "reservations": {
            "online": true, "hours": [{"from": "06:00", "until": "23:00"}], "currency": "USD",
            "turn_times": [{"up_to": 9, "seconds": 2700}],
            "deposits": [{"per_guest": 500, "min_size": 2, "no_show_fee": true}, {"per_guest": 999, "min_size": 3}],
            "refunds": [{"seconds_before": 3600, "percent": 100}, {"seconds_before": 1800, "percent": 50}],
        },
    })
}

fn event(restaurant: &Restaurant, now: Time, rng: &mut SmallRng) -> Value {
    let party = format!("p{}", rng.random_range(0..12));
    let (size, phone) = (rng.random_range(1..=4), PHONES.choose(rng).unwrap());
    let starts_at = Time::from_ms((now.ms() / QUARTER_HOUR_MS + rng.random_range(1..7)) * QUARTER_HOUR_MS);
    let code = if rng.random_ratio(1, 10) { "000000" } else { "123456" };
    let table = format!("T{}", rng.random_range(1..=3));
    let (is_guest, is_host) = (rng.random::<bool>(), rng.random_ratio(1, 3));
    let request = |kind: &str, is_guest: bool| {
        json!({"type": kind, "party_id": party, "size": size, "starts_at": starts_at, "phone": phone, "name": "Ana",
            "code": code, "from_door": is_guest, "take_deposit": true})
    };
    match rng.random_range(0..100) {
        0..10 => json!({"type": "send_code", "phone": phone, "code": "123456"}),
        10..26 => request("reserve", is_guest),
        26..30 => request("request_alert", true),
        30..34 => json!({"type": "change_reservation", "party_id": party, "size": size, "starts_at": starts_at,
            "from_door": is_guest}),
        34..39 => json!({"type": "cancel_reservation", "party_id": party, "by_host": is_host}),
        39..43 => json!({"type": "arrive", "party_id": party}),
        43..49 => json!({"type": "seat", "party_id": party, "table_id": table, "size": size}),
        49..57 => json!({"type": "free_table", "table_id": table}),
        57..61 => json!({"type": "put_back", "party_id": party}),
        61..63 => json!({"type": "join", "party_id": party, "size": size, "phone": phone}),
        63..65 => json!({"type": "cancel", "party_id": party, "by_host": is_host}),
        65 => json!({"type": "forget_guest", "phone": phone}),
        _ => about_money(restaurant, rng).unwrap_or(json!({"type": "tick"})),
    }
}

/// Pays one of the latest deposits, or answers for the provider. The answers come late, twice and out of order.
fn about_money(restaurant: &Restaurant, rng: &mut SmallRng) -> Option<Value> {
    let bookings = &restaurant.deposits.bookings;
    let deposit = &bookings[*bookings.find_all(|_| true).rchunks(3).next()?.choose(rng)?];
    let mut event = match rng.random_range(0..20) {
        0..8 => json!({"type": "pay", "method": "pm_card"}),
        8..15 => json!({"type": "payment_result", "result": "approved", "provider_ref": "pi_1"}),
        15 => json!({"type": "payment_result", "result": (["declined", "unknown"].choose(rng))}),
        16..19 => json!({"type": "refund_result", "result": (["succeeded", "succeeded", "failed"].choose(rng))}),
        _ => json!({"type": "refund_deposit"}),
    };
    event["booking_id"] = deposit.id.0.as_str().into();
    event["payment_key"] = if rng.random_ratio(1, 6) { "second" } else { "first" }.into();
    Some(event)
}
