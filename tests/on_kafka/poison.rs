//! Poison records: input that could stop a worker on every start, and with it every other chain on its partitions.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::harness::*;

/// Puts `word` in an event's id. In a build with the feature `broker-tests`, the rules panic at `provoke-panic` and
/// never return at `provoke-overrun`.
fn provoking(word: &str, mut event: Value) -> Value {
    event["event_id"] = format!("{word}-{}", rand::random::<u32>()).into();
    event
}

#[test]
fn a_record_that_panics_or_overruns_is_named_and_dead_lettered_and_the_partition_goes_on() {
    for word in ["provoke-panic", "provoke-overrun"] {
        let deployment = Deployment::new(1);
        deployment.send(&[one_table(3600), join("ana"), provoking(word, join("ben")), join("cy")]);
        let mut worker = deployment.worker("a", &["--max-step-seconds", "3"]);
        assert_eq!(summarize(&deployment.outcomes(4)), ["configured", "queued ana", "offered ana T1", "queued cy"]);
        let letters = deployment.tail("dead-letters");
        assert_eq!(letters.len(), 1);
        assert_eq!(letters[0]["cause"], json!("rules_failed"));
        let log = worker.log();
        assert!(log.lines().any(|line| line.contains("ERROR") && line.contains(r#""partition":0,"offset":2"#)));
        assert!(!log.contains("5550143"));
        deployment.audit();
        worker.stop();
    }
}

#[test]
fn a_venue_that_keeps_breaking_the_rules_is_suspended_and_no_other_is() {
    let deployment = Deployment::new(1);
    let elsewhere = |mut event: Value| {
        event["restaurant_id"] = "cantina/1".into();
        event
    };
    let poison = (0..8).map(|_| elsewhere(provoking("provoke-panic", join("ben"))));
    let events = [elsewhere(one_table(3600))].into_iter().chain(poison).chain([one_table(3600), join("ana")]);
    deployment.send(&Vec::from_iter(events));
    let worker = deployment.worker("a", &[]);
    assert_eq!(summarize(&deployment.outcomes(4)), ["configured", "configured", "queued ana", "offered ana T1"]);
    worker.await_metric("maitred_suspended_venues", 1);
    assert_eq!(deployment.tail("dead-letters").len(), 8);
}

#[test]
fn a_backlog_of_ten_thousand_shows_on_a_large_screen_is_taken_and_restored() {
    let deployment = Deployment::new(1);
    let [mut cinema, show] = premiere("EUR", 600).try_into().unwrap();
    let rows = (0..500).map(|row| json!({"row": format!("{row}-"), "plan": "#....".repeat(200)}));
    cinema["screens"][0]["rows"] = rows.collect();
    assert!(cinema.to_string().len() > 510_000);
    let showing = |number: i64| {
        let mut show = show.clone();
        let starts_at = Timestamp::now() + SignedDuration::from_hours(24 + number);
        show["event_id"] = number.into();
        show["show_id"] = number.into();
        show["starts_at"] = starts_at.to_string().into();
        show
    };
    deployment.send(&Vec::from_iter([cinema].into_iter().chain((0..10_000).map(showing))));
    let buy =
        |id, seat| cinema_event("hold", json!({"booking_id": id, "user_id": id, "show_id": 9999, "seats": [seat]}));

    // The first round processes the backlog, and the second restores its state onto an empty disk.
    for (id, seat) in [("a", "0-1"), ("b", "499-200")] {
        let mut cinema_worker = deployment.cinema_worker(&[]);
        deployment.send(&[buy(id, seat)]);
        deployment.await_booking(id, "held");
        cinema_worker.stop();
        std::fs::remove_dir_all(deployment.path("box-office")).unwrap();
    }
    assert!(deployment.tail("dead-letters").is_empty());
}

#[test]
fn a_resume_with_the_most_tables_and_five_thousand_different_needs_ends() {
    let deployment = Deployment::new(1);
    let features = Vec::from_iter((0..13).map(|feature| format!("f{feature}")));
    let tables = Vec::from_iter((0..2000).map(|id| json!({"id": id, "capacity": if id < 1000 { 2 } else { 4 }})));
    let sections = json!([{"tables": Vec::from_iter(1000..2000), "features": features}]);

    // The bits of a party's number choose its needs, so no two parties have the same.
    let party = |number: usize| {
        let needs = Vec::from_iter((0..13).filter(|bit| number >> bit & 1 == 1).map(|bit| &features[bit]));
        event("join", json!({"party_id": number, "size": 2, "needs": needs}))
    };
    let floor = event("configure", json!({"tables": tables, "sections": sections, "quotes": false}));
    let events = [floor, event("pause", json!({}))].into_iter().chain((1..=5000).map(party));
    deployment.send(&Vec::from_iter(events.chain([event("resume", json!({}))])));
    // This build is not optimised, and shares its processor with other tests.
    let _worker = deployment.worker("a", &["--max-step-seconds", "60"]);
    let outcomes = deployment.outcomes(6003);
    assert_eq!(outcomes.iter().filter(|outcome| outcome["type"] == "offered").count(), 1000);
}

#[test]
fn a_brokers_clock_that_is_far_ahead_expires_nothing_and_leaves_no_clock_ahead() {
    let deployment = Deployment::new(1);
    let tomorrow = (Timestamp::now() + SignedDuration::from_hours(24)).to_string();
    let booking = event("reserve", json!({"party_id": "cy", "size": 2, "starts_at": tomorrow}));
    deployment.send(&[one_table(3600), join("ana"), booking]);
    let proxy = Proxy::to(&Broker::shared());
    let worker = deployment.worker("a", &["--brokers", &proxy.address]).ready();
    deployment.await_caught_up();

    // Only Ben's event seems to come from next year.
    proxy.put_clock_ahead(true);
    deployment.send(&[join("ben")]);
    worker.await_metric("maitred_future_records_total", 1);
    proxy.put_clock_ahead(false);
    deployment.send(&[event("confirm", json!({"party_id": "ana"}))]);

    let outcomes = deployment.outcomes(6);
    assert_eq!(summarize(&outcomes[2..]), ["offered ana T1", "reserved cy T1", "queued ben", "extended ana T1"]);
    assert!(time_of(&outcomes[5]["at"]) < Timestamp::now() + SignedDuration::from_secs(10));
    deployment.audit();
}
