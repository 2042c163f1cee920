//! Membership of a consumer group, with rebalances returned as values instead of handled in callbacks.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext, ConsumerGroupMetadata};
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::message::BorrowedMessage;
use rdkafka::types::{RDKafkaErrorCode, RDKafkaRespErr};
use rdkafka::{ClientConfig, ClientContext, Offset, TopicPartitionList};

use super::{Cluster, Error, LoggingContext, SignedIn, native};

/// A member of a consumer group, reading one topic.
///
/// Rebalances come out of [`Member::poll`] as values, and the group waits until they are answered.
/// Owning a partition does not start reading it: [`Member::fetch`] does, from a stated offset.
pub struct Member {
    consumer: SignedIn<BaseConsumer<RebalanceContext>>,
    topic: String,
}

/// Proof that a member held one assignment. The broker refuses offsets that are sent with an outdated generation,
/// which fences a worker that has lost its partitions.
#[derive(Clone)]
pub struct Generation(pub(super) Arc<ConsumerGroupMetadata>);

/// What one call of [`Member::poll`] found.
pub enum Polled<'a> {
    Record(BorrowedMessage<'a>),
    /// This partition has been read to its end. The last stretch may have held only transaction markers.
    End(i32),
    /// The member now owns exactly these partitions. If there is no generation, they are already being taken away.
    Assigned(Vec<i32>, Option<Generation>),
    /// All partitions are being taken away, and the caller must answer with [`Member::release`]. If they are
    /// `lost`, another member may have them already.
    Revoked {
        lost: bool,
    },
    /// A partition no longer has the offset that was asked for.
    OutOfRange,
    /// Another live member has this one's instance id.
    Replaced,
    /// An error has occurred that librdkafka will not recover from by itself.
    Failed(KafkaError),
    Nothing,
}

impl Member {
    /// Joins `group` and subscribes to `topic`. The calling thread is unparked whenever there is something to poll.
    ///
    /// A member with an `instance_id` gets its partitions back after a crash without waiting for a timeout.
    pub fn join(cluster: &Cluster, group: &str, instance_id: Option<&str>, topic: String) -> Result<Self, Error> {
        let mut config = fetching_config(cluster, group);
        config
            // This strategy rebalances eagerly: every change of generation takes all partitions away first.
            .set("partition.assignment.strategy", "range")
            .set("session.timeout.ms", "6000")
            // A member learns of a rebalance only from the answer to a heartbeat.
            .set("heartbeat.interval.ms", "100");
        if let Some(id) = instance_id {
            config.set("group.instance.id", id);
        }
        let mut consumer: SignedIn<BaseConsumer<RebalanceContext>> =
            cluster.client(&config, RebalanceContext::default())?;
        let poller = thread::current();
        consumer.set_nonempty_callback(move || poller.unpark());
        consumer.subscribe(&[&topic])?;
        Ok(Self { consumer, topic })
    }

    /// Returns the next record or event without blocking. After [`Polled::Nothing`], the caller should park its thread.
    pub fn poll(&self) -> Polled<'_> {
        // The rdkafka crate also returns `None` after an event that it has handled itself, so one `None` does not
        // prove that the queue is empty.
        for _ in 0..2 {
            if let Some(polled) = poll_once(&self.consumer) {
                return polled;
            }
            match self.consumer.context().pending.lock().expect("no panic holds the lock").take() {
                Some(Rebalance::Assign(partitions)) => return self.accept_assignment(partitions),
                Some(Rebalance::Revoke) => return Polled::Revoked { lost: self.consumer.assignment_lost() },
                None => {}
            }
        }
        Polled::Nothing
    }

    /// Acknowledges an assignment to the group, without starting to read any partition.
    fn accept_assignment(&self, partitions: Vec<i32>) -> Polled<'_> {
        // A broker does not check offsets that come with no generation, so metadata without one is discarded. The
        // consumer cannot rejoin, and so get another generation, before the assignment is acknowledged.
        let metadata = self.consumer.group_metadata().filter(|_| self.is_in_group());
        match self.fetch([]) {
            Ok(()) => Polled::Assigned(partitions, metadata.map(|metadata| Generation(Arc::new(metadata)))),
            Err(error) => Polled::Failed(error),
        }
    }

    /// Returns whether another live member has taken this one's instance id, as [`Polled::Replaced`] would report.
    pub fn is_replaced(&self) -> bool {
        matches!(self.consumer.client().fatal_error(), Some((RDKafkaErrorCode::FencedInstanceId, _)))
    }

    /// Returns `false` from the moment at which its session times out, even before that has been polled.
    pub fn is_in_group(&self) -> bool {
        native::is_in_group(self.consumer.client())
    }

    /// Reads exactly these partitions from these offsets, and drops whatever was fetched ahead.
    pub fn fetch(&self, positions: impl IntoIterator<Item = (i32, i64)>) -> KafkaResult<()> {
        self.consumer.assign(&partition_list(&self.topic, positions)?)
    }

    /// Gives up all partitions, which lets the group go on after [`Polled::Revoked`].
    pub fn release(&self) -> KafkaResult<()> {
        self.consumer.unassign()
    }

    /// Returns, for each partition being read, the offset after the last record or transaction marker that was polled.
    pub fn positions(&self) -> Vec<(i32, i64)> {
        positions(&self.consumer)
    }

    /// Returns how far `offset` is behind the partition's end as of the last fetch, or 0 if the end is not known.
    pub fn lag(&self, partition: i32, offset: i64) -> i64 {
        super::lag(&self.consumer, &self.topic, partition, offset)
    }

    /// Asks the broker for a partition's first offset, and for the offset after its last committed record.
    pub fn bounds(&self, partition: i32, timeout: Duration) -> KafkaResult<(i64, i64)> {
        self.consumer.fetch_watermarks(&self.topic, partition, timeout)
    }

    /// Asks the broker for the offset that the group has committed on a partition, if it has one.
    pub fn committed(&self, partition: i32, timeout: Duration) -> KafkaResult<Option<i64>> {
        let list = self.consumer.committed_offsets(partition_list(&self.topic, [(partition, 0)])?, timeout)?;
        let found = &list.elements()[0];
        found.error()?;
        Ok(absolute_offset(found.offset()))
    }

    /// Commits offsets without waiting for the broker's answer. A commit that is lost only means that some records
    /// are read again.
    pub fn commit(&self, positions: impl IntoIterator<Item = (i32, i64)>) -> KafkaResult<()> {
        let list = partition_list(&self.topic, positions)?;
        if list.count() == 0 { Ok(()) } else { self.consumer.commit(&list, rdkafka::consumer::CommitMode::Async) }
    }

    /// Leaves the group, so that the other members need not wait for the session to time out. For a member with an
    /// instance id, closing the consumer would not do that.
    pub fn leave(&self) {
        self.consumer.context().leaving.store(true, Ordering::Relaxed);
        self.consumer.unsubscribe();
        let deadline = Instant::now() + Duration::from_secs(2);
        while self.is_in_group() && Instant::now() < deadline {
            self.consumer.poll(Duration::from_millis(10));
        }
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        self.consumer.context().leaving.store(true, Ordering::Relaxed);
    }
}

/// Returns the settings of a consumer that reads from stated offsets, and says when it has reached an end.
pub(super) fn fetching_config(cluster: &Cluster, group: &str) -> ClientConfig {
    let mut config = cluster.consumer_config(group);
    config
        .set("auto.offset.reset", "error")
        .set("enable.partition.eof", "true")
        // A fetched record takes five times its size in memory, so little is fetched ahead.
        .set("fetch.max.bytes", "1048576")
        .set("queued.min.messages", "10000");
    config
}

/// Returns `None` if there was nothing to poll, or only an event that the rdkafka crate has handled itself.
pub(super) fn poll_once(consumer: &BaseConsumer<RebalanceContext>) -> Option<Polled<'_>> {
    use RDKafkaErrorCode::{AutoOffsetReset, GroupAuthorizationFailed, LogTruncation, TopicAuthorizationFailed};
    let error = match consumer.poll(Duration::ZERO)? {
        Ok(record) => return Some(Polled::Record(record)),
        Err(KafkaError::PartitionEOF(partition)) => return Some(Polled::End(partition)),
        Err(error) => error,
    };
    Some(match (consumer.client().fatal_error(), error.rdkafka_error_code()) {
        (Some((RDKafkaErrorCode::FencedInstanceId, _)), _) => Polled::Replaced,
        (Some((code, _)), _) => Polled::Failed(KafkaError::MessageConsumptionFatal(code)),
        (None, Some(AutoOffsetReset | LogTruncation)) => Polled::OutOfRange,
        (None, Some(GroupAuthorizationFailed | TopicAuthorizationFailed)) => Polled::Failed(error),
        // The error has been logged, and librdkafka retries. Records may be waiting behind it, so the caller must not stay
        // parked.
        (None, _) => {
            thread::current().unpark();
            Polled::Nothing
        }
    })
}

pub(super) fn positions(consumer: &BaseConsumer<RebalanceContext>) -> Vec<(i32, i64)> {
    let list = consumer.position().unwrap_or_default();
    list.elements().iter().filter_map(|at| Some((at.partition(), absolute_offset(at.offset())?))).collect()
}

pub(super) fn partition_list(
    topic: &str,
    positions: impl IntoIterator<Item = (i32, i64)>,
) -> KafkaResult<TopicPartitionList> {
    let mut list = TopicPartitionList::new();
    for (partition, offset) in positions {
        list.add_partition_offset(topic, partition, Offset::Offset(offset))?;
    }
    Ok(list)
}

/// Returns the offset as a number, or `None` for a placeholder such as `Offset::Invalid`.
fn absolute_offset(offset: Offset) -> Option<i64> {
    offset.to_raw().filter(|offset| *offset >= 0)
}

/// A change of assignment that the group is waiting to have acknowledged.
enum Rebalance {
    Assign(Vec<i32>),
    Revoke,
}

/// A consumer context that holds each rebalance until [`Member::poll`] hands it to the caller.
#[derive(Default)]
pub(super) struct RebalanceContext {
    pending: Mutex<Option<Rebalance>>,
    /// Once this is set, nobody polls for rebalances any more, so the callback acknowledges them itself.
    leaving: AtomicBool,
}

impl ClientContext for RebalanceContext {
    /// Logs a line and unparks the polling thread, because the line has used up a poll and records may be waiting
    /// behind it.
    fn log(&self, level: RDKafkaLogLevel, facility: &str, line: &str) {
        LoggingContext.log(level, facility, line);
        thread::current().unpark();
    }

    fn error(&self, error: KafkaError, reason: &str) {
        LoggingContext.error(error, reason);
    }
}

impl ConsumerContext for RebalanceContext {
    fn rebalance(&self, consumer: &BaseConsumer<Self>, kind: RDKafkaRespErr, partitions: &mut TopicPartitionList) {
        let is_assignment = kind == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
        if self.leaving.load(Ordering::Relaxed) {
            // Nobody will poll for this rebalance, and closing the consumer waits until it is acknowledged.
            let answered =
                if is_assignment { consumer.assign(&TopicPartitionList::new()) } else { consumer.unassign() };
            if let Err(error) = answered {
                tracing::warn!("could not leave the group cleanly: {error}");
            }
            return;
        }
        let numbers = partitions.elements().iter().map(|partition| partition.partition()).collect();
        let rebalance = if is_assignment { Rebalance::Assign(numbers) } else { Rebalance::Revoke };
        *self.pending.lock().expect("no panic holds the lock") = Some(rebalance);
    }
}
