//! The name and phone number of a guest who has left are erased, and the guests who are still there are kept.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::*;

/// Returns whether a file, or any file under a directory, contains these words.
fn any_file_contains(path: &Path, words: &str) -> bool {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().any(|entry| any_file_contains(&entry.path(), words)),
        Err(_) => memchr::memmem::find(&fs::read(path).unwrap_or_default(), words.as_bytes()).is_some(),
    }
}

#[test]
fn a_guest_who_asks_is_exported_and_then_erased_from_the_live_state() {
    const PHONE: &str = "+447700900123";
    let deployment = Deployment::new(2);
    let _workers = [deployment.worker("a", &[]).ready(), deployment.cinema_worker(&[]).ready()];
    let gateway = deployment.gateway(&[]);
    let mut events = premiere("EUR", 600);
    events.push(hold("b1", &["A1"]));
    events.last_mut().unwrap()["phone"] = PHONE.into();
    for id in ["bistro/soho", "rival/quay"] {
        let guest =
            |party| json!({"restaurant_id": id, "party_id": party, "size": 2, "name": "Anastasia", "phone": PHONE});
        let mut booking = event("reserve", guest("later"));
        booking["starts_at"] = next_year("YYYY-01-01T19:00Z").into();
        let floor = json!({"restaurant_id": id, "tables": [{"id": "T1", "capacity": 2}], "timezone": "UTC"});
        events.extend([event("configure", floor), event("join", guest("now")), booking]);
    }
    events.push(join("ben"));
    deployment.send(&events);
    let venues = |export: &Value| {
        let mut ids = Vec::from_iter(export["held"].as_array().unwrap().iter().map(|it| it["venue_id"].to_string()));
        ids.sort();
        ids.join(" ").replace('"', "")
    };
    let held = || venues(&deployment.output(&["forget", PHONE, "--dry-run"]).parse().unwrap());
    wait_until("all to be held", || held() == "bistro/soho bistro/soho lumen/quay rival/quay rival/quay");

    // A chain's key finds and erases only what its own restaurants hold.
    let ask = |path| gateway.post(path).bearer_auth(&gateway.bistro_key).json(&json!({"phone": PHONE})).fetch().ok();
    wait_until("the gateway to have it", || venues(&ask("/v1/guests/export")) == "bistro/soho bistro/soho");
    let export = ask("/v1/guests/forget");
    assert!(export["erased"] == true && export.to_string().contains("Anastasia"));
    assert!(time_of(&export["topics_drop_by"]) > jiff::Timestamp::now());
    assert_eq!(held(), "lumen/quay rival/quay rival/quay");
    let soho = gateway.read("/v1/restaurants/bistro%2Fsoho").ok().to_string();
    assert!(soho.contains(r#""now""#) && soho.contains("ben") && !soho.contains("Anastasia"), "{soho}");

    assert_eq!(venues(&deployment.output(&["forget", PHONE]).parse().unwrap()), "lumen/quay rival/quay rival/quay");
    assert_eq!(held(), "");
    deployment.audit();
}

#[test]
fn a_guest_who_has_left_is_in_no_file_and_on_no_topic() {
    let deployment = Deployment::new(1);

    // Ana's name and number reach the topics, a dead letter and the disk. Then she leaves.
    let mut worker = deployment.worker("a", &["--snapshot-seconds", "0"]);
    let ana = event("join", json!({"party_id": "p1", "size": 2, "name": "Anastasia", "phone": "+447700900123"}));
    deployment.send(&[one_table(3600), ana.clone(), join("ben")]);
    deployment.produce("restaurant-events", Some(0), None, Some(ana.to_string().as_bytes()));
    wait_until("the guest to be stored", || any_file_contains(&deployment.path("a"), "Anastasia"));
    deployment.send(&[event("seat", json!({"party_id": "p1"})), event("free_table", json!({"table_id": "T1"}))]);
    // A host could put her back until the next meal at her table has ended.
    deployment.send(&[
        event("seat", json!({"party_id": "cy", "table_id": "T1", "size": 2})),
        event("free_table", json!({"table_id": "T1"})),
    ]);
    deployment.audit();
    worker.stop();

    let places = || {
        let topics = ["restaurant-events", "restaurant-outcomes", "restaurant-state", "notifications", "dead-letters"];
        let mut places = Vec::from_iter(topics.into_iter().filter(|topic| {
            let records = deployment.output(&["tail", topic]);
            records.contains("Anastasia") || records.contains("900123")
        }));
        if ["Anastasia", "900123"].iter().any(|words| any_file_contains(&deployment.path("a"), words)) {
            places.push("disk");
        }
        places
    };
    assert_eq!(places(), ["restaurant-events", "restaurant-state", "notifications", "dead-letters", "disk"]);

    // A short retention and frequent scrubs erase her everywhere.
    assert_eq!(deployment.output(&["setup", "--retention-seconds", "7"]).matches("updated").count(), 16);
    // The history has no names, and would lose what its worker has yet to read.
    assert!(deployment.setting("history", "retention.ms").parse::<i64>().unwrap() >= 400 * 86_400_000);
    let mut worker = deployment.worker("a", &["--scrub-seconds", "1", "--snapshot-seconds", "0"]);
    wait_until("the guest to be forgotten", || places().is_empty());
    worker.kill();

    // Ben is still there, and the scrubbed store is still usable.
    deployment.output(&["setup", "--retention-seconds", "3600"]);
    let worker = deployment.worker("a", &[]).ready();
    assert_eq!(worker.metric(r#"maitred_restores_total{base="store"}"#), 1.0);
    deployment.send(&[event("seat", json!({"party_id": "ben"}))]);
    worker.await_metric("maitred_seatings_total", 1);
}

#[test]
fn a_visit_that_nobody_ends_is_ended_with_no_further_input() {
    let deployment = Deployment::new(1);
    let three_days_ago_ms = jiff::Timestamp::now().as_millisecond() - 3 * 86_400_000;
    deployment.with_backdating(|| {
        for event in [one_table(300), event("seat", json!({"party_id": "ana", "table_id": "T1", "size": 2}))] {
            deployment.produce_at(three_days_ago_ms, "bistro/soho", event.to_string().as_bytes());
        }
    });
    let worker = deployment.worker("a", &[]);
    let last = &deployment.outcomes(3)[2];
    assert_eq!(summarize([last]), ["finished ana T1"]);
    assert_eq!(last["code"], "abandoned");
    worker.await_metric("maitred_abandoned_visits_total", 1);
    deployment.audit();
}

#[test]
fn scrubs_under_load_and_kills_lose_nothing() {
    let deployment = Deployment::new(4);
    let load = Load::start(&deployment);
    let args = ["--scrub-seconds", "1", "--snapshot-seconds", "0"];
    for _ in 0..3 {
        // Each worker is killed when it is dropped at the end of its round.
        let worker = deployment.worker("a", &args).ready();
        worker.await_log("scrubbed the state directory");
        deployment.await_progress();
        assert!(!worker.log().contains("the whole changelog will be read"));
    }
    let _worker = deployment.worker("a", &args);
    load.verify();
}

#[test]
fn an_idle_restaurants_old_event_ids_are_deleted() {
    let deployment = Deployment::new(1);
    let _worker = deployment.worker("a", &["--dedup-seconds", "3"]).ready();
    let refused = (0..100).map(|_| event("cancel", json!({"party_id": "nobody"})));
    deployment.send(&Vec::from_iter([one_table(3600)].into_iter().chain(refused)));
    wait_until("the last full page to be deleted", || {
        let state = deployment.tail("restaurant-state");
        state.iter().any(|record| record["key"] == "p2/bistro/soho" && record["value"].is_null())
    });
}
