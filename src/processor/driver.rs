//! One of a processor's loops. It fetches its share of the partitions and hears from the helper threads, tells its
//! [`Worker`], and carries out what that decides.

use std::ops::RangeInclusive;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::time::{Duration, Instant};
use std::{mem, thread};

use super::committer::Committer;
use super::intake::{Intake, Received};
use super::restorer::Restorer;
use super::standbys::Standbys;
use super::standing::Standing;
use super::store::Store;
use super::survey::Survey;
use super::worker::{Action, Fencings, Now, Round, Settings, Worker};
use super::{CommitReport, Failure, News, Note, Options, Reporter, Share, relaying};
use crate::engine::{Applied, Input, Rules};
use crate::outside::kafka::{Generation, Producer, Role};
use crate::outside::registry::SchemaCache;
use crate::outside::telemetry::Meter;
use crate::values::Time;

/// The most is large enough to make a commit's fixed cost small, and far from the transaction timeout.
const BATCH_RECORDS: RangeInclusive<usize> = 500..=40_000;
/// A partition's records are applied for so long at a time, and for one more step.
const TURN: Duration = Duration::from_millis(1);
/// So many take a few milliseconds.
const ENTITIES_WOKEN_PER_ROUND: usize = 1000;
const MAX_OUTBOX_BYTES: usize = 16 << 20;
/// The longest that the loop sleeps. Input and news wake it sooner.
const NAP: Duration = Duration::from_millis(50);
const SURVEY_INTERVAL: Duration = Duration::from_millis(500);

/// What all of a worker's loops share.
pub struct Common<M: Rules> {
    /// The worker's instance id in the group, which also begins its transactional ids.
    pub id: String,
    pub options: Options,
    pub standing: Standing,
    pub restorer: Restorer<M>,
    pub standbys: Standbys<M>,
    pub store: Store,
    /// This writes the ticks, probes and messages, which are outside any transaction.
    pub producer: Arc<Producer>,
    pub meter: Mutex<Meter>,
}

pub struct Driver<M: Rules> {
    worker: Worker<M>,
    share: Share,
    common: Arc<Common<M>>,
    input_topic: String,
    intake: Intake,
    /// This is `Some` while the worker has an assignment.
    generation: Option<Generation>,
    fencings: Fencings,
    schemas: SchemaCache,
    committer: Committer,
    /// Whether the open batch has work of a partition that has caught up, and so should not wait for the others.
    is_commit_awaited: bool,
    is_over: bool,
    reporter: Reporter<News<M>>,
    news: mpsc::Receiver<News<M>>,
    steward: Reporter<Note>,
    /// When the steward was last given a survey, and whether the worker was settled then.
    surveyed: (Instant, bool),
}

impl<M: Rules> Driver<M> {
    /// Makes a loop that runs on the calling thread, which is the one that `reporter` wakes.
    pub fn new(
        share: Share,
        common: Arc<Common<M>>,
        (reporter, news): (Reporter<News<M>>, mpsc::Receiver<News<M>>),
        steward: Reporter<Note>,
    ) -> Result<Self, Failure> {
        let options = &common.options;
        let settings = Settings {
            batch_records: BATCH_RECORDS,
            entities_woken_per_round: ENTITIES_WOKEN_PER_ROUND,
            snapshot_interval: options.snapshot_interval,
            max_outbox_bytes: MAX_OUTBOX_BYTES,
            accept_input_loss: options.engine.accept_input_loss,
            has_topic_ids: !options.engine.input_topic_id.is_empty(),
        };
        Ok(Self {
            worker: Worker::new(settings, Instant::now()),
            share,
            input_topic: options.cluster.topic(Role::Events(M::VENUE)),
            committer: Committer::start(0, (common.id.clone(), share.index), options, &reporter),
            intake: Intake::new::<M>(options)?,
            generation: None,
            fencings: Fencings::default(),
            schemas: SchemaCache::new(options.registry.clone())
                .knowing(options.engine.formats.own_events, M::event_codec().schema),
            is_commit_awaited: false,
            is_over: false,
            reporter,
            news,
            steward,
            surveyed: (Instant::now(), false),
            common,
        })
    }

    /// Serves until [`News::End`] or a failure.
    pub fn run(mut self) -> Result<(), Failure> {
        let mut ended = Ok(());
        while !self.is_over && ended.is_ok() {
            ended = self.guarded_round();
        }
        self.committer.dismiss();
        // Closing a client can block for as long as the broker is away, and the process is ending.
        mem::forget(self);
        ended
    }

    /// Runs a round. If the rules panic in it, their step is blamed, and will be passed by when its batch is done again.
    fn guarded_round(&mut self) -> Result<(), Failure> {
        panic::catch_unwind(AssertUnwindSafe(|| self.round())).unwrap_or_else(|_| {
            let quarantine = &self.common.options.engine.quarantine;
            let mut under_way = quarantine.under_way().map(|(_, step)| step);
            let step = under_way.find(|step| self.share.has(step.partition)).ok_or(Failure::Bug)?;
            quarantine.end(step.partition);
            quarantine.blame(step);
            tracing::error!(
                partition = step.partition,
                offset = step.offset,
                "the rules hit the bug that is reported above; going on without this step"
            );
            self.worker.on_step_failed();
            Ok(())
        })
    }

    fn round(&mut self) -> Result<(), Failure> {
        self.read_news()?;
        if self.is_over {
            return Ok(());
        }
        self.schemas.collect_fetched();
        self.worker.on_schemas(|schema| !self.schemas.is_awaiting(schema));
        self.worker.begin_round(Instant::now());
        self.execute_all()?;

        let is_idle = self.take_input()?;
        let now = Now { wall: Time::now(), instant: Instant::now() };
        let wants_commit = is_idle || self.is_commit_awaited;
        self.worker.end_round(now, Round { wants_commit, is_store_rested: self.common.store.is_rested() })?;
        self.execute_all()?;
        self.survey();
        if is_idle || (self.worker.is_draining() && self.worker.is_committing()) {
            thread::park_timeout(NAP);
        }
        Ok(())
    }

    fn read_news(&mut self) -> Result<(), Failure> {
        while !self.is_over
            && let Ok(news) = self.news.try_recv()
        {
            match news {
                News::Assigned(partitions, Some(generation)) => {
                    self.worker.on_assigned(&partitions);
                    self.generation = Some(generation);
                }
                // With no generation, the partitions are already being taken away again.
                News::Assigned(_, None) => self.worker.save_released(),
                News::Revoked { lost } => self.worker.on_revoked(lost),
                News::Restored(restored) => self.worker.on_restored(restored),
                News::Committer(serial, report) if serial == self.committer.serial => self.on_report(report)?,
                News::Committer(..) => {}
                News::Relayed(receipts) => _ = self.worker.on_relayed(&receipts, Instant::now()),
                News::End { saves } => {
                    if saves {
                        self.worker.save_released();
                        self.execute_all()?;
                    }
                    self.is_over = true;
                }
                News::Failed(failure) => return Err(failure),
            }
        }
        Ok(())
    }

    fn on_report(&mut self, report: CommitReport) -> Result<(), Failure> {
        match report {
            CommitReport::Ready => self.worker.on_committer_ready(),
            CommitReport::Committed(batch, offsets) => self.worker.on_committed(batch, &offsets, Instant::now()),
            CommitReport::Failed(failure) => {
                let standing = &self.common.standing;
                let is_replaced = failure.replaced || standing.member().is_replaced();
                // New producers would fence those of the worker that has taken over.
                if is_replaced && !standing.may_have_fenced_itself() {
                    return Err(Failure::Replaced);
                }
                if failure.fenced && !is_replaced {
                    self.fencings.count(Instant::now())?;
                }
                self.worker.on_commit_failed(&failure.to_string());
            }
        }
        Ok(())
    }

    /// Returns whether there is nothing to do but wait, for input or for room in a batch.
    fn take_input(&mut self) -> Result<bool, Failure> {
        let Self { worker, intake, schemas, is_commit_awaited, .. } = self;
        let wall = Time::now();
        let is_dry = worker.wants_input() && intake.fill(worker, wall)?;
        let mut has_applied = false;
        for partition in intake.inbox.turns(Instant::now()) {
            let began_at = Instant::now();
            let is_rationed = intake.inbox.has_bystanders(partition, began_at);
            let mut is_first = true;
            *is_commit_awaited |= intake.inbox.take_turn(partition, began_at, |record| {
                let may_go_on = (mem::take(&mut is_first) || began_at.elapsed() < TURN) && worker.wants_input();
                let is_applied =
                    may_go_on && apply(worker, schemas, (partition, record), wall, is_rationed) == Applied::Done;
                has_applied |= is_applied;
                is_applied
            });
        }
        if !worker.wants_input() {
            return Ok(worker.open_batch().is_full() && !worker.is_draining());
        }
        // Records that are left with none applied are those of partitions that have had their ration.
        Ok(is_dry && (intake.inbox.is_empty() || !has_applied))
    }

    fn execute_all(&mut self) -> Result<(), Failure> {
        while let Some(action) = self.worker.next_action() {
            self.execute(action)?;
        }
        Ok(())
    }

    fn execute(&mut self, action: Action<M>) -> Result<(), Failure> {
        let Common { id, options, restorer, standbys, store, producer, .. } = &*self.common;
        match action {
            Action::Restore { ticket, number, kept } => restorer.restore(ticket, number, kept, &self.reporter),
            Action::AbandonRestores => restorer.abandon(self.share),
            Action::Fetch(positions) => self.intake.fetch(&positions)?,
            Action::Commit(batch) => {
                self.committer.commit(batch, self.generation.clone().expect("only an assigned worker commits"));
                self.is_commit_awaited = false;
                // There is room again, perhaps for input that has already woken the loop once.
                thread::current().unpark();
            }
            Action::RestartCommitter => {
                let writer = (id.clone(), self.share.index);
                self.committer = Committer::start(self.committer.serial + 1, writer, options, &self.reporter);
            }
            Action::Release => {
                self.generation = None;
                self.steward.tell(Note::Released);
                self.intake.fetch(&[])?;
            }
            Action::Save(snapshot, checkpoint_offset) => store.save(|| Some(*snapshot), checkpoint_offset),
            Action::Retire((mut partition, offset)) => store.save(move || partition.snapshot(), offset),
            Action::StandBy(partitions) => standbys.on_assigned(self.share, partitions),
            Action::Tick { partition, venue_id } => {
                let event_id = format!("tick-{}", Time::now().ms());
                let tick = M::encode_tick(&venue_id, &event_id, options.engine.formats.own_events);
                producer.send(&self.input_topic, partition, venue_id.as_bytes(), &tick, drop);
            }
            Action::Relay(parcel) => relaying::send(&parcel, producer, &self.input_topic, &self.reporter),
            Action::Measure(partition, measurements) => self.meter().record(partition, *measurements),
            Action::Rank(partition, leaders) => self.meter().rank(partition, leaders),
            Action::ForgetGauges(partition) => self.meter().forget(partition),
        }
        Ok(())
    }

    fn meter(&self) -> MutexGuard<'_, Meter> {
        self.common.meter.lock().expect("no panic holds the lock")
    }

    /// Now and then, passes the consumer's positions on, and tells the steward how things stand.
    fn survey(&mut self) {
        let (surveyed_at, was_settled) = self.surveyed;
        // Otherwise a worker with a backlog would for a moment be ready and show no lag.
        let knows_lags = || self.worker.committed_offsets().iter().all(|(number, _)| self.intake.knows_lag_of(*number));
        let is_settled = self.worker.is_settled() && (was_settled || knows_lags());
        if self.worker.is_draining() || (is_settled == was_settled && surveyed_at.elapsed() < SURVEY_INTERVAL) {
            return;
        }
        self.surveyed = (Instant::now(), is_settled);
        for (partition, position) in self.intake.positions() {
            self.worker.on_position(partition, position);
        }
        let committed = self.worker.committed_offsets();
        let survey = Survey {
            is_settled,
            lag: committed.iter().map(|&(partition, offset)| self.intake.lag(partition, offset)).sum(),
            live: committed.len(),
            restoring: self.worker.restoring(),
            messages_waiting: self.worker.messages_waiting(),
            suspended: self.worker.suspended_venues().into_iter().cloned().collect(),
        };
        self.steward.tell(Note::Surveyed(self.share.index, survey));
    }
}

fn apply<M: Rules>(
    worker: &mut Worker<M>,
    schemas: &mut SchemaCache,
    (partition, record): (i32, &Received),
    wall: Time,
    is_rationed: bool,
) -> Applied {
    if !worker.is_reading(partition) {
        return Applied::Done;
    }
    let input = record.as_input();
    match schemas.try_open(input.payload) {
        Ok(payload) => worker.on_record(partition, &Input { payload, ..input }, wall, is_rationed),
        Err(schema) => {
            worker.on_schema_missing(partition, schema);
            Applied::Done
        }
    }
}
