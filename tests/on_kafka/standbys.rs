//! Workers that keep each other's partitions warm, and take over from one another.

use std::process::Command;
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer};

use crate::harness::*;

const LIVE_PARTITIONS: &str = r#"maitred_partitions{state="live"}"#;
const WARM: &str = r#"maitred_standbys{state="warm"}"#;
const FROM_STANDBY: &str = r#"maitred_restores_total{base="standby"}"#;

fn restores_from_disk(worker: &Process) -> f64 {
    ["store", "nothing"].iter().map(|base| worker.metric(&format!(r#"maitred_restores_total{{base="{base}"}}"#))).sum()
}

#[test]
fn each_step_of_a_rolling_restart_and_a_kill_is_served_from_standbys() {
    let deployment = Deployment::new(4);
    let load = Load::start(&deployment);
    let start = |name: &str| deployment.worker(name, &["--snapshot-seconds", "1", "--scrub-seconds", "2"]).ready();
    let mut workers = vec![start("a")];
    deployment.await_progress();
    assert_eq!(workers[0].metric("maitred_standbys"), 0.0, "a worker that is alone has nothing to stand by for");
    workers.push(start("b"));
    assert_eq!(
        (workers[1].metric(FROM_STANDBY), restores_from_disk(&workers[1])),
        (2.0, 0.0),
        "it has warmed up first"
    );

    for (leaving, name) in [(0, "a"), (1, "b"), (0, "a")] {
        let staying = 1 - leaving;
        workers[staying].await_metric(WARM, 2);
        let from_disk = restores_from_disk(&workers[staying]);
        if workers[leaving].log().contains("warming up") && leaving == 0 {
            workers[leaving].kill();
        } else {
            workers[leaving].stop();
        }
        workers[staying].await_metric(LIVE_PARTITIONS, 4);
        deployment.await_progress();
        assert_eq!(restores_from_disk(&workers[staying]), from_disk);
        workers[leaving] = start(name);
        assert_eq!(restores_from_disk(&workers[leaving]), 0.0);
    }

    // What a promoted standby has written to the store is whole.
    deployment.await_progress();
    workers.iter_mut().for_each(Process::stop);
    let last = start("b");
    assert!(!last.log().contains("disagree"), "{}", last.log());
    load.verify();
}

#[test]
fn the_loss_of_a_whole_zone_is_served_from_standbys() {
    let mut deployment = Deployment::new(8);
    let mut workers = Vec::new();
    for (name, zone) in [("a", "east"), ("b", "east"), ("c", "east"), ("d", "west")] {
        deployment.variables.push(("MAITRED_KAFKA_CONFIG_CLIENT_RACK", zone.into()));
        workers.push(deployment.worker(name, &["--worker-id", name]).ready());
    }
    let load = Load::start(&deployment);
    let west = workers.pop().unwrap();
    west.await_metric(LIVE_PARTITIONS, 2);
    west.await_metric(WARM, 6);
    workers[0].await_metric(WARM, 2);
    workers.clear();
    west.await_metric(LIVE_PARTITIONS, 8);
    assert_eq!(restores_from_disk(&west), 0.0);
    load.verify();
}

#[test]
fn standbys_can_be_done_without() {
    let deployment = Deployment::new(2);
    let load = Load::start(&deployment);
    let [mut first, second] = ["a", "b"].map(|name| deployment.worker(name, &["--no-standbys"]).ready());
    first.stop();
    second.await_metric(LIVE_PARTITIONS, 2);
    assert_eq!((second.metric(FROM_STANDBY), restores_from_disk(&second)), (0.0, 2.0));
    load.verify();
}

/// Has a new worker run beside an older one until it is sure of that. It must have written nothing.
fn start_beside_older(deployment: &Deployment, args: &[&str], mut keep_older_alive: impl FnMut()) -> Process {
    let new = deployment.worker("new", args);
    new.await_log("standing by and writing nothing");
    let since = Instant::now();
    wait_until("a killed worker's session to have ended", || {
        keep_older_alive();
        since.elapsed() > Duration::from_secs(11)
    });
    assert!(!new.log().contains("assigned"));
    new
}

#[test]
fn a_new_format_is_written_only_once_older_workers_have_gone_and_the_operator_has_said_so() {
    let deployment = Deployment::new(1);
    deployment.send(&[one_table(3600)]);
    // A release before format 4 says nothing of itself in its client id.
    let mut config = deployment.client();
    config.set("group.id", deployment.topic("restaurant-processor")).set("enable.auto.commit", "false");
    let older: BaseConsumer = config.set("client.id", "maitred").create().unwrap();
    older.subscribe(&[&deployment.topic("restaurant-events")]).unwrap();
    wait_until("it to join", || older.poll(Duration::ZERO).is_none() && older.assignment().unwrap().count() > 0);

    let unbidden = start_beside_older(&deployment, &[], || drop(older.poll(Duration::ZERO)));
    assert!(!unbidden.get("/readyz").starts_with("HTTP/1.0 200"), "a rollout must not go on");
    let mut bidden = deployment.worker("bidden", &["--write-format", "4"]).ready();
    bidden.stop();
    drop(older);
    unbidden.await_log("no worker is serving");
    assert!(deployment.tail("restaurant-state").is_empty());

    let _bidden = deployment.worker("bidden", &["--write-format", "4"]);
    unbidden.await_log("assigned");
    deployment.audit();
}

#[test]
#[ignore = "it needs a build of the released version, so `tests/run rolling` runs it"]
fn the_released_version_serves_beside_this_one_and_then_hands_over() {
    let released = std::env::var("MAITRED_RELEASED").expect("MAITRED_RELEASED is the path of the released binary");
    let deployment = Deployment::new(4);
    let start_released = |name: &str| {
        let mut command = Command::new(&released);
        command.args([
            "process",
            "restaurants",
            "--brokers",
            &deployment.brokers,
            "--topic-prefix",
            &deployment.topic(""),
        ]);
        command.arg("--state-dir").arg(deployment.path(name));
        Process::start(command, deployment.path(&format!("{name}-{}.log", rand::random::<u16>()))).ready()
    };
    // JSON is read by both releases, whereas the released one does not know this one's Avro.
    let ask = |parties: std::ops::Range<u32>| {
        for party in parties {
            let mut event = if party < 8 { one_table(3600) } else { join(&format!("p{party}")) };
            event["restaurant_id"] = format!("bistro/{}", party % 8).into();
            deployment.publish("restaurant-events", &event);
        }
        deployment.await_caught_up();
    };
    let mut old = ["a", "b"].map(start_released);
    ask(0..24);

    // A new worker is tried and withdrawn, and a released one still starts on an empty disk.
    let mut tried = start_beside_older(&deployment, &[], || {});
    ask(24..32);
    tried.stop();
    old[0].stop();
    old[0] = start_released("c");
    ask(32..40);

    let new = start_beside_older(&deployment, &["--write-format", "4"], || {}).ready();
    old.iter_mut().for_each(Process::stop);
    ask(40..48);
    assert!(new.metric(FROM_STANDBY) > 0.0);
    deployment.audit();
    let outcomes = deployment.outcomes(56);
    let count = |kind: &str| outcomes.iter().filter(|outcome| outcome["type"] == kind).count();
    assert_eq!([count("configured"), count("queued"), count("offered"), outcomes.len()], [8, 40, 8, 56]);
}
