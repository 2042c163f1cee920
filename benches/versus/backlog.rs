//! Measures how fast each contender clears a backlog, and how soon it is back at work after a crash with all of that
//! state.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use compact_str::CompactString;
use serde::Deserialize;

use crate::contender::{Contender, DAY_SECONDS, FOR_THROUGHPUT, Process, STORES, Streams, broker_cpu_seconds};
use crate::deployment::Deployment;
use crate::report::{self, Figures};
use crate::workload::Workload;
use crate::{Size, baseline, wait_until};

/// The share of a backlog that warms a process up, and is not measured.
const WARM_UP_SHARE: f64 = 0.25;
/// The events that follow the backlog, and keep the input flowing during a recovery.
const RECOVERY_EVENTS: usize = 300_000;
/// The numbers of events in a transaction to try for the baseline.
const BASELINE_TRANSACTION_SIZES: [usize; 3] = [200_000, 50_000, 20_000];

/// What it cost to clear a backlog. The CPU times are for one event.
#[derive(Clone, Copy, Debug, Default)]
pub struct Drained {
    pub per_second: f64,
    pub cpu_us: f64,
    pub broker_cpu_us: f64,
    pub peak_mib: f64,
}

/// The totals at the moment when a commit was seen.
#[derive(Default)]
struct Progress {
    events: f64,
    seconds: f64,
    cpu_seconds: f64,
    broker_cpu_seconds: f64,
}

/// Waits for a backlog of `events` to clear, and fails after `timeout`. It measures from the first commit past the
/// warm-up to the last commit.
pub fn drain(deployment: &Deployment, process: &mut Process, events: usize, timeout: Duration) -> Result<Drained> {
    let started = Instant::now();
    let mut commits = vec![Progress::default()];
    wait_until("the backlog to clear", || {
        process.check_alive()?;
        ensure!(started.elapsed() < timeout, "it is too slow");
        let done = deployment.committed()?.iter().sum::<i64>() as f64;
        if done > commits[commits.len() - 1].events {
            commits.push(Progress {
                events: done,
                seconds: started.elapsed().as_secs_f64(),
                cpu_seconds: process.cpu_seconds()?,
                broker_cpu_seconds: broker_cpu_seconds()?,
            });
        }
        Ok(done >= events as f64)
    })?;

    let last = commits.pop().expect("there was a commit");
    let first = commits.iter().find(|commit| commit.events >= events as f64 * WARM_UP_SHARE).unwrap_or(&commits[0]);
    let measured_events = last.events - first.events;
    Ok(Drained {
        per_second: measured_events / (last.seconds - first.seconds),
        cpu_us: (last.cpu_seconds - first.cpu_seconds) * 1e6 / measured_events,
        broker_cpu_us: (last.broker_cpu_seconds - first.broker_cpu_seconds) * 1e6 / measured_events,
        peak_mib: process.memory_mib("VmHWM")?,
    })
}

/// The backlog that every contender gets, and the figures so far.
struct Comparison<'a> {
    size: &'a Size,
    workload: Workload,
    figures: Figures,
}

/// Runs the section `backlog`.
pub fn compare(size: &Size) -> Result<()> {
    let workload = Workload::backlog(size.events + RECOVERY_EVENTS.min(size.events), size.restaurants, &[])?;
    let mut comparison = Comparison { size, workload, figures: Figures::default() };

    // This run warms the broker, and gives the outcomes that Streams must match.
    let (deployment, process, _) = comparison.run(&Contender::Maitred, Duration::MAX)?;
    let expected = Digest::of(&deployment)?;
    let plan = baseline::Plan::matching(&deployment)?;
    drop((process, deployment));
    println!("Outcomes: {:?}. Records and bytes for an event: {:.2?}.\n", expected.kinds, plan.outputs);

    // The first round also finds the others' best settings.
    comparison.measure(&Contender::Maitred, None, true)?;
    let mut contenders = vec![(Contender::Maitred, None)];
    for store in STORES {
        let (best, least_mib) = comparison.find_heap(store, &expected)?;
        contenders.push((best, Some(least_mib)));
    }
    contenders.push((comparison.find_baseline(&plan)?, None));
    for round in 2..=size.runs {
        for (contender, least_mib) in &contenders {
            let with_crashes = round == 2 && !matches!(contender, Contender::Baseline(_));
            comparison.measure(contender, *least_mib, with_crashes)?;
        }
    }
    comparison.figures.print();
    comparison.figures.chart(size)
}

/// Runs the section `builds`: the backlog on this build and on those that `BENCH_BUILDS` names, in turns.
pub fn compare_builds(size: &Size) -> Result<()> {
    let paths =
        std::env::var("BENCH_BUILDS").context("set BENCH_BUILDS to the paths of other builds, separated by commas")?;
    let mut builds = vec![Contender::Maitred];
    builds.extend(paths.split(',').map(|path| Contender::OtherBuild(path.into())));
    let workload = Workload::backlog(size.events, size.restaurants, &[])?;
    let mut comparison = Comparison { size, workload, figures: Figures::default() };
    // This run only warms the broker.
    comparison.run(&Contender::Maitred, Duration::MAX)?;
    for _ in 0..size.runs {
        for build in &builds {
            comparison.measure(build, None, false)?;
        }
    }
    comparison.figures.print();
    Ok(())
}

impl Comparison<'_> {
    /// Has a contender clear the backlog on fresh topics, and leaves it running.
    fn run(&self, contender: &Contender, timeout: Duration) -> Result<(Deployment, Process, Drained)> {
        let deployment = Deployment::new()?;
        deployment.append(&self.workload, 0..self.size.events)?;
        let mut process = contender.start(&deployment, "a", DAY_SECONDS, &[])?;
        let drained = drain(&deployment, &mut process, self.size.events, timeout)?;
        // A build that is too old to know the events' schema would look fast.
        let dead_letters: i64 = deployment.ends("dead-letters")?.iter().sum();
        ensure!(dead_letters == 0, "{} has made dead letters of the backlog", contender.name());
        eprintln!("{}: {drained:.1?}", contender.name());
        Ok((deployment, process, drained))
    }

    /// Does one run and records its figures. `least_mib`, if there is one, is reported in place of the run's own peak
    /// memory.
    fn measure(&mut self, contender: &Contender, least_mib: Option<f64>, with_crashes: bool) -> Result<()> {
        let (deployment, process, drained) = self.run(contender, Duration::MAX)?;
        self.record(contender, Drained { peak_mib: least_mib.unwrap_or(drained.peak_mib), ..drained });
        if with_crashes { self.recover(contender, &deployment, process) } else { Ok(()) }
    }

    fn record(&mut self, contender: &Contender, drained: Drained) {
        record(&mut self.figures, &contender.name(), drained);
    }

    /// Tries the baseline with several sizes of transaction, and records and returns the fastest.
    fn find_baseline(&mut self, plan: &baseline::Plan) -> Result<Contender> {
        let mut trials = Vec::new();
        for events_per_transaction in BASELINE_TRANSACTION_SIZES.into_iter().take(self.size.runs) {
            let baseline = Contender::Baseline(baseline::Plan { events_per_transaction, ..plan.clone() });
            // Only the figures are kept, so the process and its topics go before the next trial.
            let (_, _, drained) = self.run(&baseline, Duration::MAX)?;
            trials.push((drained, baseline));
        }
        let (drained, baseline) = fastest(trials);
        self.record(&baseline, drained);
        Ok(baseline)
    }

    /// Checks that Streams gives maitred's outcomes, and tries it with smaller and smaller heaps. Returns the fastest
    /// setting, and the peak memory with the smallest heap that keeps 90% of that rate.
    fn find_heap(&mut self, store: &'static str, expected: &Digest) -> Result<(Contender, f64)> {
        let with = |heap_mib| Contender::Streams(Streams { store, tuning: FOR_THROUGHPUT, heap_mib });
        let (&largest, smaller) = self.size.heaps_mib.split_first().expect("there is a heap to try");
        let (deployment, process, first) = self.run(&with(largest), Duration::MAX)?;
        ensure!(Digest::of(&deployment)? == *expected, "the outcomes of Streams with {store} differ from maitred's");
        self.recover(&with(largest), &deployment, process)?;
        drop(deployment);

        // A heap that is too small can keep the collector busy for a very long time.
        let timeout = Duration::from_secs_f64(1.3 * self.size.events as f64 / first.per_second + 15.0);
        let mut trials = vec![(first, largest)];
        for &heap_mib in smaller {
            match self.run(&with(heap_mib), timeout) {
                Ok((_, _, drained)) => trials.push((drained, heap_mib)),
                Err(error) => {
                    println!("Streams with {store} fails with a heap of {heap_mib} MiB: {:.100}", error.to_string());
                    break;
                }
            }
        }

        let (best, best_heap) = fastest(trials.clone());
        let keeps_up = |(drained, _): &&(Drained, u32)| drained.per_second >= 0.9 * best.per_second;
        let (least, least_heap) = trials.iter().rfind(keeps_up).expect("the fastest keeps up");
        println!(
            "Streams with {store} agrees with maitred. It is fastest with a heap of {best_heap} MiB, and keeps 90% with {least_heap}.\n"
        );
        self.record(&with(best_heap), Drained { peak_mib: least.peak_mib, ..best });
        Ok((with(best_heap), least.peak_mib))
    }

    /// Kills a contender under load, first keeping its disk and then not, and records how long it takes to commit
    /// again.
    fn recover(&mut self, contender: &Contender, deployment: &Deployment, mut process: Process) -> Result<()> {
        let times = deployment.under_load(&self.workload, self.size.events..self.workload.len(), || {
            let mut times = Vec::new();
            for is_disk_lost in [false, true] {
                deployment.await_progress(|| process.check_alive())?;
                drop(process);
                // With its stores in memory, Streams may leave no directory.
                let disk = deployment.dir.path().join("a");
                if is_disk_lost && disk.exists() {
                    std::fs::remove_dir_all(disk)?;
                }
                let started = Instant::now();
                process = contender.start(deployment, "a", DAY_SECONDS, &[])?;
                deployment.await_progress(|| process.check_alive())?;
                times.push(started.elapsed().as_secs_f64());
            }
            Ok(times)
        })?;
        eprintln!("{}: recovered in {times:.1?} s", contender.name());
        self.figures.add(&contender.name(), "Restart after kill -9, s", times[0]);
        self.figures.add(&contender.name(), "Restore onto an empty disk, s", times[1]);
        Ok(())
    }
}

pub fn record(figures: &mut Figures, name: &str, drained: Drained) {
    figures.add(name, report::RATE, drained.per_second);
    figures.add(name, report::CPU, drained.cpu_us);
    figures.add(name, "Broker CPU, µs an event", drained.broker_cpu_us);
    figures.add(name, report::MEMORY, drained.peak_mib);
}

fn fastest<T>(trials: Vec<(Drained, T)>) -> (Drained, T) {
    let fastest = trials.into_iter().max_by(|(one, _), (other, _)| one.per_second.total_cmp(&other.per_second));
    fastest.expect("there was a trial")
}

/// A summary of a contender's output, which is the same for any two that made the same decisions.
#[derive(Default, PartialEq)]
struct Digest {
    /// A hash of the records in their order, for each restaurant and topic.
    by_restaurant: BTreeMap<(CompactString, &'static str), u64>,
    /// How many records there are of each type.
    kinds: BTreeMap<CompactString, usize>,
}

/// The fields of an outcome or a notification that must agree. Times and generated ids are left out.
#[derive(Deserialize, Hash)]
struct Decision {
    restaurant_id: CompactString,
    #[serde(alias = "type")]
    kind: CompactString,
    event_id: Option<CompactString>,
    party_id: Option<CompactString>,
    table_id: Option<CompactString>,
    size: Option<i32>,
    code: Option<CompactString>,
    phone: Option<CompactString>,
}

impl Digest {
    fn of(deployment: &Deployment) -> Result<Self> {
        let mut digest = Self::default();
        for topic in ["restaurant-outcomes", "notifications"] {
            deployment.read(topic, |decision: Decision| {
                let so_far = digest.by_restaurant.entry((decision.restaurant_id.clone(), topic)).or_default();
                let mut hasher = DefaultHasher::new();
                (*so_far, &decision).hash(&mut hasher);
                *so_far = hasher.finish();
                *digest.kinds.entry(decision.kind).or_default() += 1;
            })?;
        }
        ensure!(digest.kinds.contains_key("table_ready"), "nobody was offered a table");
        Ok(digest)
    }
}
