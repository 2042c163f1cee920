//! A consumer that follows a changing set of a topic's partitions.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use rdkafka::consumer::Consumer;
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::message::BorrowedMessage;
use rdkafka::{Message, Offset, TopicPartitionList};

use super::patience::refresh_leaders;
use super::{Cluster, Error, LoggingContext, OffsetReader, Role};
use crate::values::Time;

const LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);

/// Reads the committed records of some of a topic's partitions, outside any consumer group, and knows how far it
/// has come in each.
pub struct Tailer {
    topic: String,
    committed: OffsetReader,
    /// This consumer sees the true end of a partition, past any open transaction. It never fetches, so a lookup on
    /// its connection does not wait behind a fetch.
    uncommitted: OffsetReader,
    partitions: RefCell<BTreeMap<i32, Start>>,
}

/// Where the reading of one partition began.
struct Start {
    offset: i64,
    /// Whether a record or the partition's end has been polled since. Until then, the consumer's position may be
    /// left over from an earlier read.
    has_fetched: bool,
}

impl Tailer {
    pub fn new(cluster: &Cluster, role: Role) -> Result<Self, Error> {
        let group = format!("{}tail", cluster.topic_prefix);
        let mut config = cluster.consumer_config(&group);
        // A fetched record takes five times its size in memory, so little is fetched ahead.
        config.set("enable.partition.eof", "true").set("queued.min.messages", "10000");
        Ok(Self {
            topic: cluster.topic(role),
            committed: cluster.client(&config, LoggingContext)?,
            uncommitted: cluster.uncommitted_offset_reader(&group)?,
            partitions: RefCell::default(),
        })
    }

    /// Returns, for each partition, the offset after everything that has been written to it, committed or not.
    pub fn ends(&self, partitions: impl Iterator<Item = i32>) -> KafkaResult<BTreeMap<i32, i64>> {
        self.offsets_for_times(partitions.map(|partition| (partition, Offset::End)))
    }

    /// Starts reading a partition at `time`, or at the offset `end` if it has no record that late.
    pub fn read_since(&self, partition: i32, time: Time, end: i64) -> KafkaResult<()> {
        let found = self.offsets_for_times([(partition, Offset::Offset(time.ms()))].into_iter())?[&partition];
        let offset = if found < 0 { end } else { found };
        self.stop_reading(partition);
        let list = self.list([(partition, Offset::Offset(offset))].into_iter())?;
        self.committed.incremental_assign(&list)?;
        self.partitions.borrow_mut().insert(partition, Start { offset, has_fetched: false });
        Ok(())
    }

    pub fn stop_reading(&self, partition: i32) {
        let was_being_read = self.partitions.borrow_mut().remove(&partition).is_some();
        if was_being_read && let Ok(list) = self.list([(partition, Offset::Invalid)].into_iter()) {
            self.committed.incremental_unassign(&list).ok();
        }
    }

    /// Returns the next record of a partition that is being read, if one comes within `wait`.
    pub fn poll(&self, wait: Duration) -> Option<BorrowedMessage<'_>> {
        loop {
            match self.committed.poll(wait) {
                Some(Ok(record)) => {
                    let is_being_read = self.mark_fetched(record.partition());
                    return is_being_read.then_some(record);
                }
                Some(Err(KafkaError::PartitionEOF(partition))) => {
                    self.mark_fetched(partition);
                }
                // An error has been logged, and librdkafka tries again.
                Some(Err(_)) | None => break,
            }
        }
        // The other consumer's log lines and errors would pile up if it were never polled.
        self.uncommitted.poll(Duration::ZERO);
        None
    }

    /// Returns, for each partition being read, the offset after the last record or transaction marker that was polled.
    pub fn positions(&self) -> BTreeMap<i32, i64> {
        let polled = self.committed.position().unwrap_or_default();
        let position = |(partition, start): (&i32, &Start)| {
            let at = polled.find_partition(&self.topic, *partition).and_then(|at| at.offset().to_raw());
            (*partition, at.filter(|_| start.has_fetched).unwrap_or(0).max(start.offset))
        };
        self.partitions.borrow().iter().map(position).collect()
    }

    /// Notes that something has been polled from a partition. Returns `false` if it is no longer being read.
    fn mark_fetched(&self, partition: i32) -> bool {
        let mut partitions = self.partitions.borrow_mut();
        let Some(start) = partitions.get_mut(&partition) else { return false };
        start.has_fetched = true;
        true
    }

    /// Asks the broker for each partition's first offset at or after a time, which is given in place of an offset.
    /// The result is negative for a partition that has no record that late.
    fn offsets_for_times(&self, times: impl Iterator<Item = (i32, Offset)>) -> KafkaResult<BTreeMap<i32, i64>> {
        let found = self.uncommitted.offsets_for_times(self.list(times)?, LOOKUP_TIMEOUT);
        let found = found.inspect_err(|_| refresh_leaders(&self.uncommitted, &self.topic))?;
        let mut offsets = BTreeMap::new();
        for element in found.elements() {
            element.error()?;
            offsets.insert(element.partition(), element.offset().to_raw().unwrap_or(-1));
        }
        Ok(offsets)
    }

    fn list(&self, offsets: impl Iterator<Item = (i32, Offset)>) -> KafkaResult<TopicPartitionList> {
        let mut list = TopicPartitionList::new();
        for (partition, offset) in offsets {
            list.add_partition_offset(&self.topic, partition, offset)?;
        }
        Ok(list)
    }
}
