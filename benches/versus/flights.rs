//! Measures itineraries of three legs, in a rush and at a steady rate, and the search for them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rdkafka::Message;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::contender::{Contender, DAY_SECONDS, Process};
use crate::deployment::Deployment;
use crate::report::{Figures, MEMORY};
use crate::workload::Workload;
use crate::{Size, gateway, paced, wait_until};

const LEGS: usize = 3;
/// An itinerary is its hold, a request to each leg, and the answer.
const RECORDS_AN_ITINERARY: usize = LEGS + 2;
const AIRPORTS: f64 = 300.0;
const STEADY_RATE: usize = 200;
const SEARCHES: usize = 300;
const MINUTE_MS: i64 = 60_000;

/// The flights, then the holds of the rush, and then those of the steady rate.
struct Airline {
    events: Workload,
    rush: Range<usize>,
    steady: Range<usize>,
    /// The day on which all flights leave, unless they are an aircraft's last.
    day: jiff::civil::Date,
}

/// Runs the section `flights`.
pub fn measure(size: &Size) -> Result<()> {
    let airline = Airline::new(size)?;
    println!("{} flights, {} itineraries in the rush\n", airline.rush.start, airline.rush.len());
    let mut figures = Figures::default();
    // The first run warms the broker, whose compiler would otherwise take much of the two cores.
    for run in usize::from(size.name == "smoke")..=size.runs {
        let mut add = |measure: &str, value| (run > 0).then(|| figures.add("maitred", measure, value));
        let deployment = Deployment::for_venue("flight")?;
        let mut process = Contender::Maitred.start(&deployment, "a", DAY_SECONDS, &[])?;
        deployment.append(&airline.events, 0..airline.rush.start)?;
        deployment.await_caught_up(|| process.check_alive())?;

        let (seconds, cpu_seconds) = rush(&deployment, &mut process, &airline)?;
        add("Itineraries a second", airline.rush.len() as f64 / seconds);
        add("CPU, µs an itinerary", cpu_seconds * 1e6 / airline.rush.len() as f64);
        add(MEMORY, process.memory_mib("VmHWM")?);
        for (name, mut times) in [("200/s", steady(&deployment, &airline)?), ("Search", search(&deployment, &airline)?)]
        {
            times.sort_by(f64::total_cmp);
            add(&format!("{name} median, ms"), times[times.len() / 2]);
            add(&format!("{name} 99th, ms"), times[times.len() * 99 / 100]);
        }
    }
    figures.print();
    Ok(())
}

/// Sends all holds at once, and returns the seconds and the CPU seconds until the last is answered. Each must be held.
fn rush(deployment: &Deployment, process: &mut Process, airline: &Airline) -> Result<(f64, f64)> {
    #[derive(Deserialize)]
    struct Outcome {
        r#type: String,
    }
    let (started, cpu_before) = (Instant::now(), process.cpu_seconds()?);
    deployment.append(&airline.events, airline.rush.clone())?;
    let records = (airline.rush.start + airline.rush.len() * RECORDS_AN_ITINERARY) as i64;
    wait_until("every answer", || {
        process.check_alive()?;
        Ok(deployment.committed()?.iter().sum::<i64>() >= records)
    })?;
    deployment.await_caught_up(|| process.check_alive())?;
    let cost = (started.elapsed().as_secs_f64(), process.cpu_seconds()? - cpu_before);
    let mut held = 0;
    deployment.read("flight-outcomes", |outcome: Outcome| held += usize::from(outcome.r#type == "held"))?;
    ensure!(held == airline.rush.len(), "{held} of {} itineraries were held", airline.rush.len());
    Ok(cost)
}

/// Returns for each hold the milliseconds from when it was due to be sent until its `held` could be read.
fn steady(deployment: &Deployment, Airline { events, steady, .. }: &Airline) -> Result<Vec<f64>> {
    let ends = Vec::from_iter((0..).zip(deployment.ends("flight-outcomes")?));
    let reader = paced::reader(deployment, "flight-outcomes", &ends, false)?;
    let mut read_at = HashMap::new();
    let started = thread::scope(|scope| {
        let feeder =
            scope.spawn(|| deployment.feed(events, steady.clone(), STEADY_RATE as f64, &AtomicBool::new(false)));
        let began = Instant::now();
        while read_at.len() < steady.len() && began.elapsed() < Duration::from_secs(120) {
            // An outcome's type follows the ten bytes of the header and one of length.
            if let Some(Ok(record)) = reader.poll(Duration::from_millis(50))
                && record.payload().is_some_and(|avro| avro[11..].starts_with(b"held"))
            {
                read_at.insert(record.key().unwrap_or_default().to_vec(), Instant::now());
            }
        }
        feeder.join().expect("the feeder does not panic")
    })?;
    let latency = |(position, number): (usize, usize)| {
        let due_at = started + Duration::from_secs_f64(position as f64 / STEADY_RATE as f64);
        Ok(read_at
            .get(events.event(number).key)
            .context("an itinerary was not held")?
            .duration_since(due_at)
            .as_secs_f64()
            * 1000.0)
    };
    steady.clone().enumerate().map(latency).collect()
}

/// Returns the milliseconds that a gateway takes for each of some searches with up to two changes.
fn search(deployment: &Deployment, airline: &Airline) -> Result<Vec<f64>> {
    let runtime = tokio::runtime::Runtime::new()?;
    let (_gateway, api) = gateway::start(deployment, &runtime, &["--client-rate", "100000"])?;
    let (mut rng, mut times, mut found) = (SmallRng::seed_from_u64(2), Vec::new(), 0);
    runtime.block_on(async {
        let airports: Vec<String> = api.get("/airports").send().await?.json().await?;
        while times.len() < SEARCHES {
            let [from, to] = [(); 2].map(|()| airport(&mut rng));
            if from != to && airports.contains(&from) && airports.contains(&to) {
                let started = Instant::now();
                let response = api.get(&format!("/journeys?from={from}&to={to}&date={}", airline.day)).send().await?;
                found += response.error_for_status()?.json::<Vec<Value>>().await?.len();
                times.push(started.elapsed().as_secs_f64() * 1000.0);
            }
        }
        anyhow::Ok(())
    })?;
    ensure!(found > 0, "no search has found an itinerary");
    Ok(times)
}

/// Picks an airport. A few hubs have most of the flights, as in a real network.
fn airport(rng: &mut SmallRng) -> String {
    format!("A{:03}", (rng.random::<f64>().powi(3) * AIRPORTS) as u32)
}

impl Airline {
    /// Each aircraft flies three legs in a row, and each itinerary stays on one aircraft.
    fn new(size: &Size) -> Result<Self> {
        let mut rng = SmallRng::seed_from_u64(1);
        let (aircraft, rush) = (size.restaurants * 57 / 100, size.events / 50);
        let steady = STEADY_RATE * size.step.as_secs() as usize * 2;
        let day = jiff::tz::TimeZone::UTC
            .to_datetime(jiff::Timestamp::now())
            .date()
            .checked_add(jiff::Span::new().days(2))?;
        let midnight = jiff::tz::TimeZone::UTC.to_timestamp(day.into())?;
        let time = |minutes: i64| (midnight + jiff::SignedDuration::from_millis(minutes * MINUTE_MS)).to_string();
        let flight_id = |aircraft: usize, leg: usize| format!("bench/{aircraft}-{leg}");

        let mut events = Vec::new();
        for aircraft in 0..aircraft {
            let (mut from, mut minute) = (airport(&mut rng), rng.random_range(300..900));
            for leg in 0..LEGS {
                let to =
                    std::iter::repeat_with(|| airport(&mut rng)).find(|to| *to != from).context("it never ends")?;
                let arrival = minute + rng.random_range(50..240);
                let flight = json!({"type": "configure", "from": from, "to": to, "departs_at": time(minute),
                    "arrives_at": time(arrival), "currency": "USD", "cabins": [{"id": "economy", "seats": 180, "fare": 9_900}]});
                events.push(("flight_id", flight_id(aircraft, leg), flight));
                (from, minute) = (to, arrival + 45);
            }
        }
        let flights = events.len();
        let holds = (0..rush + steady).map(|number| {
            let aircraft = rng.random_range(0..aircraft);
            let legs =
                Vec::from_iter((0..LEGS).map(|leg| json!({"flight_id": flight_id(aircraft, leg), "cabin": "economy"})));
            let hold = json!({"type": "hold", "user_id": format!("u{number}"), "passengers": 2, "legs": legs});
            ("itinerary_id", format!("bench/i{number}"), hold)
        });
        let events =
            Workload::of_events(include_str!("../../schemas/flight-event.avsc"), events.into_iter().chain(holds))?;
        Ok(Self { rush: flights..flights + rush, steady: flights + rush..events.len(), events, day })
    }
}
