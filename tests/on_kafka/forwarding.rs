//! A producer hashes keys in its own way, and the processor passes its events on to the right partitions.

use std::collections::BTreeMap;
use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde_json::json;

use crate::harness::*;

const RESTAURANTS: usize = 40;

/// Writes the `turns` of every restaurant with librdkafka's default settings. Turn 0 configures it, and each other
/// turn puts a party in line.
fn produce(deployment: &Deployment, producer: &BaseProducer, turns: std::ops::Range<usize>) {
    let topic = deployment.topic("restaurant-events");
    for turn in turns {
        for id in (0..RESTAURANTS).map(|number| format!("bistro/{number}")) {
            let mut event = match turn {
                0 => event(
                    "configure",
                    json!({"mode": "observe", "quotes": false, "tables": [{"id": "T1", "capacity": 2}]}),
                ),
                _ => event("join", json!({"party_id": turn, "size": 2})),
            };
            event["restaurant_id"] = id.as_str().into();
            producer.send(BaseRecord::to(&topic).key(&id).payload(&event.to_string())).unwrap();
        }
    }
    producer.flush(Duration::from_secs(60)).unwrap();
}

#[test]
fn a_default_producers_events_apply_once_and_in_order_though_workers_are_killed() {
    const TURNS: usize = 50;
    let mut deployment = Deployment::new(6);
    // With no window for event ids, only the mailbox can drop a message that is relayed twice.
    deployment.variables.push(("MAITRED_DEDUP_SECONDS", "0".into()));
    let producer: BaseProducer = ClientConfig::new().set("bootstrap.servers", &deployment.brokers).create().unwrap();
    let _steady = deployment.worker("a", &[]);
    let mut turns = 0;
    for _ in 0..4 {
        let mut worker = deployment.worker("b", &[]).ready();
        // The other worker does all of it until this one has been given some partitions.
        wait_until("the worker to forward something", || {
            produce(&deployment, &producer, turns..turns + TURNS);
            turns += TURNS;
            worker.metric("maitred_forwarded_total") > 0.0 || {
                deployment.await_caught_up();
                false
            }
        });
        worker.kill();
    }
    let _worker = deployment.worker("b", &[]);

    let mut by_restaurant = BTreeMap::<String, Vec<String>>::new();
    let outcomes = deployment.outcomes(turns * RESTAURANTS);
    for (outcome, summary) in outcomes.iter().zip(summarize(&outcomes)) {
        by_restaurant.entry(outcome["restaurant_id"].to_string()).or_default().push(summary);
    }
    let joins = (1..turns).map(|turn| format!("queued {turn}"));
    let expected = Vec::from_iter(["configured".to_owned()].into_iter().chain(joins));
    assert_eq!(by_restaurant.len(), RESTAURANTS);
    assert!(by_restaurant.values().all(|actual| *actual == expected));
    deployment.audit();
    assert_eq!(deployment.tail("restaurant-outcomes").len(), outcomes.len());
    assert!(deployment.tail("dead-letters").is_empty());
}

#[test]
fn forwarding_is_counted_and_leaves_nothing_behind_to_repartition() {
    let deployment = Deployment::new(2);
    let mut worker = deployment.worker("a", &[]);
    // With murmur2, bistro/soho belongs on partition 0.
    for event in [one_table(3600), join("ana")] {
        deployment.produce("restaurant-events", Some(1), Some("bistro/soho"), Some(event.to_string().as_bytes()));
    }
    assert_eq!(summarize(&deployment.outcomes(3)), ["configured", "queued ana", "offered ana T1"]);
    worker.await_metric("maitred_forwarded_total", 2);
    worker.await_metric("maitred_messages_waiting", 0);
    worker.stop();

    let moved = Deployment::without_topics(&deployment.brokers, 3);
    deployment.output(&["repartition", "--to-prefix", &moved.topic(""), "--partitions", "3"]);
    let _worker = moved.worker("a", &[]);
    moved.send(&[event("seat", json!({"party_id": "ana"}))]);
    assert_eq!(summarize(&moved.outcomes(1)), ["seated ana T1"]);
}
