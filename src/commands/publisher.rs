//! Writes records to a topic and counts their deliveries, for the commands that publish.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::bail;
use rdkafka::error::{KafkaError, KafkaResult};

use crate::engine::{Partitioner, Routing};
use crate::outside::kafka::{Admin, Cluster, Producer, Role};
use crate::outside::registry::{self, Registry};
use crate::rule_sets;
use crate::rules::RuleSet;
use crate::wire::Format;

/// Writes to one topic, in order, and stops at the first failure.
pub struct Publisher {
    pub topic: String,
    pub routing: Routing,
    pub producer: Producer,
    deliveries: Arc<Deliveries>,
}

/// How many records the broker has accepted, and the first failure if there was one.
#[derive(Default)]
struct Deliveries {
    count: AtomicU64,
    failure: OnceLock<KafkaError>,
    /// The last offset that was written to each partition by [`Publisher::send_to`].
    last_offsets: Mutex<BTreeMap<i32, i64>>,
}

impl Publisher {
    pub fn new(cluster: &Cluster, role: Role, partitioner: Partitioner) -> anyhow::Result<Self> {
        let routing = Routing { partitions: Admin::new(cluster)?.describe(role)?.partitions, partitioner };
        Self::with_routing(cluster, role, routing)
    }

    pub fn with_routing(cluster: &Cluster, role: Role, routing: Routing) -> anyhow::Result<Self> {
        let topic = cluster.topic(role);
        let producer = Producer::ordered(cluster)?;
        producer.warm_up(&topic);
        Ok(Self { topic, routing, producer, deliveries: Arc::default() })
    }

    /// Queues a record for the partition that its key belongs to.
    pub fn send(&self, key: &[u8], value: &[u8]) {
        self.send_to(self.routing.partition_of(key), key, value);
    }

    pub fn send_to(&self, partition: i32, key: &[u8], value: &[u8]) {
        let (deliveries, receipt) = (self.deliveries.clone(), self.receipt());
        self.producer.send(&self.topic, partition, key, value, move |sent| {
            if let Ok(offset) = sent {
                deliveries.last_offsets.lock().expect("no panic holds the lock").insert(partition, offset);
            }
            receipt(sent);
        });
    }

    pub fn last_offsets(&self) -> BTreeMap<i32, i64> {
        self.deliveries.last_offsets.lock().expect("no panic holds the lock").clone()
    }

    /// Returns the delivery callback for one record. A record that is given straight to `producer` needs one, so that
    /// [`Publisher::flush`] knows of it.
    pub fn receipt(&self) -> impl FnOnce(KafkaResult<i64>) + Send + Sync + 'static {
        let deliveries = self.deliveries.clone();
        move |sent| match sent {
            Ok(_) => {
                deliveries.count.fetch_add(1, Relaxed);
            }
            Err(error) => {
                deliveries.failure.set(error).ok();
            }
        }
    }

    pub fn has_failed(&self) -> bool {
        self.deliveries.failure.get().is_some()
    }

    /// Waits for every queued record, and returns how many this publisher has delivered in all. If one has failed, the
    /// error ends with `remedy`.
    pub fn flush(&self, remedy: &str) -> anyhow::Result<u64> {
        self.producer.drain();
        let count = self.deliveries.count.load(Relaxed);
        match self.deliveries.failure.get() {
            Some(error) => bail!("sending stopped after {}: {error}. {remedy}", counted(count, "record")),
            None => Ok(count),
        }
    }
}

/// Returns the framing in which a rule set's events are written as Avro.
pub fn event_framing(
    rules: &dyn RuleSet,
    cluster: &Cluster,
    registry: Option<&Registry>,
) -> Result<Format, registry::Error> {
    registry::framing(registry, &cluster.topic(Role::Events(rules.venue())), rules.event_schema())
}

/// Returns every rule set, each with its [`event_framing`].
pub fn event_framings(
    cluster: &Cluster,
    registry: Option<&Registry>,
) -> Result<Vec<(&'static dyn RuleSet, Format)>, registry::Error> {
    rule_sets::all().map(|rules| Ok((rules, event_framing(rules, cluster, registry)?))).collect()
}

/// Puts a count before a noun, as in "1 event" and "2 events".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
