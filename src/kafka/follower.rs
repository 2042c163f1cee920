use std::time::Duration;

use foldhash::HashSet;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::BorrowedMessage;
use rdkafka::{Offset, TopicPartitionList};

use super::{Cluster, Error, Logged, PATIENCE, Role};
use crate::values::Time;

/// Reads a topic's committed records for good, outside any group.
pub struct Follower {
    consumer: BaseConsumer<Logged>,
    behind: HashSet<i32>,
}

impl Follower {
    /// From the topic's start, or from a time.
    pub fn new(cluster: &Cluster, role: Role, partitions: i32, since: Option<Time>) -> Result<Self, Error> {
        let mut config = cluster.consumer_config(&format!("{}tail", cluster.topic_prefix));
        let consumer: BaseConsumer<_> = cluster.client(config.set("enable.partition.eof", "true"), Logged)?;
        let (topic, mut list) = (cluster.topic(role), TopicPartitionList::new());
        for partition in 0..partitions {
            list.add_partition_offset(
                &topic,
                partition,
                since.map_or(Offset::Beginning, |at| Offset::Offset(at.ms())),
            )?;
        }
        if since.is_some() {
            list = consumer.offsets_for_times(list, PATIENCE)?;
        }
        consumer.assign(&list)?;
        Ok(Self { consumer, behind: (0..partitions).collect() })
    }

    /// Waits briefly for a record.
    pub fn poll(&mut self) -> Option<BorrowedMessage<'_>> {
        match self.consumer.poll(Duration::from_millis(100)) {
            Some(Ok(record)) => return Some(record),
            Some(Err(KafkaError::PartitionEOF(partition))) => _ = self.behind.remove(&partition),
            Some(Err(error)) => tracing::warn!("cannot read on: {error}"),
            None => {}
        }
        None
    }

    /// Whether it has been at the end of every partition.
    pub fn has_caught_up(&self) -> bool {
        self.behind.is_empty()
    }
}
