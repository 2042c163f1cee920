//! A steady stream of generated events, and the check that none of them was lost or repeated.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde_json::Value;

use super::Deployment;

/// The events are written in this many batches a second.
const BATCHES_PER_SECOND: usize = 20;
/// Each batch makes a transaction in every worker, and three brokers on one small machine can take only so many.
const BURSTS_PER_SECOND: usize = 1;
const ID_FIELD: &str = r#""restaurant_id":""#;
/// This begins the ids of the restaurants whose outcomes depend on the clock.
const TIMED: &str = "timed-";

/// Sends generated events at a steady rate until it is verified or dropped. Unless it is asked for, no deadline touches
/// these events, so their outcomes do not depend on when they are processed.
pub struct Load<'a> {
    deployment: &'a Deployment,
    progress: Arc<Progress>,
    feeder: Option<JoinHandle<()>>,
}

/// What a load shares with the thread that sends its events.
#[derive(Default)]
struct Progress {
    should_stop: AtomicBool,
    events_sent: AtomicUsize,
}

impl<'a> Load<'a> {
    /// Starts a light load, which suits most tests.
    pub fn start(deployment: &'a Deployment) -> Self {
        Self::at_rate(deployment, 400, 40)
    }

    /// Starts a load that is spread over this many restaurants. A copy of its events is kept for [`Self::verify`].
    pub fn at_rate(deployment: &'a Deployment, per_second: usize, restaurants: u32) -> Self {
        let flags = ["--no-deadlines", "--restaurants", &restaurants.to_string()];
        Self::generate(deployment, (per_second, BATCHES_PER_SECOND), &flags, "")
    }

    /// Starts a load like [`Self::at_rate`] for three brokers.
    pub fn in_bursts(deployment: &'a Deployment, per_second: usize, restaurants: u32) -> Self {
        // At its natural speed a long run spans weeks, in which `replay` would end the visits that were abandoned.
        let flags = ["--no-deadlines", "--speed", "10000", "--restaurants", &restaurants.to_string()];
        Self::generate(deployment, (per_second, BURSTS_PER_SECOND), &flags, "")
    }

    /// Starts a load whose holds last three seconds, at other restaurants. Only the audit can check what comes of it.
    pub fn with_deadlines_and_quotes(deployment: &'a Deployment, per_second: usize) -> Self {
        let restaurants = (per_second / 2).to_string();
        let flags = ["--quotes", "--speed", "200", "--restaurants", &restaurants];
        Self::generate(deployment, (per_second, BURSTS_PER_SECOND), &flags, TIMED)
    }

    /// `tag` is put before each restaurant's id.
    fn generate(
        deployment: &'a Deployment,
        (per_second, batches): (usize, usize),
        flags: &[&str],
        tag: &'static str,
    ) -> Self {
        let mut generate =
            deployment.command(&[&["generate", "--events", "1000000000", "--tables", "10"], flags].concat());
        let mut send = deployment.command(&["send", "-"]);
        let mut copy = File::create(deployment.path(&format!("{tag}load.jsonl"))).unwrap();
        let progress = Arc::new(Progress::default());
        let feeder_progress = progress.clone();
        let batch_size = per_second / batches;
        let feeder = thread::spawn(move || {
            let mut generate = generate.stdout(Stdio::piped()).spawn().unwrap();
            let mut send = send.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
            let mut lines = BufReader::new(generate.stdout.take().unwrap()).lines();
            let mut sink = send.stdin.take().unwrap();
            while !feeder_progress.should_stop.load(Relaxed) {
                let batch: String = lines.by_ref().take(batch_size).map(|line| line.unwrap() + "\n").collect();
                let batch = batch.replace(ID_FIELD, &format!("{ID_FIELD}{tag}"));
                sink.write_all(batch.as_bytes()).unwrap();
                copy.write_all(batch.as_bytes()).unwrap();
                feeder_progress.events_sent.fetch_add(batch_size, Relaxed);
                thread::sleep(Duration::from_secs(1) / batches as u32);
            }
            // Closing the pipes makes both commands exit.
            drop((lines, sink));
            assert!(generate.wait().unwrap().success() && send.wait().unwrap().success(), "the load was sent whole");
        });
        Self { deployment, progress, feeder: Some(feeder) }
    }

    /// Returns the number of events that have been sent so far.
    pub fn sent(&self) -> usize {
        self.progress.events_sent.load(Relaxed)
    }

    /// Ends the load, and returns the number of events that it sent.
    pub fn finish(mut self) -> usize {
        self.progress.should_stop.store(true, Relaxed);
        self.feeder.take().unwrap().join().unwrap();
        self.sent()
    }

    /// Ends the load, and returns the number of events that it sent. The audit must pass. Apart from their times, the
    /// outcomes must be those that `maitred replay` gives for the same events, with no broker and no fault.
    #[track_caller]
    pub fn verify(self) -> usize {
        let deployment = self.deployment;
        deployment.await_progress();
        let sent = self.finish();
        deployment.await_caught_up();
        deployment.audited_totals();

        let expected =
            outcomes_by_restaurant(&deployment.output(&["replay", deployment.path("load.jsonl").to_str().unwrap()]));
        let mut committed = outcomes_by_restaurant(&deployment.output(&["tail", "restaurant-outcomes"]));
        committed.retain(|restaurant, _| !restaurant.contains(TIMED));
        assert!(!expected.is_empty());
        assert!(expected.keys().eq(committed.keys()));
        for (expected, committed) in expected.values().zip(committed.values()) {
            for (expected_outcome, committed_outcome) in expected.iter().zip(committed) {
                assert_eq!(expected_outcome, committed_outcome);
            }
            assert_eq!(expected.len(), committed.len());
        }
        sent
    }
}

impl Drop for Load<'_> {
    fn drop(&mut self) {
        self.progress.should_stop.store(true, Relaxed);
    }
}

/// Groups JSON lines of outcomes by restaurant, in their order. Their times are blanked so that two runs can be
/// compared.
pub fn outcomes_by_restaurant(outcomes: &str) -> BTreeMap<String, Vec<String>> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for line in outcomes.lines() {
        let mut outcome: Value = serde_json::from_str(line).unwrap();
        outcome["at"] = Value::Null;
        outcome["expires_at"] = Value::Null;
        all.entry(outcome["restaurant_id"].to_string()).or_default().push(outcome.to_string());
    }
    all
}
