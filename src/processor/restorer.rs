//! Restores partitions on its own thread, several at a time, while the loops serve the others.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};
use std::{mem, thread};

use rdkafka::consumer::Consumer;
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::{Message, Offset, TopicPartitionList};

use super::fencer::Fencer;
use super::standbys::Standbys;
use super::store::Store;
use super::worker::{Kept, Restored};
use super::{Failure, News, Note, Options, Reporter, Share};
use crate::engine::changelog::{self, PROBE_KEY};
use crate::engine::{self, CheckpointId, OffsetNote, Restore, Rules, Verdict};
use crate::outside::kafka::{Cluster, OffsetReader, Producer, Role};
use crate::values::Time;

/// A question to the broker may take this long. It is short because all other restores wait meanwhile.
const LOOKUP_TIMEOUT: Duration = Duration::from_millis(500);
const GATHERING: Duration = Duration::from_millis(60);
const RECORDS_PER_SLICE: usize = 10_000;

/// A handle on the thread that restores. The thread ends when this is dropped.
pub struct Restorer<M: Rules>(mpsc::Sender<RestoreRequest<M>>);

enum RestoreRequest<M: Rules> {
    Restore { ticket: u64, number: i32, kept: Option<Kept<M>>, owner: Reporter<News<M>> },
    Abandon(Share),
}

impl<M: Rules> Restorer<M> {
    pub fn start(
        worker_id: &str,
        options: &Options,
        store: Store,
        standbys: Standbys<M>,
        producer: Arc<Producer>,
        reporter: &Reporter<Note>,
    ) -> Result<Self, Failure> {
        let (requests, inbox) = mpsc::channel();
        let cluster = &options.cluster;
        let mut restore_loop = RestoreLoop {
            consumer: cluster.restore_reader(&cluster.processor_group(M::VENUE))?,
            cluster: cluster.clone(),
            routing_reader: None,
            is_routing_checked: false,
            input_topic: cluster.topic(Role::Events(M::VENUE)),
            state_topic: cluster.topic(Role::State(M::VENUE)),
            config: options.engine.clone(),
            store,
            standbys,
            fencer: Fencer::start::<M>(worker_id, options, reporter)?,
            producer,
            jobs: BTreeMap::new(),
            restored: BTreeSet::new(),
        };
        reporter.spawn("restorer", move |_| {
            restore_loop.producer.warm_up(&restore_loop.state_topic);
            restore_loop.consumer.fetch_metadata(Some(&restore_loop.state_topic), LOOKUP_TIMEOUT).ok();
            loop {
                let idle = if restore_loop.jobs.is_empty() { Duration::from_secs(1) } else { Duration::ZERO };
                match inbox.recv_timeout(idle) {
                    Ok(request) => restore_loop.on_request(request)?,
                    Err(mpsc::RecvTimeoutError::Timeout) => restore_loop.work()?,
                    Err(mpsc::RecvTimeoutError::Disconnected) => return Ok(()),
                }
            }
        });
        Ok(Self(requests))
    }

    /// Begins to restore a partition, from `kept` if it is still in memory and otherwise from its standby or the local store. The
    /// result reaches `owner` as [`News::Restored`], with the same `ticket`.
    pub fn restore(&self, ticket: u64, number: i32, kept: Option<Kept<M>>, owner: &Reporter<News<M>>) {
        self.0.send(RestoreRequest::Restore { ticket, number, kept, owner: owner.clone() }).ok();
    }

    /// Gives up the restores of one loop.
    pub fn abandon(&self, share: Share) {
        self.0.send(RestoreRequest::Abandon(share)).ok();
    }
}

struct RestoreLoop<M: Rules> {
    consumer: OffsetReader,
    cluster: Cluster,
    /// This is `Some` only while the routing is being checked.
    routing_reader: Option<OffsetReader>,
    is_routing_checked: bool,
    input_topic: String,
    state_topic: String,
    config: engine::Config,
    store: Store,
    standbys: Standbys<M>,
    fencer: Fencer,
    producer: Arc<Producer>,
    jobs: BTreeMap<i32, Job<M>>,
    /// The partitions that have been live in this process.
    restored: BTreeSet<i32>,
}

/// The restore of one partition that is under way.
struct Job<M: Rules> {
    restore: Box<Restore<M>>,
    phase: Phase,
    account: Account<M>,
}

/// What lasts through all tries at one partition.
struct Account<M: Rules> {
    owner: Reporter<News<M>>,
    ticket: u64,
    started: Instant,
    records: u64,
}

enum Phase {
    /// A probe record has been sent to the changelog, and its offset is awaited.
    Probing(mpsc::Receiver<KafkaResult<i64>>),
    /// The changelog is being read through the probe, which is at this offset.
    Reading { probe: i64 },
    /// The group is being asked which checkpoint it has committed.
    Asking,
    /// The group has answered, and the restore can be concluded.
    Answered(Option<CheckpointId>),
}

impl<M: Rules> RestoreLoop<M> {
    fn on_request(&mut self, request: RestoreRequest<M>) -> Result<(), Failure> {
        match request {
            RestoreRequest::Abandon(share) => {
                for (number, job) in self.jobs.extract_if(.., |number, _| share.has(*number)) {
                    if matches!(job.phase, Phase::Reading { .. }) {
                        self.consumer.incremental_unassign(&partition_list(&self.state_topic, number, 0)?)?;
                    }
                    self.standbys.put_back(number, job.restore);
                }
            }
            RestoreRequest::Restore { ticket, number, kept, owner } => {
                let restore = match kept {
                    Some((partition, offset)) => {
                        Some(Box::new(Restore::from_memory(number, self.config.clone(), partition, offset)))
                    }
                    None => self.load(number),
                };
                if let Some(restore) = restore {
                    let account = Account { owner, ticket, started: Instant::now(), records: 0 };
                    self.jobs.insert(number, Job { restore, phase: self.probe(number), account });
                }
            }
        }
        Ok(())
    }

    /// Begins a restore from a standby or the local store. Returns `None` if the store has closed, as the worker is stopping.
    fn load(&self, number: i32) -> Option<Box<Restore<M>>> {
        let from_store = || Some(Box::new(Restore::from_store(number, self.config.clone(), self.store.load(number)?)));
        let mut restore = self.standbys.take(number).or_else(from_store)?;
        if self.restored.contains(&number) {
            restore.hurry();
        }
        Some(restore)
    }

    /// Writes a probe record to the changelog, which marks how far the restore must read.
    fn probe(&self, number: i32) -> Phase {
        let (sender, delivery) = mpsc::channel();
        let probe = changelog::probe(Time::now());
        self.producer.send(&self.state_topic, number, PROBE_KEY, &probe, move |offset| drop(sender.send(offset)));
        Phase::Probing(delivery)
    }

    /// Advances every job, then reads a bounded number of changelog records, so that new requests do not wait long.
    fn work(&mut self) -> Result<(), Failure> {
        for (number, mut job) in mem::take(&mut self.jobs) {
            self.advance(number, &mut job)?;
            self.jobs.insert(number, job);
        }
        // Concluding holds up all other restores, so it waits a moment for those that are nearly as far.
        let is_answered = |job: &Job<M>| matches!(job.phase, Phase::Answered(_));
        let is_due = self.jobs.values().all(|job| is_answered(job) || job.account.started.elapsed() > GATHERING);
        let answered = Vec::from_iter(self.jobs.extract_if(.., |_, job| is_due && is_answered(job)));
        let mut ready = BTreeSet::from_iter(answered.iter().map(|(number, _)| *number));
        for (number, job, verdict) in conclude_all(answered) {
            ready.remove(&number);
            self.go_on_after(number, job, verdict)?;
        }
        self.restored.append(&mut ready);
        let mut wait = Duration::from_millis(5);
        for _ in 0..RECORDS_PER_SLICE {
            let Some(polled) = self.consumer.poll(wait) else { break };
            // Only the first poll waits. The others take what has already arrived.
            wait = Duration::ZERO;
            if let Err(KafkaError::PartitionEOF(number)) = polled
                && let Some(Job { restore, phase: Phase::Reading { probe }, .. }) = self.jobs.get(&number)
                && restore.next_offset() <= *probe
            {
                self.fencer.unblock(number);
            }
            // Any other error can be ignored here, since it has been logged and librdkafka tries again.
            if let Ok(record) = polled
                && let Some(Job { restore, phase: Phase::Reading { probe }, account }) =
                    self.jobs.get_mut(&record.partition())
                && restore.next_offset() <= *probe
            {
                restore.read(record.offset(), record.key().unwrap_or_default(), record.payload());
                account.records += 1;
            }
        }
        Ok(())
    }

    /// Moves a job on to its next phase, if it can.
    fn advance(&mut self, number: i32, job: &mut Job<M>) -> Result<(), Failure> {
        let next_offset = job.restore.next_offset();
        match &job.phase {
            Phase::Probing(delivery) => match delivery.try_recv() {
                // A position past the probe must come from another changelog, so this one has nothing to read.
                Ok(Ok(probe)) if next_offset > probe => job.phase = Phase::Asking,
                Ok(Ok(probe)) => {
                    self.consumer.incremental_assign(&partition_list(&self.state_topic, number, next_offset)?)?;
                    job.phase = Phase::Reading { probe };
                }
                Ok(Err(error)) => {
                    tracing::warn!(partition = number, "cannot write to the changelog yet: {error}");
                    thread::sleep(Duration::from_millis(100));
                    job.phase = self.probe(number);
                }
                Err(_) => {}
            },
            Phase::Reading { probe } if next_offset > *probe => {
                self.consumer.incremental_unassign(&partition_list(&self.state_topic, number, 0)?)?;
                job.phase = Phase::Asking;
            }
            Phase::Reading { .. } | Phase::Answered(_) => {}
            Phase::Asking => match self.committed_checkpoint(number) {
                Ok(checkpoint_id) if checkpoint_id.is_some() || self.routing_agrees(number)? => {
                    job.phase = Phase::Answered(checkpoint_id);
                }
                Ok(_) => {}
                Err(_) => self.fencer.unblock(number),
            },
        }
        Ok(())
    }

    /// Returns the checkpoint that the group's committed offset names, if there is one.
    ///
    /// This fails for as long as an earlier owner's transaction with offsets in it is undecided. Such an owner can
    /// still commit, however long it has been frozen, so the question is never skipped.
    fn committed_checkpoint(&self, number: i32) -> KafkaResult<Option<CheckpointId>> {
        let list = self.consumer.committed_offsets(partition_list(&self.input_topic, number, 0)?, LOOKUP_TIMEOUT)?;
        let committed = &list.elements()[0];
        committed.error()?;
        let note: Option<OffsetNote> = committed.metadata().parse().ok();
        Ok(note.map(|note| note.checkpoint_id))
    }

    /// Checks the worker's routing against the committed offsets of all partitions, since a partition with no history
    /// has no checkpoint to show that the routing has changed.
    ///
    /// Returns `false` if the group has not answered yet, and fails if the routing differs.
    fn routing_agrees(&mut self, number: i32) -> Result<bool, Failure> {
        if self.is_routing_checked {
            return Ok(true);
        }
        let reader = match &self.routing_reader {
            Some(reader) => reader,
            None => {
                let group = self.cluster.processor_group(M::VENUE);
                self.routing_reader.insert(self.cluster.uncommitted_offset_reader(&group)?)
            }
        };
        let mut partitions = TopicPartitionList::new();
        partitions.add_partition_range(&self.input_topic, 0, self.config.routing.partitions - 1);
        let Ok(offsets) = reader.committed_offsets(partitions, LOOKUP_TIMEOUT) else { return Ok(false) };
        for committed in offsets.elements() {
            if let Ok(OffsetNote { routing, .. }) = committed.metadata().parse() {
                engine::check_routing(self.config.routing, routing.partitions, &routing.partitioner.to_string())
                    .map_err(|why| Failure::Restore { partition: number, why })?;
            }
        }
        self.routing_reader = None;
        self.is_routing_checked = true;
        Ok(true)
    }

    /// Acts on the verdict of a restore that has not come to a partition.
    fn go_on_after(&mut self, number: i32, account: Account<M>, verdict: Verdict<M>) -> Result<(), Failure> {
        let restore = match verdict {
            Verdict::Ready { .. } => unreachable!("the loop has been given the partition"),
            Verdict::ReadOn(restore) => Some(restore),
            Verdict::UseStore => self.load(number),
            Verdict::StartOver(restore) => {
                tracing::warn!(
                    partition = number,
                    "the local store and the changelog disagree, so the whole changelog will be read"
                );
                Some(restore)
            }
            Verdict::Stop(why) => return Err(Failure::Restore { partition: number, why }),
        };
        let job = restore.map(|restore| (number, Job { restore, phase: self.probe(number), account }));
        self.jobs.extend(job);
        Ok(())
    }
}

/// Concludes restores on all cores, since decoding the state is most of a failover. Each partition goes to its loop as soon
/// as it is ready, and the other verdicts are returned.
fn conclude_all<M: Rules>(mut jobs: Vec<(i32, Job<M>)>) -> Vec<(i32, Account<M>, Verdict<M>)> {
    if jobs.is_empty() {
        return Vec::new();
    }
    // Those that are still in memory take no time, so they go first.
    jobs.sort_by_key(|(_, job)| job.restore.base() != "memory");
    let threads = thread::available_parallelism().map_or(1, usize::from).min(jobs.len());
    let (queue, unfinished) = (Mutex::new(jobs.into_iter()), Mutex::new(Vec::new()));
    let next = || queue.lock().expect("no panic holds the lock").next();
    let work = || {
        while let Some((number, Job { restore, phase: Phase::Answered(committed), account })) = next() {
            let (base, &Account { ticket, started, records, .. }) = (restore.base(), &account);
            match restore.conclude(committed, rand::random_range(0..i64::MAX)) {
                Verdict::Ready { partition, checkpoint_offset } => {
                    tracing::info!(partition = number, base, records, took = ?started.elapsed(), "restored");
                    metrics::counter!("maitred_restores_total", "base" => base).increment(1);
                    metrics::counter!("maitred_restored_records_total").increment(records);
                    account.owner.tell(News::Restored(Restored { ticket, number, partition, checkpoint_offset }));
                }
                verdict => unfinished.lock().expect("no panic holds the lock").push((number, account, verdict)),
            }
        }
    };
    thread::scope(|scope| {
        (1..threads).for_each(|_| drop(scope.spawn(work)));
        work();
    });
    unfinished.into_inner().expect("no panic holds the lock")
}

pub(super) fn partition_list(topic: &str, partition: i32, offset: i64) -> KafkaResult<TopicPartitionList> {
    let mut list = TopicPartitionList::new();
    list.add_partition_offset(topic, partition, Offset::Offset(offset))?;
    Ok(list)
}
