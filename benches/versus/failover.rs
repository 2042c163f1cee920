//! Measures the longest that any partition stands still when one of two workers goes, with a full backlog's state.

use std::thread;

use anyhow::Result;

use crate::Size;
use crate::contender::{Contender, DAY_SECONDS, FOR_THROUGHPUT, Streams};
use crate::deployment::Deployment;
use crate::report::Figures;
use crate::stalls::{self, Worker, longest_stall};
use crate::workload::Workload;

/// These settings give Streams a standby replica.
const STANDBY: [&str; 2] = ["num.standby.replicas=1", "num.stream.threads=1"];
const NAMES: [&str; 2] = ["a", "b"];
const KILLED: &str = "`kill -9`, s";

/// Runs the section `failover`.
pub fn compare(size: &Size) -> Result<()> {
    let workload = stalls::workload(size)?;
    let mut figures = Figures::default();
    let measured = of_maitred(size, &workload, &mut figures).and_then(|()| of_streams(size, &workload, &mut figures));
    figures.print();
    measured
}

fn of_maitred(size: &Size, workload: &Workload, figures: &mut Figures) -> Result<()> {
    let deployment = Deployment::new()?;
    let start = |worker: usize, variables: &[(&str, &str)]| Worker::start(&deployment, NAMES[worker], None, variables);
    let mut workers = [start(0, &[])?, start(1, &[])?];
    Worker::await_all(&mut workers)?;
    deployment.append(workload, 0..size.events)?;
    deployment.await_caught_up(|| workers[0].process.check_alive())?;

    deployment.under_load(workload, size.events..workload.len(), || {
        let settings: [(&str, &[_], usize); 3] = [
            ("maitred", &[], size.runs),
            ("With a session of 1 s", &[("MAITRED_KAFKA_CONFIG_SESSION_TIMEOUT_MS", "1000")], size.runs),
            ("With no standbys", &[("MAITRED_NO_STANDBYS", "true")], 1),
        ];
        for (name, variables, runs) in settings {
            // Both begin afresh, so that their memory is not what is left from the backlog.
            workers.iter_mut().try_for_each(|worker| worker.process.stop())?;
            workers = [start(0, variables)?, start(1, variables)?];
            Worker::await_all(&mut workers)?;
            let cpu_of_both =
                |workers: &[Worker]| workers.iter().map(|it| it.process.cpu_seconds()).sum::<Result<f64>>();
            thread::sleep(size.step / 2);
            let cpu_before = cpu_of_both(&workers)?;
            thread::sleep(size.step);
            figures.add(
                name,
                "CPU of a worker, % of a core",
                50.0 * (cpu_of_both(&workers)? - cpu_before) / size.step.as_secs_f64(),
            );
            for worker in &workers {
                figures.add(name, "Memory of a worker, MiB", worker.process.memory_mib("VmRSS")?);
            }

            for victim in (0..runs).map(|run| run % 2) {
                for is_killed in [false, true].into_iter().skip(usize::from(name.contains("session"))) {
                    let process = &mut workers[victim].process;
                    let (stall, ()) =
                        longest_stall(&deployment, || if is_killed { process.kill() } else { process.stop() })?;
                    figures.add(name, if is_killed { KILLED } else { "SIGTERM, s" }, stall.length.as_secs_f64());
                    let (stall, ()) = longest_stall(&deployment, || {
                        workers[victim] = start(victim, variables)?;
                        Worker::await_all(&mut workers)
                    })?;
                    figures.add(name, "A worker's return, s", stall.length.as_secs_f64());
                }
            }
        }
        Ok(())
    })
}

fn of_streams(size: &Size, workload: &Workload, figures: &mut Figures) -> Result<()> {
    let streams = Contender::Streams(Streams { store: "rocksdb", tuning: FOR_THROUGHPUT, heap_mib: 2048 });
    let deployment = Deployment::new()?;
    let mut survivor = streams.start(&deployment, "a", DAY_SECONDS, &STANDBY)?;
    let mut lost = streams.start(&deployment, "b", DAY_SECONDS, &STANDBY)?;

    // With next to no state, Streams splits the partitions as soon as both have joined.
    let opening = 0..size.step.as_secs() as usize * 1500;
    deployment.feed(workload, opening.clone(), 1000.0, &false.into())?;
    deployment.append(workload, opening.end..size.events)?;
    deployment.await_caught_up(|| survivor.check_alive())?;
    deployment.under_load(workload, size.events..workload.len(), || {
        thread::sleep(size.step * 2);
        for worker in [&survivor, &lost] {
            figures.add("Streams with a standby", "Memory of a worker, MiB", worker.memory_mib("VmRSS")?);
        }
        let (stall, ()) = longest_stall(&deployment, || lost.kill())?;
        figures.add("Streams with a standby", KILLED, stall.length.as_secs_f64());
        Ok(())
    })
}
