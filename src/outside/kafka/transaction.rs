//! The producer that writes a batch's records and its input offsets in one Kafka transaction.

use std::collections::HashMap;
use std::ffi::CStr;
use std::mem;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::KafkaError;
use rdkafka::producer::{BaseRecord, DeliveryResult, Producer, ProducerContext, ThreadedProducer};
use rdkafka::types::RDKafkaErrorCode;
use rdkafka::{ClientContext, Message, TopicPartitionList};

use super::dead_letter::MAX_LETTER_BYTES;
use super::{Cluster, Error, Generation, LoggingContext, SignedIn, native};

/// The limit on a transaction and on each of its steps. It is short, because a dead worker's open transaction holds
/// up every reader until it times out.
const TIMEOUT: Duration = Duration::from_secs(5);

/// Writes records and input offsets atomically. After any failure it must be dropped and not used again: the next
/// producer with the same id makes the broker settle whatever this one left open.
pub struct TransactionalProducer(SignedIn<ThreadedProducer<DeliveryContext>>);

/// The failure of a transaction, which may or may not have committed.
#[derive(Debug, thiserror::Error)]
#[error("{step} failed: {error}")]
pub struct CommitFailure {
    step: &'static str,
    error: KafkaError,
    /// Whether the broker has fenced this producer, because a newer one has its id or its transaction timed out.
    pub fenced: bool,
    /// Whether another member of the group has this worker's instance id.
    pub replaced: bool,
}

impl TransactionalProducer {
    /// The note to send with a record whose offset [`TransactionalProducer::commit`] should return.
    pub const NOTED: usize = 1;

    pub fn new(cluster: &Cluster, transactional_id: &str) -> Result<Self, Error> {
        let mut config = cluster.config();
        config
            .set("transactional.id", transactional_id)
            .set("transaction.timeout.ms", TIMEOUT.as_millis().to_string())
            // Going back to the bootstrap servers can hang a transaction for good. This producer is
            // replaced when it fails, and the new one starts from those servers.
            .set("metadata.recovery.strategy", "none")
            .set("message.max.bytes", MAX_LETTER_BYTES.to_string())
            // A batch is queued all at once, so there is little to wait for.
            .set("linger.ms", "1")
            // The size of a batch is limited elsewhere, so the queue has no limit and is never full.
            .set("queue.buffering.max.messages", "0")
            .set("queue.buffering.max.kbytes", i32::MAX.to_string())
            // A new producer may be sent to a coordinator that has just been lost, and asks for another only when this has
            // passed. A link that is slower than this could not commit in time.
            .set("socket.connection.setup.timeout.ms", "1500")
            // The broker tells a transaction that closely follows another to try again, so retries are quick.
            .set("retry.backoff.ms", "2");
        // Only the debug log tells of every connection that is lost.
        let mut cluster = cluster.clone();
        let wanted = cluster.properties.take("debug");
        config.set("debug", wanted.as_ref().map_or("broker".into(), |contexts| format!("{contexts},broker")));
        Ok(Self(cluster.client(&config, DeliveryContext { shows_debug_log: wanted.is_some(), ..Default::default() })?))
    }

    /// Returns whether a connection has been lost since the last transaction began. If so, no other may begin.
    ///
    /// librdkafka repeats a request whose connection is lost, and the first may yet reach the broker. A commit that came
    /// in the middle of the next transaction would commit half of that (KAFKA-17754). A new producer fences it.
    pub fn may_have_stray_request(&self) -> bool {
        self.0.context().has_lost_connection.load(Ordering::SeqCst)
    }

    /// Fences earlier producers with this id. It must succeed before the first transaction begins.
    pub fn init(&self) -> Result<(), KafkaError> {
        self.0.init_transactions(TIMEOUT)?;
        // This waits for the log so far, which tells of the connections to the bootstrap servers being closed.
        native::flush(self.0.client(), TIMEOUT).map_err(KafkaError::Flush)?;
        self.0.context().has_lost_connection.store(false, Ordering::SeqCst);
        Ok(())
    }

    /// Returns whether the cluster will go on giving this error, however often it is asked.
    pub fn is_refused(error: &KafkaError) -> bool {
        use RDKafkaErrorCode::{
            ClusterAuthorizationFailed, InvalidTransactionTimeout, TransactionalIdAuthorizationFailed,
        };
        matches!(
            code_of(error),
            Some(ClusterAuthorizationFailed | InvalidTransactionTimeout | TransactionalIdAuthorizationFailed)
        )
    }

    pub fn begin(&self) -> Result<(), CommitFailure> {
        self.0.begin_transaction().map_err(self.failed("beginning the transaction"))
    }

    /// Queues records for one partition. Each is a key, a value and a note, such as [`TransactionalProducer::NOTED`].
    ///
    /// After an error the caller must not commit, because a record that could not even be queued does not fail the
    /// transaction by itself.
    pub fn send_all<'a>(
        &self,
        topic: &CStr,
        partition: i32,
        records: impl Iterator<Item = (&'a [u8], Option<&'a [u8]>, usize)>,
    ) -> Result<(), CommitFailure> {
        let queued = native::produce_all(self.0.client(), topic, partition, records);
        queued.map_err(KafkaError::MessageProduction).map_err(self.failed("producing"))
    }

    pub fn send(&self, record: BaseRecord<'_, [u8], [u8], usize>) -> Result<(), CommitFailure> {
        self.0.send(record).map_err(|(error, _)| self.failed("producing")(error))
    }

    /// Commits the transaction together with the input offsets, by which the group fences a worker that has lost
    /// its partitions. Returns the offset of the last noted record on each partition.
    pub fn commit(
        &self,
        offsets: &TopicPartitionList,
        generation: &Generation,
    ) -> Result<HashMap<i32, i64>, CommitFailure> {
        assert!(offsets.count() > 0, "a transaction with no offsets would not be fenced");
        // The offsets are sent while the records are still on their way. A restore allows for that order.
        self.0.send_offsets_to_transaction(offsets, &generation.0, TIMEOUT).map_err(self.failed("sending offsets"))?;
        native::flush(self.0.client(), TIMEOUT).map_err(KafkaError::Flush).map_err(self.failed("delivery"))?;
        let delivered = mem::take(&mut *self.0.context().delivered.lock().expect("no panic holds the lock"));
        if let Some(error) = delivered.error {
            return Err(self.failed("delivery")(error));
        }
        self.0.commit_transaction(TIMEOUT).map_err(self.failed("the commit"))?;
        Ok(delivered.noted)
    }

    /// Returns a function that turns an error in `step` into a [`CommitFailure`].
    fn failed(&self, step: &'static str) -> impl Fn(KafkaError) -> CommitFailure {
        use RDKafkaErrorCode::{Fenced, InvalidProducerEpoch, ProducerFenced};
        move |error| {
            let codes = [code_of(&error), self.0.client().fatal_error().map(|(code, _)| code)];
            let fenced = codes.iter().any(|code| matches!(code, Some(Fenced | ProducerFenced | InvalidProducerEpoch)));
            let replaced = codes.contains(&Some(RDKafkaErrorCode::FencedInstanceId));
            CommitFailure { step, error, fenced, replaced }
        }
    }
}

fn code_of(error: &KafkaError) -> Option<RDKafkaErrorCode> {
    match error {
        KafkaError::Transaction(error) => Some(error.code()),
        other => other.rdkafka_error_code(),
    }
}

/// A producer context that collects the delivery reports of the open transaction.
#[derive(Default)]
struct DeliveryContext {
    delivered: Mutex<Delivered>,
    has_lost_connection: AtomicBool,
    shows_debug_log: bool,
}

#[derive(Default)]
struct Delivered {
    /// The offset of the last noted record on each partition.
    noted: HashMap<i32, i64>,
    /// The error of the first record that was not delivered.
    error: Option<KafkaError>,
}

impl ClientContext for DeliveryContext {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, line: &str) {
        if facility == "FAIL" && line.contains("in state UP") {
            self.has_lost_connection.store(true, Ordering::SeqCst);
        }
        if self.shows_debug_log
            || !matches!(level, RDKafkaLogLevel::Debug | RDKafkaLogLevel::Info | RDKafkaLogLevel::Notice)
        {
            LoggingContext.log(level, facility, line);
        }
    }

    fn error(&self, error: KafkaError, reason: &str) {
        LoggingContext.error(error, reason);
    }
}

impl ProducerContext for DeliveryContext {
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult<'_>, note: usize) {
        let delivered = || self.delivered.lock().expect("no panic holds the lock");
        match result {
            Ok(record) if note == TransactionalProducer::NOTED => {
                delivered().noted.insert(record.partition(), record.offset());
            }
            Ok(_) => {}
            Err((error, _)) => {
                delivered().error.get_or_insert_with(|| error.clone());
            }
        }
    }
}
