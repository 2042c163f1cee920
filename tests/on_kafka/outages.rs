//! Recovery after a broker, a network link or a processor is away for a while.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::harness::*;

#[test]
fn all_recovers_by_itself_after_the_broker_is_down_for_twenty_seconds() {
    let broker = Broker::start();
    let deployment = Deployment::on(&broker.address, 4);
    let provider = FakeSmsProvider::start(|_| SmsResponse::Accept);
    let mut staying =
        [deployment.worker("a", &[]), deployment.worker("b", &[]), provider.webhook_sender(&deployment, &[])]
            .map(Process::ready);
    let mut leaving = [deployment.worker("c", &[]), provider.webhook_sender(&deployment, &[])].map(Process::ready);
    let load = Load::at_rate(&deployment, 200, 40);
    deployment.await_progress();

    // Services that are told to stop during the outage do so promptly.
    broker.crash();
    let crashed_at = Instant::now();
    for service in &mut leaving {
        let asked_at = Instant::now();
        service.stop();
        assert!(
            asked_at.elapsed() < Duration::from_secs(10),
            "SIGTERM is obeyed before a container runtime would kill"
        );
    }

    // The others carry on by themselves when the broker returns.
    wait_until("the outage to last", || crashed_at.elapsed() > Duration::from_secs(20));
    broker.resume();
    load.verify();

    // Most of a load's offers are taken up before their texts could go. One more shows that the sender is back.
    deployment.send(&[one_table(3600), event("join", json!({"party_id": "zoe", "size": 2, "phone": "+447700900123"}))]);
    wait_until("the last text", || provider.delivered(1).iter().any(|text| text.to == "+447700900123"));
    for service in &mut staying {
        service.stop();
    }
}

#[test]
fn a_gateway_says_that_it_is_stale_and_every_service_finds_a_broker_that_has_moved() {
    let mut deployment = Deployment::new(1);
    let provider = FakeSmsProvider::start(|_| SmsResponse::Accept);

    // The services know only the forwarder's address. Behind it, two proxies stand for the broker's old and new ones.
    let before = Proxy::to(&Broker::shared());
    let after = Proxy::to(&Broker::shared());
    let forwarder = Forwarder::to(&before.address);
    deployment.variables.push(("MAITRED_BROKERS", forwarder.address.clone()));
    let _services = [deployment.worker("a", &[]), provider.webhook_sender(&deployment, &[])].map(Process::ready);
    let gateway = deployment.gateway(&[]);
    let soho = "/v1/restaurants/bistro%2Fsoho";
    deployment.variables.clear();
    gateway.send(&[one_table(3600)]);
    let stream = gateway.get(soho).bearer_auth(&gateway.bistro_key).stream_events();

    // The broker's old address goes dead.
    before.close();
    assert_eq!(stream.last().unwrap()["code"], "stale");
    assert_eq!(gateway.read(soho).problem(), "503 stale");
    gateway.process.await_metric("maitred_gateway_stale", 1);
    assert!(gateway.process.get("/healthz").starts_with("HTTP/1.0 200"));

    // The broker appears at its new address.
    forwarder.point_to(&after.address);
    let ana = join("ana");
    wait_until("the gateway to take an event", || gateway.event(&ana).fetch().status == 200);
    assert_eq!(gateway.read(soho).ok()["floor"][0]["party"]["party_id"], "ana");
    provider.delivered(1);
    deployment.audit();
}

#[test]
fn a_link_that_is_cut_or_stalls_in_mid_commit_loses_and_repeats_nothing() {
    let deployment = Deployment::new(4);
    let proxy = Proxy::to(&Broker::shared());
    let worker = deployment.worker("a", &["--brokers", &proxy.address]).ready();
    let load = Load::start(&deployment);
    for intercept in [Proxy::intercept_before, Proxy::intercept_after] {
        for call in [TransactionCall::AddPartitions, TransactionCall::SendOffsets, TransactionCall::Commit] {
            intercept(&proxy, call);
            proxy.cut();
            deployment.await_progress();
        }
        // The worker cannot learn the commit's result, and the intercepted frame arrives only after it has moved on.
        let failures = worker.metric("maitred_failed_commits_total");
        intercept(&proxy, TransactionCall::Commit);
        wait_until("the commit to time out", || worker.metric("maitred_failed_commits_total") > failures);
        deployment.await_progress();
        proxy.release();
    }
    let events = load.verify();
    assert!(worker.metric("maitred_input_records_total") <= events as f64, "work that was undone is not counted");
}

/// This is KAFKA-17754. The broker cannot tell which transaction a request to commit was meant for.
#[test]
fn a_commit_that_was_held_up_in_the_network_cannot_end_a_later_transaction() {
    let deployment = Deployment::new(4);
    let proxy = Proxy::to(&Broker::shared());
    // With one loop, only one transaction is under way at a time, and it is known whose.
    let mut worker = deployment.worker("a", &["--brokers", &proxy.address, "--loops", "1"]).ready();
    let load = Load::start(&deployment);

    // The connection breaks, and librdkafka sends the request again on a new one.
    proxy.intercept_before(TransactionCall::Commit);
    let stray = proxy.caught();
    proxy.cut();
    deployment.await_progress();

    // The first request arrives while the producer with the same id is in the middle of another transaction.
    let is_of = |frame: &[u8], id: &str| memchr::memmem::find(frame, id.as_bytes()).is_some();
    let worker_id = worker.field_logged_as("starting", "worker");
    let id = [0, 1].map(|turn| format!("{worker_id}-{turn}")).into_iter().find(|id| is_of(&stray, id)).unwrap();
    wait_until("that producer's turn", || {
        proxy.release();
        proxy.intercept_before(TransactionCall::SendOffsets);
        is_of(&proxy.caught(), &id)
    });
    let mut broker = TcpStream::connect(Broker::shared()).unwrap();
    broker.write_all(&[&(stray.len() as u32).to_be_bytes(), &stray[..]].concat()).unwrap();
    // The error code follows the length, the correlation id and the throttle time.
    let mut response = [0; 14];
    broker.read_exact(&mut response).unwrap();
    assert_ne!(response[12..], [0, 0], "the broker has committed half of a transaction");

    worker.kill();
    proxy.cut();
    let _worker = deployment.worker("a", &[]);
    load.verify();
}

#[test]
fn a_timely_confirmation_wins_however_late_it_is_processed() {
    const HOLD: SignedDuration = SignedDuration::from_secs(5);
    let deployment = Deployment::new(1);
    let mut worker = deployment.worker("a", &[]).ready();
    let tables = json!([{"id": "T1", "capacity": 2}, {"id": "T2", "capacity": 2}]);
    deployment.send(&[
        event("configure", json!({"tables": tables, "hold_seconds": HOLD.as_secs()})),
        event("seat", json!({"party_id": "zed", "table_id": "T2", "size": 2})),
        join("ana"),
        join("ben"),
        join("cy"),
    ]);
    deployment.await_caught_up();

    // Ana confirms in time, but no worker runs until her hold would have expired.
    worker.kill();
    deployment.publish("restaurant-events", &event("confirm", json!({"party_id": "ana"})));
    deployment.publish("restaurant-events", &event("free_table", json!({"table_id": "T2"})));
    let freed_at = Timestamp::now();
    wait_until("a whole hold to pass", || Timestamp::now() > freed_at + HOLD + SignedDuration::from_secs(1));
    deployment.send(&[join("dee")]);

    let restarted_at = Timestamp::now();
    let _worker = deployment.worker("a", &[]);
    let outcomes = deployment.outcomes(10);
    assert_eq!(summarize(&outcomes[6..10]), ["extended ana T1", "finished zed T2", "offered ben T2", "queued dee"]);
    assert!(time_of(&outcomes[8]["expires_at"]) >= restarted_at + HOLD, "ben has a whole hold");
    deployment.audit();
}
