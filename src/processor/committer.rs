//! Commits batches on its own thread, so that the loop can fill the next one meanwhile.

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{iter, mem, thread};

use rdkafka::error::KafkaError;
use rdkafka::{Offset, TopicPartitionList};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{CommitReport, Failure, News, Options, Reporter};
use crate::engine::changelog::CHECKPOINT_KEY;
use crate::engine::{Batch, OffsetNote, Routing, Rules, Topic};
use crate::outside::kafka::{self, CommitFailure, DeadLetterRecord, Generation, Role, TransactionalProducer};
use crate::values::Id;
use crate::wire::Payload;

/// A producer that has failed to start for this long is replaced with a new one.
const RENEW_PRODUCER_AFTER: Duration = Duration::from_secs(15);
const RECORDS_PER_CALL: usize = 1000;
/// A producer cannot begin again until the broker has written its last commit's markers, so two
/// take turns. One begins only when the other's commit is certain, so their order is never in doubt.
const PRODUCERS: usize = 2;

/// A worker's id, and the index of one of its loops.
pub type Writer = (String, usize);
type CommitRequest = (Box<Batch>, Generation);

/// A handle on the thread that commits. The thread and its producers end at their first failure, or when this is
/// dropped.
pub struct Committer {
    /// This tells the committer's reports from those of an earlier one.
    pub serial: u64,
    requests: mpsc::Sender<CommitRequest>,
    wanted: Option<DropGuard>,
}

impl Committer {
    pub fn start<M: Rules>(serial: u64, writer: Writer, options: &Options, reporter: &Reporter<News<M>>) -> Self {
        let (requests, inbox) = mpsc::channel::<CommitRequest>();
        let options = options.clone();
        let dismissal = CancellationToken::new();
        let wanted = Some(dismissal.clone().drop_guard());
        reporter.spawn("committer", move |reporter| {
            let report = |report| reporter.tell(News::Committer(serial, report));
            let began_at = Instant::now();
            // Each may have to wait for a coordinator, so they start side by side.
            let start = |id: String| {
                let producer = connect(&options, &id, &dismissal)?;
                Ok(producer.map(|producer| (id, CommitSession::new::<M>(producer, &writer, &options))))
            };
            let sessions: Result<Option<Vec<_>>, Failure> = thread::scope(|scope| {
                let threads = Vec::from_iter(transactional_ids(&writer).map(|id| scope.spawn(|| start(id))));
                threads.into_iter().map(|thread| thread.join().unwrap_or(Err(Failure::Bug))).collect()
            });
            let Some(mut sessions) = sessions? else { return Ok(()) };
            tracing::info!(took = ?began_at.elapsed(), "ready to commit");
            report(CommitReport::Ready);
            for ((batch, generation), turn) in inbox.iter().zip((0..PRODUCERS).cycle()) {
                let (id, session) = &mut sessions[turn];
                if session.producer.may_have_stray_request() {
                    let Some(producer) = connect(&options, id, &dismissal)? else { return Ok(()) };
                    session.replace_producer(producer);
                }
                let started = Instant::now();
                match session.commit(&batch, &generation) {
                    Ok(checkpoint_offsets) => {
                        metrics::histogram!("maitred_commit_seconds").record(started.elapsed());
                        report(CommitReport::Committed(batch, checkpoint_offsets));
                    }
                    Err(failure) => {
                        report(CommitReport::Failed(failure));
                        break;
                    }
                }
            }
            Ok(())
        });
        Self { serial, requests, wanted }
    }

    /// Makes the thread give up, if it is still trying to start its producers.
    pub fn dismiss(&mut self) {
        self.wanted = None;
    }

    /// Queues a batch for committing. The result reaches the loop as a [`CommitReport`].
    pub fn commit(&self, batch: Box<Batch>, generation: Generation) {
        // If the thread has ended, its last report is on the way.
        self.requests.send((batch, generation)).ok();
    }
}

pub fn transactional_ids((worker_id, loop_index): &Writer) -> impl Iterator<Item = String> {
    (0..PRODUCERS).map(move |turn| format!("{worker_id}-{}", loop_index * PRODUCERS + turn))
}

/// Starts a producer, which fences the last one that had this transactional id. It keeps trying unless the broker
/// refuses, and returns `None` if the committer is dropped or dismissed meanwhile.
fn connect(
    options: &Options,
    id: &str,
    dismissal: &CancellationToken,
) -> Result<Option<TransactionalProducer>, Failure> {
    let mut producer = TransactionalProducer::new(&options.cluster, id)?;
    let mut started = Instant::now();
    while let Err(error) = producer.init() {
        tracing::warn!("cannot start transactions yet: {error}");
        thread::sleep(Duration::from_millis(50));
        if dismissal.is_cancelled() {
            return Ok(None);
        }
        if TransactionalProducer::is_refused(&error) {
            return Err(error.into());
        }
        let is_retriable = matches!(&error, KafkaError::Transaction(error) if error.is_retriable());
        // A producer knows only the brokers that it has met, and all of them may have moved.
        if started.elapsed() > RENEW_PRODUCER_AFTER || !is_retriable {
            producer = TransactionalProducer::new(&options.cluster, id)?;
            started = Instant::now();
        }
    }
    Ok(Some(producer))
}

/// One transactional producer, with all that it needs to turn a batch into a transaction.
struct CommitSession {
    producer: TransactionalProducer,
    writer: Writer,
    input_topic: String,
    input_topic_id: Id,
    routing: Routing,
    topics: Vec<(Topic, CString)>,
    dead_letter_topic: String,
    room_for_dead_letters: usize,
}

impl CommitSession {
    fn new<M: Rules>(producer: TransactionalProducer, writer: &Writer, options: &Options) -> Self {
        let payments = M::TAKES_PAYMENTS.then_some((Topic::Payments, Role::Payments));
        let always = [
            (Topic::Notifications, Role::Notifications),
            (Topic::History, Role::History),
            (Topic::Outcomes, Role::Outcomes(M::VENUE)),
            (Topic::State, Role::State(M::VENUE)),
        ];
        let name = |role| CString::new(options.cluster.topic(role)).expect("a topic's name has no NUL");
        let topics = payments.into_iter().chain(always).map(|(topic, role)| (topic, name(role))).collect();
        Self {
            producer,
            writer: writer.clone(),
            input_topic: options.cluster.topic(Role::Events(M::VENUE)),
            input_topic_id: options.engine.input_topic_id.clone(),
            routing: options.engine.routing,
            topics,
            dead_letter_topic: options.cluster.topic(Role::DeadLetters),
            room_for_dead_letters: options.room_for_dead_letters,
        }
    }

    fn replace_producer(&mut self, producer: TransactionalProducer) {
        metrics::counter!("maitred_renewed_producers_total").increment(1);
        kafka::close_in_background(mem::replace(&mut self.producer, producer));
    }

    /// Commits a batch in one transaction, and returns the changelog offset of each partition's checkpoint.
    fn commit(&self, batch: &Batch, generation: &Generation) -> Result<HashMap<i32, i64>, CommitFailure> {
        self.producer.begin()?;
        for (topic, name) in &self.topics {
            self.send_records(batch, *topic, name)?;
        }
        for dead in &batch.dead_letters {
            let letter = DeadLetterRecord {
                topic: &self.input_topic,
                topic_id: &self.input_topic_id,
                partition: dead.partition,
                offset: dead.offset,
                time: dead.appended_at,
                key: dead.key.as_deref(),
                payload: Payload { schema_header: dead.schema_header.as_deref(), ..dead.value.as_deref().into() },
                why: &dead.why,
            };
            let record = letter.record(&self.dead_letter_topic, self.room_for_dead_letters, 0);
            self.producer.send(record.partition(dead.partition))?;
        }
        let mut offsets = TopicPartitionList::new();
        for progress in &batch.progress {
            let mut entry = offsets.add_partition(&self.input_topic, progress.partition);
            entry.set_offset(Offset::Offset(progress.next_offset)).expect("an input position is never negative");
            let writer = Some(self.writer.clone());
            let note = OffsetNote { checkpoint_id: progress.checkpoint_id, routing: self.routing, writer };
            entry.set_metadata(note.to_string());
        }
        self.producer.commit(&offsets, generation)
    }

    /// Sends the batch's records for one topic in order. Neighbours that go to the same partition share a call.
    fn send_records(&self, batch: &Batch, topic: Topic, name: &CStr) -> Result<(), CommitFailure> {
        let mut records = batch.records().filter(|record| record.topic == topic).peekable();
        while let Some(partition) = records.peek().map(|record| record.partition) {
            let next_in_partition = || records.next_if(|record| record.partition == partition);
            let run = iter::from_fn(next_in_partition).take(RECORDS_PER_CALL);
            let with_notes = run.map(|record| (record.key, record.value, delivery_note(topic, record.key)));
            self.producer.send_all(name, partition, with_notes)?;
        }
        Ok(())
    }
}

/// Returns the note to send with a record. Only checkpoints are noted, so that the commit returns their offsets.
fn delivery_note(topic: Topic, key: &[u8]) -> usize {
    if topic == Topic::State && key == CHECKPOINT_KEY { TransactionalProducer::NOTED } else { 0 }
}
