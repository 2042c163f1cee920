//! Partitions that move between workers, sometimes without their old owner's knowledge.

use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{BaseProducer, Producer};
use rustix::process::Signal;
use serde_json::json;

use crate::harness::*;

const LIVE_PARTITIONS: &str = r#"maitred_partitions{state="live"}"#;

const INIT_PRODUCER_ID: i16 = 22;

/// Returns a worker that is frozen as it commits the expiry of Ana's hold, with `call` kept back in the proxy. A worker
/// has two producers that take turns, and `producer` chooses which of them, 0 or 1, makes that commit.
fn start_zombie(deployment: &Deployment, proxy: &Proxy, call: TransactionCall, producer: usize) -> Process {
    let zombie = deployment.worker("a", &["--brokers", &proxy.address]).ready();
    // Each event gets a transaction of its own, so one extra tick moves the expiry to the other producer.
    let ticks = vec![event("tick", json!({})); producer];
    for event in ticks.into_iter().chain([one_table(4), join("ana"), one_table(3600), join("ben")]) {
        deployment.publish("restaurant-events", &event);
        deployment.await_caught_up();
    }
    proxy.intercept_before(call);
    zombie.signal(Signal::STOP);
    zombie
}

/// Checks that a frozen worker commits nothing if its call arrives after another worker has taken over and done the
/// same work.
fn freeze_at(call: TransactionCall, producer: usize) {
    let deployment = Deployment::new(1);
    let proxy = Proxy::to(&Broker::shared());
    let mut zombie = start_zombie(&deployment, &proxy, call, producer);
    let mut successor = deployment.worker("b", &[]).ready();
    assert_eq!(summarize(&deployment.outcomes(7)[5..]), ["expired ana T1", "offered ben T1"]);

    // The zombie wakes, and finds that it has been fenced.
    proxy.release();
    zombie.signal(Signal::CONT);
    zombie.await_log("going back to the last commit");

    // It gets the partition back, and goes on from what its successor committed.
    successor.stop();
    deployment.send(&[event("seat", json!({"party_id": "ben"}))]);
    deployment.audit();
    assert_eq!(summarize(&deployment.outcomes(8)[5..]), ["expired ana T1", "offered ben T1", "seated ben T1"]);
    zombie.stop();
}

#[test]
fn a_worker_frozen_as_its_transaction_begins_commits_nothing() {
    freeze_at(TransactionCall::AddPartitions, 0);
}

#[test]
fn a_worker_frozen_as_it_sends_its_offsets_commits_nothing() {
    freeze_at(TransactionCall::SendOffsets, 1);
}

#[test]
fn a_worker_frozen_as_it_commits_commits_nothing() {
    freeze_at(TransactionCall::Commit, 0);
}

#[test]
fn a_worker_frozen_as_its_second_producer_commits_commits_nothing() {
    freeze_at(TransactionCall::Commit, 1);
}

/// Returns a worker that is frozen in a transaction that the broker never gets round to aborting, since it is told of a
/// timeout of ten minutes.
fn start_lasting_zombie(deployment: &Deployment, proxy: &Proxy, producer: usize) -> Process {
    proxy.rewrite(INIT_PRODUCER_ID, &5_000_i32.to_be_bytes(), &600_000_i32.to_be_bytes());
    start_zombie(deployment, proxy, TransactionCall::Commit, producer)
}

#[test]
fn a_successor_ends_the_transaction_that_a_lost_worker_has_left_open() {
    let deployment = Deployment::new(1);
    let proxy = Proxy::to(&Broker::shared());
    let _zombie = start_lasting_zombie(&deployment, &proxy, 1);
    let successor = deployment.worker("b", &[]);
    successor.await_metric("maitred_expiries_total", 1);
    proxy.release();
    deployment.send(&[event("seat", json!({"party_id": "ben"}))]);
    deployment.audit();
    assert_eq!(summarize(&deployment.outcomes(8)[5..]), ["expired ana T1", "offered ben T1", "seated ben T1"]);
}

#[test]
fn a_commit_that_succeeds_after_its_worker_was_replaced_is_waited_for() {
    let deployment = Deployment::new(1);
    let [proxy, successors_proxy] = [(); 2].map(|()| Proxy::to(&Broker::shared()));
    let zombie = start_lasting_zombie(&deployment, &proxy, 0);
    // The successor's attempt to end the transaction goes astray.
    let id = zombie.field_logged_as("starting", "worker");
    successors_proxy.rewrite(INIT_PRODUCER_ID, id.as_bytes(), id.to_uppercase().as_bytes());
    let successor = deployment.worker("b", &["--brokers", &successors_proxy.address]);
    successor.await_log("ending any transaction");
    proxy.release();
    deployment.send(&[event("seat", json!({"party_id": "ben"}))]);
    deployment.audit();
    assert_eq!(summarize(&deployment.outcomes(8)[5..]), ["expired ana T1", "offered ben T1", "seated ben T1"]);
    successor.await_metric("maitred_seatings_total", 1);
    assert_eq!(successor.metric("maitred_expiries_total"), 0.0, "the expiry is the frozen worker's");
}

#[test]
fn a_worker_that_is_fenced_again_and_again_stops() {
    let deployment = Deployment::new(1);
    let load = Load::start(&deployment);
    let mut worker = deployment.worker("a", &["--worker-id", "a"]).ready();

    // Each producer that starts with the worker's transactional id fences the worker's own.
    let mut impostor = deployment.client();
    impostor.set("transactional.id", deployment.topic("restaurant-processor-a-0"));
    wait_until("the worker to give up", || {
        impostor.create::<BaseProducer>().unwrap().init_transactions(Duration::from_secs(60)).ok();
        !worker.is_running()
    });
    worker.fails_saying(&["fenced three times", "--worker-id", "time out"]);
    let _successor = deployment.worker("a", &["--worker-id", "a"]);
    load.verify();
}

#[test]
fn a_worker_that_is_fenced_between_assignments_joins_again() {
    let deployment = Deployment::new(2);
    let load = Load::start(&deployment);
    let worker = deployment.worker("a", &["--worker-id", "a"]).ready();
    let join_as = |name: &str| {
        let group = deployment.topic("restaurant-processor");
        let mut config = deployment.client();
        config.set("group.id", &group).set("group.instance.id", format!("{group}-{name}"));
        let member: BaseConsumer = config.set("session.timeout.ms", "6000").create().unwrap();
        member.subscribe(&[&deployment.topic("restaurant-events")]).unwrap();
        member
    };

    // This member never polls, so it holds up every rebalance after its own.
    let stalled_member = join_as("y");
    worker.await_metric(LIVE_PARTITIONS, 1);
    let newcomer = join_as("z");
    worker.await_metric(LIVE_PARTITIONS, 0);
    let clients = || {
        let threads = std::fs::read_dir(format!("/proc/{}/task", worker.id())).unwrap().flatten();
        threads.filter(|it| std::fs::read(it.path().join("comm")).is_ok_and(|name| name == b"rdk:main\n")).count()
    };
    let clients_before = clients();
    let impostor = join_as("a");
    worker.await_log("joining again");

    // Closing a consumer in the middle of a rebalance can block for good.
    for member in [stalled_member, newcomer, impostor] {
        std::thread::spawn(move || drop(member));
    }
    load.verify();
    wait_until("the fenced consumer to be closed", || clients() == clients_before);
}

/// A worker dies with a commit on its way, which arrives when its successor has done the same work.
#[test]
fn a_restart_fences_both_of_a_workers_producers() {
    let deployment = Deployment::new(1);
    let proxy = Proxy::to(&Broker::shared());
    deployment.send(&[one_table(3600)]);
    // Ana's join is a worker's second transaction, after the floor's, and Ben's is a worker's first. So each of the two
    // producers has a turn.
    for party in ["ana", "ben"] {
        let mut worker = deployment.worker("a", &["--brokers", &proxy.address]).ready();
        deployment.await_caught_up();
        proxy.intercept_before_when(TransactionCall::Commit, || deployment.publish("restaurant-events", &join(party)));
        worker.kill();
        let mut successor = deployment.worker("a", &[]).ready();
        deployment.await_caught_up();
        proxy.release();
        deployment.send(&[event("tick", json!({}))]);
        deployment.await_caught_up();
        successor.stop();
    }
    deployment.audit();
    assert_eq!(summarize(&deployment.outcomes(4)[1..]), ["queued ana", "offered ana T1", "queued ben"]);
}

#[test]
fn a_worker_frozen_under_load_wakes_and_takes_its_share_again() {
    let deployment = Deployment::new(4);
    let workers = ["a", "b"].map(|name| deployment.worker(name, &[]));
    let load = Load::start(&deployment);
    for worker in &workers {
        worker.await_metric(LIVE_PARTITIONS, 2);
    }
    deployment.await_progress();

    workers[0].signal(Signal::STOP);
    workers[1].await_metric(LIVE_PARTITIONS, 4);
    deployment.await_progress();

    workers[0].signal(Signal::CONT);
    workers[1].await_metric(LIVE_PARTITIONS, 2);
    load.verify();
}

#[test]
fn partitions_go_from_one_worker_to_others_and_back() {
    let deployment = Deployment::new(6);
    let load = Load::start(&deployment);
    let first = deployment.worker("a", &[]).ready();
    for _ in 0..2 {
        let mut others = Vec::new();
        for (name, share) in [("b", 3), ("c", 2)] {
            others.push(deployment.worker(name, &[]));
            first.await_metric(LIVE_PARTITIONS, share);
            deployment.await_progress();
        }
        for other in &mut others {
            other.stop();
        }
        first.await_metric(LIVE_PARTITIONS, 6);
    }
    assert!(
        first.metric(r#"maitred_restores_total{base="memory"}"#) > 0.0,
        "a partition that stays is not loaded again"
    );
    load.verify();
    first.await_metric("maitred_tables", 400);
}

#[test]
fn a_partition_is_revoked_during_its_restore() {
    let deployment = Deployment::new(2);
    let load = Load::start(&deployment);
    let mut first = deployment.worker("a", &[]).ready();
    deployment.await_progress();
    first.stop();

    // No restore can get past this open transaction.
    let blocker = deployment.open_transaction("restaurant-state");
    let restoring = r#"maitred_partitions{state="restoring"}"#;
    let second = deployment.worker("b", &[]);
    second.await_metric(restoring, 2);
    let third = deployment.worker("c", &[]);
    second.await_metric(restoring, 1);
    third.await_metric(restoring, 1);
    blocker.abort_transaction(Duration::from_secs(60)).unwrap();
    load.verify();
}

#[test]
fn two_live_workers_with_one_id_do_not_both_go_on() {
    let deployment = Deployment::new(2);
    let load = Load::start(&deployment);
    let mut original = deployment.worker("a", &[]).ready();

    // The second state directory looks as it would on a clone of the whole disk, which cannot tell that it is a copy.
    std::fs::create_dir(deployment.path("b")).unwrap();
    let lock = std::fs::File::create(deployment.path("b/lock")).unwrap();
    let mut identity = json_lines(&std::fs::read_to_string(deployment.path("a/worker.json")).unwrap()).remove(0);
    identity["inode"] = std::os::unix::fs::MetadataExt::ino(&lock.metadata().unwrap()).into();
    std::fs::write(deployment.path("b/worker.json"), identity.to_string()).unwrap();

    let mut clone = deployment.worker("b", &[]);
    original.fails_saying(&["clone of", "state directory"]);
    load.verify();
    clone.stop();
}

#[test]
fn a_worker_with_anothers_name_takes_its_place_with_no_disk() {
    let deployment = Deployment::new(2);
    let load = Load::start(&deployment);
    let mut original = deployment.worker("a", &["--worker-id", "pod-0"]).ready();
    deployment.await_progress();
    let _replacement = deployment.worker("b", &["--worker-id", "pod-0"]);
    original.fails_saying(&["--worker-id"]);
    load.verify();
}
