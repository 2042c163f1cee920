//! Measures the loss of a broker and of a region, on three brokers that are 30 ms apart, with a full backlog's state.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rdkafka::consumer::{BaseConsumer, Consumer};
use serde_json::json;

use crate::contender::Process;
use crate::deployment::{Deployment, brokers, client};
use crate::report::Figures;
use crate::stalls::{self, Worker, inside, longest_stall};
use crate::workload::MAITRED;
use crate::{Size, wait_until};

/// Runs a subcommand of `tests/cluster` on one of the regions, which are counted from 0.
fn cluster(action: &str, region: usize) -> Result<String> {
    let dir = std::env::var("BENCH_CLUSTER").context("this section runs only alone, as `benches/run full regions`")?;
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cluster");
    let output = Command::new(script).args([action, &dir, &(region + 1).to_string()]).output()?;
    ensure!(output.status.success(), "{action} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().into())
}

fn broker_in(region: usize) -> String {
    brokers().split(',').nth(region).unwrap_or_default().into()
}

fn host_in(region: usize) -> String {
    broker_in(region).replace(":9092", "")
}

/// Runs the section `regions`.
pub fn measure(size: &Size) -> Result<()> {
    let mut figures = Figures::default();
    let measured = measure_into(size, &mut figures);
    figures.print();
    measured
}

fn measure_into(size: &Size, figures: &mut Figures) -> Result<()> {
    let start = |deployment: &Deployment, region: usize| {
        let zone = format!("region-{}", region + 1);
        let place = (cluster("namespace", region)?, host_in(region));
        Worker::start(deployment, &zone, Some((&place.0, &place.1)), &[("MAITRED_KAFKA_CONFIG_CLIENT_RACK", &zone)])
    };
    cluster("namespace", 0)?;
    let workload = stalls::workload(size)?;
    let deployment = Deployment::new()?;
    let mut workers = [start(&deployment, 0)?, start(&deployment, 1)?, start(&deployment, 2)?];
    Worker::await_all(&mut workers)?;
    time_decisions(&deployment, size, figures)?;
    // The filters that make the delay would take long over a backlog.
    (0..3).try_for_each(|region| cluster("shortcut", region).map(drop))?;
    deployment.append(&workload, 0..size.events)?;
    deployment.await_caught_up(|| workers[0].process.check_alive())?;
    (0..3).try_for_each(|region| cluster("heal", region).map(drop))?;

    deployment.under_load(&workload, size.events..workload.len(), || {
        for region in 0..size.runs.min(3) {
            for (name, away, back) in [
                ("A broker, killed", "kill", "start"),
                ("A broker, frozen", "freeze", "thaw"),
                ("A region", "cut", "start"),
            ] {
                await_whole()?;
                Worker::await_all(&mut workers)?;
                let (stall, chosen_at) = longest_stall(&deployment, || {
                    cluster(away, region)?;
                    if away == "cut" {
                        workers[region].process.kill()?;
                        cluster("kill", region)?;
                    }
                    await_leaders_without(region)
                })?;
                let after_leaders = stall.ended_at.saturating_duration_since(chosen_at);
                eprintln!("{name}: {:.1?}, of which {after_leaders:.1?} after new leaders", stall.length);
                figures.add(name, "Until every partition commits, s", stall.length.as_secs_f64());
                figures.add(name, "Of that, after Kafka has chosen new leaders, s", after_leaders.as_secs_f64());
                cluster("heal", region)?;
                cluster(back, region)?;
                if away == "cut" {
                    workers[region] = start(&deployment, region)?;
                }
            }
        }
        Ok(())
    })
}

/// Waits until another region's broker says that this one's leads nothing, and returns when it first did.
fn await_leaders_without(region: usize) -> Result<Instant> {
    let mut asker: Option<BaseConsumer> = None;
    wait_until("new leaders", || {
        // A client that has met the lost broker may ask that one, and wait.
        let client =
            asker.take().map_or_else(|| client().set("bootstrap.servers", broker_in((region + 1) % 3)).create(), Ok)?;
        let Ok(metadata) = client.fetch_metadata(None, Duration::from_millis(500)) else {
            std::thread::spawn(move || drop(client));
            return Ok(false);
        };
        asker = Some(client);
        Ok(metadata.topics().iter().flat_map(|topic| topic.partitions()).all(|it| it.leader() != region as i32 + 1))
    })?;
    Ok(Instant::now())
}

/// Waits until every replica is in sync, and each broker leads its own partitions again.
fn await_whole() -> Result<()> {
    let asker: BaseConsumer = client().create()?;
    wait_until("the cluster to be whole", || {
        let Ok(metadata) = asker.fetch_metadata(None, Duration::from_secs(2)) else { return Ok(false) };
        let mut partitions = metadata.topics().iter().flat_map(|topic| topic.partitions());
        Ok(partitions.all(|it| it.isr().len() == 3 && it.leader() == it.replicas()[0]))
    })
}

/// Asks one region's gateway for one decision after another, at restaurants that are spread over all three.
fn time_decisions(deployment: &Deployment, size: &Size, figures: &mut Figures) -> Result<()> {
    // `maitred key` prints the gateway's entry on stdout, and the key itself as the last word on stderr.
    let made = Command::new(MAITRED).args(["key", "bench"]).output()?;
    let key = String::from_utf8(made.stderr)?.split_whitespace().last().context("a key is printed")?.to_owned();
    let keys = deployment.dir.path().join("keys.toml");
    std::fs::write(&keys, made.stdout)?;
    let address = format!("{}:8080", host_in(0));
    let mut command = deployment.maitred(&["gateway", "--listen", &address, "--link-secret", &"x".repeat(32)]);
    command.arg("--keys").arg(keys);
    let _gateway =
        Process::start(inside(Some(&cluster("namespace", 0)?), command), deployment.dir.path().join("gateway.log"))?;

    let client = reqwest::blocking::Client::new();
    let ask = |number: usize| {
        let event = json!({"event_id": rand::random::<u64>().to_string(), "restaurant_id": format!("bench/{}", number % 40),
            "type": "configure", "tables": [{"id": "T1", "capacity": 2}]});
        client
            .post(format!("http://{address}/v1/events"))
            .bearer_auth(&key)
            .json(&event)
            .send()
            .is_ok_and(|it| it.status() == 200)
    };
    // The first requests open the connections between the regions.
    (0..40).try_for_each(|number| wait_until("the gateway", || Ok(ask(number))))?;
    let mut times_ms = Vec::new();
    for number in 0..size.step.as_secs() as usize * 8 {
        let asked_at = Instant::now();
        ensure!(ask(number), "a request got no decision");
        times_ms.push(asked_at.elapsed().as_secs_f64() * 1000.0);
    }
    times_ms.sort_by(f64::total_cmp);
    figures.add("A decision", "Median, ms", times_ms[times_ms.len() / 2]);
    figures.add("A decision", "Slowest, ms", times_ms[times_ms.len() - 1]);
    Ok(())
}
