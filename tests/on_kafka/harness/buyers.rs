//! Buyers who keep asking a gateway for seats, whatever it answers, and the check that no answer was untrue.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use reqwest::blocking::Client;
use serde_json::{Value, json};

use super::{Deployment, Gateway, cancel, flight, hold, hotel, of_stay, of_trip, pay, premiere, stay, trip};

/// These are enough to have some on most partitions.
const CINEMAS: usize = 12;
/// The buyers want so few seats that they often want the same.
const SEATS_WANTED: u32 = 150;
const FLIGHTS: i64 = 12;
const PAUSE: Duration = Duration::from_millis(250);

/// What is bought. Each costs 1800.
#[derive(Clone, Copy)]
pub enum Ware {
    Seat,
    Stay,
    Trip,
}

/// Buyers at one gateway. They stop when this is dropped.
pub struct Buyers(Arc<Shared>);

struct Shared {
    url: Mutex<String>,
    key: String,
    answers: Mutex<Vec<Answer>>,
    should_stop: AtomicBool,
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub asked_at: Instant,
    pub event: Value,
    /// This is 0 if the gateway could not be reached.
    pub status: u16,
}

impl Answer {
    /// Whether the rules have decided it, for or against.
    pub fn is_decision(&self) -> bool {
        matches!(self.status, 200 | 409)
    }
}

impl Buyers {
    /// Opens the cinemas that all buyers go to.
    pub fn open_cinemas(deployment: &Deployment, hold_seconds: u32) {
        let opening = |cinema| premiere("EUR", hold_seconds).into_iter().map(move |event| at_cinema(cinema, event));
        deployment.send(&Vec::from_iter((0..CINEMAS).flat_map(opening)));
    }

    pub fn open_hotel_and_flights(deployment: &Deployment, hold_seconds: u32) {
        deployment.send(&[hotel(20, hold_seconds)]);
        deployment.send(&Vec::from_iter((0..FLIGHTS).map(|place| flight(&format!("f{place}"), place, 200))));
    }

    /// Starts a buyer for each of the wares.
    pub fn start(gateway: &Gateway, wares: &[Ware]) -> Self {
        let (url, key) = (gateway.url.clone().into(), gateway.lumen_key.clone());
        let shared = Arc::new(Shared { url, key, answers: Mutex::default(), should_stop: false.into() });
        for &ware in wares {
            let shared = shared.clone();
            thread::spawn(move || shared.keep_buying(ware));
        }
        Self(shared)
    }

    /// Sends them to a gateway that has replaced theirs.
    pub fn go_to(&self, gateway: &Gateway) {
        gateway.url.clone_into(&mut self.0.url.lock().unwrap());
    }

    /// Returns the answers to all that they have asked since `time`.
    pub fn answers_since(&self, time: Instant) -> Vec<Answer> {
        self.0.answers.lock().unwrap().iter().filter(|answer| answer.asked_at >= time).cloned().collect()
    }

    /// Waits until something that they ask from now on is decided.
    #[track_caller]
    pub fn await_decision(&self) {
        let since = Instant::now();
        super::wait_until("a buyer's answer", || self.answers_since(since).iter().any(Answer::is_decision));
    }

    /// Stops the buyers, and returns all their answers.
    pub fn finish(self) -> Vec<Answer> {
        self.0.should_stop.store(true, Relaxed);
        super::wait_until("the buyers to stop", || Arc::strong_count(&self.0) == 1);
        self.0.answers.lock().unwrap().clone()
    }

    /// Checks that whatever a gateway has said was done, or was taken, is among the outcomes. Returns how many were done.
    #[track_caller]
    pub fn check(answers: &[Answer], outcomes: &[Value]) -> usize {
        let happened =
            HashSet::<_>::from_iter(outcomes.iter().map(|it| (it["booking_id"].as_str(), it["type"].as_str())));
        for Answer { event, status, .. } in answers {
            let has = |kind| {
                happened.contains(&(event["booking_id"].as_str().or(event["itinerary_id"].as_str()), Some(kind)))
            };
            let done = match event["type"].as_str().unwrap() {
                "hold" => "held",
                "pay" => "charge_requested",
                _ => "cancelled",
            };
            match status {
                200 => assert!(has(done), "{event} was answered as done"),
                202 => assert!(has(done) || has("rejected"), "{event} was answered as taken"),
                409 => assert!(has("rejected"), "{event} was answered as refused"),
                _ => assert!(matches!(status, 0 | 503), "{event} was answered with {status}"),
            }
        }
        answers.iter().filter(|answer| answer.status == 200).count()
    }
}

impl Drop for Buyers {
    fn drop(&mut self) {
        self.0.should_stop.store(true, Relaxed);
    }
}

impl Shared {
    /// Most cancel in the end, so that seats are sold again.
    fn keep_buying(&self, ware: Ware) {
        let client = Client::builder().timeout(Duration::from_secs(45)).build().unwrap();
        while !self.should_stop.load(Relaxed) {
            for event in purchase(ware).into_iter().take(if rand::random_ratio(1, 4) { 2 } else { 3 }) {
                let asked_at = Instant::now();
                let request = client.post(format!("{}/v1/events", self.url.lock().unwrap()));
                let status = request.bearer_auth(&self.key).json(&event).send().map_or(0, |it| it.status().as_u16());
                self.answers.lock().unwrap().push(Answer { asked_at, event, status });
                thread::sleep(PAUSE);
                if status != 200 {
                    break;
                }
            }
        }
    }
}

/// Returns the events that hold something, pay for it and cancel it.
fn purchase(ware: Ware) -> [Value; 3] {
    let id = &format!("b{}", rand::random::<u64>());
    let card = if rand::random_ratio(1, 10) { "pm_declined" } else { "pm_visa" };
    let payment = json!({"payment_key": card, "method": card});
    match ware {
        Ware::Seat => {
            let (cinema, seat) = (rand::random_range(0..CINEMAS), format!("A{}", rand::random_range(1..=SEATS_WANTED)));
            [hold(id, &[&seat]), pay(id, card), cancel(id)].map(|event| at_cinema(cinema, event))
        }
        Ware::Stay => {
            [stay(id, rand::random_range(2..90)), of_stay("pay", id, payment), of_stay("cancel", id, json!({}))]
        }
        Ware::Trip => {
            let first = rand::random_range(0..FLIGHTS - 1);
            let legs = [first, first + 1].map(|place| format!("f{place}"));
            [trip(id, &[&legs[0], &legs[1]]), of_trip("pay", id, payment), of_trip("cancel", id, json!({}))]
        }
    }
}

fn at_cinema(number: usize, mut event: Value) -> Value {
    event["cinema_id"] = format!("lumen/{number}").into();
    event
}
