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

const SLICES_PER_SECOND: usize = 20;

/// A steady stream of events that no deadline touches, until it is verified or dropped.
pub struct Load<'a> {
    deployment: &'a Deployment,
    shared: Arc<(AtomicBool, AtomicUsize)>,
    feeder: Option<JoinHandle<()>>,
}

impl<'a> Load<'a> {
    pub fn start(deployment: &'a Deployment) -> Self {
        Self::at_rate(deployment, 400, 40)
    }

    pub fn at_rate(deployment: &'a Deployment, per_second: usize, restaurants: u32) -> Self {
        let restaurants = restaurants.to_string();
        let mut generate = deployment.command(&[
            "generate",
            "--no-deadlines",
            "--events",
            "1000000000",
            "--tables",
            "10",
            "--restaurants",
            &restaurants,
        ]);
        let mut send = deployment.command(&["send", "-"]);
        let mut copy = File::create(deployment.path("load.jsonl")).unwrap();
        let shared = Arc::new((AtomicBool::new(false), AtomicUsize::new(0)));
        let theirs = shared.clone();
        let feeder = thread::spawn(move || {
            let mut generate = generate.stdout(Stdio::piped()).spawn().unwrap();
            let mut send = send.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
            let (mut lines, mut sink) =
                (BufReader::new(generate.stdout.take().unwrap()).lines(), send.stdin.take().unwrap());
            let (is_over, sent) = &*theirs;
            while !is_over.load(Relaxed) {
                let slice: String =
                    lines.by_ref().take(per_second / SLICES_PER_SECOND).map(|line| line.unwrap() + "\n").collect();
                [&mut sink as &mut dyn Write, &mut copy]
                    .into_iter()
                    .for_each(|out| out.write_all(slice.as_bytes()).unwrap());
                sent.fetch_add(per_second / SLICES_PER_SECOND, Relaxed);
                thread::sleep(Duration::from_secs(1) / SLICES_PER_SECOND as u32);
            }
            drop((lines, sink));
            assert!(generate.wait().unwrap().success() && send.wait().unwrap().success(), "the load was sent whole");
        });
        Self { deployment, shared, feeder: Some(feeder) }
    }

    pub fn sent(&self) -> usize {
        self.shared.1.load(Relaxed)
    }

    /// Ends the load. The audit must pass, and the outcomes must be those that the same events give
    /// with no broker and no fault, times aside. Answers with the number of events.
    #[track_caller]
    pub fn verify(mut self) -> usize {
        let deployment = self.deployment;
        deployment.await_progress();
        self.shared.0.store(true, Relaxed);
        self.feeder.take().unwrap().join().unwrap();
        deployment.await_caught_up();
        deployment.output(&["audit", "--caught-up"]);
        let expected = by_restaurant(&deployment.output(&["replay", deployment.path("load.jsonl").to_str().unwrap()]));
        let committed = by_restaurant(&deployment.output(&["tail", "restaurant-outcomes"]));
        assert!(!expected.is_empty() && expected.keys().eq(committed.keys()));
        for (expected, committed) in expected.values().zip(committed.values()) {
            expected.iter().zip(committed).for_each(|(expected, committed)| assert_eq!(expected, committed));
            assert_eq!(expected.len(), committed.len());
        }
        self.sent()
    }
}

impl Drop for Load<'_> {
    fn drop(&mut self) {
        self.shared.0.store(true, Relaxed);
    }
}

/// With no times.
pub fn by_restaurant(outcomes: &str) -> BTreeMap<String, Vec<String>> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for line in outcomes.lines() {
        let mut outcome: Value = serde_json::from_str(line).unwrap();
        (outcome["at"], outcome["expires_at"]) = (Value::Null, Value::Null);
        all.entry(outcome["restaurant_id"].to_string()).or_default().push(outcome.to_string());
    }
    all
}
