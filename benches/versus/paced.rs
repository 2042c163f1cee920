//! Measures latency at a steady rate: the time from when an event is due to be sent until its notification can be read.
//! Holds, aging and the dedup window are short, so that all of them are at work.

use std::collections::HashMap;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use apache_avro::Schema;
use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::types::Value;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{Message, Offset, TopicPartitionList};

use crate::Size;
use crate::contender::{
    Contender, FOR_A_CEILING, FOR_A_TRICKLE, FOR_LATENCY, Process, STORES, Streams, broker_cpu_seconds,
};
use crate::deployment::{Deployment, client};
use crate::report::Figures;
use crate::workload::Workload;

const DEDUP_SECONDS: u32 = 20;
/// These flags make a hold last 10 s, and a restaurant send about one event a second.
const FAST_CLOCK: [&str; 2] = ["--speed", "30"];
/// This many events open a restaurant and fill its floor. They are sent ahead, and are not measured.
const OPENING_EVENTS: usize = 120;
/// A contender keeps up with a rate if its 99th percentile is below this.
const CEILING_MS: f64 = 250.0;
/// The rates, in events a second, that the section `ceiling` tries in turn.
const CEILING_RATES: [usize; 12] =
    [1_250, 2_500, 5_000, 10_000, 15_000, 20_000, 30_000, 40_000, 60_000, 80_000, 110_000, 150_000];

/// A workload whose first `opening` events set the restaurants up, and whose others are measured.
pub struct PacedWorkload {
    pub workload: Workload,
    pub opening: usize,
}

/// The latency of each notification, quickest first.
pub struct Latencies(Vec<Latency>);

struct Latency {
    /// This is `None` for a notification that was never read.
    partition: Option<i32>,
    ms: f64,
}

impl PacedWorkload {
    fn new(tag: &str, restaurants: usize, events: usize, flags: &[&str]) -> Result<Self> {
        let opening = restaurants * OPENING_EVENTS;
        Ok(Self {
            workload: Workload::generate(tag, opening + events, restaurants, &[&FAST_CLOCK, flags].concat())?,
            opening,
        })
    }
}

/// Returns maitred, and Streams with each of its stores and this tuning.
fn contenders(tuning: &'static [&'static str]) -> impl Iterator<Item = Contender> {
    [Contender::Maitred]
        .into_iter()
        .chain(STORES.map(|store| Contender::Streams(Streams { store, tuning, heap_mib: 2048 })))
}

/// Starts a contender, and warms it with a backlog and then with many small commits.
pub fn start_warm(contender: &Contender, deployment: &Deployment, warm_up: &Workload, size: &Size) -> Result<Process> {
    let paced_events = (size.step.as_secs() as usize * 1000).min(warm_up.len() / 2);
    let backlog_end = warm_up.len() - paced_events;
    let mut process = contender.start(deployment, "a", DEDUP_SECONDS, &[])?;
    deployment.append(warm_up, 0..backlog_end)?;
    deployment.await_caught_up(|| process.check_alive())?;
    deployment.feed(warm_up, backlog_end..warm_up.len(), 1000.0, &AtomicBool::new(false))?;
    Ok(process)
}

/// Runs the section `latency`, at 1,000 events a second.
pub fn latency(size: &Size) -> Result<()> {
    compare(size, 1000, FOR_LATENCY, &at_a_thousand_a_second(size)?, 50)
}

pub fn at_a_thousand_a_second(size: &Size) -> Result<PacedWorkload> {
    PacedWorkload::new("-fast", size.restaurants / 10, 1500 * size.step.as_secs() as usize, &[])
}

/// Runs the section `trickle`, at 20 events a second.
pub fn trickle(size: &Size) -> Result<()> {
    let paced = PacedWorkload::new("-slow", 20, 40 * size.step.as_secs() as usize, &[])?;
    // Tuned for a trickle, Streams commits every few events, and would take minutes over a longer warm-up.
    compare(size, 20, FOR_A_TRICKLE, &paced, 500)
}

/// Prints each contender's latency at `rate` events a second. The warm-up is the size's backlog, divided by `shrink`.
fn compare(
    size: &Size,
    rate: usize,
    tuning: &'static [&'static str],
    paced: &PacedWorkload,
    shrink: usize,
) -> Result<()> {
    let warm_up = Workload::backlog(size.events / shrink, size.restaurants / shrink + 1, &[])?;
    let measure = |contender: &Contender| {
        let deployment = Deployment::new()?;
        let mut process = start_warm(contender, &deployment, &warm_up, size)?;
        deployment.append(&paced.workload, 0..paced.opening)?;
        pace(&deployment, &mut process, &paced.workload, paced.opening..paced.workload.len(), rate)
    };

    // Small transactions take other paths through the broker, which must be warm too.
    measure(&Contender::Maitred)?;
    let mut figures = Figures::default();
    for contender in (0..size.runs).flat_map(|_| contenders(tuning)) {
        let name = contender.name();
        let latencies = measure(&contender)?;
        let [median_ms, p99_ms] = [0.5, 0.99].map(|share| latencies.quantile(share));
        eprintln!("{name} at {rate}/s: {median_ms:.1} and {p99_ms:.1} ms");
        figures.add(&name, &format!("{rate}/s median, ms"), median_ms);
        figures.add(&name, &format!("{rate}/s 99th, ms"), p99_ms);
    }
    figures.print();
    Ok(())
}

/// Runs the section `ceiling`, which finds the highest rate that each contender keeps up with.
pub fn ceiling(size: &Size) -> Result<()> {
    let seconds = size.step.as_secs() as usize * 4 / 5 + 1;
    let paced = PacedWorkload::new("", size.restaurants, CEILING_RATES.iter().sum::<usize>() * seconds, &[])?;
    let mut figures = Figures::default();
    for contender in (0..size.runs.min(2)).flat_map(|_| contenders(FOR_A_CEILING)) {
        let deployment = Deployment::new()?;
        let mut process = contender.start(&deployment, "a", DEDUP_SECONDS, &[])?;
        deployment.append(&paced.workload, 0..paced.opening)?;
        let mut next = paced.opening;
        let mut highest_rate = 0;
        let mut broker_cores_at_highest = 0.0;
        let mut misses = 0;
        for rate in CEILING_RATES {
            deployment.await_caught_up(|| process.check_alive())?;
            let events = next..next + rate * seconds;
            let broker_before = broker_cpu_seconds()?;
            let started = Instant::now();
            next = events.end;
            let recording =
                record_notifications(&deployment, &mut process, &paced.workload, (events.clone(), rate), None)?;
            let broker_cores = (broker_cpu_seconds()? - broker_before) / started.elapsed().as_secs_f64();
            let p99_ms = recording.latencies(&deployment, &paced.workload, events, rate)?.quantile(0.99);
            eprintln!("{} at {rate}/s: {p99_ms:.0} ms, broker {broker_cores:.2} cores", contender.name());
            // One stall does not end the climb.
            if p99_ms < CEILING_MS {
                highest_rate = rate;
                broker_cores_at_highest = broker_cores;
                misses = 0;
            } else {
                misses += 1;
            }
            if misses == 2 {
                break;
            }
        }
        figures.add(&contender.name(), "Highest rate under 250 ms", highest_rate as f64);
        figures.add(&contender.name(), "Broker cores there", broker_cores_at_highest);
    }
    figures.print();
    hot_restaurant(size)
}

/// Prints the latency on the other partitions while one restaurant sends half of all events.
fn hot_restaurant(size: &Size) -> Result<()> {
    const RATE: usize = 10_000;
    let deployment = Deployment::new()?;
    let restaurants = size.restaurants / 2;
    let workload = Workload::backlog(
        restaurants * OPENING_EVENTS + RATE * size.step.as_secs() as usize,
        restaurants,
        &["--busiest-percent", "50"],
    )?;
    let mut process = Contender::Maitred.start(&deployment, "a", DEDUP_SECONDS, &[])?;
    deployment.append(&workload, 0..restaurants * OPENING_EVENTS)?;
    let Latencies(all) =
        pace(&deployment, &mut process, &workload, restaurants * OPENING_EVENTS..workload.len(), RATE)?;

    let ends = deployment.ends(crate::deployment::EVENTS)?;
    let (hot, most) = (0..).zip(&ends).max_by_key(|(_, end)| **end).expect("there are partitions");
    let others = Latencies(all.into_iter().filter(|latency| latency.partition != Some(hot)).collect());
    let share = 100 * most / ends.iter().sum::<i64>();
    println!(
        "With {share}% of {RATE} events a second on one partition, the others have {:.0} ms at the median and {:.0} at the 99th.",
        others.quantile(0.5),
        others.quantile(0.99)
    );
    Ok(())
}

/// Waits for the contender to catch up, sends the events at `rate` a second, and returns their latencies.
fn pace(
    deployment: &Deployment,
    process: &mut Process,
    workload: &Workload,
    events: Range<usize>,
    rate: usize,
) -> Result<Latencies> {
    deployment.await_caught_up(|| process.check_alive())?;
    record_notifications(deployment, process, workload, (events.clone(), rate), None)?
        .latencies(deployment, workload, events, rate)
}

/// The notifications that were read during a paced run. They are decoded afterwards, to leave the cores to the
/// contender.
pub struct Recording {
    /// When the first event was due.
    started: Instant,
    /// The partitions that count, each with the end offset of its outcomes before the run.
    outcomes_from: Vec<(i32, i64)>,
    notifications: Vec<RawNotification>,
}

struct RawNotification {
    partition: i32,
    avro: Vec<u8>,
    read_at: Instant,
}

/// Returns a consumer of a topic that reads these partitions from these offsets. With `reports_end`, it yields an
/// error at the end of each partition.
pub fn reader(deployment: &Deployment, name: &str, from: &[(i32, i64)], reports_end: bool) -> Result<BaseConsumer> {
    let mut config = client();
    config
        .set("group.id", "none")
        .set("fetch.queue.backoff.ms", "10")
        .set("enable.partition.eof", reports_end.to_string());
    let consumer: BaseConsumer = config.create()?;
    let mut list = TopicPartitionList::new();
    for &(partition, offset) in from {
        list.add_partition_offset(&deployment.topic(name), partition, Offset::Offset(offset))?;
    }
    consumer.fetch_metadata(Some(&deployment.topic(name)), crate::deployment::REQUEST_TIMEOUT)?;
    consumer.assign(&list)?;
    Ok(consumer)
}

/// Sends the events at `rate` a second, while another thread notes when each notification can be read. One
/// partition may be `left_out`.
pub fn record_notifications(
    deployment: &Deployment,
    process: &mut Process,
    workload: &Workload,
    (events, rate): (Range<usize>, usize),
    left_out: Option<i32>,
) -> Result<Recording> {
    let ends = |name| {
        let all = (0..).zip(deployment.ends(name)?);
        anyhow::Ok(Vec::from_iter(all.filter(|(partition, _)| Some(*partition) != left_out)))
    };
    let outcomes_from = ends("restaurant-outcomes")?;
    let consumer = reader(deployment, "notifications", &ends("notifications")?, false)?;
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        let listener = scope.spawn(|| {
            let mut notifications = Vec::new();
            while !is_over.load(Relaxed) {
                if let Some(Ok(record)) = consumer.poll(Duration::from_millis(50)) {
                    notifications.push(RawNotification {
                        partition: record.partition(),
                        avro: record.payload().unwrap_or_default().to_vec(),
                        read_at: Instant::now(),
                    });
                }
            }
            notifications
        });
        // The reader needs time to reach every partition before the first event, and to drain after the last.
        let margin = || thread::sleep(Duration::from_millis(700));
        margin();
        let started = deployment.feed(workload, events, rate as f64, &AtomicBool::new(false));
        let caught_up = deployment.await_caught_up(|| process.check_alive());
        margin();
        is_over.store(true, Relaxed);
        Ok(Recording {
            started: caught_up.and(started)?,
            outcomes_from,
            notifications: listener.join().expect("the listener does not panic"),
        })
    })
}

impl Recording {
    /// Traces each notification back to its event, through the offer that has the same assignment id, and returns how
    /// long after the event was due it was read.
    pub fn latencies(
        self,
        deployment: &Deployment,
        workload: &Workload,
        events: Range<usize>,
        rate: usize,
    ) -> Result<Latencies> {
        // The events go in reverse, so that one that was sent twice counts from the first time.
        let positions: HashMap<_, _> = events
            .clone()
            .rev()
            .map(|number| (workload.event(number), number - events.start))
            .map(|(event, position)| ((event.key, event.id), position))
            .collect();
        let outcome_schema = Schema::parse_str(include_str!("../../schemas/restaurant-outcome.avsc"))?;
        let notification_schema = Schema::parse_str(include_str!("../../schemas/notification.avsc"))?;
        let outcome = GenericDatumReader::builder(&outcome_schema).build()?;
        let notification = GenericDatumReader::builder(&notification_schema).build()?;

        // Find the position of the event that caused each offer. `unfinished` has a bit for each partition.
        let consumer = reader(deployment, "restaurant-outcomes", &self.outcomes_from, true)?;
        let mut unfinished = self.outcomes_from.iter().map(|(partition, _)| 1 << partition).sum::<u32>();
        let mut causes = HashMap::new();
        while unfinished != 0 {
            match consumer.poll(Duration::from_millis(100)) {
                // An outcome's type follows the ten bytes of the header and one of length.
                Some(Ok(record)) if record.payload().is_some_and(|avro| avro[11..].starts_with(b"offered")) => {
                    let offer = decode(&outcome, record.payload().unwrap_or_default())?;
                    let cause =
                        positions.get(&(record.key().unwrap_or_default(), string_field(&offer, "event_id").as_bytes()));
                    if let Some(position) = cause {
                        causes.insert(string_field(&offer, "assignment_id").to_owned(), *position);
                    }
                }
                Some(Err(rdkafka::error::KafkaError::PartitionEOF(partition))) => unfinished &= !(1 << partition),
                _ => {}
            }
        }

        let mut latencies = Vec::new();
        for RawNotification { partition, avro, read_at } in self.notifications {
            if let Some(position) = causes.remove(string_field(&decode(&notification, &avro)?, "assignment_id")) {
                let due_at = self.started + Duration::from_secs_f64(position as f64 / rate as f64);
                let ms = read_at.saturating_duration_since(due_at).as_secs_f64() * 1000.0;
                latencies.push(Latency { partition: Some(partition), ms });
            }
        }
        ensure!(!latencies.is_empty(), "no event led to a notification");
        // Every simulated party has a phone, so an offer whose text was not read in time is a stall.
        latencies.extend(causes.values().map(|_| Latency { partition: None, ms: f64::INFINITY }));
        latencies.sort_by(|one, other| one.ms.total_cmp(&other.ms));
        Ok(Latencies(latencies))
    }
}

impl Latencies {
    /// Returns the latency in milliseconds that this share of the notifications did not exceed.
    pub fn quantile(&self, share: f64) -> f64 {
        let rank = (self.0.len() as f64 * share).ceil() as usize;
        self.0[rank.max(1) - 1].ms
    }
}

/// Decodes a record after its ten-byte header.
fn decode(reader: &GenericDatumReader<'_>, avro: &[u8]) -> Result<Value> {
    Ok(reader.read_value(&mut &avro[10..])?)
}

/// Returns an optional string field of an Avro record, or an empty string if it has none.
fn string_field<'a>(record: &'a Value, name: &str) -> &'a str {
    let Value::Record(fields) = record else { return "" };
    match fields.iter().find(|(field, _)| field == name) {
        Some((_, Value::Union(_, value))) if let Value::String(text) = &**value => text,
        _ => "",
    }
}
