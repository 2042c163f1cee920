//! The main loop of a worker. It reads committed records, runs a job for each on tokio, and commits an offset only
//! when every record before it is settled.
//!
//! After a crash or a rebalance the next owner reads the unsettled records again, so a job runs at least once.

use std::collections::BTreeMap;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{mem, thread};

use metrics::{counter, gauge};
use rdkafka::Message;
use rdkafka::error::KafkaResult;
use rdkafka::message::OwnedMessage;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::backlog::{Backlog, Lanes};
use super::{Handled, Handler, Origin};
use crate::outside::kafka::{
    Cluster, DeadLetterRecord, DeliveryCallback, Error, FetchedRecord, Member, Polled, Producer, RESENT_HEADER, Role,
};
use crate::outside::registry::{Registry, SchemaCache};
use crate::outside::telemetry::Health;
use crate::values::Time;
use crate::wire::{BadRecord, SchemaRef};

/// Reading pauses at this many unsettled records, and resumes at half as many.
const MAX_UNSETTLED: usize = 50_000;
/// After this many records, the loop turns to finished jobs and commits before it reads on.
const RECORDS_PER_ROUND: usize = 500;
const COMMIT_INTERVAL: Duration = Duration::from_millis(100);
/// How long running jobs may keep the group waiting once their partitions are being given up.
const RECALL_GRACE: Duration = Duration::from_secs(3);
/// How long the broker has to answer a question about offsets.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(1);
/// The wait before a reply or a dead letter that could not be written is tried again.
const RETRY_DELAY: Duration = Duration::from_secs(1);

/// Everything that [`run`] needs to start a worker.
pub struct WorkerOptions<H> {
    pub handler: H,
    pub cluster: Cluster,
    pub registry: Option<Registry>,
    /// The size in bytes of the largest dead letter that the broker will take.
    pub room_for_dead_letters: usize,
    /// The runtime on which the jobs run.
    pub runtime: Handle,
}

/// Carries out the jobs on the partitions that the group gives this worker. It blocks until `stop` is cancelled or
/// the consumer fails.
pub fn run<H: Handler>(options: WorkerOptions<H>, health: &Health, stop: &CancellationToken) -> Result<(), Error> {
    let cluster = &options.cluster;
    let group = format!("{}{}", cluster.topic_prefix, H::GROUP);
    let member = Member::join(cluster, &group, None, cluster.topic(H::TOPIC))?;
    let producer = Producer::low_latency(cluster)?;
    let shared = Arc::new(JobContext { options, producer });
    let mut assignment = None;
    let served = serve(&member, &shared, &mut assignment, health, stop);
    health.set_ready(false);
    let ended = match assignment.take() {
        Some(last) => last.end(),
        None => Ok(()),
    };
    member.leave();
    // The clients are not closed. That can block for as long as the broker is away, and the process is ending.
    mem::forget(shared);
    drop(assignment);
    mem::forget(member);
    Ok(served.and(ended)?)
}

/// Polls the group until `stop` is cancelled. The current assignment is left in `assignment`, so that the caller
/// can end it even after an error.
fn serve<'a, H: Handler>(
    member: &'a Member,
    shared: &Arc<JobContext<H>>,
    assignment: &mut Option<Assignment<'a, H>>,
    health: &Health,
    stop: &CancellationToken,
) -> KafkaResult<()> {
    let mut schemas = SchemaCache::new(shared.options.registry.clone());
    while !stop.is_cancelled() {
        health.beat();
        schemas.collect_fetched();
        health.set_ready(assignment.as_ref().is_some_and(|assignment| assignment.awaiting_offsets.is_empty()));
        if let Some(assignment) = assignment.as_mut() {
            assignment.maintain(&schemas)?;
        }
        for _ in 0..RECORDS_PER_ROUND {
            match (member.poll(), &mut *assignment) {
                (Polled::Record(record), Some(assignment)) => {
                    assignment.on_record(record.detach(), &mut schemas)?;
                    continue;
                }
                (Polled::End(number), Some(assignment)) => {
                    if let Some(owned) = assignment.partitions.get_mut(&number) {
                        owned.has_fetched = true;
                    }
                    continue;
                }
                (Polled::Assigned(partitions, _), _) => {
                    tracing::info!(?partitions, "assigned");
                    *assignment = Some(Assignment::begin(member, shared.clone(), partitions));
                }
                (Polled::Revoked { lost }, _) => {
                    tracing::info!(lost, "revoked");
                    if let Some(revoked) = assignment.take() {
                        revoked.end()?;
                    }
                    member.release()?;
                }
                (Polled::OutOfRange, Some(assignment)) => assignment.on_out_of_range(),
                (Polled::Failed(error), _) => return Err(error),
                _ => thread::park_timeout(COMMIT_INTERVAL / 2),
            }
            break;
        }
    }
    tracing::info!("stopping");
    Ok(())
}

/// Returns the `wanted` offset if it is within a partition's bounds, and otherwise the first that the partition has.
pub(super) fn start_offset(partition: i32, wanted: Option<i64>, (first, end): (i64, i64)) -> i64 {
    // A position past the end is from an earlier topic of the same name.
    let next = wanted.filter(|wanted| (first..=end).contains(wanted)).unwrap_or(first);
    if let Some(wanted) = wanted.filter(|wanted| *wanted != next) {
        tracing::error!(partition, wanted, next, "records were deleted before they were read");
        counter!("maitred_skipped_offsets_total").increment((next - wanted).max(0).cast_unsigned());
    }
    next
}

/// What the main loop and all of its jobs share.
struct JobContext<H> {
    options: WorkerOptions<H>,
    producer: Producer,
}

/// The work on one set of partitions, from when the group assigns them until it revokes them.
struct Assignment<'a, H: Handler> {
    member: &'a Member,
    shared: Arc<JobContext<H>>,
    /// The partitions whose start offsets have yet to be looked up. Nothing is read until there are none.
    awaiting_offsets: Vec<i32>,
    partitions: BTreeMap<i32, OwnedPartition>,
    is_fetching: bool,
    /// A schema that a record has named. Nothing is read until the registry has answered for it.
    awaited_schema: Option<SchemaRef>,
    lanes: Lanes<H::Lane, PendingJob<H>>,
    /// The number of jobs that have started and not yet reported.
    running: usize,
    /// This is cancelled when the assignment ends, which tells the running jobs to begin no further try.
    recall: CancellationToken,
    report_sender: mpsc::Sender<JobReport<H::Lane>>,
    reports: mpsc::Receiver<JobReport<H::Lane>>,
    /// The partitions and offsets of the last commit.
    committed: Vec<(i32, i64)>,
    committed_at: Instant,
}

/// The progress on one of the assigned partitions.
struct OwnedPartition {
    backlog: Backlog,
    /// The partition's end when it was assigned. An earlier owner may have run the jobs before this offset.
    end_at_assignment: i64,
    /// Whether a record or the partition's end has been polled since fetching last began. Until then, the
    /// consumer's position may be an old one.
    has_fetched: bool,
}

/// A record that has been read, and whose job has yet to start.
struct PendingJob<H: Handler> {
    record: OwnedMessage,
    /// The job that the record asks for, or the reason why the record must become a dead letter.
    job: Result<H::Job, BadRecord>,
    /// Whether the job may have run before, under an earlier owner or before it became a dead letter.
    maybe_done: bool,
}

/// What a job sends to the main loop when it ends.
struct JobReport<L> {
    /// The job's lane. A record that could not be decoded has none.
    lane: Option<L>,
    /// The partition and offset of the job's record, or `None` if the job was recalled.
    settled: Option<(i32, i64)>,
}

impl<'a, H: Handler> Assignment<'a, H> {
    fn begin(member: &'a Member, shared: Arc<JobContext<H>>, partitions: Vec<i32>) -> Self {
        let (report_sender, reports) = mpsc::channel();
        Self {
            member,
            shared,
            awaiting_offsets: partitions,
            partitions: BTreeMap::new(),
            is_fetching: false,
            awaited_schema: None,
            lanes: Lanes::new(),
            running: 0,
            recall: CancellationToken::new(),
            report_sender,
            reports,
            committed: Vec::new(),
            committed_at: Instant::now(),
        }
    }

    /// Does the work between rounds of reading: it takes in finished jobs, pauses or resumes fetching, looks up one
    /// missing start offset, and commits if that is due.
    fn maintain(&mut self, schemas: &SchemaCache) -> KafkaResult<()> {
        while let Ok(report) = self.reports.try_recv() {
            self.on_report(report);
        }
        let unsettled: usize = self.partitions.values().map(|owned| owned.backlog.len()).sum();
        let limit = if self.is_fetching { MAX_UNSETTLED } else { MAX_UNSETTLED / 2 };
        let has_room = unsettled < limit;
        if self.awaited_schema.is_some_and(|schema| !schemas.is_awaiting(schema)) {
            self.awaited_schema = None;
        }
        self.set_fetching(has_room && self.awaiting_offsets.is_empty() && self.awaited_schema.is_none())?;
        if let Some(&partition) = self.awaiting_offsets.last() {
            match self.find_start_offset(partition) {
                Ok(()) => {
                    self.awaiting_offsets.pop();
                    // The next round must not wait, since it has another offset to find or can start fetching.
                    thread::current().unpark();
                }
                Err(error) => tracing::warn!(partition, "cannot find where to read from yet: {error}"),
            }
        }
        if self.committed_at.elapsed() >= COMMIT_INTERVAL {
            self.commit()?;
        }
        Ok(())
    }

    /// Decides where to read a partition from. That is where this worker or the group left off, or the partition's
    /// first offset if it no longer has that one.
    fn find_start_offset(&mut self, partition: i32) -> KafkaResult<()> {
        let known = self.partitions.get(&partition).map(|owned| owned.backlog.next);
        let wanted = if known.is_some() { known } else { self.member.committed(partition, LOOKUP_TIMEOUT)? };
        let (first, end) = self.member.bounds(partition, LOOKUP_TIMEOUT)?;
        let next = start_offset(partition, wanted, (first, end));
        let fresh = OwnedPartition { backlog: Backlog::starting_at(next), end_at_assignment: end, has_fetched: false };
        let owned = self.partitions.entry(partition).or_insert(fresh);
        owned.backlog.next = next;
        Ok(())
    }

    /// Has the start offset of every partition looked up again, because the consumer does not say which one is out
    /// of range.
    fn on_out_of_range(&mut self) {
        let mut partitions: Vec<i32> = self.partitions.keys().copied().collect();
        partitions.append(&mut self.awaiting_offsets);
        self.awaiting_offsets = partitions;
    }

    /// Pauses or resumes reading on all partitions. Pausing drops what was fetched ahead, and resuming goes on
    /// after the last record that was accepted.
    fn set_fetching(&mut self, on: bool) -> KafkaResult<()> {
        if self.is_fetching == on {
            return Ok(());
        }
        self.is_fetching = on;
        for owned in self.partitions.values_mut() {
            owned.has_fetched = false;
        }
        if on {
            self.member.fetch(self.partitions.iter().map(|(number, owned)| (*number, owned.backlog.next)))
        } else {
            self.member.fetch([])
        }
    }

    /// Starts a record's job, or queues it if its lane is busy. If the record's schema has yet to be fetched, reading
    /// pauses, and the record is read again afterwards.
    fn on_record(&mut self, record: OwnedMessage, schemas: &mut SchemaCache) -> KafkaResult<()> {
        if self.awaited_schema.is_some() {
            return Ok(());
        }
        let Some(owned) = self.partitions.get_mut(&record.partition()) else { return Ok(()) };
        if record.offset() < owned.backlog.next {
            return Ok(());
        }
        let payload = match schemas.try_open(record.content()) {
            Ok(payload) => payload,
            Err(schema) => {
                self.awaited_schema = Some(schema);
                return self.set_fetching(false);
            }
        };
        owned.backlog.open(record.offset());
        owned.has_fetched = true;
        let maybe_done = record.offset() < owned.end_at_assignment || record.header(RESENT_HEADER).is_some();
        match self.shared.options.handler.read(payload) {
            Ok((lane, job)) => {
                let pending = PendingJob { record, job: Ok(job), maybe_done };
                if let Some(pending) = self.lanes.enter(lane.clone(), pending) {
                    self.start(Some(lane), pending);
                }
            }
            Err(why) => self.start(None, PendingJob { record, job: Err(why), maybe_done }),
        }
        Ok(())
    }

    /// Runs a job on the runtime, and writes its reply or dead letter. The job then reports to the main loop.
    fn start(&mut self, lane: Option<H::Lane>, pending: PendingJob<H>) {
        let PendingJob { record, job, maybe_done } = pending;
        self.running += 1;
        let shared = self.shared.clone();
        let recall = self.recall.clone();
        let report_sender = self.report_sender.clone();
        let main_loop = thread::current();
        self.shared.options.runtime.spawn(async move {
            let handled = match job {
                Ok(job) => {
                    let origin = Origin { partition: record.partition(), maybe_done };
                    shared.options.handler.execute(job, origin, &recall).await
                }
                Err(why) => Handled::DeadLetter(why),
            };
            let is_settled = match handled {
                Handled::Settled => true,
                Handled::DeadLetter(why) => shared.dead_letter(&record, &why, &recall).await,
                Handled::Reply { to, key, value } => {
                    let topic = shared.options.cluster.topic(to);
                    let producer = &shared.producer;
                    let send = |receipt: DeliveryCallback| {
                        producer.send(&topic, record.partition(), key.as_bytes(), &value, receipt)
                    };
                    send_with_retry("an answer", &record, &recall, send).await
                }
                Handled::Recalled => false,
            };
            let settled = is_settled.then(|| (record.partition(), record.offset()));
            report_sender.send(JobReport { lane, settled }).ok();
            main_loop.unpark();
        });
    }

    /// Settles a finished job's record, and starts the next job of its lane unless the assignment is ending.
    fn on_report(&mut self, JobReport { lane, settled }: JobReport<H::Lane>) {
        self.running -= 1;
        if let Some((partition, offset)) = settled {
            let owned = self.partitions.get_mut(&partition).expect("an assignment keeps its partitions");
            owned.backlog.settle(offset);
        }
        if !self.recall.is_cancelled()
            && let Some(lane) = lane
            && let Some(job) = self.lanes.leave(&lane)
        {
            self.start(Some(lane), job);
        }
    }

    /// Commits the offset up to which each partition is settled, and updates the lag gauge.
    fn commit(&mut self) -> KafkaResult<()> {
        // The marker that ends a transaction is never polled, so the consumer's position is used to get past it.
        // Otherwise the marker would look like lag.
        for (number, position) in self.member.positions() {
            if let Some(owned) = self.partitions.get_mut(&number)
                && owned.has_fetched
                && self.awaited_schema.is_none()
            {
                owned.backlog.next = owned.backlog.next.max(position);
            }
        }
        let settled: Vec<_> =
            self.partitions.iter().map(|(number, owned)| (*number, owned.backlog.settled_to())).collect();
        let lag: i64 = settled.iter().map(|&(number, offset)| self.member.lag(number, offset)).sum();
        gauge!("maitred_lag_records").set(lag as f64);
        // The broker's answer is not awaited, so a commit is repeated now and then in case it was lost.
        let is_repeat_due = self.committed_at.elapsed() > 50 * COMMIT_INTERVAL;
        if settled != self.committed || is_repeat_due || self.recall.is_cancelled() {
            self.member.commit(settled.iter().copied())?;
            self.committed = settled;
            self.committed_at = Instant::now();
        }
        Ok(())
    }

    /// Recalls the running jobs, waits up to [`RECALL_GRACE`] for them, and commits what is settled. The rest is
    /// left for the partitions' next owner.
    fn end(mut self) -> KafkaResult<()> {
        self.recall.cancel();
        let deadline = Instant::now() + RECALL_GRACE;
        while self.running > 0
            && let Ok(report) = self.reports.recv_timeout(deadline.saturating_duration_since(Instant::now()))
        {
            self.on_report(report);
        }
        self.commit()
    }
}

impl<H: Handler> JobContext<H> {
    /// Writes a record to the dead-letters topic. Returns `false` if the job is recalled before that succeeds.
    async fn dead_letter(&self, record: &OwnedMessage, why: &BadRecord, recall: &CancellationToken) -> bool {
        let partition = record.partition();
        let offset = record.offset();
        let cause: &'static str = why.cause.into();
        let letter = DeadLetterRecord {
            topic: record.topic(),
            topic_id: "",
            partition,
            offset,
            time: Time::from_ms(record.timestamp().to_millis().unwrap_or(0)),
            key: record.key(),
            payload: record.content(),
            why,
        };
        let topic = self.options.cluster.topic(Role::DeadLetters);
        let send = |receipt| self.producer.send_letter(&letter, &topic, self.options.room_for_dead_letters, receipt);
        let is_written = send_with_retry("a dead letter", record, recall, send).await;
        if is_written {
            tracing::warn!(partition, offset, cause, "dead letter");
            counter!("maitred_dead_letters_total", "cause" => cause).increment(1);
        }
        is_written
    }
}

/// Calls `send` until its record is written, and returns `true`. Returns `false` if the job is recalled first.
/// `what` and `source`, the job's own record, are only for the log.
async fn send_with_retry(
    what: &str,
    source: &OwnedMessage,
    recall: &CancellationToken,
    send: impl Fn(DeliveryCallback),
) -> bool {
    loop {
        let (receipt, answer) = oneshot::channel();
        send(Box::new(|sent| drop(receipt.send(sent))));
        let Err(error) = answer.await.expect("every receipt is told") else { return true };
        tracing::warn!(partition = source.partition(), offset = source.offset(), "cannot write {what} yet: {error}");
        if recall.run_until_cancelled(tokio::time::sleep(RETRY_DELAY)).await.is_none() {
            return false;
        }
    }
}
