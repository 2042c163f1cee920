//! Benchmarks of maitred against Kafka Streams and a bare Kafka loop. `benches/run` starts the broker and runs this.
//! Each section prints a Markdown table, and `docs/performance.md` explains the figures.

mod backlog;
mod baseline;
mod best_seats;
mod contender;
mod deployment;
mod failover;
mod flights;
mod gateway;
mod history;
mod hotel;
mod isolation;
mod mapping;
mod month;
mod on_sale;
mod paced;
mod regions;
mod report;
mod reservations;
mod scale;
mod stalls;
mod steps;
mod texts;
mod viewers;
mod waiting_room;
mod workbook;
mod workload;
mod worst_events;

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

/// How large a run of the benchmarks is.
#[derive(Clone, Copy)]
pub struct Size {
    pub name: &'static str,
    /// The length of the backlog. The other sections scale their workloads from this and from `restaurants`.
    pub events: usize,
    pub restaurants: usize,
    /// How often each measurement is repeated.
    pub runs: usize,
    /// The heaps to try for Streams, in MiB, largest first.
    pub heaps_mib: &'static [u32],
    /// How long one paced rate is held.
    pub step: Duration,
    /// The sections that run when the command line names none.
    sections: &'static [&'static str],
}

type Section = fn(&Size) -> Result<()>;

/// Each section, by its name on the command line.
const SECTIONS: [(&str, Section); 25] = [
    ("backlog", backlog::compare),
    ("builds", backlog::compare_builds),
    ("reservations", reservations::measure),
    ("latency", paced::latency),
    ("isolation", isolation::measure),
    ("trickle", paced::trickle),
    ("ceiling", paced::ceiling),
    ("scale", scale::measure),
    ("ids", scale::ids),
    ("quotes", scale::quotes),
    ("steps", steps::measure),
    ("month", month::measure),
    ("failover", failover::compare),
    ("regions", regions::measure),
    ("texts", texts::measure),
    ("on-sale", on_sale::compare),
    ("best-seats", best_seats::compare),
    ("hotel", hotel::compare),
    ("flights", flights::measure),
    ("gateway", gateway::measure),
    ("viewers", viewers::measure),
    ("waiting-room", waiting_room::measure),
    ("history", history::measure),
    ("mapping", mapping::measure),
    ("workbook", workbook::measure),
];

const SHORT_SECTIONS: &[&str] = &[
    "backlog",
    "reservations",
    "latency",
    "isolation",
    "steps",
    "texts",
    "on-sale",
    "best-seats",
    "hotel",
    "flights",
    "gateway",
    "viewers",
    "waiting-room",
    "history",
    "mapping",
    "workbook",
];

const SIZES: [Size; 3] = [
    Size {
        name: "full",
        events: 5_000_000,
        restaurants: 10_000,
        runs: 3,
        heaps_mib: &[2048, 768, 512],
        step: Duration::from_secs(10),
        sections: &[
            "backlog",
            "reservations",
            "latency",
            "isolation",
            "trickle",
            "ceiling",
            "scale",
            "ids",
            "quotes",
            "steps",
            "month",
            "failover",
            "texts",
            "on-sale",
            "best-seats",
            "hotel",
            "flights",
            "gateway",
            "viewers",
            "waiting-room",
            "history",
            "mapping",
            "workbook",
        ],
    },
    Size {
        name: "quick",
        events: 600_000,
        restaurants: 1_200,
        runs: 1,
        heaps_mib: &[1024],
        step: Duration::from_secs(3),
        sections: SHORT_SECTIONS,
    },
    Size {
        name: "smoke",
        events: 20_000,
        restaurants: 150,
        runs: 1,
        heaps_mib: &[512],
        step: Duration::from_secs(1),
        sections: SHORT_SECTIONS,
    },
];

fn main() -> Result<()> {
    let args: Vec<_> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let (first, rest) = args.split_first().context("use benches/run")?;
    // The baseline is measured as a process of its own, for which this program starts itself again.
    if first == "floor" {
        return baseline::run(serde_json::from_str(&rest[0])?);
    }

    let size = SIZES.iter().find(|size| size.name == first).context("the size is full, quick or smoke")?;
    let runs = std::env::var("BENCH_RUNS").map_or(Ok(size.runs), |runs| runs.parse::<NonZeroUsize>().map(usize::from));
    let size = &Size { runs: runs.context("BENCH_RUNS is not a number of runs")?, ..*size };
    let chosen = if rest.is_empty() { size.sections.to_vec() } else { rest.iter().map(String::as_str).collect() };
    let mut failed = Vec::new();
    for name in chosen {
        let (_, section) =
            SECTIONS.iter().find(|(known, _)| *known == name).with_context(|| format!("there is no section {name}"))?;
        println!("\n## {name} ({})\n", size.name);
        // A full run takes hours, so one section's failure does not cost the rest.
        if let Err(error) = section(size) {
            eprintln!("{name} failed: {error:#}");
            failed.push(name);
        }
    }
    ensure!(failed.is_empty(), "these sections failed: {}", failed.join(", "));
    Ok(())
}

/// Calls `condition` until it is true or fails. It gives up after ten minutes, with an error that names `what`.
pub fn wait_until(what: &str, mut condition: impl FnMut() -> Result<bool>) -> Result<()> {
    let started = Instant::now();
    while !condition()? {
        ensure!(started.elapsed() < Duration::from_secs(600), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(40));
    }
    Ok(())
}
