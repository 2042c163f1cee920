//! Measures what one chain's costliest events do to the latency of the others, on the same worker.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::contender::{Contender, Process};
use crate::deployment::{Deployment, EVENTS};
use crate::paced::{self, Latencies, PacedWorkload, record_notifications, start_warm};
use crate::report::Figures;
use crate::workload::Workload;
use crate::worst_events::{self, LARGE, RENAMING, Story, TINY};
use crate::{Size, wait_until};

const RATE: usize = 1000;
/// A burst is sent in steps of whole stories, each of at least so many events.
const EVENTS_A_STEP: usize = 4000;
/// No worker gets through so many steps before the measurement is over.
const STEPS: usize = 70;

/// One worker, and the guests whose latency is measured.
struct Stage<'a> {
    deployment: &'a Deployment,
    process: Process,
    guests: &'a PacedWorkload,
}

/// A way to disturb the guests.
type Noise = fn(&mut Stage<'_>, &Story) -> Result<Latencies>;

/// Runs the section `isolation`.
pub fn measure(size: &Size) -> Result<()> {
    let scale = if size.name == "smoke" { TINY } else { LARGE };
    let whole = worst_events::booked_out_night(scale);
    // This is the only event whose outcomes and state must all be in one transaction, however many they are.
    let night = worst_events::booked_out_night(scale).without(RENAMING);
    let guests = paced::at_a_thousand_a_second(size)?;
    let warm_up = Workload::backlog(size.events / 50, size.restaurants / 50 + 1, &[])?;
    let noises: [(&str, Noise, &Story); 4] = [
        ("Alone", |stage, _| stage.pace(None), &night),
        ("Beside its night", steadily, &night),
        ("Beside a burst", in_a_burst, &night),
        ("Beside a burst that renames tables", in_a_burst, &whole),
    ];
    let mut figures = Figures::default();
    for (name, noise, story) in noises.iter().cycle().take(noises.len() * size.runs) {
        let deployment = Deployment::new()?;
        let mut process = start_warm(&Contender::Maitred, &deployment, &warm_up, size)?;
        deployment.append(&guests.workload, 0..guests.opening)?;
        deployment.await_caught_up(|| process.check_alive())?;
        let latencies = noise(&mut Stage { deployment: &deployment, process, guests: &guests }, story)?;
        figures.add(name, "Median, ms", latencies.quantile(0.5));
        figures.add(name, "99th percentile, ms", latencies.quantile(0.99));
    }
    figures.print();
    Ok(())
}

/// Sends the bookings ahead, and spreads the costly events over the measurement. Every partition counts.
fn steadily(stage: &mut Stage<'_>, story: &Story) -> Result<Latencies> {
    let deployment = stage.deployment;
    let noise = tonight(story, 1)?;
    let first = story.labels.iter().position(|label| label.starts_with("A join")).context("the story has no join")?;
    deployment.append(&noise, 0..first)?;
    deployment.await_caught_up(|| stage.process.check_alive())?;
    let per_second = (noise.len() - first) as f64 / stage.seconds() as f64;
    thread::scope(|scope| {
        let feeder = scope.spawn(|| deployment.feed(&noise, first..noise.len(), per_second, &AtomicBool::new(false)));
        let latencies = stage.pace(None);
        feeder.join().expect("the feeder does not panic").and(latencies)
    })
}

/// Sends the whole story again and again, so that its partition always has a backlog. That partition's other guests wait
/// their turn in the log, and do not count.
fn in_a_burst(stage: &mut Stage<'_>, story: &Story) -> Result<Latencies> {
    let deployment = stage.deployment;
    let stories_a_step = EVENTS_A_STEP.div_ceil(story.labels.len());
    let noise = tonight(story, stories_a_step * STEPS)?;
    let step = stories_a_step * story.labels.len();
    let before = deployment.ends(EVENTS)?;
    deployment.append(&noise, 0..step)?;
    let grown = deployment.ends(EVENTS)?.into_iter().zip(before).map(|(after, before)| after - before);
    let (hot, _) = grown.enumerate().max_by_key(|(_, grown)| *grown).expect("there are partitions");

    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        let feeder = scope.spawn(|| {
            for start in (step..noise.len()).step_by(step) {
                let end = deployment.ends(EVENTS)?[hot];
                deployment.append(&noise, start..start + step)?;
                wait_until("the burst to go on", || Ok(deployment.committed()?[hot] >= end))?;
                if is_over.load(Relaxed) {
                    break;
                }
            }
            anyhow::Ok(is_over.load(Relaxed))
        });
        let latencies = stage.pace_until(Some(hot as i32), || is_over.store(true, Relaxed));
        ensure!(feeder.join().expect("the feeder does not panic")?, "the burst ended before the measurement");
        latencies
    })
}

impl Stage<'_> {
    fn seconds(&self) -> usize {
        (self.guests.workload.len() - self.guests.opening).div_ceil(RATE)
    }

    fn pace(&mut self, left_out: Option<i32>) -> Result<Latencies> {
        self.pace_until(left_out, || ())
    }

    /// Calls `when_sent` as soon as the measurement is over, and only then works out its figures.
    fn pace_until(&mut self, left_out: Option<i32>, when_sent: impl FnOnce()) -> Result<Latencies> {
        let Self { deployment, process, guests: PacedWorkload { workload, opening } } = self;
        let events = *opening..workload.len();
        let recording = record_notifications(deployment, process, workload, (events.clone(), RATE), left_out);
        when_sent();
        recording?.latencies(deployment, workload, events, RATE)
    }
}

/// Returns a story so many times over, moved so that its first bookings begin in fifty minutes.
fn tonight(story: &Story, times: usize) -> Result<Workload> {
    let shift_ms = jiff::Timestamp::now().as_millisecond() - worst_events::OPENING_MS - 40 * 60_000;
    let mut events = story.json_lines.lines().map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
    for event in &mut events {
        event["at"] = Value::Null;
        if let Some(starts_at) = event["starts_at"].as_i64() {
            event["starts_at"] = (starts_at + shift_ms).into();
        }
    }
    let mut workload = Workload::default();
    for event in events.iter().cycle().take(times * events.len()) {
        workload.push_json("worst/1", event.clone());
    }
    Ok(workload)
}
