//! The processor's loop. It polls Kafka and hears from the helper threads, tells the [`Worker`], and
//! carries out what that decides.

use std::ops::RangeInclusive;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{mem, thread};

use metrics::{counter, gauge};
use rdkafka::Timestamp;
use rdkafka::message::OwnedMessage;
use tokio_util::sync::CancellationToken;

use super::committer::Committer;
use super::overruns::OverrunWatch;
use super::restorer::Restorer;
use super::standbys::Standbys;
use super::state_dir::StateDir;
use super::store::Store;
use super::topic_watcher::TopicWatcher;
use super::worker::{Action, Fencings, Now, Peer, Round, Settings, Worker};
use super::{CommitReport, Failure, News, Options, Reporter, entering, relaying};
use crate::engine::changelog::{self, PROBE_KEY};
use crate::engine::{Applied, CLOCK_SLACK_SECONDS, Input, Rules, SOURCE_HEADER};
use crate::outside::kafka::{self, Cluster, FetchedRecord, Generation, Member, Polled, Producer, Role};
use crate::outside::registry::SchemaCache;
use crate::outside::telemetry::{Health, Meter};
use crate::values::Time;

/// The most is large enough to make a commit's fixed cost small, and far from the transaction timeout.
const BATCH_RECORDS: RangeInclusive<usize> = 500..=40_000;
const RECORDS_PER_ROUND: usize = 500;
/// So many take a few milliseconds.
const ENTITIES_WOKEN_PER_ROUND: usize = 1000;
const MAX_OUTBOX_BYTES: usize = 16 << 20;
/// The longest that the loop sleeps. Input and news wake it sooner.
const NAP: Duration = Duration::from_millis(50);
const SURVEY_INTERVAL: Duration = Duration::from_millis(500);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(1);

const WARNING_INTERVAL: Duration = Duration::from_secs(60);

struct Driver<M: Rules> {
    worker: Worker<M>,
    /// The worker's instance id in the group, which also begins its transactional ids.
    id: String,
    input_topic: String,
    member: Arc<Member>,
    /// This is `Some` while the worker has an assignment.
    generation: Option<Generation>,
    fencings: Fencings,
    schemas: SchemaCache,
    /// A record behind more deadlines than one batch could take.
    waiting_record: Option<OwnedMessage>,
    is_stopping: bool,
    committer: Committer,
    restorer: Restorer<M>,
    standbys: Standbys<M>,
    store: Store,
    /// This writes the ticks, probes and messages, which are outside any transaction.
    producer: Arc<Producer>,
    reporter: Reporter<M>,
    news: mpsc::Receiver<News<M>>,
    meter: Meter,
    health: Health,
    surveyed_at: Instant,
    warned_of_clock_at: Option<Instant>,
    /// How many venues were suspended at the last survey.
    suspended: usize,
    options: Options,
}

/// Processes the partitions that the group gives this worker, until `stop`.
pub fn run<M: Rules>(options: Options, health: Health, stop: &CancellationToken) -> Result<(), Failure> {
    let dir = StateDir::open(&options.state_dir)?;
    let cluster = &options.cluster;
    let group = cluster.processor_group(M::VENUE);
    let input_topic = cluster.topic(Role::Events(M::VENUE));
    let id = format!("{group}-{}", options.worker_id.as_ref().unwrap_or(&dir.worker_id));
    tracing::info!(worker = id, "starting");
    // A counter that first appears at 1 shows no increase.
    counter!("maitred_failed_commits_total").increment(0);
    counter!("maitred_future_records_total").increment(0);
    counter!("maitred_forwarded_total").increment(0);
    counter!("maitred_fenced_workers_total").increment(0);
    counter!("maitred_renewed_producers_total").increment(0);

    let (reporter, news) = Reporter::<M>::to_this_thread();

    let producer = Arc::new(Producer::low_latency(cluster)?);
    let first_scrub_at = Instant::now() + options.scrub_interval.saturating_sub(dir.store_age());
    let _overruns = OverrunWatch::start(options.engine.quarantine.clone(), options.step_limit, &reporter);
    let (store, store_thread) = Store::start(dir, &reporter);
    let me = Peer { id: id.clone(), zone: cluster.zone().map(Into::into), format: changelog::FORMAT };
    let standbys = Standbys::start(me, &options, store.clone(), &reporter)?;
    let restorer = Restorer::start(&options, store.clone(), standbys.clone(), producer.clone(), &reporter)?;
    let _topic_watcher = (!options.is_embedded).then(|| TopicWatcher::start(cluster, &reporter)).transpose()?;
    let entered = entering::await_turn(&standbys, &news, &options, &health, stop);
    if entered.is_err() || stop.is_cancelled() {
        store.close();
        store_thread.join().ok();
        mem::forget((producer, restorer, standbys));
        return entered;
    }
    let member = join::<M>(cluster, &id)?;
    let committer = Committer::start(0, id.clone(), &options, &reporter);

    let settings = Settings {
        batch_records: BATCH_RECORDS,
        entities_woken_per_round: ENTITIES_WOKEN_PER_ROUND,
        snapshot_interval: options.snapshot_interval,
        scrub_interval: options.scrub_interval,
        max_outbox_bytes: MAX_OUTBOX_BYTES,
        accept_input_loss: options.engine.accept_input_loss,
        has_topic_ids: !options.engine.input_topic_id.is_empty(),
    };
    let mut driver = Driver {
        worker: Worker::new(settings, first_scrub_at, Instant::now()),
        id,
        input_topic,
        member,
        generation: None,
        fencings: Fencings::default(),
        schemas: SchemaCache::new(options.registry.clone())
            .knowing(options.engine.formats.ticks, M::event_codec().schema),
        waiting_record: None,
        is_stopping: false,
        committer,
        restorer,
        standbys,
        store,
        producer,
        reporter,
        news,
        meter: Meter::new::<M>(options.max_chains),
        health,
        surveyed_at: Instant::now(),
        warned_of_clock_at: None,
        suspended: 0,
        options,
    };

    let mut ended = driver.serve(stop);
    driver.health.set_ready(false);
    driver.committer.dismiss();
    // The group hears first, so that another worker can start while this one writes its store.
    driver.member.leave();
    if ended.is_ok() {
        driver.worker.save_released();
        ended = driver.execute_all();
    }
    driver.store.close();
    store_thread.join().ok();
    // Closing a client can block for as long as the broker is away, and the process is ending.
    mem::forget(driver);
    ended
}

fn join<M: Rules>(cluster: &Cluster, id: &str) -> Result<Arc<Member>, Failure> {
    let (group, topic) = (cluster.processor_group(M::VENUE), cluster.topic(Role::Events(M::VENUE)));
    Ok(Arc::new(Member::join(&cluster.announcing(changelog::FORMAT), &group, Some(id), topic)?))
}

impl<M: Rules> Driver<M> {
    fn serve(&mut self, stop: &CancellationToken) -> Result<(), Failure> {
        while !stop.is_cancelled() || self.worker.is_draining() {
            self.guarded_round()?;
        }
        tracing::info!("stopping");
        self.is_stopping = true;
        self.worker.on_revoked(false);
        while self.worker.is_draining() {
            self.guarded_round()?;
        }
        Ok(())
    }

    /// Runs a round. If the rules panic in it, their step is blamed, and will be passed by when its batch is done again.
    fn guarded_round(&mut self) -> Result<(), Failure> {
        panic::catch_unwind(AssertUnwindSafe(|| self.round())).unwrap_or_else(|_| {
            let quarantine = &self.options.engine.quarantine;
            let (_, step) = quarantine.current().ok_or(Failure::Bug)?;
            quarantine.end();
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
        self.health.beat();
        self.read_news()?;
        self.schemas.collect_fetched();
        self.worker.on_schemas(|schema| !self.schemas.is_awaiting(schema));
        self.worker.begin_round(Instant::now());
        self.execute_all()?;

        let is_input_dry = !self.is_stopping && self.take_input()?;
        let now = Now { wall: Time::now(), instant: Instant::now() };
        self.worker.end_round(now, Round { is_input_dry, is_store_rested: self.store.is_rested() })?;
        self.execute_all()?;
        self.survey();
        if is_input_dry || (self.worker.is_draining() && self.worker.is_committing()) {
            thread::park_timeout(NAP);
        }
        Ok(())
    }

    fn read_news(&mut self) -> Result<(), Failure> {
        while let Ok(news) = self.news.try_recv() {
            match news {
                News::Restored(restored) => self.worker.on_restored(restored),
                News::Committer(serial, report) if serial == self.committer.serial => self.on_report(report)?,
                News::Committer(..) => {}
                News::Relayed(receipts) => _ = self.worker.on_relayed(&receipts, Instant::now()),
                News::Stop(failure) => return Err(failure),
            }
        }
        Ok(())
    }

    fn on_report(&mut self, report: CommitReport) -> Result<(), Failure> {
        match report {
            CommitReport::Ready => self.worker.on_committer_ready(),
            CommitReport::Committed(batch, checkpoint_offsets) => self.worker.on_committed(batch, &checkpoint_offsets),
            CommitReport::Failed(failure) => {
                let is_replaced = failure.replaced || self.member.is_replaced();
                // New producers would fence those of the worker that has taken over.
                if is_replaced && !self.may_have_fenced_itself() {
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
        let member = self.member.clone();
        let wall = Time::now();
        for _ in 0..RECORDS_PER_ROUND {
            if !self.worker.wants_input() {
                return Ok(self.worker.open_batch().is_full() && !self.worker.is_draining());
            }
            if let Some(record) = self.waiting_record.take() {
                self.waiting_record = (self.apply(&record, wall) == Applied::BatchFull).then_some(record);
                continue;
            }
            match member.poll() {
                Polled::Record(record) => {
                    if self.apply(&record, wall) == Applied::BatchFull {
                        self.waiting_record = Some(record.detach());
                    }
                }
                Polled::End(partition) => self.worker.on_partition_end(partition),
                Polled::Nothing => return Ok(true),
                other => return self.on_group_event(other).map(|()| false),
            }
        }
        Ok(false)
    }

    fn on_group_event(&mut self, event: Polled<'_>) -> Result<(), Failure> {
        match event {
            Polled::Assigned(partitions, generation) => {
                tracing::info!(?partitions, "assigned");
                // With no generation, the partitions are already being taken away again.
                match generation {
                    Some(_) => self.worker.on_assigned(&partitions),
                    None => self.worker.save_released(),
                }
                self.generation = generation;
                self.fencings.on_assigned(Instant::now());
            }
            Polled::Revoked { lost } => {
                tracing::info!(lost, "revoked");
                if lost {
                    self.fencings.on_session_lost();
                }
                self.worker.on_revoked(lost);
            }
            Polled::OutOfRange => {
                let live = self.worker.committed_offsets().into_iter();
                let bounds =
                    live.map_while(|(number, _)| Some((number, self.member.bounds(number, LOOKUP_TIMEOUT).ok()?)));
                self.worker.on_out_of_range(bounds)?;
            }
            Polled::Replaced if self.may_have_fenced_itself() => self.join_again()?,
            Polled::Replaced => return Err(Failure::Replaced),
            Polled::Failed(error) => return Err(error.into()),
            Polled::Record(_) | Polled::End(_) | Polled::Nothing => unreachable!("these are not the group's"),
        }
        Ok(())
    }

    fn apply(&mut self, record: &impl FetchedRecord, wall: Time) -> Applied {
        let partition = record.partition();
        if !self.worker.is_reading(partition) {
            return Applied::Done;
        }
        let payload = match self.schemas.try_open(record.content()) {
            Ok(payload) => payload,
            Err(schema) => {
                self.worker.on_schema_missing(partition, schema);
                return Applied::Done;
            }
        };
        let appended_at = time_of(record.timestamp(), wall, &mut self.warned_of_clock_at);
        let (postmark, is_mapped) = (record.postmark(), record.raw_header(SOURCE_HEADER).is_some());
        let input = Input { offset: record.offset(), appended_at, key: record.key(), payload, postmark, is_mapped };
        self.worker.on_record(partition, &input, wall)
    }

    fn execute_all(&mut self) -> Result<(), Failure> {
        while let Some(action) = self.worker.next_action() {
            self.execute(action)?;
        }
        Ok(())
    }

    fn execute(&mut self, action: Action<M>) -> Result<(), Failure> {
        match action {
            Action::Restore { ticket, number, kept } => self.restorer.restore(ticket, number, kept),
            Action::AbandonRestores => self.restorer.abandon_all(),
            Action::Fetch(positions) => {
                self.waiting_record = None;
                self.member.fetch(positions)?;
            }
            Action::Commit(batch) => {
                self.committer.commit(batch, self.generation.clone().expect("only an assigned worker commits"));
                // There is room again, perhaps for input that has already woken the loop once.
                thread::current().unpark();
            }
            Action::RestartCommitter => {
                self.committer =
                    Committer::start(self.committer.serial + 1, self.id.clone(), &self.options, &self.reporter);
            }
            Action::Release => {
                self.generation = None;
                self.waiting_record = None;
                // A worker that stops was not asked for its partitions, and leaves the group instead.
                if !self.is_stopping {
                    self.member.release()?;
                }
            }
            Action::Save(snapshot, checkpoint_offset) => self.store.save(|| Some(*snapshot), checkpoint_offset),
            Action::Retire((mut partition, offset)) => self.store.save(move || partition.snapshot(), offset),
            Action::StandBy(partitions) => self.standbys.on_assigned(partitions),
            Action::Scrub(partitions) => {
                // Kafka compacts a segment only once a later record has closed it, which on a quiet partition would be never.
                let state_topic = self.options.cluster.topic(Role::State(M::VENUE));
                for &partition in &partitions {
                    self.producer.send(&state_topic, partition, PROBE_KEY, &changelog::probe(Time::now()), drop);
                }
                self.store.scrub(partitions);
                self.standbys.on_scrub();
            }
            Action::Tick { partition, venue_id } => {
                let event_id = format!("tick-{}", Time::now().ms());
                let tick = M::encode_tick(&venue_id, &event_id, self.options.engine.formats.ticks);
                self.producer.send(&self.input_topic, partition, venue_id.as_bytes(), &tick, drop);
            }
            Action::Relay(parcel) => relaying::send(&parcel, &self.producer, &self.input_topic, &self.reporter),
            Action::Measure(partition, measurements) => self.meter.record(partition, *measurements),
            Action::Rank(partition, leaders) => self.meter.rank(partition, leaders),
            Action::ForgetGauges(partition) => self.meter.forget(partition),
        }
        Ok(())
    }

    fn may_have_fenced_itself(&self) -> bool {
        self.fencings.may_be_own(self.generation.is_some() && self.member.is_in_group(), Instant::now())
    }

    fn join_again(&mut self) -> Result<(), Failure> {
        self.fencings.count(Instant::now())?;
        tracing::warn!("the group has fenced this worker between assignments; joining again");
        self.fencings.on_session_lost();
        if self.generation.is_some() {
            self.worker.on_revoked(true);
        }
        let member = join::<M>(&self.options.cluster, &self.id)?;
        kafka::close_in_background(mem::replace(&mut self.member, member));
        Ok(())
    }

    /// Now and then, passes the consumer's positions on, and brings the gauges and readiness up to date.
    fn survey(&mut self) {
        let is_settled = self.worker.is_settled();
        if self.worker.is_draining()
            || (is_settled == self.health.is_ready() && self.surveyed_at.elapsed() < SURVEY_INTERVAL)
        {
            return;
        }
        self.surveyed_at = Instant::now();
        for (partition, position) in self.member.positions() {
            self.worker.on_position(partition, position);
        }
        let committed = self.worker.committed_offsets();
        let lag: i64 = committed.iter().map(|&(partition, offset)| self.member.lag(partition, offset)).sum();
        gauge!("maitred_lag_records").set(lag as f64);
        gauge!("maitred_partitions", "state" => "live").set(committed.len() as f64);
        gauge!("maitred_partitions", "state" => "restoring").set(self.worker.restoring() as f64);
        entering::show(&self.standbys.warmth());
        gauge!("maitred_messages_waiting").set(self.worker.messages_waiting() as f64);
        let suspended = self.worker.suspended_venues();
        if suspended.len() > self.suspended {
            tracing::error!(venues = ?suspended, "these are suspended until this worker restarts, and their events are dead-lettered");
        }
        self.suspended = suspended.len();
        gauge!("maitred_suspended_venues").set(suspended.len() as f64);
        self.health.set_ready(is_settled);
    }
}

/// Returns the time that a record counts as having been appended at.
fn time_of(timestamp: Timestamp, wall: Time, warned_at: &mut Option<Instant>) -> Time {
    match timestamp {
        // Taken at its word, such a record would end every hold and booking of the partition.
        Timestamp::LogAppendTime(ms) if Time::from_ms(ms) > wall.plus_seconds(CLOCK_SLACK_SECONDS) => {
            counter!("maitred_future_records_total").increment(1);
            if warned_at.is_none_or(|at| at.elapsed() > WARNING_INTERVAL) {
                *warned_at = Some(Instant::now());
                let appended_at = Time::from_ms(ms);
                tracing::error!(%appended_at, "the broker's clock is ahead of this worker's, so the worker's is used; set the wrong one right");
            }
            wall
        }
        Timestamp::LogAppendTime(ms) => Time::from_ms(ms),
        // The record is from the embedded broker, or from before the topic was set up.
        Timestamp::CreateTime(ms) => Time::from_ms(ms).min(wall),
        Timestamp::NotAvailable => Time::default(),
    }
}
