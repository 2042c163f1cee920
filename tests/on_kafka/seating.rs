//! Seating guests from end to end, with no fault but bad input.

use std::time::Duration;

use apache_avro::Schema;
use apache_avro::headers::{HeaderBuilder, RabinFingerprintHeader};
use base64::prelude::{BASE64_STANDARD, Engine};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{Message, Offset, TopicPartitionList};
use serde_json::{Value, json};

use crate::harness::*;

#[test]
fn an_offer_reaches_a_webhook_and_the_metrics() {
    let deployment = Deployment::new(3);
    let provider = FakeSmsProvider::start(|_| SmsResponse::Accept);
    let mut worker = deployment.worker("a", &["--log-level", "trace"]).ready();
    let mut sender = provider.webhook_sender(&deployment, &["--log-level", "trace"]).ready();
    deployment.send(&[one_table(300), join("ana")]);
    for event in [join("ben"), join("cy"), join("cy"), event("cancel", json!({"party_id": "cy"}))] {
        deployment.publish("restaurant-events", &event);
    }

    let outcomes = deployment.outcomes(7);
    assert_eq!(
        summarize(&outcomes),
        ["configured", "queued ana", "offered ana T1", "queued ben", "queued cy", "rejected cy", "cancelled cy"]
    );

    // The offer becomes a notification, and the notification becomes a text.
    let notification = &deployment.tail("notifications")[0];
    let text = &provider.delivered(1)[0];
    for field in ["restaurant_id", "party_id", "table_id", "assignment_id", "expires_at"] {
        assert_eq!(notification[field], outcomes[2][field], "{field}");
    }
    assert_eq!(text.to.as_str(), "+12025550143");
    assert_eq!(text.idempotency_key.as_deref(), notification["notification_id"].as_str());
    assert!(text.body.starts_with("Your table (T1) is ready."), "{}", text.body);

    // The metrics count what happened.
    for series in [
        r#"maitred_offers_total{chain="bistro"}"#,
        r#"maitred_wait_seconds_bucket{chain="bistro",party_size="1-2",le="10"}"#,
        r#"maitred_waiting_parties{chain="bistro"}"#,
        r#"maitred_tables{chain="bistro",state="held"}"#,
        r#"maitred_walk_aways_total{chain="bistro"}"#,
        r#"maitred_refusals_total{chain="bistro",code="party_already_active"}"#,
    ] {
        worker.await_metric(series, 1);
    }
    assert!(worker.metric("maitred_commit_seconds_count") >= 1.0);
    sender.await_metric(r#"maitred_texts_total{result="sent"}"#, 1);

    // Both services are healthy, and even their trace logs have no phone number or secret.
    for service in [&mut worker, &mut sender] {
        wait_until("no lag", || service.get("/metrics").contains("\nmaitred_lag_records 0\n"));
        assert!(service.get("/healthz").ends_with("ok\n"));
        service.stop();
        assert!(json_lines(&service.log()).len() > 2);
        assert!(!service.log().contains("5550143"));
        assert!(!service.log().contains("hunter2"));
    }
    assert!(!Value::from(outcomes).to_string().contains("5550143"));
}

#[test]
fn a_hold_expires_with_no_further_input() {
    let deployment = Deployment::new(2);
    let worker = deployment.worker("a", &[]).ready();
    deployment.send(&[one_table(1), join("ana"), join("ben")]);
    let outcomes = deployment.outcomes(7);
    assert_eq!(summarize(&outcomes[4..]), ["expired ana T1", "offered ben T1", "expired ben T1"]);
    assert_eq!(outcomes[4]["at"], outcomes[2]["expires_at"]);
    assert_eq!(outcomes[4]["event_id"], Value::Null);
    worker.await_metric("maitred_expiries_total", 2);
    deployment.audit();
}

#[test]
fn kafka_gives_the_outcomes_that_replay_does() {
    let deployment = Deployment::new(4);
    let _worker = deployment.worker("a", &[]).ready();
    let load = Load::at_rate(&deployment, 4000, 40);
    wait_until("a full evening", || load.sent() > 10_000);
    load.verify();
}

#[test]
fn output_is_avro_unless_json_is_asked_for() {
    for (args, first_bytes) in [(&[][..], &b"\xc3\x01"[..]), (&["--output-format", "json"], b"{\"")] {
        let deployment = Deployment::new(1);
        let _worker = deployment.worker("a", args);
        let sender = deployment.sender(&[]);
        deployment.send(&[one_table(300), join("ana")]);
        wait_until("the text", || sender.stdout().starts_with("text to +1*******143: Your table"));
        for topic in ["restaurant-outcomes", "notifications"] {
            let consumer: BaseConsumer = deployment.client().set("group.id", "none").create().unwrap();
            let mut list = TopicPartitionList::new();
            list.add_partition_offset(&deployment.topic(topic), 0, Offset::Beginning).unwrap();
            consumer.assign(&list).unwrap();
            let record = wait_for("a record", || consumer.poll(Duration::from_millis(100))?.ok());
            assert!(record.payload().unwrap().starts_with(first_bytes));
        }
    }
}

#[test]
fn each_bad_record_is_dead_lettered_and_the_partition_goes_on() {
    let deployment = Deployment::new(2);
    deployment.send(&[one_table(300)]);
    let worker = deployment.worker("a", &[]).ready();

    // Each bad record is the cause that its dead letter must give, its key and its value.
    let right_key = Some("bistro/soho");
    let bytes = |event: Value| Some(event.to_string().into_bytes());
    let schema = Schema::parse_str(include_str!("../../schemas/restaurant-event.avsc")).unwrap();
    let mut truncated_avro = RabinFingerprintHeader::from_schema(&schema).build_header();
    truncated_avro.extend(b"\x04e1\x16bistro/so");
    let bad = [
        ("invalid_avro", right_key, Some(truncated_avro)),
        ("unknown_schema", right_key, Some(b"\xc3\x01another schema".to_vec())),
        ("invalid_json", right_key, Some(b"{\"phone\": \"+12025550143\"".to_vec())),
        ("empty_value", right_key, None),
        ("too_large", right_key, Some(vec![b' '; 900_000])),
        ("unknown_type", right_key, bytes(event("dance", json!({})))),
        ("invalid_field", right_key, bytes(event("join", json!({"party_id": "ana", "size": 0})))),
        ("wrong_key", Some("ana"), bytes(join("ana"))),
        ("wrong_key", None, bytes(join("ana"))),
        ("invalid_field", right_key, bytes(event("join", json!({})))),
    ];
    // With murmur2, bistro/soho belongs on partition 0.
    for (number, (_, key, value)) in bad.iter().enumerate() {
        let partition = i32::from(number + 1 == bad.len());
        deployment.produce("restaurant-events", Some(partition), *key, value.as_deref());
    }
    deployment.send(&[join("ben")]);
    assert_eq!(summarize(&deployment.outcomes(3)), ["configured", "queued ben", "offered ben T1"]);
    deployment.audit();

    // Each dead letter keeps its record whole. Only the last record was on the other partition.
    let mut letters = deployment.tail("dead-letters");
    letters.sort_by_key(|letter| letter["origin_partition"].to_string());
    assert_eq!(letters.len(), bad.len());
    for (letter, (cause, key, value)) in letters.iter().zip(&bad) {
        assert_eq!(letter["cause"].as_str(), Some(*cause));
        assert_eq!(letter["key"].as_str(), *key);
        let as_text = letter["value"].as_str().map(Vec::from);
        let as_base64 = letter["value_base64"].as_str().map(|text| BASE64_STANDARD.decode(text).unwrap());
        assert_eq!(&as_text.or(as_base64), value);
        assert_eq!(letter["origin_topic"], deployment.topic("restaurant-events"));
    }

    assert!(!worker.log().contains("5550143"));
}

#[test]
fn both_partitioners_agree_with_librdkafka() {
    for (ours, theirs) in [("murmur2", "murmur2_random"), ("crc32", "consistent_random")] {
        let deployment = Deployment::new(7);
        let producer: BaseProducer = deployment.client().set("partitioner", theirs).create().unwrap();
        for id in (0..100).map(|number| format!("{}/{number}", "é".repeat(number % 9))) {
            let value =
                event("configure", json!({"restaurant_id": id, "tables": [{"id": "T1", "capacity": 2}]})).to_string();
            producer.send(BaseRecord::to(&deployment.topic("restaurant-events")).key(&id).payload(&value)).unwrap();
        }
        producer.flush(Duration::from_secs(60)).unwrap();
        let _worker = deployment.worker("a", &["--partitioner", ours]);
        deployment.await_caught_up();
        assert_eq!(deployment.tail("restaurant-outcomes").len(), 100);
    }
}

#[test]
fn the_audit_catches_each_breach_that_is_planted_on_the_topics() {
    let deployment = Deployment::new(1);
    deployment.send(&[
        one_table(300),
        join("ana"),
        join("ben"),
        join("cy"),
        event("cancel", json!({"party_id": "cy"})),
    ]);
    let mut worker = deployment.worker("a", &[]);
    deployment.audit();
    worker.stop();

    let outcomes = deployment.outcomes(6);
    let text = deployment.tail("notifications").remove(0);
    let offer = |party: &str, table: &str| {
        let mut offer = outcomes[2].clone();
        offer["party_id"] = party.into();
        offer["table_id"] = table.into();
        offer["assignment_id"] = party.into();
        offer["at"] = outcomes[5]["at"].clone();
        offer
    };
    let audit = || {
        let output = deployment.run(&["audit"]);
        (output.status.success(), String::from_utf8(output.stdout).unwrap())
    };

    // Input that is yet to be processed is a breach only with --caught-up.
    deployment.send(&[join("dee")]);
    assert!(deployment.run(&["audit"]).status.success());
    assert!(!deployment.run(&["audit", "--caught-up"]).status.success());

    // Each forged record breaks rules that the audit has not named before. The last is an outcome for Eve, which leaves
    // Dee's earlier event without one.
    let mut last = join("eve");
    deployment.publish("restaurant-events", &last);
    last["type"] = "queued".into();
    last["at"] = outcomes[5]["at"].clone();
    for (topic, record, rules) in [
        ("notifications", text, &["text_repeated"][..]),
        ("restaurant-outcomes", outcomes[5].clone(), &["input_answered_twice"]),
        ("restaurant-outcomes", offer("ana", "T2"), &["party_in_two_places", "text_missing"]),
        ("restaurant-outcomes", offer("ben", "T2"), &["table_given_twice"]),
        ("restaurant-outcomes", offer("cy", "T3"), &["absent_party_has_table"]),
        ("restaurant-outcomes", last, &["input_unanswered"]),
    ] {
        let (_, printed_before) = audit();
        assert!(!printed_before.contains(rules[0]));
        deployment.publish(topic, &record);
        let (passed, printed) = audit();
        assert!(!passed, "{printed}");
        assert!(rules.iter().all(|rule| printed.contains(rule)), "{printed}");
    }
}
