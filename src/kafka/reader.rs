use std::collections::HashMap;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use rdkafka::consumer::Consumer;
use rdkafka::error::KafkaError;
use rdkafka::message::BorrowedMessage;
use rdkafka::{Message, Offset, TopicPartitionList};

use super::{Cluster, Error, Logged, Onlooker, PATIENCE};

/// Longer than a dead worker's transaction can stay open with a broker's default settings.
const STALL: Duration = Duration::from_secs(30);

/// Reads committed records from the start of a topic, outside any group.
pub struct Reader {
    committed: Onlooker,
    /// Sees the true end of a partition, past any open transaction.
    uncommitted: Onlooker,
}

impl Reader {
    /// `group` is only for [`Reader::committed_offset`].
    pub fn new(cluster: &Cluster, group: &str) -> Result<Self, Error> {
        let mut config = cluster.consumer_config(group);
        Ok(Self {
            committed: config
                .set("enable.partition.eof", "true")
                .set("fetch.wait.max.ms", "10")
                .create_with_context(Logged)?,
            uncommitted: config.set("isolation.level", "read_uncommitted").create_with_context(Logged)?,
        })
    }

    /// Waits for a transaction that is about to change it.
    pub fn committed_offset(&self, topic: &str, partition: i32) -> Result<Option<i64>, Error> {
        let mut list = TopicPartitionList::new();
        list.add_partition(topic, partition);
        let list = self.committed.committed_offsets(list, STALL)?;
        let found = &list.elements()[0];
        found.error()?;
        Ok(found.offset().to_raw().filter(|offset| *offset >= 0))
    }

    /// Gives at least every record that had been committed when it was called.
    pub fn read_to_end(
        &self,
        topic: &str,
        partitions: impl IntoIterator<Item = i32>,
        mut each: impl FnMut(&BorrowedMessage<'_>) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let mut unfinished = HashMap::new();
        for partition in partitions {
            let (first, end) = self.decided_bounds(topic, partition)?;
            if first < end {
                unfinished.insert(partition, end);
            }
        }
        self.start(topic, unfinished.keys().copied())?;
        let mut heard_at = Instant::now();
        while !unfinished.is_empty() {
            let finished = match self.committed.poll(Duration::from_millis(100)) {
                Some(Ok(record)) => {
                    heard_at = Instant::now();
                    match unfinished.get(&record.partition()) {
                        Some(end) if record.offset() >= *end => record.partition(),
                        Some(_) if each(&record).is_break() => break,
                        _ => continue,
                    }
                }
                Some(Err(KafkaError::PartitionEOF(partition))) => partition,
                _ if heard_at.elapsed() > STALL => return Err(Error::Stalled(topic.to_owned())),
                _ => continue,
            };
            unfinished.remove(&finished);
        }
        Ok(self.committed.unassign()?)
    }

    /// Goes on until `each` breaks. It is given `None` whenever there is nothing new.
    pub fn follow(
        &self,
        topic: &str,
        partitions: impl IntoIterator<Item = i32>,
        mut each: impl FnMut(Option<&BorrowedMessage<'_>>) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        self.start(topic, partitions)?;
        while each(self.committed.poll(Duration::from_millis(20)).and_then(Result::ok).as_ref()).is_continue() {}
        Ok(())
    }

    /// A partition's first offset and its end, once every transaction that is open in it has been
    /// decided: a committed record can lie behind another producer's open one.
    pub fn decided_bounds(&self, topic: &str, partition: i32) -> Result<(i64, i64), Error> {
        let (first, end) = self.uncommitted.fetch_watermarks(topic, partition, PATIENCE)?;
        let deadline = Instant::now() + STALL;
        while self.committed.fetch_watermarks(topic, partition, PATIENCE)?.1 < end {
            if Instant::now() > deadline {
                return Err(Error::Stalled(topic.to_owned()));
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok((first, end))
    }

    fn start(&self, topic: &str, partitions: impl IntoIterator<Item = i32>) -> Result<(), Error> {
        let mut list = TopicPartitionList::new();
        for partition in partitions {
            list.add_partition_offset(topic, partition, Offset::Beginning)?;
        }
        Ok(self.committed.assign(&list)?)
    }
}
