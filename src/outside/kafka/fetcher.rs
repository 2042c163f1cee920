//! Reads the partitions that it is told to, without being a member of any group.

use std::thread;
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaResult;

use super::member::{self, Polled, RebalanceContext};
use super::{Cluster, Error, SignedIn, native};

/// A consumer of one topic for a thread that parks when it has nothing to do. Unlike a [`super::Member`], it can begin and
/// stop reading one partition while it goes on with the others.
pub struct Fetcher {
    consumer: SignedIn<BaseConsumer<RebalanceContext>>,
    topic: String,
}

impl Fetcher {
    /// The calling thread is unparked whenever there is something to poll. librdkafka needs a `group`, and never joins it.
    pub fn new(cluster: &Cluster, group: &str, topic: String) -> Result<Self, Error> {
        let mut config = member::fetching_config(cluster, group);
        // After a large fetch the next one waits a moment, so that a pause seldom comes too late to save it.
        config.set("queued.min.messages", "2000");
        let mut consumer: SignedIn<BaseConsumer<RebalanceContext>> =
            cluster.client(&config, RebalanceContext::default())?;
        let poller = thread::current();
        consumer.set_nonempty_callback(move || poller.unpark());
        // Without this, the first fetch could wait until librdkafka next looks for leaders.
        consumer.fetch_metadata(Some(&topic), Duration::from_millis(500)).ok();
        Ok(Self { consumer, topic })
    }

    /// Returns the next record, end or error without blocking.
    pub fn poll(&self) -> Polled<'_> {
        member::poll_once(&self.consumer).unwrap_or(Polled::Nothing)
    }

    /// Reads exactly these partitions from these offsets, and drops whatever was fetched ahead.
    pub fn fetch(&self, positions: &[(i32, i64)]) -> KafkaResult<()> {
        self.consumer.assign(&member::partition_list(&self.topic, positions.iter().copied())?)
    }

    /// Stops reading a partition, and drops what was fetched ahead of it.
    pub fn pause(&self, partition: i32) -> KafkaResult<()> {
        self.consumer.incremental_unassign(&member::partition_list(&self.topic, [(partition, 0)])?)
    }

    pub fn resume(&self, partition: i32, offset: i64) -> KafkaResult<()> {
        self.consumer.incremental_assign(&member::partition_list(&self.topic, [(partition, offset)])?)
    }

    /// See [`super::Member::positions`].
    pub fn positions(&self) -> Vec<(i32, i64)> {
        member::positions(&self.consumer)
    }

    /// See [`super::lag`].
    pub fn lag(&self, partition: i32, offset: i64) -> i64 {
        super::lag(&self.consumer, &self.topic, partition, offset)
    }

    /// Whether any fetch has told of a partition's end. Until then its lag counts as 0.
    pub fn knows_end_of(&self, partition: i32) -> bool {
        native::cached_high_watermark(self.consumer.client(), &self.topic, partition).is_some()
    }

    /// See [`super::Member::bounds`].
    pub fn bounds(&self, partition: i32, timeout: Duration) -> KafkaResult<(i64, i64)> {
        self.consumer.fetch_watermarks(&self.topic, partition, timeout)
    }
}
