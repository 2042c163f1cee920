//! What users stored with a release opens, whole, in this one. Each directory of `tests/released`
//! has one evening's topics, and a state directory from the middle of it.

use std::fs;
use std::path::Path;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::harness::*;
use crate::topics::{delete_group, recreate};

const FIRST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/1");

fn records(topic: &str) -> Vec<Value> {
    json_lines(&fs::read_to_string(Path::new(FIRST).join(format!("{topic}.jsonl"))).unwrap())
}

fn bytes(record: &Value) -> Option<Vec<u8>> {
    record["value"].as_str().map(|text| BASE64_STANDARD.decode(text).unwrap())
}

/// Writes a topic's records at their old offsets, which the state directory refers to.
fn plant(deployment: &Deployment, topic: &str) {
    let write = |record: &Value| deployment.produce(topic, Some(0), record["key"].as_str(), bytes(record).as_deref());
    let (records, mut next_offset) = (records(topic), 0);
    for record in &records {
        // In a changelog a probe, which means nothing, stands in for each transaction marker.
        let offset = record["offset"].as_u64().unwrap();
        if let Some(probe) = records.iter().find(|record| record["key"] == "probe") {
            (next_offset..offset).for_each(|_| write(probe));
        }
        write(record);
        next_offset = offset + 1;
    }
}

fn the_evening_goes_on(deployment: &Deployment, base: &str) -> Process {
    plant(deployment, "restaurant-state");
    let about = |kind, party: &str| event(kind, json!({"party_id": party}));
    let free = |table: &str| event("free_table", json!({"table_id": table}));
    // These come before the clock moves on, which would end every visit.
    deployment.with_backdating(|| {
        for record in records("restaurant-events") {
            deployment.produce_at(1, record["key"].as_str().unwrap(), &bytes(&record).unwrap());
        }
        for event in [about("confirm", "ben"), about("seat", "ben"), about("cancel", "gone"), free("T1"), free("T2")] {
            deployment.produce_at(1, "bistro/soho", event.to_string().as_bytes());
        }
    });
    // The input is a new topic, so it is read again from the start, and the old events are repeats.
    let worker = deployment.worker("a", &["--accept-input-loss", "--dedup-seconds", "2000000000"]).ready();
    assert_eq!(worker.metric(&format!(r#"maitred_restores_total{{base="{base}"}}"#)), 1.0);
    worker.await_metric("maitred_duplicates_total", records("restaurant-events").len() as f64);

    let outcomes = deployment.outcomes(7);
    assert_eq!(
        summarize(&outcomes[..7]),
        [
            "rejected ben",
            "seated ben T2",
            "rejected gone",
            "finished ana T1",
            "offered dee T1",
            "finished ben T2",
            "offered cy T2"
        ]
    );
    assert_eq!([&outcomes[0]["code"], &outcomes[2]["code"]], ["already_confirmed", "unknown_party"]);
    let earlier = records("restaurant-outcomes");
    let was_given = |id: &Value| earlier.iter().any(|outcome| outcome["reads_as"]["assignment_id"] == *id);
    assert!(was_given(&outcomes[1]["assignment_id"]) && !was_given(&outcomes[4]["assignment_id"]));
    let text = &deployment.tail("notifications")[0];
    assert_eq!(
        ["phone", "guest_name", "venue_name", "timezone"].map(|field| &text[field]),
        ["+447700900123", "Dée", "Bistro Soho", "Europe/London"]
    );
    worker
}

#[test]
fn a_released_changelog_opens() {
    the_evening_goes_on(&Deployment::new(1), "nothing");
}

#[test]
fn a_released_state_directory_opens() {
    let (deployment, archive) = (Deployment::new(1), Path::new(FIRST).join("state.tar.gz"));
    fs::create_dir(deployment.path("a")).unwrap();
    assert!(Command::new("tar").arg("-xzf").arg(archive).current_dir(deployment.path("a")).status().unwrap().success());
    the_evening_goes_on(&deployment, "store");
}

#[test]
fn a_copy_of_the_changelog_that_is_older_than_the_state_directory_is_refused() {
    let deployment = Deployment::new(1);
    the_evening_goes_on(&deployment, "nothing").stop();
    recreate(&deployment, "restaurant-state");
    plant(&deployment, "restaurant-state");
    delete_group(&deployment);
    deployment.worker("a", &["--accept-input-loss"]).fails_saying(&["the changelog has lost state"]);
}

#[test]
fn the_links_that_a_release_texted_open_their_own_bookings_and_never_a_later_one() {
    let (deployment, third) = (Deployment::new(1), Path::new(FIRST).with_file_name("3"));
    for topic in ["restaurant-state", "cinema-state"] {
        for record in json_lines(&fs::read_to_string(third.join(format!("{topic}.jsonl"))).unwrap()) {
            deployment.produce(topic, Some(0), record["key"].as_str(), bytes(&record).as_deref());
        }
    }
    let texts = fs::read_to_string(third.join("texts.txt")).unwrap();
    let tokens =
        texts.split(' ').filter(|word| word.starts_with("https://")).map(|link| link.rsplit('/').next().unwrap());
    let [ana, ben, _, ticket] = Vec::from_iter(tokens)[..] else { panic!("there are four links") };
    let _workers =
        [deployment.worker("a", &["--accept-input-loss"]), deployment.cinema_worker(&["--accept-input-loss"])]
            .map(Process::ready);
    let gateway = deployment.gateway(&[]);
    let open = |token: &str| gateway.get(&format!("/v1/visits/{token}")).fetch();
    assert_eq!([ana, ben].map(|token| open(token).ok()["party"]["name"].clone()), ["Ana", "Ben"]);
    assert_eq!(
        gateway.get(&format!("/v1/bookings/{ticket}")).fetch().ok()["booking"]["tickets"][0]["seats"],
        json!(["A1", "A2"])
    );

    gateway.send(&[
        event("unblock_table", json!({"table_id": "T2"})),
        event("amend", json!({"reservations": {"max_days_ahead": 36_500}})),
        event("change_reservation", json!({"party_id": "8", "starts_at": "2099-03-05 20:00"})),
        event("cancel_reservation", json!({"party_id": "7"})),
        event("reserve", json!({"party_id": "7", "name": "Zoe", "size": 2, "starts_at": "2099-03-05 19:00"})),
    ]);
    assert_eq!(open(ben).ok()["party"]["since"], "2099-03-05T20:00:00Z");
    assert_eq!(open(ana).problem(), "404 unknown_link");
}

#[test]
fn released_events_outcomes_and_notifications_read_as_they_did() {
    let deployment = Deployment::new(1);
    for topic in ["restaurant-events", "restaurant-outcomes", "notifications"] {
        plant(&deployment, topic);
        let (now, then) = (deployment.tail(topic), records(topic));
        assert_eq!(now.len(), then.len());
        for (now, then) in now.iter().zip(&then) {
            then["reads_as"].as_object().unwrap().iter().for_each(|(field, value)| assert_eq!(now[field], *value));
        }
    }
}
