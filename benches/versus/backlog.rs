//! From a backlog to committed outcomes, and back to work after a crash at full state.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use compact_str::CompactString;
use serde::Deserialize;

use crate::contender::{Contender, DAY_SECONDS, FOR_THROUGHPUT, Running, STORES, Streams, broker_cpu_seconds};
use crate::report::{self, Figures};
use crate::stage::Stage;
use crate::workload::Workload;
use crate::{Size, floor, wait_until};

/// The share of a backlog that warms a process up, and is not measured.
const WARM_UP: f64 = 0.25;
/// Events for the load during a recovery.
const SPARE: usize = 300_000;
const FLOOR_TRANSACTIONS: [usize; 3] = [20_000, 50_000, 200_000];

#[derive(Clone, Copy, Debug, Default)]
pub struct Drained {
    pub per_second: f64,
    pub cpu_us: f64,
    pub broker_cpu_us: f64,
    pub peak_mib: f64,
}

/// Measures between commits: the first past the warm-up, and the last.
pub fn drain(stage: &Stage, running: &mut Running, events: usize, patience: Duration) -> Result<Drained> {
    let (started, mut marks) = (Instant::now(), vec![[0.0; 4]]);
    wait_until("the backlog to clear", || {
        running.is_well()?;
        ensure!(started.elapsed() < patience, "it is too slow");
        let done = stage.committed()?.iter().sum::<i64>() as f64;
        if done > marks[marks.len() - 1][0] {
            marks.push([done, started.elapsed().as_secs_f64(), running.cpu_seconds()?, broker_cpu_seconds()?]);
        }
        Ok(done >= events as f64)
    })?;
    let last = marks.pop().expect("there was a commit");
    let first = marks.iter().find(|mark| mark[0] >= events as f64 * WARM_UP).unwrap_or(&marks[0]);
    let [done, seconds, cpu, broker_cpu] = [0, 1, 2, 3].map(|field| last[field] - first[field]);
    Ok(Drained {
        per_second: done / seconds,
        cpu_us: cpu * 1e6 / done,
        broker_cpu_us: broker_cpu * 1e6 / done,
        peak_mib: running.mib("VmHWM")?,
    })
}

struct Bout<'a> {
    size: &'a Size,
    workload: Workload,
    figures: Figures,
}

pub fn compare(size: &Size) -> Result<()> {
    let workload = Workload::backlog(size.events + SPARE.min(size.events), size.restaurants, &[])?;
    let mut bout = Bout { size, workload, figures: Figures::default() };
    // This run warms the broker, and gives the outcomes that the peer must match.
    let (stage, running, _) = bout.run(&Contender::Maitred, Duration::MAX)?;
    let (expected, plan) = (Digest::of(&stage)?, floor::Plan::matching(&stage)?);
    drop((running, stage));
    println!("Outcomes: {:?}. Records and bytes for an event: {:.2?}.\n", expected.kinds, plan.outputs);

    // The first round also finds the others' best settings.
    bout.measure(&Contender::Maitred, None, true)?;
    let mut contenders = vec![(Contender::Maitred, None)];
    for store in STORES {
        let (best, least_mib) = bout.find_heap(store, &expected)?;
        contenders.push((best, Some(least_mib)));
    }
    contenders.push((bout.find_floor(&plan)?, None));
    for round in 2..=size.runs {
        for (contender, least_mib) in &contenders {
            bout.measure(contender, *least_mib, round == 2 && !matches!(contender, Contender::Floor(_)))?;
        }
    }
    bout.figures.print();
    bout.figures.chart(size)
}

impl Bout<'_> {
    fn run(&self, contender: &Contender, patience: Duration) -> Result<(Stage, Running, Drained)> {
        let stage = Stage::new()?;
        stage.append(&self.workload, 0..self.size.events)?;
        let mut running = contender.start(&stage, "a", DAY_SECONDS, &[])?;
        let drained = drain(&stage, &mut running, self.size.events, patience)?;
        eprintln!("{}: {drained:.1?}", contender.name());
        Ok((stage, running, drained))
    }

    fn measure(&mut self, contender: &Contender, least_mib: Option<f64>, with_crashes: bool) -> Result<()> {
        let (stage, running, drained) = self.run(contender, Duration::MAX)?;
        self.note(contender, Drained { peak_mib: least_mib.unwrap_or(drained.peak_mib), ..drained });
        if with_crashes { self.recover(contender, &stage, running) } else { Ok(()) }
    }

    fn note(&mut self, contender: &Contender, drained: Drained) {
        let name = contender.name();
        self.figures.add(&name, report::RATE, drained.per_second);
        self.figures.add(&name, report::CPU, drained.cpu_us);
        self.figures.add(&name, "Broker CPU, µs an event", drained.broker_cpu_us);
        self.figures.add(&name, report::MEMORY, drained.peak_mib);
    }

    fn find_floor(&mut self, plan: &floor::Plan) -> Result<Contender> {
        let mut trials = Vec::new();
        for events_per_transaction in FLOOR_TRANSACTIONS.into_iter().take(self.size.runs) {
            let floor = Contender::Floor(floor::Plan { events_per_transaction, ..plan.clone() });
            trials.push((self.run(&floor, Duration::MAX)?.2, floor));
        }
        let (drained, floor) = fastest(trials);
        self.note(&floor, drained);
        Ok(floor)
    }

    /// Answers with the fastest heap, and the peak memory at the smallest that keeps 90% of its rate.
    fn find_heap(&mut self, store: &'static str, expected: &Digest) -> Result<(Contender, f64)> {
        let with = |heap_mib| Contender::Streams(Streams { store, tuning: FOR_THROUGHPUT, heap_mib });
        let (&largest, smaller) = self.size.heaps.split_first().expect("there is a heap to try");
        let (stage, running, first) = self.run(&with(largest), Duration::MAX)?;
        ensure!(Digest::of(&stage)? == *expected, "the outcomes of Streams with {store} differ from maitred's");
        self.recover(&with(largest), &stage, running)?;
        drop(stage);

        // A heap that is too small can keep the collector busy for a very long time.
        let patience = Duration::from_secs_f64(1.3 * self.size.events as f64 / first.per_second + 15.0);
        let mut trials = vec![(first, largest)];
        for &heap_mib in smaller {
            match self.run(&with(heap_mib), patience) {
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
        self.note(&with(best_heap), Drained { peak_mib: least.peak_mib, ..best });
        Ok((with(best_heap), least.peak_mib))
    }

    fn recover(&mut self, contender: &Contender, stage: &Stage, mut running: Running) -> Result<()> {
        let times = stage.under_load(&self.workload, self.size.events..self.workload.len(), || {
            let mut times = Vec::new();
            for is_disk_lost in [false, true] {
                stage.await_progress(|| running.is_well())?;
                drop(running);
                // With its stores in memory, Streams may leave no directory.
                let disk = stage.dir.path().join("a");
                if is_disk_lost && disk.exists() {
                    std::fs::remove_dir_all(disk)?;
                }
                let started = Instant::now();
                running = contender.start(stage, "a", DAY_SECONDS, &[])?;
                stage.await_progress(|| running.is_well())?;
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

fn fastest<T>(trials: Vec<(Drained, T)>) -> (Drained, T) {
    trials.into_iter().max_by(|one, other| one.0.per_second.total_cmp(&other.0.per_second)).expect("there was a trial")
}

/// What was decided, times and generated ids aside.
#[derive(Default, PartialEq)]
struct Digest {
    by_restaurant: BTreeMap<(CompactString, &'static str), u64>,
    kinds: BTreeMap<CompactString, usize>,
}

#[derive(Deserialize, Hash)]
struct Decided {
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
    fn of(stage: &Stage) -> Result<Self> {
        let mut digest = Self::default();
        for topic in ["restaurant-outcomes", "notifications"] {
            stage.read(topic, |decided: Decided| {
                let (so_far, mut hasher) = (
                    digest.by_restaurant.entry((decided.restaurant_id.clone(), topic)).or_default(),
                    DefaultHasher::new(),
                );
                (*so_far, &decided).hash(&mut hasher);
                *so_far = hasher.finish();
                *digest.kinds.entry(decided.kind).or_default() += 1;
            })?;
        }
        ensure!(digest.kinds.contains_key("table_ready"), "nobody was offered a table");
        Ok(digest)
    }
}
