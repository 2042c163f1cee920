//! Makes the random events of a restaurant whose hosts are careless. They are of every type but those of online
//! booking, which `booking_days` makes.

use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};

use super::{FLOOR, Model, PARTIES, time};
use crate::engine::Published;
use crate::rules::restaurant::Restaurant;

const COMMON: &str =
    "join join join seat seat seat free_table free_table reserve reserve arrive put_back put_back cancel unblock_table";
const RARE: [&str; 6] = ["configure", "remove", "pause", "pause_line", "close", "block_table"];

const OF_ONLINE_BOOKING: &str = "send_code request_alert pay payment_result refund_deposit refund_result forget_guest";

pub fn types() -> Vec<&'static str> {
    let all = Restaurant::EVENT_TYPES.all.iter().map(|kind| kind.name);
    all.filter(|name| !OF_ONLINE_BOOKING.split(' ').any(|other| other == *name)).collect()
}

pub fn random(model: &Model, now: i64, rng: &mut SmallRng) -> Value {
    let any = *types().choose(rng).unwrap();
    let is_common = rng.random() || RARE.contains(&any) && rng.random_ratio(if any == "remove" { 19 } else { 12 }, 20);
    let kind = if is_common { *Vec::from_iter(COMMON.split(' ')).choose(rng).unwrap() } else { any };
    let kind = if model.settings.is_none() && rng.random() { "configure" } else { kind };
    // The model does not know how long a close lasts that was made under other hours.
    let kind = if kind == "configure" && model.closed_at.is_some() { "open" } else { kind };
    let (number, size, table) = (rng.random_range(0..PARTIES), rng.random_range(1..=5), FLOOR.choose(rng).unwrap().0);
    let party = format!("p{number}");
    // No outcome says what a snapshot makes of a private party that has come.
    let is_private =
        model.bookings.iter().any(|it| it.id == party && it.is_private && (it.state != "gone" || it.can_be_put_back));
    let kind = if kind == "sync_reservation" && is_private { "arrive" } else { kind };
    let starts = now + rng.random_range(-5..150);
    let (start, end) = (time(starts), time(starts + rng.random_range(30..200)));
    let mut sometimes = |one_in: u32| rng.random_ratio(1, one_in);
    let mut event = match kind {
        "configure" | "amend" => settings(kind, rng),
        "join" => json!({
            "party_id": party, "size": size, "phone": sometimes(2).then(|| format!("+1202555010{number}")), "from_door": sometimes(3),
        }),
        "seat" if sometimes(2) => json!({"party_id": party}),
        "seat" => {
            json!({"party_id": party, "table_id": table, "size": sometimes(2).then_some(size), "only_if_free": sometimes(2)})
        }
        "cancel" => json!({"party_id": party, "by_host": sometimes(3)}),
        "reserve" if sometimes(8) => json!({
            "party_id": party, "name": "Guest", "size": size, "starts_at": start, "ends_at": end, "accepted": sometimes(2),
            "private_party": true, "needs": ["patio"],
        }),
        "reserve" => {
            json!({"party_id": party, "name": "Guest", "size": size.min(4), "starts_at": start, "accepted": sometimes(5)})
        }
        "change_reservation" => json!({"party_id": party, "size": size.min(4), "starts_at": start}),
        "sync_reservation" => json!({
            "party_id": party, "name": "Guest", "size": size.min(4), "starts_at": start, "table_id": sometimes(2).then_some(table),
            "status": (["booked", "booked", "arrived", "seated", "finished", "no_show", "cancelled"].choose(rng)),
        }),
        "check_availability" => json!({"date": "2027-03-06", "size": size}),
        "call" => json!({"party_id": party, "table_id": sometimes(2).then_some(table)}),
        "resize" => json!({"party_id": party, "size": size}),
        "change_party" => json!({"party_id": party, "notes": "Nuts"}),
        "swap_tables" => {
            json!({"party_id": party, "other_party_id": format!("p{}", (number + rng.random_range(1..PARTIES)) % PARTIES)})
        }
        "report_reply" => json!({"party_id": party, "reply_text": "Late"}),
        "block_table" | "unblock_table" if sometimes(2) => {
            json!({"table_id": table, "starts_at": start, "ends_at": end})
        }
        _ if kind.ends_with("_table") => json!({"table_id": table}),
        "pause" | "resume" | "pause_line" | "resume_line" | "close" | "open" | "remove" | "tick" => json!({}),
        _ => json!({"party_id": party}),
    };
    event["type"] = kind.into();
    event
}

fn settings(kind: &str, rng: &mut SmallRng) -> Value {
    let mode = *["live", "live", "live", "suggest", "observe"].choose(rng).unwrap();
    if kind == "amend" {
        return json!({"mode": mode});
    }
    let tables = Vec::from_iter(FLOOR[..4].iter().map(|(id, capacity)| json!({"id": id, "capacity": capacity})));
    json!({
        "tables": tables, "timezone": "UTC", "mode": mode, "quotes": false, "cleaning": rng.random_ratio(1, 5),
        "joinable": [{"tables": ["T0", "T1"]}], "sections": [{"tables": ["T0", "T1"], "features": ["patio"]}],
        "on_expiry": if rng.random() { "drop" } else { "requeue" },
        "closes_at": rng.random::<bool>().then_some("23:00"),
        "walk_in_hours": rng.random_ratio(1, 3).then(|| json!([{"from": "12:00", "until": "22:00"}])),
        "reservations": {"closed_dates": rng.random_ratio(1, 5).then(|| json!([{"from": "2027-03-06"}]))},
    })
}
