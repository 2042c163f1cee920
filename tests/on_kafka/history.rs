//! The history worker, killed at random, and the reports that are made from what it has kept.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::harness::*;

const RESTAURANTS: usize = 6;
const ROUNDS: usize = 12;
const PARTIES_A_ROUND: usize = 240;
/// A spreadsheet would run this, and SQL would choke on it.
const AWKWARD_PARTY: &str = "=1+1';--";

/// Makes the events of one party, from its coming to the end of its visit. Some endings are taken back.
fn visit(restaurant: usize, party: &str, rng: &mut SmallRng) -> Vec<Value> {
    let event = |kind, mut fields: Value| {
        (fields["restaurant_id"], fields["party_id"]) = (format!("bistro/{restaurant}").into(), party.into());
        event(kind, fields)
    };
    let (size, now) = (rng.random_range(1..=6), Timestamp::now());
    let came_at = now - SignedDuration::from_mins(rng.random_range(1..50));
    let join =
        event("join", json!({"size": size, "at": came_at.to_string(), "phone": "+12025550143", "name": "Anastasia"}));
    let seat = event("seat", json!({"table_id": "T1", "at": now.to_string()}));
    let (leave, free) = (event("cancel", json!({})), event("free_table", json!({"table_id": "T1"})));
    let reserve =
        event("reserve", json!({"size": size, "starts_at": (now + SignedDuration::from_hours(4)).to_string()}));
    match rng.random_range(0..5) {
        0 => vec![join, leave],
        1 => vec![join, leave, event("put_back", json!({})), seat, free],
        2 => vec![reserve, event("cancel_reservation", json!({}))],
        _ => vec![join, seat, free],
    }
}

/// Counts each restaurant's figures from the outcomes alone.
fn recount(outcomes: &[Value]) -> BTreeMap<String, Value> {
    let mut by_restaurant = BTreeMap::<String, Vec<&Value>>::new();
    for outcome in outcomes {
        by_restaurant.entry(outcome["restaurant_id"].as_str().unwrap().into()).or_default().push(outcome);
    }
    let figures = |outcomes: Vec<&Value>| {
        let of_type = |kind: &'static str| outcomes.iter().filter(move |outcome| outcome["type"] == kind);
        let minutes = |seated: &&Value| (seated["waited_seconds"].as_u64().unwrap_or(0) + 30) / 60;
        let mut waits = Vec::from_iter(of_type("seated").map(minutes));
        waits.sort_unstable();
        json!({
            "joins": of_type("queued").count(),
            "seatings": of_type("seated").count(),
            "covers": of_type("seated").map(|seated| seated["size"].as_u64().unwrap()).sum::<u64>(),
            "walk_aways": of_type("cancelled").count() - of_type("put_back").count(),
            "cancellations": of_type("reservation_cancelled").count(),
            "median_wait_minutes": waits[waits.len().div_ceil(2) - 1],
            "p90_wait_minutes": waits[(waits.len() * 9).div_ceil(10) - 1],
        })
    };
    by_restaurant.into_iter().map(|(id, outcomes)| (id, figures(outcomes))).collect()
}

fn check_exactly_once(deployment: &Deployment, database: &str) {
    let _worker = deployment.worker("a", &[]).ready();
    let settings = |restaurant| {
        json!({"restaurant_id": format!("bistro/{restaurant}"), "tables": [{"id": "T1", "capacity": 6}],
            "timezone": "Asia/Tokyo", "mode": "observe", "max_join_age_seconds": 3600})
    };
    deployment.send(&Vec::from_iter((0..RESTAURANTS).map(|restaurant| event("configure", settings(restaurant)))));
    let start = || deployment.service(&["history", "--history", database]);
    let mut rng = SmallRng::from_rng(&mut rand::rng());
    deployment.send(&visit(0, AWKWARD_PARTY, &mut rng));
    for round in 0..ROUNDS {
        // In some rounds two workers race, as they do while one replaces the other.
        let mut workers = Vec::from_iter((0..1 + usize::from(round % 4 == 3)).map(|_| start()));
        if round % 3 != 1 {
            workers[0].await_ready();
        }
        let parties =
            (0..PARTIES_A_ROUND).map(|party| visit(party % RESTAURANTS, &format!("p{round}-{party}"), &mut rng));
        deployment.send(&parties.collect::<Vec<_>>().concat());
        // Nothing is waited for here. The pause only varies where in its work the kill finds the worker.
        std::thread::sleep(Duration::from_millis(rng.random_range(0..700)));
        workers.iter_mut().for_each(Process::kill);
    }
    deployment.audit();
    let _history = start().ready();

    let report = |args: &[&str]| deployment.output(&[&["report", "--history", database], args].concat());
    let as_json = |args: &[&str]| json_lines(&report(&[args, &["--output", "json"]].concat()));
    let outcomes = deployment.tail("restaurant-outcomes");
    let expected = recount(&outcomes);
    let mut rows = as_json(&["bistro", "--by", "restaurant"]);
    let total = rows.pop().unwrap();
    assert_eq!(rows.len(), RESTAURANTS);
    for (row, (id, figures)) in rows.iter().zip(&expected) {
        assert_eq!(row["group"], **id);
        figures.as_object().unwrap().iter().for_each(|(name, value)| assert_eq!(row[name], *value, "{name} of {id}"));
    }
    assert!(total["p90_wait_minutes"].as_u64() > Some(30), "the waits are those of the events");
    for by in ["day", "hour", "size"] {
        assert_eq!(as_json(&["bistro", "--by", by]).pop().unwrap(), total, "by {by}");
    }

    let visits = report(&["bistro", "--visits", "--output", "csv"]);
    assert_eq!(visits.lines().count(), 1 + 1 + ROUNDS * PARTIES_A_ROUND, "a header, and one line for each party");
    assert!(visits.contains("bistro/0,'=1+1';'--,"), "no cell is a formula");

    // The steps of a story have no key that would hide a repeat, so they show one.
    for round in 0..ROUNDS {
        let party = format!("p{round}-{}", RESTAURANTS * round);
        let story = as_json(&["bistro/0", "--party", &party]).remove(0);
        let types = |steps: Vec<&Value>| Vec::from_iter(steps.into_iter().map(|step| step["type"].clone()));
        let told = outcomes.iter().filter(|outcome| outcome["party_id"] == party).collect();
        assert_eq!(types(story["steps"].as_array().unwrap().iter().collect()), types(told));
        assert!(!["Anastasia", "5550143"].iter().any(|words| story.to_string().contains(words)));
    }
}

#[test]
fn kills_lose_and_repeat_no_row_in_sqlite() {
    let deployment = Deployment::new(3);
    check_exactly_once(&deployment, deployment.path("history.sqlite").to_str().unwrap());
}

#[test]
fn kills_lose_and_repeat_no_row_in_postgresql() {
    let postgres = Postgres::start();
    check_exactly_once(&Deployment::new(3), &postgres.url);
}
