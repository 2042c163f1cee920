//! A fresh set of topics for one run.

use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rdkafka::admin::{AdminClient, AdminOptions};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use crate::wait_until;
use crate::workload::{MAITRED, Workload};

pub const PARTITIONS: i32 = 16;
pub const EVENTS: &str = "restaurant-events";
pub const OUTPUTS: [&str; 3] = ["restaurant-outcomes", "notifications", "restaurant-state"];
pub const ASKING: Duration = Duration::from_secs(30);

pub struct Stage {
    pub venue: &'static str,
    events: String,
    pub prefix: String,
    pub dir: TempDir,
    onlooker: BaseConsumer,
}

pub fn brokers() -> String {
    std::env::var("BENCH_BROKERS").expect("benches/run names the broker")
}

pub fn client() -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", brokers()).set("socket.nagle.disable", "true");
    config
}

impl Stage {
    pub fn new() -> Result<Self> {
        Self::for_venue("restaurant")
    }

    pub fn for_venue(venue: &'static str) -> Result<Self> {
        let prefix = format!("bench-{:08x}.", rand::random::<u32>());
        let onlooker = client()
            .set("group.id", format!("{prefix}{venue}-processor"))
            .set("isolation.level", "read_uncommitted")
            .create()?;
        let stage = Self { venue, events: format!("{venue}-events"), prefix, dir: tempfile::tempdir()?, onlooker };
        ensure!(
            stage
                .maitred(&["setup", "--partitions", &PARTITIONS.to_string()])
                .stdout(Stdio::null())
                .status()?
                .success(),
            "setup failed"
        );
        Ok(stage)
    }

    pub fn topic(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    pub fn maitred(&self, args: &[&str]) -> Command {
        let mut command = Command::new(MAITRED);
        command.args(args).args(["--brokers", &brokers(), "--topic-prefix", &self.prefix]);
        command
    }

    pub fn append(&self, workload: &Workload, events: Range<usize>) -> Result<()> {
        self.feed(workload, events, f64::INFINITY, &AtomicBool::new(false)).map(drop)
    }

    /// Sends on a fixed schedule, whatever becomes of the events, and answers with its start.
    pub fn feed(
        &self,
        workload: &Workload,
        events: Range<usize>,
        per_second: f64,
        stop: &AtomicBool,
    ) -> Result<Instant> {
        // Without batching, a high rate would swamp the broker with tiny requests.
        let linger = if per_second > 1000.0 { "20" } else { "0" };
        let producer: BaseProducer = client().set("linger.ms", linger).set("partitioner", "murmur2_random").create()?;
        let topic = self.topic(&self.events);
        producer.client().fetch_metadata(Some(&topic), ASKING)?;
        let started = Instant::now();
        for (place, number) in events.enumerate().take_while(|_| !stop.load(Relaxed)) {
            let wait = Duration::from_secs_f64(place as f64 / per_second).saturating_sub(started.elapsed());
            if !wait.is_zero() {
                producer.poll(Duration::ZERO);
                thread::sleep(wait.max(Duration::from_millis(if per_second > 1000.0 { 2 } else { 0 })));
            }
            let event = workload.event(number);
            while producer.send(BaseRecord::to(&topic).key(event.key).payload(event.value)).is_err() {
                producer.poll(Duration::from_millis(1));
            }
        }
        while producer.flush(Duration::from_millis(1)).is_err() {}
        Ok(started)
    }

    /// Runs `work` while events arrive at 1,000 a second.
    pub fn under_load<T>(
        &self,
        workload: &Workload,
        events: Range<usize>,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let stop = AtomicBool::new(false);
        thread::scope(|scope| {
            let feeder = scope.spawn(|| self.feed(workload, events, 1000.0, &stop));
            let done = work();
            stop.store(true, Relaxed);
            feeder.join().expect("the feeder does not panic").and(done)
        })
    }

    pub fn all_partitions(&self, name: &str, offset: Offset) -> Result<TopicPartitionList> {
        let mut list = TopicPartitionList::new();
        list.add_partition_range(&self.topic(name), 0, PARTITIONS - 1);
        list.set_all_offsets(offset)?;
        Ok(list)
    }

    pub fn committed(&self) -> Result<Vec<i64>> {
        let list = self.onlooker.committed_offsets(self.all_partitions(&self.events, Offset::Invalid)?, ASKING)?;
        Ok(list.elements().iter().map(|at| at.offset().to_raw().unwrap_or(0).max(0)).collect())
    }

    pub fn ends(&self, name: &str) -> Result<Vec<i64>> {
        (0..PARTITIONS)
            .map(|partition| Ok(self.onlooker.fetch_watermarks(&self.topic(name), partition, ASKING)?.1))
            .collect()
    }

    pub fn await_caught_up(&self, mut is_well: impl FnMut() -> Result<()>) -> Result<()> {
        let ends = self.ends(&self.events)?;
        wait_until("the backlog to clear", || {
            is_well().and(Ok(self.committed()?.iter().zip(&ends).all(|(at, end)| at >= end)))
        })
    }

    /// Waits until every partition commits again.
    pub fn await_progress(&self, mut is_well: impl FnMut() -> Result<()>) -> Result<()> {
        // A commit that was under way lands first.
        thread::sleep(Duration::from_millis(200));
        let before = self.committed()?;
        wait_until("every partition to commit", || {
            is_well().and(Ok(self.committed()?.iter().zip(&before).all(|(now, before)| now > before)))
        })
    }

    /// Gives each committed record of a topic, as `maitred tail` reads it.
    pub fn read<T: DeserializeOwned>(&self, name: &str, mut each: impl FnMut(T)) -> Result<()> {
        let mut tail = self.maitred(&["tail", name]).stdout(Stdio::piped()).spawn()?;
        for line in BufReader::new(tail.stdout.take().expect("stdout is piped")).lines() {
            each(serde_json::from_str(&line?)?);
        }
        ensure!(tail.wait()?.success(), "tail failed");
        Ok(())
    }

    fn delete_topics(&self) -> Result<()> {
        let names = [EVENTS, "dead-letters", "restaurant-processor-state-changelog"].iter().chain(&OUTPUTS);
        let names = names.chain(&["cinema-events", "cinema-outcomes", "cinema-state", "payments", "opt-outs"]);
        let names: Vec<_> = names.map(|name| self.topic(name)).collect();
        let admin: AdminClient<DefaultClientContext> = client().create()?;
        let deleted = admin.delete_topics(&names.iter().map(String::as_str).collect::<Vec<_>>(), &AdminOptions::new());
        tokio::runtime::Builder::new_current_thread().build()?.block_on(deleted)?;
        Ok(())
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.delete_topics().unwrap_or_else(|error| eprintln!("the topics were not deleted: {error}"));
    }
}
