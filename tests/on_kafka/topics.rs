//! Topics and offsets that are missing, wrongly configured, or changed while the processor relies on them.

use std::fs;
use std::time::Duration;

use rdkafka::Offset;
use rdkafka::admin::{AdminOptions, NewPartitions, ResourceSpecifier};
use rdkafka::producer::Producer;
use serde_json::json;

use crate::crashes::copy_dir;
use crate::harness::*;

/// Returns a deployment in which Ana holds the table and Ben waits. Its worker, `a`, has stopped.
pub fn with_history() -> Deployment {
    let deployment = Deployment::new(1);
    deployment.send(&[one_table(3600), join("ana"), join("ben")]);
    let mut worker = deployment.worker("a", &[]);
    deployment.await_caught_up();
    worker.stop();
    deployment
}

/// Checks that a running worker has the state that [`with_history`] left: when Ana cancels, Ben gets her table.
fn assert_history_is_kept(deployment: &Deployment) {
    deployment.send(&[event("cancel", json!({"party_id": "ana"}))]);
    assert_eq!(summarize(&deployment.outcomes(6)[4..]), ["cancelled ana T1", "offered ben T1"]);
}

fn delete_topic(deployment: &Deployment, name: &str) {
    block_on(deployment.admin().delete_topics(&[&deployment.topic(name)], &AdminOptions::new()))
        .unwrap()
        .remove(0)
        .unwrap();
}

/// Deletes a topic, and has `maitred setup` create it again, empty.
pub fn recreate(deployment: &Deployment, name: &str) {
    delete_topic(deployment, name);
    wait_until("the topic to be made again", || {
        String::from_utf8_lossy(&deployment.run(&["setup"]).stdout).contains("created")
    });
}

/// Gives a second partition to a topic that has one.
pub fn add_partition(deployment: &Deployment, name: &str) {
    let topic = deployment.topic(name);
    let added = block_on(deployment.admin().create_partitions([&NewPartitions::new(&topic, 2)], &AdminOptions::new()));
    added.unwrap().remove(0).unwrap();
}

/// Deletes the restaurant processor's consumer group, and its committed offsets with it.
pub fn delete_group(deployment: &Deployment) {
    let group = deployment.topic("restaurant-processor");
    wait_until("the group to go", || {
        block_on(deployment.admin().delete_groups(&[&group], &AdminOptions::new())).unwrap()[0].is_ok()
    });
}

#[test]
fn a_missing_topic_is_named_with_the_remedy() {
    let deployment = Deployment::without_topics(&Broker::shared(), 1);
    for args in [&["send", "-"][..], &["tail", "notifications"], &["audit"], &["sms"]] {
        assert!(deployment.error_output(args).contains("does not exist. Run `maitred setup`"));
    }
    deployment.worker("a", &[]).fails_saying(&["restaurant-events does not exist", "maitred setup"]);
}

#[test]
fn setup_can_be_repeated_and_refuses_what_is_unfit() {
    let deployment = Deployment::new(2);
    assert_eq!(deployment.output(&["setup", "--partitions", "2"]).matches("checked").count(), 17);
    assert!(
        deployment.error_output(&["setup", "--partitions", "3"]).contains("has 2 partitions, where 3 are expected")
    );
    deployment.reconfigure("restaurant-events", &[("message.timestamp.type", "CreateTime")]);
    wait_until("the setting to spread", || !deployment.run(&["setup"]).status.success());
    deployment.worker("a", &[]).fails_saying(&["needs message.timestamp.type=LogAppendTime"]);
}

#[test]
fn a_compacted_changelog_restores_onto_a_stale_disk_and_an_empty_one() {
    let broker = Broker::start();
    let deployment = Deployment::on(&broker.address, 1);
    let eager = [
        ("cleanup.policy", "compact"),
        ("segment.ms", "100"),
        ("min.cleanable.dirty.ratio", "0"),
        ("delete.retention.ms", "100"),
    ];
    deployment.reconfigure("restaurant-state", &eager);

    // A copy of the state directory is set aside, to go stale.
    let load = Load::at_rate(&deployment, 200, 3);
    let mut worker = deployment.worker("a", &[]).ready();
    wait_until("some parties", || worker.metric("maitred_seatings_total") > 10.0);
    worker.stop();
    copy_dir(&deployment.path("a"), &deployment.path("stale"));

    // Find a visit that the copy has, and that will soon be deleted from the changelog.
    let visits = || {
        deployment
            .tail("restaurant-state")
            .into_iter()
            .filter(|record| record["key"].as_str().unwrap().starts_with('v'))
    };
    let history: Vec<_> = visits().collect();
    let is_last = |index: &usize| history[index + 1..].iter().all(|later| later["key"] != history[*index]["key"]);
    // It must be a seated one, because a cancelled visit is kept for half an hour.
    let stored = (0..history.len())
        .filter(is_last)
        .map(|index| &history[index])
        .find(|visit| visit["value"]["seated_at"].is_string())
        .unwrap();

    let mut worker = deployment.worker("a", &[]).ready();
    wait_until("a stored visit's tombstone to be compacted away", || {
        visits().all(|visit| visit["key"] != stored["key"])
    });
    worker.stop();

    // The stale copy can no longer learn of that deletion from the changelog's tail.
    let mut stale = deployment.worker("stale", &[]).ready();
    stale.await_log("the whole changelog will be read");
    deployment.await_progress();
    stale.stop();
    let _empty = deployment.worker("empty", &[]);
    load.verify();
}

#[test]
fn with_the_groups_offsets_deleted_the_changelog_says_where_to_go_on() {
    for state_dir in ["a", "empty"] {
        let deployment = with_history();
        delete_group(&deployment);
        let worker = deployment.worker(state_dir, &[]);
        assert_history_is_kept(&deployment);
        worker.await_metric("maitred_input_records_total", 1);
        deployment.audit();
    }
}

#[test]
fn input_that_was_trimmed_unread_stops_the_worker_until_the_loss_is_accepted() {
    let deployment = with_history();
    deployment.send(&[join("cy")]);
    deployment.trim("restaurant-events", Offset::End);
    deployment.worker("a", &[]).fails_saying(&["deleted before they were read", "--accept-input-loss"]);
    let worker = deployment.worker("a", &["--accept-input-loss"]);
    assert_history_is_kept(&deployment);
    worker.await_metric("maitred_skipped_offsets_total", 1);
    deployment.audit();
}

#[test]
fn input_that_was_trimmed_after_it_was_read_is_no_loss() {
    let deployment = with_history();
    deployment.trim("restaurant-events", Offset::End);
    deployment.trim("notifications", Offset::End);
    let _worker = deployment.worker("a", &[]);
    assert_history_is_kept(&deployment);
    deployment.audit();
}

#[test]
fn added_partitions_stop_a_running_worker_and_the_next() {
    let deployment = with_history();
    let mut worker = deployment.worker("a", &[]).ready();
    let shared = ["notifications", "dead-letters", "payments", "history"];
    for name in ["restaurant-events", "restaurant-state", "restaurant-outcomes"].into_iter().chain(shared) {
        add_partition(&deployment, name);
    }
    worker.fails_saying(&["partitions", "ids no longer lead to their state", "--topic-prefix"]);
    deployment.worker("a", &[]).fails_saying(&["had 1 partitions", "--topic-prefix"]);
}

#[test]
fn another_partitioner_is_refused() {
    with_history().worker("a", &["--partitioner", "crc32"]).fails_saying(&["written with --partitioner murmur2"]);
}

#[test]
fn a_partition_with_no_history_refuses_another_routing_too() {
    let deployment = Deployment::new(2);
    deployment.send(&[one_table(3600)]);
    let mut worker = deployment.worker("a", &[]);
    deployment.await_caught_up();
    worker.stop();
    // The restaurant's own partition cannot restore, and so cannot be the one that objects.
    let _blocker = deployment.open_transaction_on("restaurant-state", 0..1);
    deployment.worker("a", &["--partitioner", "crc32"]).fails_saying(&["partition 1", "--partitioner murmur2"]);
}

#[test]
fn a_deleted_output_topic_stops_the_worker() {
    let deployment = with_history();
    let mut worker = deployment.worker("a", &[]).ready();
    delete_topic(&deployment, "dead-letters");
    worker.fails_saying(&["dead-letters was deleted", "maitred setup"]);
}

#[test]
fn a_producers_transaction_markers_are_not_left_as_unread_input() {
    let deployment = with_history();
    deployment.open_transaction("restaurant-events").abort_transaction(Duration::from_secs(60)).unwrap();
    let mut worker = deployment.worker("a", &[]);
    deployment.await_caught_up();
    worker.stop();
    deployment.trim("restaurant-events", Offset::End);
    let _worker = deployment.worker("a", &[]);
    assert_history_is_kept(&deployment);
}

#[test]
fn a_dead_letter_too_large_for_its_topic_is_cut_and_marked() {
    let deployment = with_history();
    deployment.reconfigure("dead-letters", &[("max.message.bytes", "100000")]);
    deployment.produce("restaurant-events", Some(0), Some("bistro/soho"), Some(&[b'x'; 200_000]));
    let _worker = deployment.worker("a", &[]);
    assert_history_is_kept(&deployment);
    assert_eq!(deployment.tail("dead-letters")[0]["truncated"], "true");
}

#[test]
fn a_recreated_input_stops_the_worker_until_the_loss_is_accepted() {
    let deployment = with_history();
    let mut worker = deployment.worker("a", &[]).ready();
    // These offsets come again in the new topic, with other records.
    for _ in 0..3 {
        deployment.produce("restaurant-events", Some(0), None, Some(b"junk"));
    }
    deployment.await_caught_up();
    recreate(&deployment, "restaurant-events");
    worker.fails_saying(&["recreated"]);
    deployment.send(&vec![event("tick", json!({})); 5]);
    deployment.worker("a", &[]).fails_saying(&["input topic was deleted and recreated", "--accept-input-loss"]);
    let _worker = deployment.worker("a", &["--accept-input-loss"]);
    assert_history_is_kept(&deployment);
    deployment.audit();
}

#[test]
fn a_recreated_changelog_stops_the_worker() {
    let deployment = with_history();
    let mut worker = deployment.worker("a", &[]).ready();
    recreate(&deployment, "restaurant-state");
    worker.fails_saying(&["restaurant-state was deleted"]);
    for state_dir in ["a", "empty"] {
        deployment.worker(state_dir, &[]).fails_saying(&["the changelog has lost state", "Restore that topic"]);
    }
    delete_group(&deployment);
    deployment.worker("a", &[]).fails_saying(&["state that the changelog knows nothing of"]);
}

#[test]
fn a_record_that_no_checkpoint_accounts_for_stops_the_worker() {
    let deployment = with_history();
    // This is how an aborted record would look, if a broker wrongly showed it.
    deployment.produce("restaurant-state", Some(0), Some("v1/bistro/soho"), None);
    deployment.worker("a", &[]).fails_saying(&["does not match its checkpoint's digest", "KAFKA-20734"]);
}

#[test]
fn a_newer_changelog_is_refused_by_name() {
    let deployment = with_history();
    // The first byte of a checkpoint is its format's version.
    deployment.produce("restaurant-state", Some(0), Some("checkpoint"), Some(&[99, 0]));
    fs::remove_dir_all(deployment.path("a")).unwrap();
    deployment.worker("a", &[]).fails_saying(&["format version 99", "Run the release that wrote it"]);
}

#[test]
fn setup_names_a_setting_that_the_cluster_refuses_and_never_calls_a_refusal_an_update() {
    const CREATE_TOPICS: i16 = 19;
    const ALTER_CONFIGS: i16 = 44;
    // The proxy spoils the values of segment.bytes and of a day's retention, so that the broker refuses them.
    let deployment = Deployment::without_topics(&Broker::shared(), 1);
    let proxy = Proxy::to(&Broker::shared());
    proxy.rewrite(CREATE_TOPICS, b"67108864", b"6710886x");
    proxy.rewrite(ALTER_CONFIGS, b"86400000", b"8640000x");

    let created = deployment.output(&["setup", "--partitions", "1", "--brokers", &proxy.address]);
    assert!(created.contains("the cluster refuses segment.bytes=67108864, so "), "{created}");
    let update = deployment.run(&["setup", "--retention-seconds", "86400", "--brokers", &proxy.address]);
    let [printed, refusal] = [update.stdout, update.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(!update.status.success(), "{refusal}");
    assert!(refusal.contains("retention.ms"), "{refusal}");
    assert!(!printed.contains("updated"), "{refusal}");

    // The settings that the cluster did accept are in place, and a worker can run.
    let state = deployment.topic("restaurant-state");
    let options = AdminOptions::new();
    let described = block_on(deployment.admin().describe_configs([&ResourceSpecifier::Topic(&state)], &options));
    let settings = described.unwrap().remove(0).unwrap();
    let tombstones = settings.get("delete.retention.ms").unwrap();
    assert_eq!(tombstones.value.as_deref(), Some("86400000"));
    assert!(!tombstones.is_default);
    deployment.worker("a", &[]).ready();
}
