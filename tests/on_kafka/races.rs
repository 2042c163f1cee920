//! Producers that race one another.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde_json::{Value, json};

use crate::harness::*;

const RACES: usize = 10_000;
const RACES_PER_HEAT: usize = 100;
const TABLES: [&str; 3] = ["T1", "T2", "T3"];
const LINE: [&str; 4] = ["ana", "ben", "cy", "dee"];

fn at(restaurant: usize, kind: &str, mut fields: Value) -> Value {
    fields["restaurant_id"] = format!("race/{restaurant}").into();
    event(kind, fields)
}

/// What must follow when the racers arrive in this order. A racer is a table, or the cancellation.
fn allowed(order: &[&str]) -> Vec<String> {
    let (mut line, mut anas_table, mut story) = (LINE.to_vec(), None, Vec::new());
    for &racer in order {
        let freed = if racer == "cancel" {
            story.push(anas_table.map_or("cancelled ana".into(), |table| format!("cancelled ana {table}")));
            line.retain(|party| *party != "ana");
            anas_table
        } else {
            story.push(format!("finished at-{racer} {racer}"));
            Some(racer)
        };
        if let Some(table) = freed {
            let party = line.remove(0);
            anas_table = anas_table.or((party == "ana").then_some(table));
            story.push(format!("offered {party} {table}"));
        }
    }
    story
}

#[test]
fn every_table_freed_at_once_against_a_cancellation_ten_thousand_times() {
    let deployment = Deployment::new(4);
    let _workers = ["a", "b"].map(|name| deployment.worker(name, &[]));
    let full_house = |race| {
        let floor = at(
            race,
            "configure",
            json!({"tables": TABLES.map(|id| json!({"id": id, "capacity": 2})), "hold_seconds": 86_400}),
        );
        let seated = TABLES
            .map(|table| at(race, "seat", json!({"party_id": format!("at-{table}"), "table_id": table, "size": 2})));
        [floor]
            .into_iter()
            .chain(seated)
            .chain(LINE.map(|party| at(race, "join", json!({"party_id": party, "size": 2}))))
    };
    deployment.send(&Vec::from_iter((0..RACES).flat_map(full_house)));

    let (start, topic) = (Barrier::new(4), deployment.topic("restaurant-events"));
    let run = |racer: &str| {
        let producer: BaseProducer =
            deployment.client().set("enable.idempotence", "true").set("linger.ms", "1").create().unwrap();
        for race in 0..RACES {
            if race % RACES_PER_HEAT == 0 {
                while producer.flush(Duration::from_millis(2)).is_err() {}
                start.wait();
            }
            let mut event = if racer == "cancel" {
                at(race, "cancel", json!({"party_id": "ana"}))
            } else {
                at(race, "free_table", json!({"table_id": racer}))
            };
            event["event_id"] = racer.into();
            producer
                .send(BaseRecord::to(&topic).key(event["restaurant_id"].as_str().unwrap()).payload(&event.to_string()))
                .unwrap();
        }
        producer.flush(Duration::from_secs(60)).unwrap();
    };
    let racers = [&TABLES[..], &["cancel"]].concat();
    thread::scope(|scope| racers.iter().for_each(|racer| drop(scope.spawn(|| run(racer)))));
    deployment.audit();

    let of_racers = |topic| {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for record in
            deployment.tail(topic).into_iter().filter(|record| racers.contains(&record["event_id"].as_str().unwrap()))
        {
            all.entry(record["restaurant_id"].to_string()).or_default().push(record);
        }
        all
    };
    let (events, outcomes, mut cancels_first) =
        (of_racers("restaurant-events"), of_racers("restaurant-outcomes"), BTreeSet::new());
    assert_eq!(events.len(), RACES);
    for (restaurant, events) in &events {
        let order = Vec::from_iter(events.iter().map(|event| event["event_id"].as_str().unwrap()));
        assert_eq!((order.len(), story(&outcomes[restaurant])), (4, allowed(&order)), "{restaurant}");
        cancels_first.insert(order[0] == "cancel");
    }
    assert_eq!(cancels_first.len(), 2, "the cancellation both won and lost");
}
