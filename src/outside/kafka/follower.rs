//! A consumer that follows every partition of a topic, and knows whether it has caught up.

use std::time::Duration;

use foldhash::HashSet;
use rdkafka::consumer::Consumer;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::BorrowedMessage;
use rdkafka::{Message, Offset, TopicPartitionList};

use super::patience::ask_leaders;
use super::{Cluster, Error, LoggingContext, OffsetReader, REQUEST_TIMEOUT, Role};
use crate::values::Time;

/// Reads a topic's committed records for as long as it is polled, outside any consumer group.
pub struct Follower {
    consumer: OffsetReader,
    /// The partitions whose end has not been reached since catching up began.
    lagging: HashSet<i32>,
    topic: String,
    /// The offset to read next, indexed by partition.
    next: Vec<Offset>,
    has_lost_place: bool,
}

impl Follower {
    /// Starts reading at the time `since`, or at the beginning of the topic if there is none.
    pub fn new(cluster: &Cluster, role: Role, partitions: i32, since: Option<Time>) -> Result<Self, Error> {
        let Self { consumer, topic, .. } = Self::unassigned(cluster, role, "earliest")?;
        // To look up a time, librdkafka takes it in place of an offset.
        let start = since.map_or(Offset::Beginning, |at| Offset::Offset(at.ms()));
        let mut list = TopicPartitionList::new();
        for partition in 0..partitions {
            list.add_partition_offset(&topic, partition, start)?;
        }
        if since.is_some() {
            list = ask_leaders(&consumer, &topic, |it| it.offsets_for_times(list.clone(), REQUEST_TIMEOUT))?;
        }
        let start_of = |partition| list.find_partition(&topic, partition).map_or(Offset::Beginning, |at| at.offset());
        let mut next = Vec::from_iter((0..partitions).map(start_of));
        // A partition with no record that late gives `Offset::End`. The end moves, so it is fixed as a number here,
        // or records written from now on could be skipped.
        for (partition, offset) in (0..).zip(&mut next).filter(|(_, offset)| **offset == Offset::End) {
            let (_, end) =
                ask_leaders(&consumer, &topic, |it| it.fetch_watermarks(&topic, partition, REQUEST_TIMEOUT))?;
            *offset = Offset::Offset(end);
        }
        let mut follower = Self { consumer, lagging: HashSet::default(), topic, next, has_lost_place: false };
        follower.catch_up_again()?;
        Ok(follower)
    }

    /// Goes on from the `known` offsets, and reads any other partition from its beginning. It also returns how many
    /// offsets after those have been deleted. Such a follower skips nothing by itself: see [`Self::has_lost_place`].
    pub fn resume(cluster: &Cluster, role: Role, partitions: i32, known: &[i64]) -> Result<(Self, u64), Error> {
        let mut follower = Self::unassigned(cluster, role, "error")?;
        let Self { consumer, topic, next, .. } = &mut follower;
        let mut skipped = 0;
        for partition in 0..partitions {
            let (first, _) = ask_leaders(consumer, topic, |it| it.fetch_watermarks(topic, partition, REQUEST_TIMEOUT))?;
            let wanted = known.get(partition as usize).copied().unwrap_or(first);
            skipped += (first - wanted).max(0).cast_unsigned();
            next.push(Offset::Offset(wanted.max(first)));
        }
        follower.catch_up_again()?;
        Ok((follower, skipped))
    }

    fn unassigned(cluster: &Cluster, role: Role, if_out_of_range: &str) -> Result<Self, Error> {
        let mut config = cluster.consumer_config(&format!("{}tail", cluster.topic_prefix));
        config.set("enable.partition.eof", "true").set("auto.offset.reset", if_out_of_range);
        let (consumer, topic) = (cluster.client(&config, LoggingContext)?, cluster.topic(role));
        Ok(Self { consumer, lagging: HashSet::default(), topic, next: Vec::new(), has_lost_place: false })
    }

    /// Returns the offset to read next in each partition of a follower that has resumed.
    pub fn positions(&self) -> Vec<i64> {
        self.next.iter().map(|offset| offset.to_raw().unwrap_or(0)).collect()
    }

    /// Fetches afresh from the current positions. The follower does not count as caught up until the broker has
    /// shown it the end of every partition again.
    pub fn catch_up_again(&mut self) -> Result<(), Error> {
        let mut list = TopicPartitionList::new();
        for (partition, offset) in (0..).zip(&self.next) {
            list.add_partition_offset(&self.topic, partition, *offset)?;
            self.lagging.insert(partition);
        }
        Ok(self.consumer.assign(&list)?)
    }

    /// Returns the next record, waiting up to 100 ms for one.
    pub fn poll(&mut self) -> Option<BorrowedMessage<'_>> {
        match self.consumer.poll(Duration::from_millis(100)) {
            Some(Ok(record)) => {
                self.next[record.partition() as usize] = Offset::Offset(record.offset() + 1);
                return Some(record);
            }
            Some(Err(KafkaError::PartitionEOF(partition))) => {
                self.lagging.remove(&partition);
                // The transaction markers at a partition's end are never polled. Once retention had deleted them,
                // they would look like records that were lost.
                if let (Some(polled), Offset::Offset(next)) =
                    (position(&self.consumer, &self.topic, partition), &mut self.next[partition as usize])
                {
                    *next = polled.max(*next);
                }
            }
            Some(Err(KafkaError::MessageConsumption(RDKafkaErrorCode::AutoOffsetReset))) => self.has_lost_place = true,
            Some(Err(error)) => tracing::warn!("cannot read on: {error}"),
            None => {}
        }
        None
    }

    /// Returns whether some partition no longer has the offset that was to be read next.
    pub fn has_lost_place(&self) -> bool {
        self.has_lost_place
    }

    /// Returns whether the end of every partition has been reached since catching up last began.
    pub fn has_caught_up(&self) -> bool {
        self.lagging.is_empty()
    }
}

/// Returns the offset that the consumer has reached in a partition, which is past any markers that it has skipped.
fn position(consumer: &OffsetReader, topic: &str, partition: i32) -> Option<i64> {
    match consumer.position().ok()?.find_partition(topic, partition)?.offset() {
        Offset::Offset(offset) => Some(offset),
        _ => None,
    }
}
