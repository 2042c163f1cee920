//! Runs three brokers through the script `tests/cluster`, and finds which of them has each role.

use std::process::Command;
use std::time::{Duration, Instant};

use rdkafka::ClientConfig;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::metadata::Metadata;
use tempfile::TempDir;

use super::{Forwarder, output_of, project_path, wait_for, wait_until};

pub const BROKERS: [i32; 3] = [1, 2, 3];
const TIME_TO_HEAL: Duration = Duration::from_secs(45);

/// A cluster that belongs to one test. It is removed when this is dropped.
pub struct Trio {
    /// Where each broker is now.
    pub addresses: Vec<String>,
    /// These stand for the names in DNS by which clients first find the brokers.
    names: Vec<Forwarder>,
    dir: TempDir,
    settings: &'static [(&'static str, &'static str)],
}

impl Trio {
    /// Starts the brokers with these environment variables, which are listed in `tests/cluster`.
    pub fn start(settings: &'static [(&str, &str)]) -> Self {
        let mut trio = Self { addresses: Vec::new(), names: Vec::new(), dir: tempfile::tempdir().unwrap(), settings };
        trio.addresses = trio.run("up", &[]).split(',').map(Into::into).collect();
        trio.names = trio.addresses.iter().map(|address| Forwarder::to(address)).collect();
        trio
    }

    /// Returns the bootstrap servers, which stay the same when the brokers move.
    pub fn bootstrap(&self) -> String {
        Vec::from_iter(self.names.iter().map(|name| name.address.as_str())).join(",")
    }

    /// Returns every address that a broker has, or would have after a move.
    pub fn all_addresses(&self) -> Vec<String> {
        let (network, _) = self.addresses[0].rsplit_once('.').unwrap();
        [11, 12, 13, 21, 22, 23].map(|host| format!("{network}.{host}:9092")).into()
    }

    /// Runs a subcommand of `tests/cluster` on some of the brokers, and returns what it prints.
    #[track_caller]
    pub fn run(&self, action: &str, brokers: &[i32]) -> String {
        output_of(self.script(action).args(brokers.iter().map(i32::to_string))).trim().into()
    }

    pub fn move_all(&mut self) {
        self.addresses = self.run("move", &[]).split(',').map(Into::into).collect();
        self.names.iter().zip(&self.addresses).for_each(|(name, address)| name.point_to(address));
    }

    /// Waits until every replica is in sync, so that the cluster can lose another broker.
    ///
    /// If the replicas stay out of sync, the brokers are restarted, as an operator would.
    pub fn await_whole(&self) {
        let is_whole = || BROKERS.into_iter().all(|broker| self.is_whole_for(broker));
        let started = Instant::now();
        let mut has_healed = false;
        wait_until("the cluster to heal by itself", || {
            has_healed = is_whole();
            has_healed || started.elapsed() > TIME_TO_HEAL
        });
        if !has_healed {
            println!("  some replica is still out of sync, so the brokers are restarted");
            BROKERS.into_iter().for_each(|broker| drop(self.run("kill", &[broker])));
            self.run("start", &BROKERS);
            wait_until("every replica to be in sync", is_whole);
        }
    }

    pub fn controller(&self) -> i32 {
        self.run("controller", &[]).parse().unwrap()
    }

    pub fn leader_of(&self, topic: &str, partition: i32) -> i32 {
        let metadata = wait_for("the cluster's metadata", || self.metadata_from(1));
        let topic = metadata.topics().iter().find(|it| it.name() == topic).unwrap();
        topic.partitions().iter().find(|it| it.id() == partition).unwrap().leader()
    }

    /// Finds the coordinator of a group in `__consumer_offsets`, or of a transactional id in `__transaction_state`.
    pub fn coordinator_of(&self, topic: &str, id: &str) -> i32 {
        // Kafka takes Java's hash of the id, and `tests/cluster` gives both topics six partitions.
        let hash = id.bytes().fold(0_i32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
        self.leader_of(topic, hash.checked_abs().unwrap_or(0) % 6)
    }

    fn is_whole_for(&self, broker: i32) -> bool {
        self.metadata_from(broker).is_some_and(|metadata| {
            let mut partitions = metadata.topics().iter().flat_map(|topic| topic.partitions());
            metadata.brokers().len() == 3 && partitions.all(|partition| partition.isr().len() == 3)
        })
    }

    fn metadata_from(&self, broker: i32) -> Option<Metadata> {
        let address = &self.addresses[broker as usize - 1];
        let client: BaseConsumer = ClientConfig::new().set("bootstrap.servers", address).create().unwrap();
        client.fetch_metadata(None, Duration::from_secs(2)).ok()
    }

    fn script(&self, action: &str) -> Command {
        let mut script = Command::new(project_path("tests/cluster"));
        script.arg(action).arg(self.dir.path()).envs(self.settings.iter().copied());
        script
    }
}

impl Drop for Trio {
    fn drop(&mut self) {
        self.script("down").status().ok();
    }
}
