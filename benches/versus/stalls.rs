//! What the sections on failures share: workers with a full backlog's state, and a watch on how long partitions stand still.

use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::contender::Process;
use crate::deployment::{Deployment, PARTITIONS};
use crate::workload::Workload;
use crate::{Size, wait_until};

/// The load after the backlog is 1,000 events a second, and lasts for this many.
const EVENTS_OF_LOAD: usize = 900_000;
const LOOK_INTERVAL: Duration = Duration::from_millis(20);

/// A worker of maitred, with its default settings unless `variables` has others.
pub struct Worker {
    pub process: Process,
    metrics_url: String,
}

/// The time in which some partition has committed nothing, at its longest.
#[derive(Clone, Copy)]
pub struct Stall {
    pub length: Duration,
    pub ended_at: Instant,
}

pub fn workload(size: &Size) -> Result<Workload> {
    Workload::backlog(size.events + EVENTS_OF_LOAD, size.restaurants, &[])
}

/// Returns a command that runs `command` in a network namespace, if one is given.
pub fn inside(namespace: Option<&str>, command: Command) -> Command {
    let Some(namespace) = namespace else { return command };
    let mut nsenter = Command::new("nsenter");
    nsenter.arg(format!("--net={namespace}")).arg(command.get_program()).args(command.get_args());
    nsenter
}

impl Worker {
    /// `place` is a namespace and its address.
    pub fn start(
        deployment: &Deployment,
        name: &str,
        place: Option<(&str, &str)>,
        variables: &[(&str, &str)],
    ) -> Result<Self> {
        let port = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let address = format!("{}:{port}", place.map_or("127.0.0.1", |(_, host)| host));
        let mut command =
            deployment.maitred(&["process", "restaurants", "--worker-id", name, "--metrics-addr", &address]);
        command.arg("--state-dir").arg(deployment.dir.path().join(name));
        let mut command = inside(place.map(|(namespace, _)| namespace), command);
        command.envs(variables.iter().copied());
        let log = deployment.dir.path().join(format!("{name}-{:04x}.log", rand::random::<u16>()));
        Ok(Self { process: Process::start(command, log)?, metrics_url: format!("http://{address}/metrics") })
    }

    /// Waits until each of the workers has its share of the partitions, and its standbys are warm.
    pub fn await_all(workers: &mut [Self]) -> Result<()> {
        let shares = [PARTITIONS as usize / workers.len(), (PARTITIONS as usize).div_ceil(workers.len())];
        let lines = shares.map(|share| format!("maitred_partitions{{state=\"live\"}} {share}\n"));
        let mut settled_looks = 0;
        // A worker's gauges are up to half a second old.
        wait_until("the workers to settle", || {
            settled_looks += 1;
            for worker in workers.iter_mut() {
                worker.process.check_alive()?;
                let page = reqwest::blocking::get(&worker.metrics_url).and_then(|it| it.text()).unwrap_or_default();
                if !lines.iter().any(|line| page.contains(line))
                    || !page.contains("maitred_standbys{state=\"warming\"} 0\n")
                {
                    settled_looks = 0;
                }
            }
            thread::sleep(Duration::from_millis(300));
            Ok(settled_looks >= 5)
        })
    }
}

/// Does `fault` under load, and returns the longest stall from just before it until every partition has committed after it.
pub fn longest_stall<T>(deployment: &Deployment, fault: impl FnOnce() -> Result<T>) -> Result<(Stall, T)> {
    let started = Instant::now();
    let longest = Mutex::new(Stall { length: Duration::ZERO, ended_at: started });
    let is_over = AtomicBool::new(false);
    let watch = || {
        let mut last = vec![(0, started); PARTITIONS as usize];
        let mut ending_since = None;
        // A commit that was under way at the fault may land afterwards, so it does not count as the end.
        while ending_since.is_none_or(|since| last.iter().any(|(_, at)| *at < since + Duration::from_millis(500))) {
            ending_since = ending_since.or(is_over.load(Relaxed).then(Instant::now));
            let offsets = deployment.committed_within(Duration::from_millis(500)).unwrap_or_default();
            let now = Instant::now();
            for (offset, last) in offsets.into_iter().zip(&mut last).filter(|(offset, last)| *offset > last.0) {
                let mut longest = longest.lock().expect("no panic holds the lock");
                if now - last.1 > longest.length {
                    *longest = Stall { length: now - last.1, ended_at: now };
                }
                *last = (offset, now);
            }
            anyhow::ensure!(started.elapsed() < Duration::from_secs(240), "some partition does not commit");
            thread::sleep(LOOK_INTERVAL);
        }
        Ok(())
    };
    let done = thread::scope(|scope| {
        let watcher = scope.spawn(watch);
        thread::sleep(Duration::from_millis(300));
        let done = fault();
        is_over.store(true, Relaxed);
        watcher.join().expect("the watcher does not panic").and(done)
    })?;
    Ok((longest.into_inner()?, done))
}
