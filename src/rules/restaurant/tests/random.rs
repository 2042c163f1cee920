//! This module makes random restaurant events, and runs the crash simulation on them. The events use so few parties,
//! tables and ids that every race and refusal comes up.

use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, SliceRandom};
use serde_json::json;

use crate::crash_simulation::{self, Simulated};
use crate::rules::restaurant::Restaurant;
use crate::rules::restaurant::published::{RestaurantEvent, Table};
use crate::values::Time;
use crate::wire::{Count, Text};

/// Returns a random waitlist event. It uses only the features that the reference model in `model` implements.
pub fn event(restaurant_id: &str, rng: &mut SmallRng) -> RestaurantEvent {
    let party = Some(Text(format!("p{}", rng.random_range(0..10)).into()));
    let table = Some(Text(format!("T{}", rng.random_range(0..5)).into()));
    let size = Some(Count(rng.random_range(1..=5)));
    let phones = [None, Some("+12025550143"), Some("+12025550199"), Some("none")];
    let phone = phones[rng.random_range(0..4)].map(Text::from);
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
    RestaurantEvent { party_id, table_id, size, phone, ..bare_event(kind, restaurant_id, rng) }
}

/// Returns a random `configure` event with up to five tables, and only the settings that the reference model has.
pub fn configuration(restaurant_id: &str, rng: &mut SmallRng) -> RestaurantEvent {
    let mut tables = Vec::new();
    for number in 0..5 {
        let capacity = if rng.random_ratio(1, 8) { 3 } else { 2 + number % 3 * 2 - number / 3 };
        if number == 0 || rng.random_ratio(5, 6) {
            tables.push(Table { id: Text(format!("T{number}").into()), capacity: Count(capacity), x: None, y: None });
        }
    }
    tables.shuffle(rng);
    RestaurantEvent {
        tables: Some(tables),
        hold_seconds: optional_seconds(20, rng),
        arrival_seconds: optional_seconds(30, rng),
        aging_seconds: optional_seconds(40, rng),
        max_join_age_seconds: optional_seconds(5, rng),
        mode: rng.random_ratio(1, 10).then(|| "observe".into()),
        on_expiry: rng.random::<bool>().then(|| "requeue".into()),
        ..bare_event("configure", restaurant_id, rng)
    }
}

/// Returns from 1 to `max` seconds, or `None` one time in ten so that the setting keeps its default.
fn optional_seconds(max: i32, rng: &mut SmallRng) -> Option<Count> {
    rng.random_ratio(9, 10).then(|| Count(rng.random_range(1..=max)))
}

/// Returns a random event of any type, including the host's actions and reservations.
pub fn any_event(restaurant_id: &str, now: Time, rng: &mut SmallRng) -> RestaurantEvent {
    let mut event = event(restaurant_id, rng);
    let size = Some(Count(rng.random_range(1..=9)));
    let table = ["T0", "T1", "T2", "T3", "T4", "T0+T1", "T1+T2", "T0+T1+T2"].choose(rng).map(|id| Text::from(*id));
    match event.kind.as_str() {
        "configure" if rng.random() => return whole_room(restaurant_id, rng),
        "configure" => return RestaurantEvent { kind: "amend".into(), ..event },
        _ if rng.random_ratio(1, 6) => event = snapshot(event, table, size, now, rng),
        _ if rng.random_ratio(2, 5) => change_to_host_event(&mut event, table, size, now, rng),
        "join" if rng.random_ratio(1, 4) => event.size = size,
        "seat" | "free_table" if event.table_id.is_some() => event.table_id = table,
        _ => {}
    }
    let delay_seconds = *[0, 0, 0, 1, 5, 20, 400, 4000].choose(rng).unwrap();
    let at = rng.random_ratio(1, 3).then(|| now.plus_ms(-1000 * delay_seconds));
    for flag in [&mut event.by_host, &mut event.only_if_free, &mut event.send_link, &mut event.from_door] {
        *flag = (!["configure", "amend"].contains(&&*event.kind) && rng.random_ratio(1, 5)).then_some(true);
    }
    RestaurantEvent { at, needs: rng.random_ratio(1, 6).then(|| vec!["patio".into()]), ..event }
}

/// Turns a waitlist event into a `sync_reservation` for the same party.
fn snapshot(
    event: RestaurantEvent,
    table: Option<Text>,
    size: Option<Count>,
    now: Time,
    rng: &mut SmallRng,
) -> RestaurantEvent {
    let statuses = ["booked", "booked", "booked", "arrived", "seated", "seated", "finished", "no_show", "cancelled"];
    RestaurantEvent {
        kind: "sync_reservation".into(),
        party_id: event.party_id.clone().or(Some("p0".into())),
        status: statuses.choose(rng).map(|status| Text::from(*status)),
        table_id: table.filter(|_| rng.random()),
        size,
        starts_at: Some(time_after(now.plus_ms(-30_000), 0, rng)),
        accepted: rng.random_ratio(1, 5).then_some(false),
        walk_in: rng.random_ratio(1, 5).then_some(true),
        version: rng.random_ratio(1, 5).then(|| rng.random_range(0..4)),
        is_row: Some(rng.random_ratio(1, 5)),
        ..event
    }
}

/// Turns a waitlist event into one of the types that the reference model lacks, such as a host's action or a booking.
fn change_to_host_event(
    event: &mut RestaurantEvent,
    table: Option<Text>,
    size: Option<Count>,
    now: Time,
    rng: &mut SmallRng,
) {
    // A type that is listed several times is chosen that much more often.
    const KINDS: &str = "reserve reserve reserve reserve change_reservation cancel_reservation arrive arrive arrive \
        check_availability call call withdraw resize put_back put_back text_again report_undelivered \
        report_undelivered report_sent block_table unblock_table unblock_table change_party swap_tables report_reply put_back reset_table reset_table reset_table \
        resume_line";
    let kinds: Vec<&str> =
        if rng.random_ratio(1, 40) { vec!["close", "pause_line", "open", "open"] } else { KINDS.split(' ').collect() };
    let kind = *kinds.choose(rng).unwrap();
    event.kind = kind.into();

    let has_table = gets_field(kind, &["_table"], rng)
        || (gets_field(kind, &["reserve", "call", "put_back"], rng) && now.ms() % 4000 == 0);
    event.table_id = if has_table { table } else { None };

    let party = event.party_id.take().unwrap_or("p0".into());
    let is_about_no_party = kind.ends_with("_table") || kind.ends_with("_line") || kind == "close" || kind == "open";
    event.party_id = if is_about_no_party { None } else { Some(party) };

    let has_size = gets_field(kind, &["reserve", "change_reservation", "check_availability", "resize"], rng);
    event.size = if has_size { size } else { None };
    event.date = gets_field(kind, &["check_availability"], rng).then(|| "2027-01-15".into());

    let has_start =
        gets_field(kind, &["reserve", "change_reservation"], rng) || kind.ends_with("block_table") && rng.random();
    let has_end = gets_field(kind, &[], rng) || kind.ends_with("block_table") && rng.random();
    event.starts_at = has_start.then(|| time_after(now, 0, rng));
    event.ends_at = has_end.then(|| time_after(now, 90, rng));
    event.accepted = Some(rng.random_ratio(1, 5));
    event.is_temporary = Some(rng.random());
    let other = format!("p{}", rng.random_range(0..10));
    event.other_party_id = Some(if event.party_id == Some(other.as_str().into()) { "nobody" } else { &other }.into());
    event.private_party = (event.table_id.is_none() && rng.random_ratio(1, 8)).then(|| rng.random_ratio(3, 4));
    (event.reply_text, event.notes) = (Some("Running late".into()), rng.random_ratio(1, 3).then(|| "Nuts".into()));
}

/// Decides whether an event of type `kind` gets a field, which it always does if `kind` ends in one of `suffixes`.
/// Other types seldom get it, because they take the field as a condition and are then mostly refused.
fn gets_field(kind: &str, suffixes: &[&str], rng: &mut SmallRng) -> bool {
    suffixes.iter().any(|suffix| kind.ends_with(*suffix)) || rng.random_ratio(1, 25)
}

/// Returns a time that is `min_seconds` after `now`, plus a random part of 90 seconds.
fn time_after(now: Time, min_seconds: u32, rng: &mut SmallRng) -> Text {
    let time = now.plus_seconds(min_seconds + rng.random_range(0..90));
    Text::from(time.to_string().as_str())
}

/// Returns a random `configure` event that also has joinable tables, sections, reservations and the other settings.
pub fn whole_room(restaurant_id: &str, rng: &mut SmallRng) -> RestaurantEvent {
    let mut event = serde_json::to_value(configuration(restaurant_id, rng)).unwrap();
    let tables = event["tables"].as_array().unwrap();
    let mut ids = Vec::from_iter(tables.iter().map(|table| table["id"].to_string().replace('"', "")));
    ids.sort();
    event["joinable"] = json!([{"tables": ids[..ids.len().min(3)], "lost_seats": i32::from(rng.random_ratio(1, 8))}]);
    event["sections"] = json!([
        {"tables": ids[..ids.len().min(2)], "features": if rng.random() { vec!["patio"] } else { vec!["bar", "patio"] }},
        {"tables": [ids.choose(rng)], "min_size": 2, "walk_in_only": rng.random::<bool>()},
    ]);
    event["reservations"] = json!({"turn_times": [{"up_to": 2, "seconds": 20}, {"up_to": 9, "seconds": 35}],
        "grace_seconds": 15, "reminder_seconds": 20, "covers_per_quarter_hour": 60});
    event["mode"] = ["live", "live", "live", "live", "suggest", "observe"].choose(rng).copied().into();
    event["cleaning"] = rng.random_ratio(1, 3).into();
    event["quotes"] = rng.random_ratio(1, 3).into();
    event["timezone"] = "UTC".into();
    event["closes_at"] = rng.random::<bool>().then_some("08:05").into();
    if rng.random_ratio(1, 4) {
        event["walk_in_hours"] = json!([{"from": "08:06", "until": "08:04"}]);
    }
    serde_json::from_value(event).unwrap()
}

/// Returns an event with only its type and ids. There are so few event ids that some events count as repeats.
fn bare_event(kind: &str, restaurant_id: &str, rng: &mut SmallRng) -> RestaurantEvent {
    RestaurantEvent::new(kind, restaurant_id, &format!("e{}", rng.random_range(0..600)))
}

impl Simulated for Restaurant {
    fn founding_event(id: &str, rng: &mut SmallRng) -> RestaurantEvent {
        whole_room(id, rng)
    }

    fn random_event(id: &str, _: u32, now: Time, rng: &mut SmallRng) -> RestaurantEvent {
        any_event(id, now, rng)
    }
}

#[test]
fn no_crash_loses_or_repeats_anything() {
    crash_simulation::run::<Restaurant>();
}
