//! These tests send events late, twice and out of order. In a story, a line whose time is before that of an earlier
//! line is an event that has come late.

use std::collections::{BTreeMap, BTreeSet};

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::stories::{check, summary};
use crate::engine::{Published, Replay};
use crate::rules::restaurant::Restaurant;
use crate::rules::restaurant::ids::PartyId;
use crate::rules::testing::{Seed, seeds};
use crate::values::Time;

#[test]
fn a_signal_from_before_the_party_sat_down_ends_no_meal() {
    check(
        "12:00 configure T1=2 T2=2 mode=observe -> configured
         18:00 seat a T1 2   -> seated a T1
         19:00 seat b T1 2   -> seated b T1, finished a T1
         18:55 free_table T1 -> rejected stale_signal
         18:30 seat c T1 2   -> rejected stale_signal
         19:30 seat b T2     -> seated b T2
         19:20 free_table T2 -> rejected stale_signal
         19:40 tick          ->
         19:30 free_table T2 -> finished b T2",
    );
}

#[test]
fn a_cancellation_that_overtakes_its_booking_still_counts() {
    check(
        "12:00 configure T1=2 timezone=UTC  -> configured
         13:05 cancel_reservation ana       -> rejected unknown_reservation
         13:00 reserve ana 2 19:00          -> rejected superseded
         13:05 cancel_reservation ben starts_at=2027-03-05T19:00Z -> rejected unknown_reservation
         13:00 reserve ben 2 19:00          -> rejected superseded
         13:20 change_reservation cy 2 20:00 -> rejected unknown_reservation
         13:10 reserve cy 2 19:00           -> reserved cy T1
         13:30 reserve ana 2 21:00          -> reserved ana T1
         13:25 cancel_reservation ana       -> rejected superseded
         13:25 change_reservation ana 1     -> rejected superseded",
    );
}

#[test]
fn a_version_decides_where_both_events_have_one() {
    check(
        "12:00 configure T1=2 timezone=UTC            -> configured
         13:10 reserve ana 2 19:00 version=1          -> reserved ana T1
         13:05 change_reservation ana 1 version=3     -> reserved ana T1 (changed)
         13:20 change_reservation ana 2 version=2     -> rejected superseded
         13:04 change_reservation ana 2 version=3     -> rejected superseded
         13:30 change_reservation ana 2 version=v2    -> reserved ana T1 (changed)
         13:25 change_reservation ana 1 version=4     -> rejected superseded
         18:50 change_reservation ana name=Ana        -> reserved ana T1 (changed)
         18:49 arrive ana                             -> arrived ana, offered ana T1",
    );
}

#[test]
fn an_upload_records_the_true_waits_and_calls_nobody_who_has_gone() {
    let outcomes = check(
        "12:00 configure T1=2 T2=2       -> configured
         20:00 tick                      ->
         19:00 join ana 2 +12025550101   -> queued ana with a warning
         19:10 join ben 2 +12025550102   -> queued ben with a warning
         19:20 seat ana T1               -> seated ana T1
         19:40 join cy 2 +12025550103    -> queued cy
         19:45 join di 2 +12025550104    -> queued di
         19:50 cancel cy                 -> cancelled cy
         19:57 join ed 2 +12025550105    -> queued ed
         19:58 free_table T1             -> finished ana T1
         19:59 seat ed T2                -> seated ed T2
         19:59 free_table T2             -> finished ed T2
         20:01 tick                      -> offered di T1, table_ready to +12025550104
         20:02 call ben                  -> offered ben T2 (called), table_ready to +12025550102",
    );
    let waits = outcomes.iter().filter_map(|outcome| Some((outcome.party_id.as_deref()?, outcome.waited_seconds?)));
    assert_eq!(Vec::from_iter(waits), [("ana", 20 * 60), ("ed", 2 * 60), ("ben", 52 * 60)]);
}

#[test]
fn a_limit_on_the_age_of_joins_says_who_may_be_called() {
    check(
        "12:00 configure T1=2 max_join_age_seconds=3000 -> configured
         20:00 tick       ->
         19:00 join ana 2 -> rejected join_too_old
         19:15 join ben 2 -> queued ben
         20:01 tick       -> offered ben T1",
    );
}

fn play(rules: &mut Replay<Restaurant>, mut event: Value, appended_at: Time) -> Vec<String> {
    event["restaurant_id"] = "r".into();
    let event = Restaurant::decode(Some(event.to_string().as_bytes()).into()).unwrap();
    rules.apply(event, appended_at).outcomes.iter().map(summary).collect()
}

fn time(text: &str) -> Time {
    text.parse().unwrap()
}

#[test]
fn only_a_restaurant_that_a_recording_has_configured_calls_the_recordings_guests() {
    for (configured_at, expected) in
        [("2017-01-01T12:00Z", "offered ana T1"), ("2027-03-05T12:00Z", "queued ana with a warning")]
    {
        let mut rules = Replay::new(0);
        let now = time("2027-03-05T12:00Z");
        let tables = json!([{"id": "T1", "capacity": 2}]);
        play(&mut rules, json!({"event_id": 1, "type": "configure", "at": configured_at, "tables": tables}), now);
        let join = json!({"event_id": 2, "type": "join", "at": "2017-01-01T19:00Z", "party_id": "ana", "size": 2});
        assert_eq!(play(&mut rules, join, now).last().unwrap(), expected);
    }
}

#[test]
fn a_clock_that_is_ahead_outranks_nobody_and_a_cancellation_is_forgotten_in_the_end() {
    let mut rules = Replay::new(0);
    let mut send = |id: u32, appended_at: &str, kind: &str, at: Option<&str>| {
        let mut event = json!({"event_id": id, "type": kind, "at": at, "party_id": "ana"});
        match kind {
            "configure" => event = json!({"event_id": id, "type": kind, "tables": [{"id": "T1", "capacity": 2}]}),
            "reserve" => (event["size"], event["starts_at"]) = (2.into(), "2027-09-01T19:00Z".into()),
            _ => {}
        }
        play(&mut rules, event, time(appended_at)).join(", ")
    };
    send(1, "2027-03-05T12:00Z", "configure", None);
    send(2, "2027-03-05T12:00Z", "cancel_reservation", Some("2999-01-01T00:00Z"));
    assert_eq!(send(3, "2027-04-04T11:00Z", "reserve", Some("2027-03-05T11:00Z")), "rejected superseded");
    assert_eq!(send(4, "2027-04-04T13:00Z", "reserve", Some("2027-03-05T11:00Z")), "reserved ana T1");
    send(5, "2027-04-04T14:00Z", "cancel_reservation", Some("2999-01-01T00:00Z"));
    assert_eq!(send(6, "2027-08-31T12:00Z", "reserve", Some("2027-04-04T13:30Z")), "rejected superseded");
    assert_eq!(send(7, "2027-08-31T12:01Z", "reserve", Some("2027-04-04T14:30Z")), "reserved ana T1");
    send(8, "2027-08-31T12:02Z", "cancel_reservation", Some("2027-08-31T12:02Z"));
    assert_eq!(send(9, "2027-08-31T12:03Z", "reserve", None), "reserved ana T1");
}

/// What a chain's own system has for one booking: its stage, size, start, table and name.
type Truth = (&'static str, u32, Time, Option<String>, String);

#[test]
fn snapshots_in_any_order_end_in_the_state_of_the_newest() {
    const BOOKINGS: usize = 6;
    let mut reached = BTreeSet::new();
    let seeds = seeds(500);
    for seed in seeds.clone() {
        let _seed = Seed(seed);
        let mut rng = SmallRng::seed_from_u64(seed);
        let opens_at = time("2027-03-05T18:00Z");
        let has_versions: bool = rng.random();
        let mut truth = BTreeMap::<String, Truth>::new();
        let mut deliveries = Vec::new();
        for second in 1..40 {
            let party = format!("p{}", rng.random_range(0..BOOKINGS));
            truth.remove(&party);
            // The chain moves bookings between tables at will, but never has two at one.
            let is_free = |table: &String| truth.values().all(|other| other.3.as_ref() != Some(table));
            let free = Vec::from_iter((0..BOOKINGS + 1).map(|number| format!("T{number}")).filter(is_free));
            let statuses = ["booked", "booked", "booked", "arrived", "seated", "finished", "no_show", "cancelled"];
            let status = *statuses.choose(&mut rng).unwrap();
            let table = free.choose(&mut rng).cloned();
            let starts_at = opens_at.plus_seconds(rng.random_range(1..4) * 900);
            let (size, name) = (rng.random_range(1..5), format!("guest {}", rng.random_range(0..3)));
            let at = opens_at.plus_seconds(second);
            let snapshot = json!({
                "type": "sync_reservation", "at": at, "version": has_versions.then_some(second), "party_id": party,
                "status": status, "size": size, "starts_at": starts_at, "table_id": table, "name": name,
            });
            for _ in 0..*[1, 1, 1, 2, 3].choose(&mut rng).unwrap() {
                let delay = if rng.random() { rng.random_range(0..60) } else { 0 };
                deliveries.push((at.plus_seconds(delay), snapshot.clone()));
            }
            if matches!(status, "booked" | "arrived" | "seated") {
                truth.insert(party, (status, size, starts_at, table, name));
            }
        }
        deliveries.sort_by_key(|(appended_at, _)| *appended_at);

        let mut rules = Replay::new(0);
        let tables = Vec::from_iter((0..BOOKINGS + 1).map(|number| json!({"id": format!("T{number}"), "capacity": 4})));
        play(&mut rules, json!({"event_id": "c", "type": "configure", "mode": "observe", "tables": tables}), opens_at);
        for (number, (appended_at, mut snapshot)) in deliveries.into_iter().enumerate() {
            snapshot["event_id"] = number.into();
            let outcomes = play(&mut rules, snapshot, appended_at);
            reached.extend(outcomes.iter().map(|outcome| outcome.split(' ').next().unwrap().to_owned()));
        }
        let restaurant = rules.machine("r").unwrap();
        let actual = (0..BOOKINGS).filter_map(|number| state_of(restaurant, format!("p{number}")));
        // A party in line has no table, and a visit has no start of its own.
        let expected = truth.into_iter().map(|(party, (status, size, start, table, name))| {
            let start = if status == "booked" { start } else { Time::EPOCH };
            (party, (status, size, start, table.filter(|_| status != "arrived"), name))
        });
        assert_eq!(BTreeMap::from_iter(actual), BTreeMap::from_iter(expected));
    }
    let kinds =
        ["reserved", "unchanged", "rejected", "arrived", "corrected", "seated", "withdrawn", "finished", "no_show"];
    assert!(
        seeds.count() < 100 || kinds.iter().all(|kind| reached.contains(*kind)),
        "the events reach only {reached:?}"
    );
}

fn state_of(Restaurant { room, diary, .. }: &Restaurant, party: String) -> Option<(String, Truth)> {
    let id = PartyId(party.as_str().into());
    let table_id = |table| room.plan()[table].id.to_string();
    let state = match (diary.expected(&id), room.find(&id).map(|number| &room[number])) {
        (Some((_, it)), None) => ("booked", it.size, it.starts_at, it.table.map(table_id), it.name.as_deref()?.into()),
        (None, Some(it)) => {
            let status = if it.is_seated() { "seated" } else { "arrived" };
            (status, it.size, Time::EPOCH, it.stage.table().map(table_id), it.name.as_deref()?.into())
        }
        (None, None) => return None,
        (Some(_), Some(_)) => panic!("{party} is both expected and here"),
    };
    Some((party, state))
}
