//! These stories test the waitlist, and `check` runs the stories of the other modules too.
//!
//! Each line of a story has the form `time event -> outcomes and texts`. A time such as `18:00+2` is two days after
//! the first day. The event is its type followed by its usual fields, in the order that `parse_event` lists. `#id`
//! sets the event's id, `T1=2` adds a table for two, and `field=value` sets any other field. `$` stands for the id of the
//! latest deposit.

use serde_json::{Value, json};

use crate::engine::{Published, Replay};
use crate::rules::restaurant::{Restaurant, RestaurantOutcome};

/// Returns an outcome as a story writes it, such as `offered ana T1` or `rejected unknown_party`.
pub fn summary(outcome: &RestaurantOutcome) -> String {
    let is_rejected = outcome.kind == "rejected";
    let details = match &outcome.code {
        Some(code) if is_rejected => [Some(code), None],
        _ => [outcome.party_id.as_ref(), outcome.table_id.as_ref()],
    };
    let mut words = vec![outcome.kind.to_string()];
    words.extend(details.into_iter().flatten().map(ToString::to_string));
    if outcome.warning.is_some() {
        words.push("with a warning".to_owned());
    }
    if let Some(cause) = &outcome.code
        && !is_rejected
    {
        words.push(format!("({cause})"));
    }
    words.join(" ")
}

/// Turns the part of a story's line before the arrow into a JSON event. `number` is its id unless the line gives one.
fn parse_event(words: &str, number: usize) -> Value {
    let mut words = words.split_whitespace();
    let time = words.next().unwrap();
    let kind = words.next().unwrap();
    let (time, days) = match time.split_once('+') {
        Some((time, days)) => (time, days.parse::<i64>().unwrap()),
        None => (time, 0),
    };
    let seconds = if time.len() == 5 { ":00" } else { "" };
    let at = format!("2027-03-{:02}T{time}{seconds}Z", 5 + days);
    let mut event = json!({"event_id": number, "restaurant_id": "r", "at": at, "type": kind, "tables": []});
    // A word without a field name fills the next of these fields.
    let mut fields = match kind {
        "join" | "resize" => ["party_id", "size", "phone", "", ""],
        "sync_reservation" => ["party_id", "status", "size", "starts_at", "phone"],
        "reserve" | "change_reservation" => ["party_id", "size", "starts_at", "phone", ""],
        _ if kind.ends_with("_table") => ["table_id", "party_id", "", "", ""],
        _ => ["party_id", "table_id", "size", "", ""],
    }
    .into_iter();
    for word in words {
        match word.split_once('=') {
            Some((id, capacity)) if id.starts_with('T') => {
                event["tables"].as_array_mut().unwrap().push(json!({"id": id, "capacity": capacity}))
            }
            Some((field, value)) => event[field] = serde_json::from_str(value).unwrap_or(value.into()),
            None if word.starts_with('#') => event["event_id"] = word.into(),
            None if word.contains(':') => event[fields.next().unwrap()] = format!("2027-03-05 {word}").into(),
            None => event[fields.next().unwrap()] = word.into(),
        }
    }
    event
}

/// Runs a story, and asserts that each line gives the outcomes and texts after its arrow. Returns all the outcomes.
#[track_caller]
pub fn check(story: &str) -> Vec<RestaurantOutcome> {
    let mut rules = Replay::<Restaurant>::new(3_600_000);
    let mut outcomes = Vec::<RestaurantOutcome>::new();
    for (number, line) in story.lines().enumerate() {
        let (words, expected) = line.split_once("->").unwrap();
        let deposit = outcomes.iter().rev().find_map(|outcome| outcome.booking_id.as_deref());
        let json = parse_event(&words.replace('$', &json!(deposit).to_string()), number).to_string();
        let event = Restaurant::decode(Some(json.as_bytes()).into()).unwrap();
        let at = event.at.unwrap();
        let effects = rules.apply(event, at);
        let texts = effects.notifications.iter().map(|text| format!("{} to {}", text.kind, text.phone.e164()));
        let actual: Vec<_> = effects.outcomes.iter().map(summary).chain(texts).collect();
        assert_eq!(actual.join(", "), expected.trim(), "after {}", words.trim());
        outcomes.extend(effects.outcomes);
    }
    outcomes
}

#[test]
fn a_no_show_passes_the_table_on_as_of_the_deadline() {
    let outcomes = check(
        "18:00    configure T1=2 -> configured
         18:00    join ana 2     -> queued ana, offered ana T1
         18:01    join ben 2     -> queued ben
         18:05    tick           ->
         18:10:01 tick           -> expired ana T1, offered ben T1, expired ben T1",
    );
    let stamps: Vec<_> =
        outcomes[4..].iter().map(|it| (it.at.to_string()[11..16].to_owned(), it.event_id.is_some())).collect();
    assert_eq!(stamps, [("18:05".into(), false), ("18:05".into(), false), ("18:10".into(), false)]);
}

#[test]
fn a_confirmation_counts_once_and_never_shortens_a_hold() {
    check(
        "18:00 configure T1=2 arrival_seconds=60 -> configured
         18:00 join ana 2  -> queued ana, offered ana T1
         18:01 confirm ana -> extended ana T1
         18:05 confirm ana -> rejected already_confirmed
         18:06 confirm ana -> expired ana T1, rejected unknown_party",
    );
}

#[test]
fn a_usable_phone_gets_texts_and_an_unusable_one_a_warning() {
    check(
        "18:00 configure T1=2 T2=2 phone_region=GB -> configured
         18:00 join ana 2 07700900123 -> queued ana, offered ana T1, table_ready to +447700900123
         18:00 join ben 2 12          -> queued ben with a warning, offered ben T2
         18:01 seat cy T1 9           -> seated cy T1, withdrawn ana T1, offer_withdrawn to +447700900123
         18:02 cancel ben             -> cancelled ben T2, offered ana T2, table_ready to +447700900123",
    );
}

#[test]
fn a_repeat_is_dropped_for_the_window_from_first_sight() {
    check(
        "18:00    join ana 2 #a  -> rejected unknown_restaurant
         18:00    configure T1=1 -> configured
         18:00    join ana 2 #a  -> rejected party_too_large
         18:30    configure T1=2 -> configured
         19:00    join ana 2 #a  ->
         19:00:01 join ana 2 #a  -> queued ana, offered ana T1",
    );
}

#[test]
fn a_new_floor_keeps_places_and_deadlines() {
    check(
        "18:00 configure T1=2 T2=2 hold_seconds=600 -> configured
         18:00 join ana 2          -> queued ana, offered ana T1
         18:01 configure T1=4      -> rejected table_in_use
         18:01 configure T1=2      -> configured
         18:01 join ben 2          -> queued ben
         18:02 configure T3=2 T1=2 -> configured, offered ben T3
         18:11 tick                -> expired ben T3, expired ana T1",
    );
}

#[test]
fn holds_with_one_deadline_all_expire_before_matching() {
    check(
        "18:00 configure T1=4 T2=2 -> configured
         18:00 join ana 2 -> queued ana, offered ana T2
         18:00 join ben 4 -> queued ben, offered ben T1
         18:01 join cy 2  -> queued cy
         18:06 tick       -> expired ben T1, expired ana T2, offered cy T2",
    );
}

#[test]
fn the_clock_never_runs_backwards() {
    let outcomes = check(
        "18:00 configure T1=2 -> configured
         17:59 join ana 2     -> queued ana, offered ana T1
         18:05 seat ana       -> seated ana T1",
    );
    assert_eq!(outcomes[1].at, outcomes[0].at);
}

#[test]
fn a_party_id_may_return_once_its_visit_is_over() {
    check(
        "18:00 configure T1=2    -> configured
         18:00 seat ana T1 2     -> seated ana T1
         18:01 join ana 2        -> rejected party_already_active
         18:02 free_table T1 ben -> rejected stale_signal
         18:02 free_table T1 ana -> finished ana T1
         18:03 join ana 2        -> queued ana, offered ana T1",
    );
}

#[test]
fn an_observing_restaurant_records_and_never_offers_or_texts() {
    check(
        "18:00 configure T1=2 T2=2     -> configured
         18:00 join ana 2 +12025550143 -> queued ana, offered ana T1, table_ready to +12025550143
         18:01 configure T1=2 T2=2 mode=observe -> configured
         18:01 join ben 2 +12025550199 -> queued ben
         18:02 seat ben                -> rejected not_notified
         18:03 seat ben T1             -> seated ben T1, withdrawn ana T1
         18:04 configure T1=2 T2=2     -> configured, offered ana T2, table_ready to +12025550143",
    );
}

#[test]
fn a_join_from_a_till_that_was_offline_is_refused() {
    check(
        "19:00    configure T1=1 T2=2 max_join_age_seconds=600 -> configured
         18:49:59 join ana 2 -> rejected join_too_old
         18:50    join ana 2 -> queued ana
         18:00    seat ben T1 1 -> seated ben T1
         19:01    tick -> offered ana T2",
    );
}

#[test]
fn a_pause_costs_nobody_a_table_and_the_untexted_are_texted_again() {
    let outcomes = check(
        "18:00 configure T1=2 T2=2 T3=2 -> configured
         18:00 join ana 2 +12025550143  -> queued ana, offered ana T1, table_ready to +12025550143
         18:00 join ben 2 +12025550199  -> queued ben, offered ben T2, table_ready to +12025550199
         18:01 pause       -> paused
         18:02 join cy 2   -> queued cy
         18:30 confirm ben -> extended ben T2
         18:40 configure T1=2 T2=2 T3=2 -> configured
         19:00 resume      -> resumed, extended ana T1 (resumed), extended ben T2 (resumed), offered cy T3, table_still_held to +12025550143
         19:01 resume      -> resumed
         19:06 tick        -> expired ana T1, expired cy T3, hold_lapsed to +12025550143",
    );
    let resumed = outcomes.iter().filter(|outcome| outcome.code.is_some());
    let ends: Vec<_> = resumed.map(|outcome| outcome.expires_at.unwrap().to_string()).collect();
    assert_eq!(ends, ["2027-03-05T19:05:00Z", "2027-03-05T19:10:00Z"]);
}

#[test]
fn a_visit_that_nothing_touches_for_48_hours_ends_by_itself() {
    check(
        "18:00      configure T1=2 T2=2 mode=observe -> configured
         18:00      seat ben T1 2 -> seated ben T1
         18:00+1    seat ben T2   -> seated ben T2
         18:00+3    tick          ->
         18:00:01+3 tick          -> finished ben T2 (abandoned)",
    );
}

#[test]
fn a_removed_restaurant_drops_repeats_and_never_gives_an_id_twice() {
    let outcomes = check(
        "18:00 configure T1=2 #first -> configured
         18:00 join ana 2            -> queued ana, offered ana T1
         18:00 join ben 2            -> queued ben
         18:01 remove #gone          -> removed, cancelled ben (removed), cancelled ana T1 (removed)
         18:02 remove #gone          ->
         18:02 configure T1=2 #first ->
         18:03 join ana 2            -> rejected unknown_restaurant
         20:00 configure T1=2 #first -> configured
         20:00 join ana 2            -> queued ana, offered ana T1",
    );
    assert_ne!(outcomes[2].assignment_id, outcomes.last().unwrap().assignment_id);
}
