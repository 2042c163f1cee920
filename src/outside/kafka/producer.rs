//! The producer for records that are written outside any transaction.

use std::thread;
use std::time::Duration;

use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::producer::{BaseRecord, DeliveryResult, Producer as _, ProducerContext, ThreadedProducer};
use rdkafka::types::RDKafkaErrorCode;
use rdkafka::{ClientConfig, ClientContext, Message};

use super::dead_letter::{MAX_LETTER_BYTES, headers_for};
use super::{Cluster, DeadLetterRecord, Error, LoggingContext, SignedIn, native};
use crate::wire::Payload;

/// Writes records outside any transaction. Every record comes with a [`DeliveryCallback`], which is called exactly once.
pub struct Producer(SignedIn<ThreadedProducer<ReceiptContext>>);

/// A callback that is given the offset of a delivered record, or the reason why it was not delivered.
pub type DeliveryCallback = Box<dyn FnOnce(KafkaResult<i64>) + Send + Sync>;

impl Producer {
    /// Creates a producer for single records that may harmlessly be written twice. It has no state that an outage
    /// could spoil, and it gives up soon, so that the caller can decide whether to try again.
    pub fn low_latency(cluster: &Cluster) -> Result<Self, Error> {
        let mut config = cluster.config();
        config
            .set("linger.ms", "0")
            .set("message.timeout.ms", "5000")
            .set("message.max.bytes", MAX_LETTER_BYTES.to_string());
        Self::new(cluster, &config)
    }

    /// Creates a producer for streams of events. It writes them in order and once each, and writes none after one
    /// that was lost.
    pub fn ordered(cluster: &Cluster) -> Result<Self, Error> {
        let mut config = cluster.config();
        config
            .set("enable.idempotence", "true")
            .set("enable.gapless.guarantee", "true")
            .set("linger.ms", "20")
            // Five minutes are enough for a broker to restart.
            .set("message.timeout.ms", "300000");
        Self::new(cluster, &config)
    }

    /// Creates a producer for events that somebody is waiting on. It writes them in order and with little delay,
    /// and gives up after ten seconds.
    pub fn for_requests(cluster: &Cluster) -> Result<Self, Error> {
        let mut config = cluster.config();
        config.set("enable.idempotence", "true").set("linger.ms", "2").set("message.timeout.ms", "10000");
        Self::new(cluster, &config)
    }

    fn new(cluster: &Cluster, config: &ClientConfig) -> Result<Self, Error> {
        Ok(Self(cluster.client(config, ReceiptContext)?))
    }

    /// Connects and looks up a topic's leaders, blocking for at most a second. Without this, a first record that is
    /// sent before there is a connection waits a second, until librdkafka next looks for leaders.
    pub fn warm_up(&self, topic: &str) {
        self.0.client().fetch_metadata(Some(topic), Duration::from_secs(1)).ok();
    }

    /// Returns whether more than half of the send queue is taken, so that a caller can hold back before sending
    /// would block.
    pub fn is_backlogged(&self) -> bool {
        self.0.in_flight_count() > 50_000
    }

    /// Queues a record with no value, which deletes its key from a compacted topic.
    pub fn send_tombstone(&self, topic: &str, partition: i32, key: &[u8], receipt: DeliveryCallback) {
        self.enqueue(BaseRecord::with_opaque_to(topic, Box::new(receipt)).partition(partition).key(key));
    }

    /// Queues a record. It blocks only while the send queue is full.
    pub fn send(
        &self,
        topic: &str,
        partition: i32,
        key: &[u8],
        value: &[u8],
        receipt: impl FnOnce(KafkaResult<i64>) + Send + Sync + 'static,
    ) {
        let receipt: Box<DeliveryCallback> = Box::new(Box::new(receipt));
        self.enqueue(BaseRecord::with_opaque_to(topic, receipt).partition(partition).key(key).payload(value));
    }

    /// Queues a payload, with a header that says where it comes from.
    pub fn send_with_origin(
        &self,
        (topic, partition): (&str, i32),
        key: &[u8],
        payload: Payload<'_>,
        origin: (&str, &str),
        receipt: impl FnOnce(KafkaResult<i64>) + Send + Sync + 'static,
    ) {
        let receipt: Box<DeliveryCallback> = Box::new(Box::new(receipt));
        let record = BaseRecord::with_opaque_to(topic, receipt).partition(partition);
        let headers = headers_for(payload, [origin]);
        self.enqueue(BaseRecord { payload: payload.value, ..record.key(key).headers(headers) });
    }

    /// Queues a dead letter, cut short if it is larger than `room` bytes.
    pub fn send_letter(
        &self,
        letter: &DeadLetterRecord<'_>,
        topic: &str,
        room: usize,
        receipt: impl FnOnce(KafkaResult<i64>) + Send + Sync + 'static,
    ) {
        let receipt: Box<DeliveryCallback> = Box::new(Box::new(receipt));
        self.enqueue(letter.record(topic, room, receipt));
    }

    /// Blocks until every receipt has been called. This always ends, because each record has its own timeout.
    pub fn drain(&self) {
        while native::flush(self.0.client(), Duration::from_secs(1)).is_err() {}
    }

    /// Queues a record, waiting while the queue is full. Any other error goes straight to the record's receipt.
    fn enqueue(&self, mut record: BaseRecord<'_, [u8], [u8], Box<DeliveryCallback>>) {
        loop {
            match self.0.send(record) {
                Ok(()) => return,
                Err((KafkaError::MessageProduction(RDKafkaErrorCode::QueueFull), returned)) => record = returned,
                Err((error, returned)) => {
                    let receipt = returned.delivery_opaque;
                    receipt(Err(error));
                    return;
                }
            }
            thread::sleep(Duration::from_millis(5));
        }
    }
}

/// A producer context that passes each delivery report to the record's receipt.
struct ReceiptContext;

impl ClientContext for ReceiptContext {
    fn error(&self, error: KafkaError, reason: &str) {
        LoggingContext.error(error, reason);
    }
}

impl ProducerContext for ReceiptContext {
    type DeliveryOpaque = Box<DeliveryCallback>;

    fn delivery(&self, result: &DeliveryResult<'_>, receipt: Box<DeliveryCallback>) {
        receipt(result.as_ref().map(Message::offset).map_err(|(error, _)| error.clone()));
    }
}
