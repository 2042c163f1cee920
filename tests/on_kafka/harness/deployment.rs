//! One test's own topics, and the commands and services that run on them.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use rdkafka::admin::{AdminClient, AdminOptions, AlterConfig, ResourceSpecifier};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, FutureProducer, FutureRecord, Producer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};
use serde_json::Value;
use tempfile::TempDir;

use super::{Broker, Process, error_output_of, json_lines, output_of, wait_for, wait_until};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(2);
/// The most partitions that all running tests may have together. A Redpanda with the 1 GiB that `tests/broker` gives it
/// has room for about 520.
const MAX_PARTITIONS_ALIVE: usize = 400;
const PREFIX: &str = "test-";

/// A set of topics under a random prefix, with a temporary directory for its services' state and logs. The prefix lets
/// many tests share a broker. The topics are deleted when this is dropped.
pub struct Deployment {
    pub partitions: i32,
    /// These environment variables are given to every command. A later entry overrides an earlier one.
    pub variables: Vec<(&'static str, String)>,
    pub brokers: String,
    /// The soft and hard limits on its commands' open files, as `prlimit` takes them.
    pub file_limits: Option<&'static str>,
    /// Where its commands run, if that is not this machine's own network.
    place: Mutex<Option<Place>>,
    prefix: String,
    dir: TempDir,
    /// Reads the restaurant processor's committed offsets, and never joins its group.
    offset_reader: BaseConsumer,
    producer: FutureProducer,
}

#[derive(Clone)]
struct Place {
    namespace: String,
    host: String,
    zone: String,
}

/// Runs a future to completion, so that a synchronous test can use an asynchronous client.
pub fn block_on<T>(call: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(call)
}

impl Deployment {
    /// Creates a deployment and its topics on the shared broker.
    pub fn new(partitions: i32) -> Self {
        Self::on(&Broker::shared(), partitions)
    }

    /// Creates a deployment and its topics on the given broker.
    pub fn on(brokers: &str, partitions: i32) -> Self {
        let deployment = Self::without_topics(brokers, partitions);
        deployment.set_up();
        deployment
    }

    /// Chooses a prefix, and leaves it to the test to create the topics.
    pub fn without_topics(brokers: &str, partitions: i32) -> Self {
        let prefix = format!("{PREFIX}{:08x}.", rand::random::<u32>());
        let group = format!("{prefix}restaurant-processor");
        Self {
            offset_reader: client(brokers)
                .set("group.id", group)
                .set("isolation.level", "read_uncommitted")
                .set("metadata.recovery.strategy", "rebootstrap")
                .set("socket.timeout.ms", "2000")
                .set("topic.metadata.refresh.interval.ms", "1000")
                .set("coordinator.query.interval.ms", "1000")
                .create()
                .unwrap(),
            producer: client(brokers).set("linger.ms", "0").create().unwrap(),
            brokers: brokers.to_owned(),
            dir: tempfile::tempdir().unwrap(),
            variables: Vec::new(),
            file_limits: None,
            place: Mutex::default(),
            partitions,
            prefix,
        }
    }

    /// Creates the topics with `maitred setup`.
    pub fn set_up(&self) {
        self.output(&["setup", "--partitions", &self.partitions.to_string()]);
        check_partition_limit(&self.topics_alive());
    }

    /// Returns the topics of all running tests, each with its number of partitions.
    fn topics_alive(&self) -> Vec<(String, usize)> {
        let metadata = wait_for("the topics", || self.offset_reader.fetch_metadata(None, REQUEST_TIMEOUT).ok());
        let ours = metadata.topics().iter().filter(|topic| topic.name().starts_with(PREFIX));
        ours.map(|topic| (topic.name().to_owned(), topic.partitions().len())).collect()
    }

    /// Returns a topic's or a group's full name, with this deployment's prefix.
    pub fn topic(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    /// Returns a path in this deployment's temporary directory.
    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// Returns the settings for a Kafka client of the test's own.
    pub fn client(&self) -> ClientConfig {
        client(&self.brokers)
    }

    pub fn admin(&self) -> AdminClient<DefaultClientContext> {
        self.client().create().unwrap()
    }

    pub fn setting(&self, name: &str, setting: &str) -> String {
        let topic = self.topic(name);
        let found = block_on(self.admin().describe_configs([&ResourceSpecifier::Topic(&topic)], &AdminOptions::new()));
        found.unwrap().remove(0).unwrap().get(setting).unwrap().value.clone().unwrap()
    }

    /// Replaces all of a topic's own settings.
    pub fn reconfigure(&self, name: &str, settings: &[(&str, &str)]) {
        let topic = self.topic(name);
        let mut config = AlterConfig::new(ResourceSpecifier::Topic(&topic));
        for (key, value) in settings {
            config = config.set(key, value);
        }
        block_on(self.admin().alter_configs([&config], &AdminOptions::new())).unwrap().remove(0).unwrap();
    }

    /// Runs `write` while the input topic keeps the timestamps that producers give, so that it can write events in the
    /// past. A processor refuses such a topic when it starts, but one that is already running carries on.
    pub fn with_backdating(&self, write: impl FnOnce()) {
        self.set_input_timestamp_type("CreateTime");
        // `setup` refuses a topic with CreateTime, so its exit status shows which setting the broker has.
        wait_until("the setting to spread", || !self.run(&["setup"]).status.success());
        write();
        self.set_input_timestamp_type("LogAppendTime");
        wait_until("the setting to spread", || self.run(&["setup"]).status.success());
    }

    fn set_input_timestamp_type(&self, kind: &str) {
        self.reconfigure("restaurant-events", &[("message.timestamp.type", kind), ("retention.ms", "-1")]);
    }

    /// Writes a restaurant event to the first partition. The broker keeps its timestamp only inside
    /// [`Self::with_backdating`].
    pub fn produce_at(&self, timestamp_ms: i64, key: &str, value: &[u8]) {
        let topic = self.topic("restaurant-events");
        let record = FutureRecord::to(&topic).partition(0).timestamp(timestamp_ms).key(key).payload(value);
        block_on(self.producer.send(record, REQUEST_TIMEOUT)).unwrap();
    }

    /// Deletes all that a topic's first partition holds below `offset`, as retention would.
    pub fn trim(&self, name: &str, offset: Offset) {
        let mut list = TopicPartitionList::new();
        list.add_partition_offset(&self.topic(name), 0, offset).unwrap();
        block_on(self.admin().delete_records(&list, &AdminOptions::new())).unwrap().elements()[0].error().unwrap();
    }

    /// Returns a `maitred` command for this deployment. It inherits none of the test's environment.
    pub fn command(&self, args: &[&str]) -> Command {
        let program = env!("CARGO_BIN_EXE_maitred");
        let place = self.place.lock().unwrap().clone();
        let mut command = match (self.file_limits, &place) {
            (_, Some(place)) => {
                let mut nsenter = Command::new("nsenter");
                nsenter.arg(format!("--net={}", place.namespace)).arg(program);
                nsenter
            }
            (Some(limits), _) => {
                let mut prlimit = Command::new("prlimit");
                prlimit.arg(format!("--nofile={limits}")).arg(program);
                prlimit
            }
            _ => Command::new(program),
        };
        command.args(args).env_clear().env("MAITRED_BROKERS", &self.brokers).env("MAITRED_TOPIC_PREFIX", &self.prefix);
        // Most tests must go on while their events are processed, so `send` waits only where a test asks it to.
        command.env("MAITRED_WAIT_SECONDS", "0");
        command.envs(self.variables.clone()).envs(place.map(|it| ("MAITRED_KAFKA_CONFIG_CLIENT_RACK", it.zone)));
        command
    }

    /// Has all that `start` starts run in a network namespace, and listen at its address `host`.
    pub fn in_namespace<T>(&self, namespace: &str, host: &str, zone: &str, start: impl FnOnce() -> T) -> T {
        *self.place.lock().unwrap() = Some(Place { namespace: namespace.into(), host: host.into(), zone: zone.into() });
        let started = start();
        *self.place.lock().unwrap() = None;
        started
    }

    pub(super) fn host(&self) -> String {
        self.place.lock().unwrap().as_ref().map_or("127.0.0.1".into(), |place| place.host.clone())
    }

    /// Runs a command that may succeed or fail.
    pub fn run(&self, args: &[&str]) -> Output {
        self.command(args).output().unwrap()
    }

    /// Runs a command that must succeed, and returns its stdout.
    #[track_caller]
    pub fn output(&self, args: &[&str]) -> String {
        output_of(&mut self.command(args))
    }

    /// Runs a command that must exit with code 1, and returns its stderr.
    #[track_caller]
    pub fn error_output(&self, args: &[&str]) -> String {
        error_output_of(&mut self.command(args))
    }

    /// Starts a restaurant processor. `name` names its state directory, so a later worker of the same name finds the
    /// state that this one leaves.
    pub fn worker(&self, name: &str, args: &[&str]) -> Process {
        let mut command = self.command(&["process", "restaurants"]);
        command.args(args).arg("--state-dir").arg(self.path(name));
        Process::start_on(&self.host(), command, self.path(&format!("{name}-{:04x}.log", rand::random::<u16>())))
    }

    /// Starts an SMS sender. Unless the arguments name a provider, it prints each text to stdout.
    pub fn sender(&self, args: &[&str]) -> Process {
        self.service(&[&["sms"], args].concat())
    }

    /// Starts any long-running subcommand.
    pub fn service(&self, args: &[&str]) -> Process {
        Process::start_on(
            &self.host(),
            self.command(args),
            self.path(&format!("{}-{:04x}.log", args[0], rand::random::<u16>())),
        )
    }

    /// Writes events through `maitred send`, which checks each one and chooses its topic and partition.
    pub fn send(&self, events: &[Value]) {
        let mut send = self.command(&["send", "-"]).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        let lines: String = events.iter().map(|event| format!("{event}\n")).collect();
        send.stdin.take().unwrap().write_all(lines.as_bytes()).unwrap();
        assert!(send.wait().unwrap().success());
    }

    /// Writes one record as some other producer might. With no partition, murmur2 chooses.
    pub fn produce(&self, name: &str, partition: Option<i32>, key: Option<&str>, value: Option<&[u8]>) {
        let topic = self.topic(name);
        let record = FutureRecord { partition, key, payload: value, ..FutureRecord::to(&topic) };
        block_on(self.producer.send(record, REQUEST_TIMEOUT)).unwrap();
    }

    /// Returns a producer that has a transaction open on every partition of a topic. Readers of committed records
    /// cannot get past it until it ends.
    pub fn open_transaction(&self, name: &str) -> BaseProducer {
        self.open_transaction_on(name, 0..self.partitions)
    }

    pub fn open_transaction_on(&self, name: &str, partitions: std::ops::Range<i32>) -> BaseProducer {
        let topic = self.topic(name);
        let timeout = Duration::from_secs(60);
        let producer: BaseProducer =
            self.client().set("transactional.id", &topic).set("transaction.timeout.ms", "300000").create().unwrap();
        producer.init_transactions(timeout).unwrap();
        producer.begin_transaction().unwrap();
        for partition in partitions {
            producer.send(BaseRecord::to(&topic).partition(partition).key("never").payload("committed")).unwrap();
        }
        producer.flush(timeout).unwrap();
        producer
    }

    /// Writes a JSON record straight to a topic, with its restaurant's id as the key.
    pub fn publish(&self, name: &str, record: &Value) {
        self.produce(name, None, record["restaurant_id"].as_str(), Some(record.to_string().as_bytes()));
    }

    /// Returns every committed record of a topic, as `maitred tail` decodes it.
    pub fn tail(&self, name: &str) -> Vec<Value> {
        json_lines(&self.output(&["tail", name]))
    }

    /// Waits until there are at least `count` restaurant outcomes, and returns all of them.
    #[track_caller]
    pub fn outcomes(&self, count: usize) -> Vec<Value> {
        wait_for(&format!("{count} outcomes"), || {
            Some(self.tail("restaurant-outcomes")).filter(|outcomes| outcomes.len() >= count)
        })
    }

    /// Waits until every partition has committed input that came after this call.
    #[track_caller]
    pub fn await_progress(&self) {
        self.await_committed(1);
    }

    /// Waits until the restaurant processor has committed all input that came before this call.
    #[track_caller]
    pub fn await_caught_up(&self) {
        self.await_committed(0);
    }

    /// Waits for the processor to catch up, and then the audit must pass.
    #[track_caller]
    pub fn audit(&self) {
        self.await_caught_up();
        self.output(&["audit"]);
    }

    /// Waits until each partition's committed offset is at least `beyond_end` records past the input's present end.
    #[track_caller]
    fn await_committed(&self, beyond_end: i64) {
        let events = self.topic("restaurant-events");
        let mut list = TopicPartitionList::new();
        list.add_partition_range(&events, 0, self.partitions - 1);
        let end_of = |partition| {
            let (_start, end) = wait_for("the input's end", || {
                self.offset_reader.fetch_watermarks(&events, partition, REQUEST_TIMEOUT).ok()
            });
            end
        };
        let goals: Vec<_> = (0..self.partitions).map(|partition| end_of(partition) + beyond_end).collect();
        wait_until("the processor to commit", || {
            self.offset_reader.poll(Duration::ZERO);
            let Ok(committed) = self.offset_reader.committed_offsets(list.clone(), REQUEST_TIMEOUT) else {
                return false;
            };
            committed.elements().iter().all(|element| {
                // A partition that has no commit yet reports a negative offset.
                let offset = element.offset().to_raw().unwrap_or(0).max(0);
                offset >= goals[element.partition() as usize]
            })
        });
    }
}

impl Drop for Deployment {
    fn drop(&mut self) {
        // A test's own broker goes with all of its topics, and may be down by now.
        if !Broker::is_shared(&self.brokers) {
            return;
        }
        let alive = self.topics_alive();
        let names = alive.iter().map(|(name, _)| name.as_str());
        let own: Vec<_> = names.filter(|name| name.starts_with(&self.prefix)).collect();
        if !own.is_empty() {
            let options = AdminOptions::new().operation_timeout(Some(Duration::from_secs(30)));
            block_on(self.admin().delete_topics(&own, &options)).unwrap();
        }
        if !std::thread::panicking() {
            check_partition_limit(&alive);
        }
    }
}

/// Fails if the tests have more partitions than Redpanda has room for. Kafka would take many more, so without this
/// check a suite that passed on Kafka could fail on Redpanda.
fn check_partition_limit(topics: &[(String, usize)]) {
    let alive: usize = topics.iter().map(|(_, partitions)| partitions).sum();
    assert!(alive <= MAX_PARTITIONS_ALIVE, "the tests have {alive} partitions; the limit is {MAX_PARTITIONS_ALIVE}");
}

fn client(brokers: &str) -> ClientConfig {
    let mut config = ClientConfig::new();
    config
        .set("bootstrap.servers", brokers)
        .set("partitioner", "murmur2_random")
        .set("reconnect.backoff.max.ms", "500");
    config.set("metadata.recovery.strategy", "none");
    config
}
