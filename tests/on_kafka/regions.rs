//! One cluster that is stretched over three regions, each with a broker, workers and a gateway.

use std::time::{Duration, Instant};

use crate::harness::*;

const LIVE_PARTITIONS: &str = r#"maitred_partitions{state="live"}"#;

struct Region {
    buyers: Buyers,
    workers: [Process; 2],
    gateway: Gateway,
}

/// Starts a region's services in its namespace, where they reach the other regions only across the delay.
fn start_services(trio: &Trio, deployment: &Deployment, number: i32) -> ([Process; 2], Gateway) {
    let (host, _) = trio.addresses[number as usize - 1].split_once(':').unwrap();
    deployment.in_namespace(&trio.run("namespace", &[number]), host, &format!("region-{number}"), || {
        let dir = deployment.path(&format!("cinemas-{number}"));
        let workers = [
            deployment.worker(&format!("restaurants-{number}"), &[]),
            deployment.service(&["process", "cinemas", "--state-dir", dir.to_str().unwrap()]),
        ];
        (workers, deployment.gateway(&[]))
    })
}

fn await_decisions(regions: &[&Region], since: Instant) {
    for region in regions {
        let decisions = || region.buyers.answers_since(since).into_iter().filter(Answer::is_decision).count();
        wait_until("a region to decide again", || decisions() >= 20);
    }
}

fn await_health(trio: &Trio, regions: &[Region]) {
    trio.await_whole();
    for worker in regions.iter().flat_map(|region| &region.workers) {
        worker.await_metric(LIVE_PARTITIONS, 2);
        worker.await_metric(r#"maitred_standbys{state="warming"}"#, 0);
    }
    await_decisions(&Vec::from_iter(regions), Instant::now());
}

#[test]
#[ignore = "it takes minutes and needs root, so `tests/run regions` runs it"]
fn each_region_is_lost_and_cut_off_in_turn_and_no_answer_is_untrue() {
    let trio = Trio::start(&[("CLUSTER_DELAY_MS", "30")]);
    let deployment = Deployment::on(&trio.addresses.join(","), 6);
    Buyers::open_cinemas(&deployment, 3600);
    let mut regions = Vec::from_iter(BROKERS.map(|number| {
        let (workers, gateway) = start_services(&trio, &deployment, number);
        Region { buyers: Buyers::start(&gateway, &[Ware::Seat; 3]), workers, gateway }
    }));
    let load = Load::in_bursts(&deployment, 100, 40);
    await_health(&trio, &regions);

    for (index, number) in BROKERS.into_iter().enumerate() {
        // The region is cut off, and its buyers go on asking its gateway.
        trio.run("split", &[number]);
        let cut_at = Instant::now();
        deployment.await_progress();
        println!("region {number} is cut off: every partition commits after {:.1?}", cut_at.elapsed());
        await_decisions(&[&regions[(index + 1) % 3], &regions[(index + 2) % 3]], Instant::now());
        let Region { buyers, gateway, .. } = &regions[index];
        gateway.process.await_metric("maitred_gateway_stale", 1);
        assert_eq!(gateway.read("/v1/restaurants").problem(), "503 stale");
        wait_until("its buyers to be turned away", || buyers.answers_since(cut_at).len() >= 20);
        let mut answers = buyers.answers_since(cut_at);
        answers.retain(|answer| answer.status != 503);
        assert!(answers.is_empty(), "the region that is cut off has answered: {answers:?}");
        trio.run("heal", &[number]);
        await_health(&trio, &regions);

        // The region is lost, with no last packet, and comes back.
        trio.run("cut", &[number]);
        let lost_at = Instant::now();
        let region = &mut regions[index];
        region.workers.iter_mut().chain([&mut region.gateway.process]).for_each(Process::kill);
        trio.run("kill", &[number]);
        deployment.await_progress();
        println!("region {number} is lost: every partition commits after {:.1?}", lost_at.elapsed());
        await_decisions(&[&regions[(index + 1) % 3], &regions[(index + 2) % 3]], lost_at + Duration::from_secs(1));
        trio.run("heal", &[number]);
        trio.run("start", &[number]);
        let region = &mut regions[index];
        (region.workers, region.gateway) = start_services(&trio, &deployment, number);
        region.buyers.go_to(&region.gateway);
        await_health(&trio, &regions);
    }

    let (mut answers, mut services) = (Vec::new(), Vec::new());
    for Region { buyers, workers, .. } in regions {
        answers.extend(buyers.finish());
        services.push(workers);
    }
    load.verify();
    deployment.audited_totals();
    let outcomes = deployment.tail("cinema-outcomes");
    assert!(outcomes.iter().any(|outcome| outcome["code"] == "seats_unavailable"), "buyers have wanted the same seats");
    println!("all {} things that were answered as done have happened", Buyers::check(&answers, &outcomes));
}
