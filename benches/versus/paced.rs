//! From an event's place on a fixed schedule until its notification can be read. Holds, aging and
//! the dedup window are short, so that all of them are at work.

use std::collections::HashMap;
use std::io::{self, Read};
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
    Contender, FOR_A_CEILING, FOR_A_TRICKLE, FOR_LATENCY, Running, STORES, Streams, broker_cpu_seconds,
};
use crate::report::Figures;
use crate::stage::{Stage, client};
use crate::workload::Workload;

const DEDUP_SECONDS: u32 = 20;
/// Makes a hold 10 s, and a restaurant send about an event a second.
const BRISK: [&str; 2] = ["--speed", "30"];
/// The events that open a restaurant and fill its floor. They are sent ahead, unpaced.
const OPENING: usize = 120;
const CEILING_MS: f64 = 250.0;
const RUNGS: [usize; 12] =
    [1_250, 2_500, 5_000, 10_000, 15_000, 20_000, 30_000, 40_000, 60_000, 80_000, 110_000, 150_000];

struct Track {
    workload: Workload,
    opening: usize,
}

/// Each notification's partition and its latency in milliseconds, quickest first.
struct Latencies(Vec<(i32, f64)>);

impl Track {
    fn new(tag: &str, restaurants: usize, events: usize, flags: &[&str]) -> Result<Self> {
        let opening = restaurants * OPENING;
        Ok(Self {
            workload: Workload::generate(tag, opening + events, restaurants, &[&BRISK, flags].concat())?,
            opening,
        })
    }
}

fn contenders(tuning: &'static [&'static str]) -> impl Iterator<Item = Contender> {
    [Contender::Maitred]
        .into_iter()
        .chain(STORES.map(|store| Contender::Streams(Streams { store, tuning, heap_mib: 2048 })))
}

/// Starts a contender, and warms it with a backlog and then with many small commits.
fn warm(contender: &Contender, stage: &Stage, warm_up: &Workload, size: &Size) -> Result<Running> {
    let paced = (size.step.as_secs() as usize * 1000).min(warm_up.len() / 2);
    let mut running = contender.start(stage, "a", DEDUP_SECONDS, &[])?;
    stage.append(warm_up, 0..warm_up.len() - paced)?;
    stage.await_caught_up(|| running.is_well())?;
    stage.feed(warm_up, warm_up.len() - paced..warm_up.len(), 1000.0, &AtomicBool::new(false))?;
    Ok(running)
}

pub fn latency(size: &Size) -> Result<()> {
    let track = Track::new("-fast", size.restaurants / 10, 1500 * size.step.as_secs() as usize, &[])?;
    compare(size, 1000, FOR_LATENCY, &track, 50)
}

pub fn trickle(size: &Size) -> Result<()> {
    let track = Track::new("-slow", 20, 40 * size.step.as_secs() as usize, &[])?;
    // Tuned for a trickle, Streams commits every few events, and would take minutes over a longer warm-up.
    compare(size, 20, FOR_A_TRICKLE, &track, 500)
}

/// The warm-up is the size's backlog, divided by `shrink`.
fn compare(size: &Size, rate: usize, tuning: &'static [&'static str], track: &Track, shrink: usize) -> Result<()> {
    let warm_up = Workload::backlog(size.events / shrink, size.restaurants / shrink + 1, &[])?;
    let measure = |contender: &Contender| {
        let stage = Stage::new()?;
        let mut running = warm(contender, &stage, &warm_up, size)?;
        stage.append(&track.workload, 0..track.opening)?;
        pace(&stage, &mut running, &track.workload, track.opening..track.workload.len(), rate)
    };
    // Small transactions take other paths through the broker, which must be warm too.
    measure(&Contender::Maitred)?;
    let mut figures = Figures::default();
    for contender in (0..size.runs).flat_map(|_| contenders(tuning)) {
        let (name, latencies) = (contender.name(), measure(&contender)?);
        let [median, worst] = [0.5, 0.99].map(|share| latencies.quantile(share));
        eprintln!("{name} at {rate}/s: {median:.1} and {worst:.1} ms");
        figures.add(&name, &format!("{rate}/s median, ms"), median);
        figures.add(&name, &format!("{rate}/s 99th, ms"), worst);
    }
    figures.print();
    Ok(())
}

pub fn ceiling(size: &Size) -> Result<()> {
    let seconds = size.step.as_secs() as usize * 4 / 5 + 1;
    let track = Track::new("", size.restaurants, RUNGS.iter().sum::<usize>() * seconds, &[])?;
    let mut figures = Figures::default();
    for contender in (0..size.runs.min(2)).flat_map(|_| contenders(FOR_A_CEILING)) {
        let stage = Stage::new()?;
        let mut running = contender.start(&stage, "a", DEDUP_SECONDS, &[])?;
        stage.append(&track.workload, 0..track.opening)?;
        let (mut next, mut highest, mut misses) = (track.opening, (0, 0.0), 0);
        for rate in RUNGS {
            stage.await_caught_up(|| running.is_well())?;
            let (events, broker_before, started) = (next..next + rate * seconds, broker_cpu_seconds()?, Instant::now());
            next = events.end;
            let heard = listen(&stage, &mut running, &track.workload, events.clone(), rate)?;
            let broker_cores = (broker_cpu_seconds()? - broker_before) / started.elapsed().as_secs_f64();
            let worst = heard.latencies(&stage, &track.workload, events, rate)?.quantile(0.99);
            eprintln!("{} at {rate}/s: {worst:.0} ms, broker {broker_cores:.2} cores", contender.name());
            // One stall does not end the climb.
            (highest, misses) = if worst < CEILING_MS { ((rate, broker_cores), 0) } else { (highest, misses + 1) };
            if misses == 2 {
                break;
            }
        }
        figures.add(&contender.name(), "Highest rate under 250 ms", highest.0 as f64);
        figures.add(&contender.name(), "Broker cores there", highest.1);
    }
    figures.print();
    hot_restaurant(size)
}

fn hot_restaurant(size: &Size) -> Result<()> {
    const RATE: usize = 10_000;
    let (stage, restaurants) = (Stage::new()?, size.restaurants / 2);
    let workload = Workload::backlog(
        restaurants * OPENING + RATE * size.step.as_secs() as usize,
        restaurants,
        &["--busiest-percent", "50"],
    )?;
    let mut running = Contender::Maitred.start(&stage, "a", DEDUP_SECONDS, &[])?;
    stage.append(&workload, 0..restaurants * OPENING)?;
    let Latencies(all) = pace(&stage, &mut running, &workload, restaurants * OPENING..workload.len(), RATE)?;
    let ends = stage.ends(crate::stage::EVENTS)?;
    let (hot, most) = (0..).zip(&ends).max_by_key(|(_, end)| **end).expect("there are partitions");
    let others = Latencies(all.into_iter().filter(|(partition, _)| *partition != hot).collect());
    let share = 100 * most / ends.iter().sum::<i64>();
    println!(
        "With {share}% of {RATE} events a second on one partition, the others have {:.0} ms at the median and {:.0} at the 99th.",
        others.quantile(0.5),
        others.quantile(0.99)
    );
    Ok(())
}

fn pace(
    stage: &Stage,
    running: &mut Running,
    workload: &Workload,
    events: Range<usize>,
    rate: usize,
) -> Result<Latencies> {
    stage.await_caught_up(|| running.is_well())?;
    listen(stage, running, workload, events.clone(), rate)?.latencies(stage, workload, events, rate)
}

/// Notifications as they were read. They are decoded afterwards, to leave the cores to the contender.
struct Heard {
    started: Instant,
    outcomes_from: Vec<i64>,
    notifications: Vec<(i32, Vec<u8>, Instant)>,
}

fn reader(stage: &Stage, name: &str, from: &[i64], reports_end: bool) -> Result<BaseConsumer> {
    let mut config = client();
    config
        .set("group.id", "none")
        .set("fetch.queue.backoff.ms", "10")
        .set("enable.partition.eof", reports_end.to_string());
    let (consumer, mut list): (BaseConsumer, _) = (config.create()?, TopicPartitionList::new());
    for (partition, offset) in (0..).zip(from) {
        list.add_partition_offset(&stage.topic(name), partition, Offset::Offset(*offset))?;
    }
    consumer.fetch_metadata(Some(&stage.topic(name)), crate::stage::ASKING)?;
    consumer.assign(&list)?;
    Ok(consumer)
}

fn listen(
    stage: &Stage,
    running: &mut Running,
    workload: &Workload,
    events: Range<usize>,
    rate: usize,
) -> Result<Heard> {
    let (outcomes_from, consumer) =
        (stage.ends("restaurant-outcomes")?, reader(stage, "notifications", &stage.ends("notifications")?, false)?);
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        let listener = scope.spawn(|| {
            let mut notifications = Vec::new();
            while !is_over.load(Relaxed) {
                if let Some(Ok(record)) = consumer.poll(Duration::from_millis(50)) {
                    notifications.push((
                        record.partition(),
                        record.payload().unwrap_or_default().to_vec(),
                        Instant::now(),
                    ));
                }
            }
            notifications
        });
        // Time for the reader to reach every partition before the first event, and to drain after the last.
        let margin = || thread::sleep(Duration::from_millis(700));
        margin();
        let started = stage.feed(workload, events, rate as f64, &AtomicBool::new(false));
        let caught_up = stage.await_caught_up(|| running.is_well());
        margin();
        is_over.store(true, Relaxed);
        Ok(Heard {
            started: caught_up.and(started)?,
            outcomes_from,
            notifications: listener.join().expect("the listener does not panic"),
        })
    })
}

impl Heard {
    fn latencies(self, stage: &Stage, workload: &Workload, events: Range<usize>, rate: usize) -> Result<Latencies> {
        // In reverse, so that an event that was sent twice counts from the first time.
        let places: HashMap<_, _> = events
            .clone()
            .rev()
            .map(|number| (workload.event(number), number - events.start))
            .map(|(event, place)| ((event.key, event.id), place))
            .collect();
        let schemas =
            [include_str!("../../schemas/restaurant-outcome.avsc"), include_str!("../../schemas/notification.avsc")]
                .map(Schema::parse_str);
        let [outcome, notification] = schemas.map(|schema| schema.expect("the schemas are valid"));
        let (outcome, notification) =
            (GenericDatumReader::builder(&outcome).build()?, GenericDatumReader::builder(&notification).build()?);

        let (consumer, mut unfinished, mut causes) = (
            reader(stage, "restaurant-outcomes", &self.outcomes_from, true)?,
            (1u32 << self.outcomes_from.len()) - 1,
            HashMap::new(),
        );
        while unfinished != 0 {
            match consumer.poll(Duration::from_millis(100)) {
                Some(Ok(record)) if record.payload().is_some_and(|avro| avro[11..].starts_with(b"offered")) => {
                    let offer = read(&outcome, record.payload().unwrap_or_default())?;
                    let cause = places.get(&(record.key().unwrap_or_default(), text(&offer, "event_id").as_bytes()));
                    causes.extend(cause.map(|place| (text(&offer, "assignment_id").to_owned(), *place)));
                }
                Some(Err(rdkafka::error::KafkaError::PartitionEOF(partition))) => unfinished &= !(1 << partition),
                _ => {}
            }
        }
        let mut latencies = Vec::new();
        for (partition, avro, read_at) in self.notifications {
            if let Some(place) = causes.remove(text(&read(&notification, &avro)?, "assignment_id")) {
                let due_at = self.started + Duration::from_secs_f64(place as f64 / rate as f64);
                latencies.push((partition, read_at.saturating_duration_since(due_at).as_secs_f64() * 1000.0));
            }
        }
        ensure!(!latencies.is_empty(), "no event led to a notification");
        // Every simulated party has a phone, so an offer whose text was not read in time is a stall.
        latencies.extend(causes.values().map(|_| (-1, f64::INFINITY)));
        latencies.sort_by(|one, other| one.1.total_cmp(&other.1));
        Ok(Latencies(latencies))
    }
}

impl Latencies {
    fn quantile(&self, share: f64) -> f64 {
        self.0[((self.0.len() as f64 * share).ceil() as usize).max(1) - 1].1
    }
}

/// A record in an earlier edition of its schema lacks the later fields, and a zero byte is a null.
fn read(reader: &GenericDatumReader<'_>, avro: &[u8]) -> Result<Value> {
    Ok(reader.read_value(&mut avro[10..].chain(io::repeat(0)))?)
}

fn text<'a>(record: &'a Value, name: &str) -> &'a str {
    let Value::Record(fields) = record else { return "" };
    match fields.iter().find(|(field, _)| field == name) {
        Some((_, Value::Union(_, value))) if let Value::String(text) = &**value => text,
        _ => "",
    }
}
