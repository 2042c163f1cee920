//! Measures how maitred's costs grow with its load, and what quotes of the wait add to them.

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::Size;
use crate::backlog::drain;
use crate::contender::{Contender, DAY_SECONDS};
use crate::deployment::Deployment;
use crate::report::Figures;
use crate::workload::{MAITRED, Workload, generator};

/// Runs the section `scale`, which makes the restaurants, the line and the events ten times larger in turn.
pub fn measure(size: &Size) -> Result<()> {
    let events = size.events / 10;
    let restaurants = size.restaurants / 10;
    let mut figures = Figures::default();
    let long = Workload::backlog(events * 10, restaurants, &[])?;
    let mut run = |name: &str, workload: &Workload, events: usize| {
        let deployment = Deployment::new()?;
        deployment.append(workload, 0..events)?;
        let mut process = Contender::Maitred.start(&deployment, "a", DAY_SECONDS, &[])?;
        let drained = drain(&deployment, &mut process, events, Duration::MAX)?;
        let mut waiting = 0.0;
        deployment.read("restaurant-outcomes", |outcome: Outcome| waiting += outcome.change_in_line())?;
        figures.add(name, "CPU, µs an event", drained.cpu_us);
        figures.add(name, "Peak memory, MiB", drained.peak_mib);
        figures.add(name, "Parties in line at the end", waiting);
        anyhow::Ok(())
    };

    run(&format!("{events} events, {restaurants} restaurants"), &long, events)?;
    run("Ten times the restaurants", &Workload::backlog(events * 6, restaurants * 10, &[])?, events * 6)?;
    run("Ten times the line", &Workload::backlog(events, restaurants, &["--crowd", "3", "--patience", "3"])?, events)?;
    run("Ten times the events", &long, long.len())?;
    figures.print();

    split_among_four_workers(&long, events * 4)?;
    replay("The base", events, &mut generator(events, restaurants))
}

/// Runs the section `ids`, which sees how much a worker grows while it gets events that leave nothing but their ids.
pub fn ids(size: &Size) -> Result<()> {
    let workload = Workload::of_refusals(size.events * 2, size.restaurants / 5);
    let deployment = Deployment::new()?;
    let mut process = Contender::Maitred.start(&deployment, "a", DAY_SECONDS, &[])?;
    let mut figures = Figures::default();
    let step = workload.len() / 50;
    let mut peaks_mib = Vec::new();
    for start in (0..workload.len()).step_by(step) {
        deployment.append(&workload, start..workload.len().min(start + step))?;
        deployment.await_caught_up(|| process.check_alive())?;
        peaks_mib.push(process.memory_mib("VmHWM")?);
    }
    // The buffers have their full size after the first fifth.
    let (first, last) = (peaks_mib.len() / 5, peaks_mib.len() - 1);
    let bytes = (peaks_mib[last] - peaks_mib[first]) * 1048576.0 / ((last - first) * step) as f64;
    figures.add("maitred", "Bytes for an event id", bytes);
    figures.print();
    Ok(())
}

/// Runs the section `quotes`, which has the same backlog with them and without.
pub fn quotes(size: &Size) -> Result<()> {
    let events = size.events / 5;
    let restaurants = size.restaurants / 10;
    let mut workloads = Vec::new();
    for (name, quotes) in [("Quotes off", "false"), ("Quotes on", "true")] {
        let command = || {
            let mut command = generator(events, restaurants);
            command.env("MAITRED_QUOTES", quotes);
            command
        };
        workloads.push((name, Workload::from_generator("", command().arg("--no-deadlines"))?));
        replay(name, events, &mut command())?;
    }
    let mut figures = Figures::default();
    for (name, workload) in workloads.iter().cycle().take(2 * size.runs) {
        let deployment = Deployment::new()?;
        deployment.append(workload, 0..events)?;
        let mut process = Contender::Maitred.start(&deployment, "a", DAY_SECONDS, &[])?;
        let drained = drain(&deployment, &mut process, events, Duration::MAX)?;
        figures.add(name, "Events a second", drained.per_second);
        figures.add(name, "CPU, µs an event", drained.cpu_us);
    }
    figures.print();
    for crowd in ["3", "30"] {
        let name = format!("{crowd} times the crowd");
        replay(&name, events / 5, generator(events / 5, 1).args(["--crowd", crowd, "--patience", crowd]))?;
    }
    Ok(())
}

/// The fields of an outcome that show whether a party joined the line or left it.
#[derive(serde::Deserialize)]
struct Outcome {
    #[serde(rename = "type")]
    kind: compact_str::CompactString,
    table_id: Option<serde::de::IgnoredAny>,
}

impl Outcome {
    fn change_in_line(&self) -> f64 {
        match (self.kind.as_str(), self.table_id) {
            ("queued", _) => 1.0,
            ("offered", _) | ("cancelled", None) => -1.0,
            _ => 0.0,
        }
    }
}

/// Prints how evenly four workers share the CPU time and the memory.
fn split_among_four_workers(workload: &Workload, events: usize) -> Result<()> {
    let deployment = Deployment::new()?;
    let names = ["a", "b", "c", "d"];
    let mut workers = names
        .iter()
        .map(|name| Contender::Maitred.start(&deployment, name, DAY_SECONDS, &[]))
        .collect::<Result<Vec<_>>>()?;
    let has_four_partitions = |name: &&str| {
        let log = fs::read_to_string(deployment.dir.path().join(format!("{name}.log"))).unwrap_or_default();
        log.lines().rfind(|line| line.contains("assigned")).is_some_and(|line| line.matches(',').count() == 3)
    };
    crate::wait_until("four partitions each", || Ok(names.iter().all(has_four_partitions)))?;
    deployment.append(workload, 0..events)?;
    deployment.await_caught_up(|| workers.iter_mut().try_for_each(|worker| worker.check_alive()))?;
    let cpu = workers.iter().map(|worker| worker.cpu_seconds()).collect::<Result<Vec<_>>>()?;
    let memory = workers.iter().map(|worker| worker.memory_mib("VmHWM")).collect::<Result<Vec<_>>>()?;
    println!(
        "Four workers, with four partitions each, share {events} events: CPU {cpu:.1?} s, peak memory {memory:.0?} MiB.\n"
    );
    Ok(())
}

/// Prints what an event costs in `maitred replay`, which runs the rules with no broker.
fn replay(name: &str, events: usize, generator: &mut Command) -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    ensure!(generator.stdout(file.reopen()?).status()?.success(), "generate failed");
    let started = Instant::now();
    let mut replay = Command::new(MAITRED);
    let output = replay.arg("replay").arg(file.path()).args(["--log-level", "debug"]).stdout(Stdio::null()).output()?;
    ensure!(output.status.success(), "replay failed");
    println!(
        "{name}: replay takes {:.2} µs an event. It says: {}",
        started.elapsed().as_secs_f64() * 1e6 / events as f64,
        String::from_utf8(output.stderr)?
    );
    Ok(())
}
