//! A blocking reader for going through a topic's committed records, as restores and commands do.

use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use rdkafka::consumer::Consumer;
use rdkafka::error::KafkaError;
use rdkafka::message::BorrowedMessage;
use rdkafka::{Message, Offset, TopicPartitionList};

use super::patience::{ask_coordinator, ask_leaders, patiently};
use super::{Cluster, Error, LoggingContext, OffsetReader, REQUEST_TIMEOUT};

/// A read fails after this long without progress. It is longer than a dead worker's transaction can stay open with
/// a broker's default settings.
const STALL_TIMEOUT: Duration = Duration::from_secs(30);

/// Reads a topic's committed records, outside any consumer group.
pub struct Reader {
    committed: OffsetReader,
    /// This consumer sees the true end of a partition, past any open transaction.
    uncommitted: OffsetReader,
    group: String,
}

impl Reader {
    /// Creates a reader that can look up the offsets and members of `group`, but never joins it.
    pub fn new(cluster: &Cluster, group: &str) -> Result<Self, Error> {
        let mut config = cluster.consumer_config(group);
        config.set("enable.partition.eof", "true").set("fetch.wait.max.ms", "10");
        let committed: OffsetReader = cluster.client(&config, LoggingContext)?;
        config.set("isolation.level", "read_uncommitted");
        let uncommitted: OffsetReader = cluster.client(&config, LoggingContext)?;
        Ok(Self { committed, uncommitted, group: group.into() })
    }

    /// Creates a reader for a command that has no interest in any group's offsets.
    pub fn for_tool(cluster: &Cluster) -> Result<Self, Error> {
        Self::new(cluster, &format!("{}tail", cluster.topic_prefix))
    }

    /// Returns the offset that the group has committed on a partition, and the metadata stored with it. If an open
    /// transaction is about to change the offset, this waits for it.
    pub fn committed_offset(&self, topic: &str, partition: i32) -> Result<Option<(i64, String)>, Error> {
        let mut list = TopicPartitionList::new();
        list.add_partition(topic, partition);
        let list = ask_coordinator(&self.committed, &list, STALL_TIMEOUT)?;
        let found = &list.elements()[0];
        Ok(found.offset().to_raw().filter(|offset| *offset >= 0).map(|offset| (offset, found.metadata().into())))
    }

    /// Returns the metadata of the group's last committed offset on a partition, without waiting for an open transaction.
    pub fn last_offset_note(&self, topic: &str, partition: i32) -> Result<String, Error> {
        let mut list = TopicPartitionList::new();
        list.add_partition(topic, partition);
        let list = ask_coordinator(&self.uncommitted, &list, REQUEST_TIMEOUT)?;
        Ok(list.elements()[0].metadata().into())
    }

    pub fn group_has_members(&self) -> Result<bool, Error> {
        let groups = patiently(|| self.committed.fetch_group_list(Some(&self.group), REQUEST_TIMEOUT))?;
        Ok(groups.groups().iter().any(|group| !matches!(group.state(), "Empty" | "Dead")))
    }

    /// Passes the records of `partitions` to `each`, from the beginning. Unless `each` breaks, it sees at least
    /// every record that had been committed when this was called.
    pub fn read_to_end(
        &self,
        topic: &str,
        partitions: impl IntoIterator<Item = i32>,
        each: impl FnMut(&BorrowedMessage<'_>) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        self.read_on(topic, partitions.into_iter().map(|partition| (partition, 0)), each)
    }

    /// Reads to the end as [`Reader::read_to_end`] does, but starts each partition at the given offset.
    pub fn read_on(
        &self,
        topic: &str,
        positions: impl IntoIterator<Item = (i32, i64)>,
        mut each: impl FnMut(&BorrowedMessage<'_>) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        // This maps each partition that is still being read to the offset at which it ends.
        let mut unfinished = HashMap::new();
        let mut starts = Vec::new();
        for (partition, from) in positions {
            let (first, end) = self.decided_bounds(topic, partition)?;
            let start = first.max(from);
            if start < end {
                unfinished.insert(partition, end);
                starts.push((partition, Offset::Offset(start)));
            }
        }
        self.assign(topic, starts)?;
        let mut last_record_at = Instant::now();
        while !unfinished.is_empty() {
            let finished = match self.committed.poll(Duration::from_millis(100)) {
                Some(Ok(record)) => {
                    last_record_at = Instant::now();
                    let Some(&end) = unfinished.get(&record.partition()) else { continue };
                    if record.offset() < end {
                        if each(&record).is_break() {
                            break;
                        }
                        continue;
                    }
                    record.partition()
                }
                Some(Err(KafkaError::PartitionEOF(partition))) => partition,
                _ if last_record_at.elapsed() > STALL_TIMEOUT => return Err(Error::Stalled(topic.to_owned())),
                _ => continue,
            };
            unfinished.remove(&finished);
        }
        Ok(self.committed.unassign()?)
    }

    /// Passes the records of `partitions` to `each`, from the beginning and until it breaks. It is given `None`
    /// whenever there is nothing new.
    pub fn follow(
        &self,
        topic: &str,
        partitions: impl IntoIterator<Item = i32>,
        mut each: impl FnMut(Option<&BorrowedMessage<'_>>) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        self.assign(topic, partitions.into_iter().map(|partition| (partition, Offset::Beginning)))?;
        loop {
            let record = self.committed.poll(Duration::from_millis(20)).and_then(Result::ok);
            if each(record.as_ref()).is_break() {
                return Ok(());
            }
        }
    }

    /// Returns a partition's first offset and its end, after waiting until every transaction that is open in it has
    /// committed or aborted. Without the wait, a committed record could be hidden behind another producer's open
    /// transaction.
    pub fn decided_bounds(&self, topic: &str, partition: i32) -> Result<(i64, i64), Error> {
        let watermarks = |asker: &OffsetReader| asker.fetch_watermarks(topic, partition, REQUEST_TIMEOUT);
        let (first, end) = ask_leaders(&self.uncommitted, topic, watermarks)?;
        let deadline = Instant::now() + STALL_TIMEOUT;
        while ask_leaders(&self.committed, topic, watermarks)?.1 < end {
            if Instant::now() > deadline {
                return Err(Error::Stalled(topic.to_owned()));
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok((first, end))
    }

    /// Returns the offset after all that has been written to each partition, committed or not.
    pub fn ends(&self, topic: &str, partitions: impl Iterator<Item = i32>) -> Result<BTreeMap<i32, i64>, Error> {
        let mut list = TopicPartitionList::new();
        for partition in partitions {
            list.add_partition_offset(topic, partition, Offset::End)?;
        }
        let found = ask_leaders(&self.uncommitted, topic, |it| it.offsets_for_times(list.clone(), REQUEST_TIMEOUT))?;
        let mut ends = BTreeMap::new();
        for element in found.elements() {
            element.error()?;
            ends.insert(element.partition(), element.offset().to_raw().unwrap_or(0));
        }
        Ok(ends)
    }

    fn assign(&self, topic: &str, positions: impl IntoIterator<Item = (i32, Offset)>) -> Result<(), Error> {
        let mut list = TopicPartitionList::new();
        for (partition, offset) in positions {
            list.add_partition_offset(topic, partition, offset)?;
        }
        Ok(self.committed.assign(&list)?)
    }
}
