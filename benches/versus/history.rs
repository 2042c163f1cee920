//! Measures how fast `maitred history` takes in a year of a large chain, and how long `maitred report` then takes for
//! all of it, on SQLite and on PostgreSQL.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use jiff::ToSpan;
use jiff::civil::{Date, date};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use serde_json::{Value, json};

use crate::Size;
use crate::contender::{Postgres, Process};
use crate::deployment::{Deployment, PARTITIONS, REQUEST_TIMEOUT, client};
use crate::report::Figures;
use crate::workload::MAITRED;

/// The year begins and ends within a month, which is the costlier case.
const FIRST_DAY: Date = date(2026, 1, 15);
const DAYS: usize = 365;
const VISITS_A_DAY: usize = 12;

/// Runs the section `history`.
pub fn measure(size: &Size) -> Result<()> {
    let restaurants = if size.name == "smoke" { 2 } else { size.restaurants / 10 };
    let visits_a_day = std::env::var("BENCH_VISITS").map_or(Ok(VISITS_A_DAY), |visits| visits.parse())?;
    let deployment = Deployment::new()?;
    let visits = write_year(&deployment, restaurants, visits_a_day)?;
    println!("{restaurants} restaurants, {visits} visits\n");

    let Postgres { url, .. } = &Postgres::start()?;
    let file = deployment.dir.path().join("history.sqlite").display().to_string();

    let mut figures = Figures::default();
    for (name, database) in [("SQLite", &file), ("PostgreSQL", url)] {
        let started = Instant::now();
        let command = deployment.maitred(&["history", "--history", database]);
        let mut worker = Process::start(command, deployment.dir.path().join("history.log"))?;
        while total(database, "size").is_err() {
            worker.check_alive()?;
            std::thread::sleep(Duration::from_secs(if size.name == "smoke" { 1 } else { 5 }));
        }
        figures.add(name, "Visits stored a second", visits as f64 / started.elapsed().as_secs_f64());
        for by in ["restaurant", "day", "hour", "size"].repeat(size.runs) {
            let started = Instant::now();
            ensure!(total(database, by)?["joins"] == visits, "the report by {by} lacks visits");
            figures.add(name, &format!("By {by}, ms"), started.elapsed().as_secs_f64() * 1000.0);
        }
    }
    figures.print();
    println!("The target is under a second for each report.\n");
    Ok(())
}

/// Writes the records of a year straight to the `history` topic, day by day, and returns how many they are.
fn write_year(deployment: &Deployment, restaurants: usize, visits_a_day: usize) -> Result<usize> {
    let producer: BaseProducer = client().set("linger.ms", "50").set("compression.type", "lz4").create()?;
    let (topic, mut rng, mut count) = (deployment.topic("history"), SmallRng::seed_from_u64(1), 0);
    for day in FIRST_DAY.series(1.day()).take(DAYS) {
        for restaurant in (0..restaurants).flat_map(|restaurant| std::iter::repeat_n(restaurant, visits_a_day)) {
            let (id, at, waited) =
                (format!("chain/{restaurant}"), format!("{day}T19:00:00Z"), rng.random_range(0..5400));
            let visit = json!({
                "venue_kind": "restaurant", "venue_id": id, "id": count.to_string(), "party_id": format!("p{count}"),
                "ending": "finished", "source": "line", "day": day.to_string(), "hour": rng.random_range(11..23),
                "timezone": "UTC", "size": rng.random_range(1..=8), "ended_at": at, "came_at": at, "seated_at": at,
                "quoted_seconds": 1800, "waited_seconds": waited, "meal_seconds": 4500, "table_id": "T1", "tables": 20,
            })
            .to_string();
            let record = || BaseRecord::to(&topic).partition(restaurant as i32 % PARTITIONS).key(&id).payload(&visit);
            while producer.send(record()).is_err() {
                producer.poll(Duration::from_millis(20));
            }
            count += 1;
        }
    }
    producer.flush(REQUEST_TIMEOUT)?;
    Ok(count)
}

/// Returns the last row of the year's report. It fails while the command warns that the worker has yet to catch up.
fn total(database: &str, by: &str) -> Result<Value> {
    let (from, until) = (FIRST_DAY.to_string(), (FIRST_DAY + (DAYS as i64 - 1).days()).to_string());
    let mut command = Command::new(MAITRED);
    command.args(["report", "chain", "--history", database, "--output", "json", "--by", by]);
    let output = command.args(["--from", &from, "--until", &until]).output()?;
    ensure!(output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_str(String::from_utf8(output.stdout)?.lines().last().context("no report")?)?)
}
