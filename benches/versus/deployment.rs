//! A fresh set of topics for one run, and the means to feed them and to follow a processor's progress.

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
/// The topic on which a chain sends documents in its own shape, in the section `mapping`.
pub const CHAINS_OWN: &str = "chains-own";
/// The topics that a restaurant processor writes for each event.
pub const OUTPUTS: [&str; 3] = ["restaurant-outcomes", "notifications", "restaurant-state"];
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// A set of topics under a random prefix, with a temporary directory for state and logs. The topics are deleted when
/// this is dropped.
pub struct Deployment {
    /// The rule set, such as `restaurant`.
    pub venue: &'static str,
    /// The name of the input topic, without the prefix.
    events: String,
    pub prefix: String,
    pub dir: TempDir,
    /// Reads the processor's committed offsets, and never joins its group.
    offset_reader: BaseConsumer,
}

pub fn brokers() -> String {
    std::env::var("BENCH_BROKERS").expect("benches/run names the broker")
}

/// Returns the settings that all of the benchmarks' own Kafka clients start from.
pub fn client() -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", brokers()).set("socket.nagle.disable", "true");
    // They must find their way around a lost broker at least as soon as maitred does.
    config.set("topic.metadata.refresh.interval.ms", "1000").set("coordinator.query.interval.ms", "500");
    config.set("metadata.max.age.ms", "900000").set("socket.connection.setup.timeout.ms", "3000");
    config.set("reconnect.backoff.max.ms", "1000").set("socket.timeout.ms", "5000");
    config
}

impl Deployment {
    pub fn new() -> Result<Self> {
        Self::for_venue("restaurant")
    }

    pub fn for_venue(venue: &'static str) -> Result<Self> {
        let prefix = format!("bench-{:08x}.", rand::random::<u32>());
        let offset_reader = client()
            .set("group.id", format!("{prefix}{venue}-processor"))
            .set("isolation.level", "read_uncommitted")
            .create()?;
        let deployment =
            Self { venue, events: format!("{venue}-events"), prefix, dir: tempfile::tempdir()?, offset_reader };
        let mut setup = deployment.maitred(&["setup", "--partitions", &PARTITIONS.to_string()]);
        ensure!(setup.stdout(Stdio::null()).status()?.success(), "setup failed");
        Ok(deployment)
    }

    pub fn topic(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    /// Returns a `maitred` command for these topics.
    pub fn maitred(&self, args: &[&str]) -> Command {
        self.run_build(MAITRED, args)
    }

    /// Returns a command for these topics, of the `maitred` binary at this path.
    pub fn run_build(&self, path: &str, args: &[&str]) -> Command {
        let mut command = Command::new(path);
        command.args(args).args(["--brokers", &brokers(), "--topic-prefix", &self.prefix]);
        command
    }

    /// Sends a range of a workload's events as fast as it can.
    pub fn append(&self, workload: &Workload, events: Range<usize>) -> Result<()> {
        self.feed(workload, events, f64::INFINITY, &AtomicBool::new(false)).map(drop)
    }

    /// Sends a range of events on a fixed schedule, however far the processor lags, until they end or `stop` is set.
    /// Returns the time at which the schedule began.
    pub fn feed(
        &self,
        workload: &Workload,
        events: Range<usize>,
        per_second: f64,
        stop: &AtomicBool,
    ) -> Result<Instant> {
        // Without batching, a high rate would swamp the broker with tiny requests.
        let is_fast = per_second > 1000.0;
        let linger_ms = if is_fast { "20" } else { "0" };
        let shortest_sleep = Duration::from_millis(if is_fast { 2 } else { 0 });
        let producer: BaseProducer = client()
            .set("linger.ms", linger_ms)
            .set("enable.idempotence", "true")
            .set("partitioner", "murmur2_random")
            .create()?;
        let topic = self.topic(&self.events);
        producer.client().fetch_metadata(Some(&topic), REQUEST_TIMEOUT)?;

        // librdkafka may wait half a second before it asks for its producer id, which would count as the contender's latency.
        if per_second.is_finite() {
            thread::sleep(Duration::from_millis(600));
        }

        let started = Instant::now();
        for (position, number) in events.enumerate().take_while(|_| !stop.load(Relaxed)) {
            let due_after = Duration::from_secs_f64(position as f64 / per_second);
            let wait = due_after.saturating_sub(started.elapsed());
            if !wait.is_zero() {
                producer.poll(Duration::ZERO);
                thread::sleep(wait.max(shortest_sleep));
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

    /// Returns the input offset that the processor has committed on each partition, or 0 where it has none.
    pub fn committed(&self) -> Result<Vec<i64>> {
        self.committed_within(REQUEST_TIMEOUT)
    }

    pub fn committed_within(&self, timeout: Duration) -> Result<Vec<i64>> {
        let list =
            self.offset_reader.committed_offsets(self.all_partitions(&self.events, Offset::Invalid)?, timeout)?;
        Ok(list.elements().iter().map(|element| element.offset().to_raw().unwrap_or(0).max(0)).collect())
    }

    /// Returns the end offset of each of a topic's partitions.
    pub fn ends(&self, name: &str) -> Result<Vec<i64>> {
        let mut ends = Vec::new();
        for partition in 0..PARTITIONS {
            let (_start, end) = self.offset_reader.fetch_watermarks(&self.topic(name), partition, REQUEST_TIMEOUT)?;
            ends.push(end);
        }
        Ok(ends)
    }

    /// Waits until the processor has committed all input so far. An error from `check_alive` ends the wait.
    pub fn await_caught_up(&self, mut check_alive: impl FnMut() -> Result<()>) -> Result<()> {
        let ends = self.ends(&self.events)?;
        wait_until("the backlog to clear", || {
            check_alive()?;
            Ok(self.committed()?.iter().zip(&ends).all(|(committed, end)| committed >= end))
        })
    }

    /// Waits until every partition commits again. An error from `check_alive` ends the wait.
    pub fn await_progress(&self, mut check_alive: impl FnMut() -> Result<()>) -> Result<()> {
        // A commit that was under way lands first.
        thread::sleep(Duration::from_millis(200));
        let before = self.committed()?;
        wait_until("every partition to commit", || {
            check_alive()?;
            Ok(self.committed()?.iter().zip(&before).all(|(now, before)| now > before))
        })
    }

    /// Calls `each` with every committed record of a topic, as `maitred tail` decodes it.
    pub fn read<T: DeserializeOwned>(&self, name: &str, mut each: impl FnMut(T)) -> Result<()> {
        let mut tail = self.maitred(&["tail", name]).stdout(Stdio::piped()).spawn()?;
        for line in BufReader::new(tail.stdout.take().expect("stdout is piped")).lines() {
            each(serde_json::from_str(&line?)?);
        }
        ensure!(tail.wait()?.success(), "tail failed");
        Ok(())
    }

    fn delete_topics(&self) -> Result<()> {
        let metadata = self.offset_reader.fetch_metadata(None, REQUEST_TIMEOUT)?;
        let names = Vec::from_iter(
            metadata.topics().iter().map(|topic| topic.name()).filter(|name| name.starts_with(&self.prefix)),
        );
        let admin: AdminClient<DefaultClientContext> = client().create()?;
        let deleted = admin.delete_topics(&names, &AdminOptions::new());
        tokio::runtime::Builder::new_current_thread().build()?.block_on(deleted)?;
        Ok(())
    }
}

impl Drop for Deployment {
    fn drop(&mut self) {
        if let Err(error) = self.delete_topics() {
            eprintln!("the topics were not deleted: {error}");
        }
    }
}
