//! Several loops in one worker, and several partitions on one loop, none of which may hold up another.

use serde_json::{Value, json};

use crate::harness::*;

/// Moves events to a restaurant that is on this one of two partitions.
fn on_partition(partition: u32, events: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let is_there = |id: &String| murmur2::murmur2(id.as_bytes(), murmur2::KAFKA_SEED) % 2 == partition;
    let id = (0..).map(|number| format!("chain-{partition}/{number}")).find(is_there).unwrap();
    let moved = |mut event: Value| {
        event["restaurant_id"] = id.as_str().into();
        event
    };
    events.into_iter().map(moved).collect()
}

#[test]
fn a_loop_goes_on_while_another_is_stuck_in_a_step() {
    let deployment = Deployment::new(2);
    let worker = deployment.worker("a", &["--loops", "2", "--max-step-seconds", "60"]).ready();
    deployment.send(&on_partition(0, [one_table(3600)]));
    deployment.outcomes(1);
    let endless = event("join", json!({"event_id": "provoke-overrun", "party_id": "ben", "size": 2}));
    deployment.publish("restaurant-events", &on_partition(0, [endless])[0]);

    for (answered, event) in [(2, one_table(3600)), (4, join("ana"))] {
        deployment.publish("restaurant-events", &on_partition(1, [event])[0]);
        deployment.outcomes(answered);
    }
    let mut outcomes = summarize(&deployment.outcomes(4));
    outcomes.sort();
    assert_eq!(outcomes, ["configured", "configured", "offered ana T1", "queued ana"]);
    assert!(!worker.log().contains("a step has taken over"), "the other loop is still stuck");
}

#[test]
fn a_burst_is_applied_whole_and_in_order_while_another_partition_of_its_loop_is_served() {
    // They take several times the memory at which a partition is paused.
    const JOINS: usize = 12_000;
    let deployment = Deployment::new(2);
    let party = |number| event("join", json!({"party_id": number, "size": 2, "notes": "x".repeat(2000)}));
    let burst = [one_table(3600)].into_iter().chain((0..JOINS).map(party));
    deployment.send(&on_partition(0, burst.chain([event("cancel", json!({"party_id": 0}))])));
    deployment.send(&on_partition(1, [one_table(3600), join("ana")]));
    let _worker = deployment.worker("a", &["--loops", "1"]);

    let outcomes = deployment.outcomes(JOINS + 7);
    let queued = outcomes.iter().filter(|outcome| outcome["type"] == "queued" && outcome["party_id"] != "ana");
    assert!(queued.map(|outcome| outcome["party_id"].as_str().unwrap()).eq((0..JOINS).map(|it| it.to_string())));

    // A hold begins when it is decided, so the offers tell the order. Party 1 gets its table at the end of the burst.
    let expiry_of = |party: &str| {
        let is_offer = |outcome: &&Value| outcome["type"] == "offered" && outcome["party_id"] == party;
        time_of(&outcomes.iter().find(is_offer).unwrap()["expires_at"])
    };
    assert!(expiry_of("ana") < expiry_of("1"));
    deployment.audit();
}

#[test]
fn a_worker_shows_its_lag_by_the_time_it_is_ready() {
    let deployment = Deployment::new(1);
    // Nothing behind an open transaction can be read, so the lag stays.
    let _open = deployment.open_transaction("restaurant-events");
    deployment.publish("restaurant-events", &one_table(3600));
    assert_eq!(deployment.worker("a", &[]).ready().metric("maitred_lag_records"), 2.0);
}

#[test]
fn a_worker_that_is_killed_may_return_with_any_number_of_loops() {
    let deployment = Deployment::new(5);
    let load = Load::start(&deployment);
    for loops in ["4", "1", "3"] {
        let mut worker = deployment.worker("a", &["--loops", loops]).ready();
        deployment.await_progress();
        worker.await_metric(r#"maitred_partitions{state="live"}"#, 5);
        worker.kill();
    }
    let _worker = deployment.worker("a", &["--loops", "2"]);
    load.verify();
}
